"""The policy of an environment: it writes an observation and leaves the loop for an action."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from bs_agent.model import Agent
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.state import State
from bs_agent.user.deciders import UNANSWERED, Outside
from bs_agent.user.settings import UserPolicySettings
from bs_agent.user.view import circle_of
from cellplan.plan import CellPlan
from simclock.arrays import Array


class AskingSettings(UserPolicySettings):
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

    def fallback(self, moment: Array) -> int:
        """The choice that stands in for an action that is masked out."""
        raise NotImplementedError

    def inputs(self, plan: CellPlan) -> State:
        return State()

    def build(self, setup: Setup, piece: Piece) -> Agent:
        observer = self.observer(
            observation=np.zeros(self.observation_size(piece.stations, piece.channels), np.float32),
            mask=np.ones(len(self.choices(piece.channels)), np.int8),
            cost=np.zeros(1),
            numbers=piece.index[: piece.stations * self.whole],
            reuse_distance=piece.reuse_distance,
        )
        decider = Outside(np.full(piece.own, UNANSWERED), observer)
        return self.wire(setup, piece, circle_of(piece, 0), decider, 1 + self.releases)
