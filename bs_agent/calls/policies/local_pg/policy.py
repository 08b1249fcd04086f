"""Stations that choose channels by a softmax over local features, and learn as they go. See docs/policies.md."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.calls.moves import NO_MOVE
from bs_agent.calls.policies.local_pg.batch import BatchLearner, batch_learner
from bs_agent.calls.policies.local_pg.borrowing import MAX_MOVES, Borrower, borrower_for
from bs_agent.calls.policies.local_pg.contention import MAX_USERS, UNIT, ContentionEstimate, contention_estimate
from bs_agent.calls.policies.local_pg.features import FEATURES, STARTING_WEIGHTS, Features, features_for
from bs_agent.calls.policies.local_pg.gradient import new_gradient
from bs_agent.calls.policies.local_pg.online import OnlineLearner, online_learner
from bs_agent.calls.policies.local_pg.options import OPTIONS, SERVER_WEIGHTS, STAY, WORTH, Options, options_of
from bs_agent.calls.policies.local_pg.sinr_features import SINR_FEATURES, SINR_WEIGHTS, SinrFeatures, sinr_features_for
from bs_agent.calls.policies.local_pg.trainer import GradientTrainer
from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum
from bs_agent.calls.traffic import is_handoff, key_of
from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.learning.scorer import LinearScorer
from bs_agent.learning.training import Trainer
from bs_agent.learning.weights import LEARNER_READINGS, LearnerSettings
from bs_agent.metrics import Counters, Reading
from bs_agent.service import IdleRule, Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array, Record, aligned_zeros
from simclock.errors import RunError
from simclock.events import Event
from simclock.jit.simd import row16, zeros16
from simclock.settings import MINUTE_US, PositiveDuration
from simclock.streams import CHOICES, Key, stream, uniform

_CHOICE, _NEIGHBOUR, _REFUSAL = range(3)
_NO_PLACE = -1
_DEFAULT_STEP, _DEFAULT_EVIDENCE = 0.2, 3.0
_MEMORY_CALLS = 0.02  # in mean call durations


@call_policy
class LocalPg(NamedTuple):
    key: Key
    features: Features | SinrFeatures
    scorer: LinearScorer
    options: Options
    learner: OnlineLearner | BatchLearner
    borrower: Borrower

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        station = event["station"]
        self.features.estimate.observe(spectrum, event, self.learner.gradient.history[station])
        if self.learner.is_on():
            drawn = uniform(key_of(event, self.key), _NEIGHBOUR)
            self.learner.learn(spectrum, station, event["time_us"], drawn)

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        may_refuse = self.options.refuses and not is_handoff(event)
        if count == 1 and not may_refuse:
            return np.int64(spectrum.candidates[0])
        chosen = self.draw(spectrum, event, count, NO_CHANNEL, _NO_PLACE)
        if may_refuse:
            drawn = uniform(key_of(event, self.key), _REFUSAL)
            refused, score = self.options.refusal(event["station"], row16(self.features.values, chosen), count, drawn)
            self.learner.credit(event["station"], zeros16(), score)
            if refused:
                return NO_CHANNEL
        return np.int64(spectrum.candidates[chosen])

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        count, unmoved = self.features.narrow(spectrum, event, count), _NO_PLACE
        for place in range(count if self.options.stays else 0):
            unmoved = place if spectrum.candidates[place] == freed else unmoved
        channel = spectrum.candidates[0 if count == 1 else self.draw(spectrum, event, count, freed, unmoved)]
        self.learner.gradient.costs.pay(event, False, channel != freed)
        return channel

    def worth(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        self.features.fill(spectrum, event, count, NO_CHANNEL)
        return self.scorer.best(event["station"], self.features.values, count)

    def choose_server(self, spectrum: Spectrum, event: Event, count: int, here: Record, there: Record) -> Any:
        passes, score = self.options.passing(event["station"], here, there, uniform(key_of(event, self.key), _CHOICE))
        self.learner.credit(event["station"], zeros16(), score)
        return passes

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.learner.gradient.costs.pay(event, change == 0, False)

    def move_before(self, spectrum: Spectrum, arrival: Event) -> tuple[Any, Any, Any]:
        return self.borrower.next_move(spectrum, arrival)

    def move_after(self, spectrum: Spectrum, departure: Event) -> tuple[Any, Any, Any]:
        return NO_MOVE

    def draw(self, spectrum: Spectrum, event: Event, count: int, freed: Any, unmoved: int) -> int:
        """Draw a candidate to take from softmax(θ·f), or one to give up from softmax(−θ·f), and return its place."""
        station, drawn = event["station"], uniform(key_of(event, self.key), _CHOICE)
        self.features.fill(spectrum, event, count, freed)
        sign, bonus = np.float32(1 if freed == NO_CHANNEL else -1), np.float32(0)
        if unmoved != _NO_PLACE:
            bonus = self.options.weights[station, STAY]
        chosen, score = self.scorer.draw(station, self.features.values, count, sign, drawn, unmoved, bonus)
        surprise = 0.0 if unmoved == _NO_PLACE else (chosen == unmoved) - self.scorer.chance(unmoved, count)
        self.learner.credit(station, score, self.options.stay_score(surprise))
        return chosen


class _LocalPgAgent(Agent):
    def readings(self) -> Counters:
        learner = self.policy.learner
        weights = self.policy.scorer.weights[: len(learner.gradient.history)].copy()
        if not np.isfinite(weights).all():
            raise RunError("local-pg has diverged: a weight is not finite. Lower policy.step.")
        return {
            "local_reward": learner.gradient.history["reward_per_us"] * MINUTE_US,
            "weight_norm": np.linalg.norm(weights, axis=1),
            "gradient_norm": learner.norms(),
            "weight": weights,
        }


class LocalPgSettings(CallPolicySettings, LearnerSettings):
    """Each station learns a softmax over channels from the blocking and the use of channels around it."""

    readings: ClassVar = (*LEARNER_READINGS, Reading("weight", "gauge", "Each feature's weight.", FEATURES))
    portable: ClassVar[bool] = True
    knows_sinr: ClassVar[bool] = True

    init: Literal["prior", "zero"] = "prior"
    """The starting weights: those that ship, which `bsemu train` made, or zeros."""
    step: float | None = Field(None, ge=-100, le=100)
    """The first step size: by default 0.2. 0 keeps the weights; below 0 reverses the gradient."""
    evidence: float | None = Field(None, ge=0, le=100)
    """By how many standard errors the gradient must differ from 0 to move a weight: by default 3, or 0 from zero."""
    memory: PositiveDuration | None = None
    """How long a choice is credited with what follows; by default a fiftieth of the mean call."""
    averaging: float = Field(0.2, ge=0, le=1)
    """How far a station's estimate moves to that of a random interferer at each event."""
    span: PositiveDuration | None = None
    """How long traffic and the use of channels are remembered; by default 20 mean calls."""
    same_weights: bool = False
    """Whether `bsemu train` gives all stations the same weights, as suits weights that are meant for other networks."""
    borrow: Literal["none", "handoffs", "all"] = "none"
    """Which calls, rather than be blocked, may have interferers move their calls to clear a channel."""

    def idle_rules(self, setup: Setup, plan: CellPlan) -> Iterator[IdleRule]:
        yield "span", plan.by_sinr, 'under radio.rule = "sinr"'
        yield "same_weights", True, "outside bsemu train"
        yield "borrow", self.borrow == "handoffs" and not setup.traffic.has_handoffs(plan), "without hand-offs"

    @property
    def rings(self) -> int:  # type: ignore[override]
        """With borrowing, a station that this one reads can be moved by one that is a ring further off."""
        return 2 if self.borrow == "none" else 3

    def readings_on(self, plan: CellPlan) -> tuple[Reading, ...]:
        return (*LEARNER_READINGS, replace(self.readings[-1], labels=SINR_FEATURES)) if plan.by_sinr else self.readings

    def weight_family(self, plan: CellPlan) -> str:
        return "local-pg under sinr" if plan.by_sinr else self.name

    def max_moves(self) -> int:
        return 0 if self.borrow == "none" else MAX_MOVES

    def learned(self, state: State) -> Array:
        return np.hstack([state.rows["weights"], state.rows["options"], state.rows["contention"] / np.float32(UNIT)])

    def weight_shape(self, plan: CellPlan) -> tuple[int, ...]:
        return (len(FEATURES) + OPTIONS + plan.channels,)

    def is_control(self) -> bool:
        return (self.step or 0) < 0

    def trainer(self, setup: Setup, plan: CellPlan, start: Array) -> Trainer:
        keys: dict[str, Any] = dict(self) | {"step": 0.0, "frozen": False}
        steady, learning = LocalPgSettings.model_construct(**keys), _TrainingSettings.model_construct(**keys)
        shares = setup.traffic.shared_share > 0 and self.server_rule == "own"
        crowding = None if self.same_weights else plan.interferers.sizes().astype(float)
        return GradientTrainer(
            learning, steady, start.astype(float), setup.objective, crowding, self.is_control(), shares
        )

    def build(self, setup: Setup, partition: Partition) -> Agent:
        by_sinr, call_us = setup.radio.rule == "sinr", setup.traffic.call_duration
        estimate, of_estimate = contention_estimate(partition, call_us, self.span, self.frozen or by_sinr)
        weights, options = self._start(partition, estimate, SINR_WEIGHTS if by_sinr else STARTING_WEIGHTS)
        if setup.traffic.shared_share and self.init == "prior":  # Weights learned without shared calls have none.
            options[~options[:, WORTH:].any(axis=1), WORTH:] = SERVER_WEIGHTS
        learner, of_learner = self._learner(setup, partition, weights)
        policy = LocalPg(
            key=stream(setup.seed, CHOICES),
            features=(sinr_features_for if by_sinr else features_for)(partition, estimate),
            scorer=LinearScorer(weights, np.zeros(partition.channels, np.float32)),
            options=options_of(options),
            learner=learner,
            # Borrowing clears one channel, and that one would be a guard channel.
            borrower=borrower_for(estimate, for_new_calls=self.borrow == "all" and self.guard == 0),
        )
        memory = Memory(private={"weights": weights, "options": options})
        return _LocalPgAgent(policy, of_learner | of_estimate | memory)

    def _learner(self, setup: Setup, partition: Partition, weights: Array) -> tuple[Any, Memory]:
        is_from_zero = self.init == "zero" and not self.weights
        step = 0 if self.frozen else _DEFAULT_STEP if self.step is None else self.step
        evidence = (0 if is_from_zero else _DEFAULT_EVIDENCE) if self.evidence is None else self.evidence
        memory_us = self.memory or _MEMORY_CALLS * setup.traffic.call_duration
        gradient, of_gradient = new_gradient(partition, setup.objective, memory_us, int(step != 0), "learner.")
        learner, of_learner = online_learner(gradient, partition, weights, step, evidence, self.averaging)
        return learner, of_learner | of_gradient

    def _start(
        self, partition: Partition, estimate: ContentionEstimate, prior: tuple[float, ...]
    ) -> tuple[Array, Array]:
        """The weights of the features and of the options. Saved contention goes into the estimate."""
        weights = aligned_zeros((partition.with_halo, len(FEATURES)), np.float32)
        options = aligned_zeros((partition.owned, OPTIONS), np.float32)
        if "weights" in partition.given.rows:
            saved = np.hsplit(partition.given.rows["weights"], [len(FEATURES), len(FEATURES) + OPTIONS])
            weights[:], options[:] = saved[0][: partition.with_halo], saved[1][: partition.owned]
            estimate.contention[:] = np.rint(saved[2][: partition.owned].clip(0, MAX_USERS) * UNIT)
        elif self.init == "prior":
            weights[:] = prior
        return weights, options


class _TrainingSettings(LocalPgSettings):
    def _learner(self, setup: Setup, partition: Partition, weights: Array) -> tuple[BatchLearner, Memory]:
        return batch_learner(setup, partition)
