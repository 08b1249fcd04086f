"""The settings that stand for "file.py:Class". The file is read beside the clock, and its text is sent to the hosts."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict

from bs_agent.host.model import Agent, Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.plugins.agents import SOURCE, CompiledAgent, PlainAgent
from bs_agent.plugins.source import Source, UsersClass, parameters_of
from bs_agent.plugins.view import Neighbourhood, View
from bs_agent.service import PolicySettings, Setup
from cellplan.plan import CellPlan
from simclock.jit.kernel import is_compiling


class UserPolicySettings(PolicySettings):
    """Keys other than the declared ones are arguments of the user's class."""

    model_config = ConfigDict(extra="allow")
    methods: ClassVar[tuple[str, ...]]  # what a station calls; a class must have the first

    plain: bool = False
    """Run a class that is marked @compiled as plain Python, for a debugger or a quick start."""

    @classmethod
    def further_keys(cls, name: str) -> set[str]:
        return set(parameters_of(Source.named(name).load(cls.methods[0])))

    def users_class(self, source: Source, channels: int) -> UsersClass:
        return UsersClass.of(source, self.methods, self.model_extra or {}, channels)

    def agent_for(self, user: UsersClass) -> type[CompiledAgent | PlainAgent]:
        compiles = user.is_compiled and not self.plain and is_compiling()
        return CompiledAgent if compiles else PlainAgent

    def inputs(self, plan: CellPlan) -> State:
        source = Source.named(self.name)
        user = self.users_class(source, plan.channels)
        self.agent_for(user).check(user)
        return State(whole={SOURCE: np.frombuffer(source.text, np.uint8)})

    def build(self, setup: Setup, partition: Partition) -> Agent:
        source = Source.named(self.name, partition.given.whole[SOURCE].tobytes())
        user = self.users_class(source, partition.channels)
        return self.agent_for(user)(user, self, setup, partition)

    @abstractmethod
    def wire(self, setup: Setup, partition: Partition, around: Neighbourhood, decider: Any, methods: int) -> Agent:
        """The service's policy that puts the decisions of its first few methods to this decider."""

    @abstractmethod
    def small_view(self, around: Neighbourhood, partition: Partition) -> View:
        """Room for a copy of what any one station sees."""

    @abstractmethod
    def live_view(self, model: Model) -> View:
        """The view of the decision at hand, on the host's own arrays."""
