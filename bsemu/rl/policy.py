"""The policy of an environment: it writes an observation and leaves the loop for an action."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from bs_agent.host.model import ASK, Agent
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.plugins.deciders import ExternalDecider
from bs_agent.plugins.settings import UserPolicySettings
from bs_agent.plugins.view import neighbourhood_of
from bs_agent.service import Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array


class EnvironmentSettings(UserPolicySettings):
    observer: ClassVar[Any]  # a compiled named tuple; see `build`
    costs: ClassVar[tuple[str, ...]]  # the readings whose sum is minus the whole network's reward
    highest: ClassVar[float]  # no number in an observation is larger

    whole: bool  # whether observations and rewards are those of the whole network
    releases: bool

    @property
    def centralized(self) -> bool:  # type: ignore[override]
        return self.whole

    @abstractmethod
    def observation_size(self, stations: int, channels: int) -> int: ...

    @abstractmethod
    def choices(self, channels: int) -> list[int]:
        """What each action stands for."""

    def fallback(self, context: Array) -> int:
        """The choice that stands in for an action that is masked out."""
        raise NotImplementedError

    def inputs(self, plan: CellPlan) -> State:
        return State()

    def build(self, setup: Setup, partition: Partition) -> Agent:
        observer = self.observer(
            observation=np.zeros(self.observation_size(partition.stations, partition.channels), np.float32),
            mask=np.ones(len(self.choices(partition.channels)), np.int8),
            cost=np.zeros(1),
            numbers=partition.index[: partition.stations * self.whole],
            interferers=partition.interferers.sizes(),
        )
        decider = ExternalDecider(np.full(partition.owned, ASK), observer)
        return self.wire(setup, partition, neighbourhood_of(partition, 0), decider, 1 + self.releases)
