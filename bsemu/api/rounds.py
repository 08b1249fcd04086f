"""The rounds of a training: their runs, spread over workers, and the held-out runs of the learning curve."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from bs_agent.learning.training import Episode, Experience, Trainer, estimates_in
from bsemu.api.manifest import Budget
from bsemu.api.scoring import score_of, shared_world
from bsemu.backends.checkpoint import Checkpoint
from bsemu.backends.execute import LocalBackend, execute
from bsemu.backends.job import Job
from bsemu.results.comparison import Estimate
from bsemu.results.sampling import Recorder
from bsemu.results.training import CurvePoint, Training
from bsemu.scenario.model import Scenario
from bsemu.world import World
from simclock.arrays import Array
from simclock.settings import DAY_US

_ROUNDS = 120  # A longer training has more runs in each round, so that more workers can share it.
_MOST_PAIRS = 64
_CURVE_AT = (1 / 32, 1 / 8, 1 / 2)  # shares of the rounds, besides the start and the end
_RUNS_PER_SEED = 10  # A training with fewer would spend most of its time on those points, and goes without.
_FINAL_PAIRS = 4, 32  # the fewest and the most
_CURVE = TypeAdapter(list[CurvePoint])


class Order(NamedTuple):
    training_id: str
    scenario: Scenario
    episode: Episode
    seed: int


def run_episode(order: Order) -> Experience:
    world = shared_world(order.training_id, order.scenario)
    job = Job(world.starting_from(order.episode.weights, seed=order.seed, policy=order.episode.policy), keep_state=True)
    recorder = Recorder(job)
    outcome = execute(job, [recorder])
    metrics: Any = score_of(recorder, outcome.final, "stations").metrics
    state = outcome.states["stations"]
    return Experience(metrics, world.setup.policy.learned(state), estimates_in(state))


RunAll = Callable[[Sequence[Order]], Iterator[tuple[int, Experience]]]


class Rounds:
    """Seeds and the rounds' sizes follow from the scenario and the budget, so the workers change nothing."""

    def __init__(self, world: World, budget: Budget) -> None:
        self.scenario = world.scenario
        self.runs_each = 2 * int(np.clip(budget.runs // (2 * _ROUNDS), 1, _MOST_PAIRS))
        self.count, self.done = budget.runs // self.runs_each, 0
        self.seeds = list(range(self.scenario.seed, self.scenario.seed + budget.seeds))
        self.curve: list[CurvePoint] = []
        self.trainer: Trainer = world.setup.policy.trainer(world.setup, world.plan, _starting_weights(world))
        self._pairs = int(np.clip(budget.runs // _RUNS_PER_SEED, *_FINAL_PAIRS))
        is_long = budget.runs >= _RUNS_PER_SEED * budget.seeds
        self._curve_rounds = {round(share * self.count) for share in _CURVE_AT if is_long}
        self._id, self._runs = uuid.uuid4().hex, 0
        self._metric = world.setup.policy.minimised()
        self._unsampled = self.scenario.model_copy(update={"sample": self.scenario.duration})

    def step(self, run_all: RunAll) -> None:
        """Run the next round, and measure the weights if the curve has a point there."""
        if not self.curve:
            self._measure(run_all)
        seed, *seeds = self._training_seeds()
        episodes = self.trainer.episodes(self.runs_each, self.done, self.count, seed)
        experiences = self._run(run_all, episodes, seeds)
        self.trainer.learn(episodes, experiences, self.done, self.count)
        self.done, self._runs = self.done + 1, self._runs + len(episodes)
        if self.done == self.count or self.done in self._curve_rounds:
            self._measure(run_all)
        if self.done == self.count and not self.trainer.is_control:
            self._keep_the_better(run_all)

    def result(self) -> Training:
        first, last = self.curve[0], self.curve[-1]
        return Training(
            policy=self.scenario.policy.name,
            metric=self._metric,
            kept_start=np.array_equal(self.trainer.arrays["result"], self.trainer.start),
            days=last.days,
            seeds=self.seeds,
            curve=self.curve,
            gains={name: estimate - last.metrics[name] for name, estimate in first.metrics.items()},
            scenario=self.scenario,
        )

    def checkpoint(self) -> Checkpoint:
        own = {"done": np.array([self.done, self._runs]), "curve": np.array(_CURVE.dump_json(self.curve))}
        return Checkpoint(marks={"rounds": own, "trainer": self.trainer.arrays})

    def restore(self, checkpoint: Checkpoint) -> None:
        own, self.trainer.arrays = checkpoint.marks["rounds"], checkpoint.marks["trainer"]
        (self.done, self._runs), self.curve = own["done"].tolist(), _CURVE.validate_json(own["curve"].item())

    def _training_seeds(self) -> list[int]:
        """They are drawn from 63 bits, so they are none that a user would measure on."""
        drawn = np.random.SeedSequence([self.scenario.seed, self.done]).generate_state(
            max(self.runs_each, self._pairs) + 1, np.uint64
        )
        return [int(each) >> 1 for each in drawn]

    def _run(self, run_all: RunAll, episodes: Sequence[Episode], seeds: Sequence[int]) -> list[Experience]:
        answers = dict(run_all([Order(self._id, self._unsampled, each, seeds[each.seed_index]) for each in episodes]))
        return [answers[place] for place in range(len(episodes))]

    def _keep_the_better(self, run_all: RunAll) -> None:
        """Go back to the start if it wins. This has seeds of its own, so that the curve's are never chosen on."""
        trainer, metric = self.trainer, self._metric
        both, pairs = (trainer.start, trainer.arrays["result"]), range(self._pairs)
        episodes = [Episode(trainer.steady, weights, index) for weights in both for index in pairs]
        costs = np.array([each.metrics[metric] for each in self._run(run_all, episodes, self._training_seeds())], float)
        at_start, at_end = np.where(np.isnan(costs), np.inf, costs).reshape(2, -1).mean(axis=1)
        if at_start < at_end:
            trainer.arrays["result"] = trainer.start

    def _measure(self, run_all: RunAll) -> None:
        weights = self.trainer.arrays["result"]
        episodes = [Episode(self.trainer.steady, weights, index) for index in range(len(self.seeds))]
        runs = [each.metrics for each in self._run(run_all, episodes, self.seeds)]
        metrics = {name: Estimate.of([run[name] for run in runs]) for name in runs[0]}
        self.curve.append(CurvePoint(days=self._runs * self.scenario.duration / DAY_US, metrics=metrics))


def _starting_weights(world: World) -> Array:
    backend = LocalBackend(Job(world))
    backend.start(0, {})
    return world.setup.policy.learned(backend.snapshot()()["stations"])
