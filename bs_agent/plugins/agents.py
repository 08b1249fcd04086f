"""A user's policy on one host: what is the same in plain Python and compiled."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Counters, logged_readings
from bs_agent.plugins.declarations import UsersClass
from bs_agent.plugins.learned import give_weights
from bs_agent.plugins.view import FROZEN, METHOD, ROW, TIME_US, View, neighbourhood_of
from bs_agent.service import Setup
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US

SOURCE = "user.source"
_DIGEST = "user.digest"


class UserAgent(Agent):
    def __init__(self, user: UsersClass, settings: Any, setup: Setup, partition: Partition) -> None:
        self.user, self.settings, self.setup, self.partition = user, settings, setup, partition
        self.agents = 1 if settings.centralized else partition.owned
        self.starting_weights = (partition.given.rows | partition.given.whole).get("weights")
        self.neighbourhood = neighbourhood_of(partition, settings.centralized, user.report_size, user.logs)
        self.neighbourhood.context[FROZEN] = user.frozen

    def connect(self, decider: Any) -> None:
        wired = self.settings.wire(self.setup, self.partition, self.neighbourhood, decider, self.user.requests)
        reported = {"user.report": self.neighbourhood.reports} if self.user.report_size else {}
        super().__init__(wired.policy, wired.memory | Memory(reported, {"user.logged": self.neighbourhood.logged}))

    def new_policies(self) -> Iterator[Any]:
        """Each agent's instance of the class, with its starting weights."""
        for row in range(self.agents):
            policy = self.user.make(str(self.partition.ids[row]), self.setup.seed, int(self.partition.index[row]))
            self.user.check_alike(policy)
            if self.starting_weights is not None:
                give_weights(policy, self.starting_weights[row], self.user)
            yield policy

    @abstractmethod
    def changed(self) -> Iterator[str]:
        """The learned attributes of a frozen policy that are no longer as they began."""

    def readings(self) -> Counters:
        if self.user.frozen and (name := next(self.changed(), None)):
            raise RunError(f"{self.user.name} is frozen, but has changed self.{name}: learn only if not view.frozen")
        names = [reading.name for name in self.user.logs for reading in logged_readings(name)]
        return dict(zip(names, self.neighbourhood.logged.T.copy(), strict=True))

    def save(self, owned: int) -> State:
        return super().save(owned) | State(whole={_DIGEST: np.frombuffer(self.user.source.digest, np.uint8)})

    def load(self, state: State) -> None:
        if state.whole[_DIGEST].tobytes() != self.user.source.digest:
            raise InputError(f"{self.user.source.file} has been changed since the checkpoint was written")
        super().load(state)

    def failure(self, what: str) -> RunError:
        context = self.neighbourhood.context
        return RunError(
            f"station {self.partition.ids[context[ROW]]} at {context[TIME_US] / SECOND_US:.6f} s: "
            f"{self.user.name}.{self.user.methods[context[METHOD]]} {what}"
        )

    def illegal(self, choice: Any, view: View) -> RunError:
        method = getattr(self.user.policy, self.user.methods[self.neighbourhood.context[METHOD]])
        code = getattr(method, "__code__", None)
        place = f'\n  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}' if code else ""
        return self.failure(
            f"returned {choice!r}, but must return {view.tables.rule(view.neighbourhood.context)}{place}"
        )
