"""The settings that stand for "file.py:Class". The file is read beside the clock, and its text is sent to the hosts."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict

from bs_agent.host.model import Agent, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.learning.training import Trainer
from bs_agent.learning.weights import Learner, SavedWeights, rows_in
from bs_agent.metrics import Metric, Reading, logged_metric, logged_readings
from bs_agent.plugins.agents import SOURCE
from bs_agent.plugins.compiled import CompiledAgent
from bs_agent.plugins.declarations import LEARNER_KEYS, Requests, UsersClass, listed, parameters_of
from bs_agent.plugins.learned import UsersTrainer, give_weights, mean_row, not_a_number
from bs_agent.plugins.plain import PlainAgent
from bs_agent.plugins.serialization import as_rows
from bs_agent.plugins.source import COMPILED, Source
from bs_agent.plugins.view import Neighbourhood, View
from bs_agent.service import Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.jit.kernel import is_compiling

_TIMER_US = "user.timer_us"

log = logging.getLogger("bsemu")


class UserPolicySettings(Learner):
    """Keys other than the declared ones are arguments of the user's class, or else a learner's LEARNER_KEYS."""

    model_config = ConfigDict(extra="allow")
    methods: ClassVar[tuple[str, ...]]  # what a station calls, by number; a class must have the first
    wire: ClassVar[Any]  # the service's function that connects a decider to its stations

    plain: bool = False
    """Run a class that is marked @compiled as plain Python, for a debugger or a quick start."""
    central: bool = False
    """Make one instance that decides for every station, and sees them all. A controller always does."""

    @property
    def centralized(self) -> bool:  # type: ignore[override]
        return self.central

    @classmethod
    def further_keys(cls, name: str) -> set[str]:
        policy = Source.named(name).load(cls.methods[0])
        return {*parameters_of(policy), *(LEARNER_KEYS if listed(policy, "learned") else ())}

    def users_class(self, network: CellPlan | Partition, text: bytes | None = None) -> UsersClass:
        source = self._source() if text is None else Source.named(self.name, text)
        return UsersClass(source, self.methods, self.model_extra or {}, network.channels, str(network.ids[0]))

    def inputs(self, plan: CellPlan) -> State:
        user, weights = self.users_class(plan), dict(self).get("weights")
        self._agent_for(user.policy).check(user)
        given = State(whole={SOURCE: np.frombuffer(user.source.text, np.uint8), _TIMER_US: np.array([user.timer_us])})
        return given | (self.loaded_weights(Path(str(weights)), plan) if user.learned and weights else State())

    def build(self, setup: Setup, partition: Partition) -> Agent:
        user = self.users_class(partition, partition.given.whole[SOURCE].tobytes())
        return self._agent_for(user.policy)(user, self, setup, partition)

    def timer_us(self, given: State) -> int:
        return int(given.whole[_TIMER_US][0])

    def readings_on(self, plan: CellPlan) -> tuple[Reading, ...]:
        return tuple(reading for name in listed(self._policy(), "logs") for reading in logged_readings(name))

    def own_metrics(self) -> tuple[Metric, ...]:
        return tuple(map(logged_metric, listed(self._policy(), "logs")))

    def learns(self) -> bool:
        return bool(listed(self._policy(), "learned"))

    def learned(self, state: State) -> Array:
        policy = self._policy()
        rows = as_rows([*self._agent_for(policy).learned(listed(policy, "learned"), state.rows | state.whole)])
        if name := next(filter(None, map(not_a_number, rows)), None):
            log.warning("%s has diverged: self.%s holds a weight that is not a number", policy.__name__, name)
        return rows

    def weight_family(self, plan: CellPlan) -> str:
        return f"a class that learns {', '.join(sorted(listed(self._policy(), 'learned')))}"

    def fitted(self, saved: SavedWeights, plan: CellPlan) -> Array:
        """Match stations by ID. On another network, all stations get the mean."""
        rows, user = None if self.central else rows_in(saved.ids, plan), self.users_class(plan)
        give_weights(user.make(), saved.weights[0], user)
        if rows is not None:
            return saved.weights[rows]
        mean = as_rows([mean_row(saved.weights)])
        return np.broadcast_to(mean, (1 if self.central else plan.stations, mean.size))

    def given_weights(self, weights: Array) -> State:
        return State(whole={"weights": weights}) if self.central else super().given_weights(weights)

    def trainer(self, setup: Setup, plan: CellPlan, start: Array) -> Trainer:
        return UsersTrainer(self, start, self.users_class(plan).same_weights)

    @abstractmethod
    def small_view(self, around: Neighbourhood, partition: Partition, requests: Requests) -> View:
        """Room for a copy of what any one station sees."""

    @abstractmethod
    def live_view(self, model: Model) -> View:
        """The view of the decision at hand, on the host's own arrays."""

    def _policy(self) -> type:
        return self._source().load(self.methods[0])

    def _source(self) -> Source:
        """The file is read once for a scenario, so that editing it does no harm to a run that has begun."""
        name, source = vars(self).get("_read", (None, None))
        if name != self.name:
            vars(self)["_read"] = _, source = self.name, Source.named(self.name)
        return source

    def _agent_for(self, policy: type) -> type[CompiledAgent | PlainAgent]:
        compiles = getattr(policy, COMPILED, False) and not self.plain and is_compiling()
        return CompiledAgent if compiles else PlainAgent
