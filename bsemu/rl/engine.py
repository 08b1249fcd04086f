"""What every environment is a thin layer over: a scenario under the environment's policy, and one run of it."""

import math
import pickle
from typing import Any

import numpy as np
from pydantic import ValidationError

from bs_agent.host.event_loop import Status
from bs_agent.host.host import Loop
from bs_agent.host.state import gather
from bs_agent.host.trace import combine
from bs_agent.metrics import Counters
from bsemu.backends.job import Job, Sample
from bsemu.idle import build_world
from bsemu.results.measure import measure_all
from bsemu.results.sampling import Measured
from bsemu.rl.models import IN_ENVIRONMENT
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.overrides import Overrides
from bsemu.scenario.services import policy_named
from bsemu.world import build_host
from simclock.errors import InputError
from simclock.jit.pickling import pickled_whole

MAX_OBSERVED = 10_000_000  # numbers in one observation


class Problem:
    """What all episodes of an environment share. `model` names the settings, and `keys` are theirs."""

    def __init__(self, source: Source, overrides: Overrides, model: str, **keys: Any) -> None:
        written = load_scenario(source, overrides=overrides)
        keys |= written.policy.model_dump(include={"guard", "server_rule"})
        try:
            settings: Any = policy_named(written.service, model)(name=IN_ENVIRONMENT, **keys)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{fault['loc'][0]}: {fault['msg']}") from None
        self.settings = settings
        self.world = build_world(written.model_copy(update={"policy": self.settings, "controller": None}))
        if self.settings.centralized and self.world.setup.imperfect:
            raise InputError("backhaul: the centralized environment needs a perfect backhaul; StationsEnv takes any")
        self.shape: tuple[int, ...] = self.settings.observation_shape(self.world.plan)
        if (size := math.prod(self.shape)) > MAX_OBSERVED:
            raise InputError(f"network: an observation would have {size:,} numbers; the limit is {MAX_OBSERVED:,}")
        self.partition = self.world.partition(self.world.owners(1), 0)
        self.ids: list[str] = self.world.plan.ids.tolist()


class Seeds:
    """The seeds of successive episodes. One that is given means what it does to `bsemu run`, and the rest are drawn."""

    def __init__(self, first: int) -> None:
        self._first = first
        self._generator: np.random.Generator | None = None

    def next(self, given: int | None = None) -> int:
        if given is None and self._generator:
            return int(self._generator.integers(2**63))
        seed = self._first if given is None else int(given)
        if not 0 <= seed < 2**63:
            raise InputError(f"seed: {seed} is not from 0 to 2**63 - 1")
        self._generator = np.random.default_rng(seed)
        return seed


class Episode:
    def __init__(self, problem: Problem, seed: int, settings: Any, loop: Loop | None = None) -> None:
        self.problem, self.seed = problem, seed
        scenario = problem.world.scenario.model_copy(update={"seed": seed, "policy": settings})
        self.host = build_host(scenario, problem.partition, trace=False, loop=loop)
        self._stops_us = sorted({scenario.warmup, *problem.world.busy_hour_us, scenario.duration}, reverse=True)
        self._measured = Measured(Job(problem.world))
        self.counters: Counters = {}  # at the latest stop

    def run_on(self) -> bool:
        """Run until the policy leaves the loop; or to the end, and return False."""
        while self._stops_us:
            status = self.host.advance(self._stops_us[-1])
            if status is Status.PAUSED:
                return True
            if status is Status.DONE:
                self.counters = gather([self.problem.partition.index], [self.host.counters()])
                self._measured.follow(Sample(self._stops_us.pop(), {"stations": self.counters}, None))
        return False

    def results(self) -> dict[str, Any]:
        """At the end, what `bsemu run` gives for the same decisions."""
        world = self.problem.world
        span = self._measured.span(Sample(world.scenario.duration, {"stations": self.counters}, None), "stations")
        return {
            "seed": self.seed,
            "metrics": measure_all(world.service.metrics, span),
            "digest": combine(self.counters["digest"]),
            "events": int(self.counters["events"].sum()),
        }


class PickledWhole:
    """An object that holds hosts, and can be pickled or copied at any decision."""

    def __getstate__(self) -> bytes:
        return pickled_whole(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))
