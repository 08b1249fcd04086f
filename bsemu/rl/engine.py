"""One host, stepped from decision to decision. Every environment is a thin layer over it."""

import logging
import operator
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium import spaces

from bs_agent.host.event_loop import Status
from bs_agent.host.state import gather
from bs_agent.host.trace import combine
from bs_agent.metrics import Counters
from bs_agent.plugins.view import ROW, TIME_US
from bsemu.backends.job import Job, Sample
from bsemu.idle import build_world
from bsemu.results.measure import measure_all
from bsemu.results.sampling import Measured
from bsemu.rl.policy import EnvironmentSettings
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.overrides import Overrides
from bsemu.scenario.services import SERVICES
from bsemu.world import build_host
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US

MAX_OBSERVED = 10_000_000  # numbers in one observation

log = logging.getLogger("bsemu")


class Problem:
    """What all episodes of an environment share."""

    def __init__(self, source: Source, overrides: Overrides, whole: bool, releases: bool, strict: bool) -> None:
        written = load_scenario(source, overrides=overrides)
        settings_class = resolve_name(SERVICES[written.service].environment)
        shared = written.policy.model_dump(include={"guard"})
        self.settings: EnvironmentSettings = settings_class(
            name="environment", whole=whole, releases=releases, **shared
        )
        self.world = build_world(written.model_copy(update={"policy": self.settings, "controller": None}))
        self.strict = strict
        plan = self.world.plan
        if whole and self.world.setup.imperfect:
            raise InputError("backhaul: the centralized environment needs a perfect backhaul; StationsEnv takes any")
        self.size = self.settings.observation_size(plan.stations, plan.channels)
        if self.size > MAX_OBSERVED:
            raise InputError(f"network: an observation would have {self.size:,} numbers; the limit is {MAX_OBSERVED:,}")
        self.choices = self.settings.choices(plan.channels)
        self.partition = self.world.partition(self.world.owners(1), 0)
        self.ids: list[str] = self.partition.ids.tolist()  # by row
        self.has_warned = False

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, self.settings.highest, (self.size,), np.float32)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self.choices))


def next_seed(given: int | None, generator: np.random.Generator) -> int:
    """An episode's seed: the one given, which means what it does to `bsemu run`, or else a drawn one."""
    return int(generator.integers(2**63) if given is None else given)


class Episode:
    """Until it is over, a decision is open. `observation` and `mask` are overwritten at the next."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed = problem, seed
        scenario = problem.world.scenario.model_copy(update={"seed": seed})
        self._host = build_host(scenario, problem.partition, trace=False)
        policy = self._host.model.agent.policy
        observer = policy.decider.window
        self.observation, self.mask = observer.observation, observer.mask
        self.local_reward, self.context = policy.neighbourhood.reward.data, policy.neighbourhood.context.data
        self._answers, self._mask, self._cost = (policy.decider.answers.data, self.mask.data, observer.cost.data)
        self._stops_us = sorted({scenario.warmup, *problem.world.busy_hour_us, scenario.duration}, reverse=True)
        self._measured = Measured(Job(problem.world))
        self._last_cost = 0.0
        self.is_over = False
        self.illegal_actions = 0
        self._run_on()

    def act(self, action: Any) -> None:
        """Make the open decision, and run to the next."""
        action = operator.index(action)
        if not 0 <= action < len(self._mask):
            raise InputError(f"action {action} is not from 0 to {len(self._mask) - 1}")
        if not self.is_over:
            self._answers[self.context[ROW]] = (
                self.problem.choices[action] if self._mask[action] else self._instead(action)
            )
            self._run_on()

    def network_reward(self) -> float:
        """Since the last call."""
        last_cost, self._last_cost = self._last_cost, self._cost[0]
        return last_cost - self._last_cost

    def where(self) -> dict[str, Any]:
        return {"station": self.problem.ids[self.context[ROW]], "time_s": self.context[TIME_US] / SECOND_US}

    def results(self) -> dict[str, Any]:
        """At the end, what `bsemu run` gives for the same decisions."""
        world, counters = self.problem.world, self._counters()
        span = self._measured.span(Sample(world.scenario.duration, {"stations": counters}, None), "stations")
        return {
            "seed": self.seed,
            "metrics": measure_all(world.service, span),
            "digest": combine(counters["digest"]),
            "events": int(counters["events"].sum()),
            "illegal_actions": self.illegal_actions,
        }

    def _run_on(self) -> None:
        while (status := self._host.advance(self._stops_us[-1])) is not Status.PAUSED:
            if status is Status.DONE:
                counters = self._counters()
                self._measured.follow(Sample(self._stops_us.pop(), {"stations": counters}, None))
            if not self._stops_us:
                self._cost[0] = float(sum(counters[name].sum() for name in self.problem.settings.costs))
                self.is_over = True
                return

    def _counters(self) -> Counters:
        return gather([self.problem.partition.index], [self._host.counters()])

    def _instead(self, action: int) -> int:
        problem = self.problem
        if problem.strict or not problem.has_warned:
            fault = "station {station} at {time_s:.6f} s: action {} is masked out".format(action, **self.where())
            if problem.strict:
                raise RunError(fault)
            log.warning("%s. Such an action blocks an arriving call, and moves none at a departure.", fault)
            problem.has_warned = True
        self.illegal_actions += 1
        return problem.settings.fallback(self.context)
