"""What a host runs: one service's stations under one policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from bs_agent.host.state import State
from bs_agent.host.trace import Trace
from bs_agent.metrics import Counters
from simclock.arrays import Array
from simclock.events import Event
from simclock.schedule import Traffic


class Stations(Protocol):
    """The compiled side of a model: a named tuple of arrays."""

    def act(self, event: Event, trace: Trace) -> bool:
        """Run an owned station's event; or return False to leave the loop, which later offers the event again."""

    def hear(self, event: Event) -> bool | None:
        """A halo station's report on this event is now in its rows. Return True to leave the loop after it."""


@dataclass
class Memory:
    """The arrays that make up stations' state, by their names in a checkpoint. All else is derived from them."""

    reported: dict[str, Array] = field(default_factory=dict)  # a contiguous row per owned or halo station: its report
    private: dict[str, Array] = field(default_factory=dict)  # a row per owned station, or per owned or halo station
    whole: dict[str, Array] = field(default_factory=dict)  # a centralized agent's own

    @classmethod
    def of_fields(cls, records: Array, prefix: str = "") -> "Memory":
        """Each field of a structured array as a private array, so that a later release can add fields."""
        return cls(private={prefix + name: records[name] for name in records.dtype.names or ()})

    def __or__(self, other: "Memory") -> "Memory":
        return Memory(self.reported | other.reported, self.private | other.private, self.whole | other.whole)

    def report_columns(self) -> tuple[Array, ...]:
        """The reported arrays as rows of 32-bit words. Side by side, they are the reports."""
        return tuple(rows.reshape(len(rows), -1).view(np.uint32) for rows in self.reported.values() if rows.size)

    def report_words(self) -> int:
        return sum(column.shape[1] for column in self.report_columns())

    def save(self, owned: int) -> State:
        """Views, not copies."""
        rows = {name: rows[:owned] for name, rows in (self.reported | self.private).items()}
        return State(rows, dict(self.whole))

    def load(self, state: State) -> None:
        for name, rows in (self.reported | self.private).items():
            saved = state.rows[name]
            shared = tuple(map(slice, np.minimum(rows.shape, saved.shape)))
            rows[shared] = saved[shared]
        for name, array in self.whole.items():
            array[...] = state.whole[name]


@dataclass
class Agent:
    """A policy as built for one host. Subclasses add what it does between calls of the compiled loop."""

    policy: Any  # the compiled named tuple that the service's stations call
    memory: Memory = field(default_factory=Memory)

    def readings(self) -> Counters:
        """The policy's own readings, per owned station. Raises RunError if learning has diverged."""
        return {}

    def answer(self) -> bool:
        """Make the decision that the policy left the loop for; or return False to leave it to the host's caller."""
        return False

    def explain(self, error: Exception, model: "Model") -> None:
        """The compiled loop has raised this error. If it is the policy's, raise a RunError that says so."""

    def save(self, owned: int) -> State:
        return self.memory.save(owned)

    def load(self, state: State) -> None:
        self.memory.load(state)


class Model(ABC):
    """The Python side of a model. `stations` may be replaced by a tuple of the same types, when an array grows."""

    stations: Stations
    traffic: Traffic
    agent: Agent
    memory: Memory  # the service's own; the agent has the policy's

    @abstractmethod
    def counters(self, time_us: int) -> Counters:
        """The readings at a window's end. Taking them changes nothing."""

    def resolve(self) -> bool:
        """Do what `act` left the loop for; or return False to leave it to the host's caller."""
        return self.agent.answer()

    def report_columns(self) -> tuple[Array, ...]:
        return (self.memory | self.agent.memory).report_columns()

    def save(self, owned: int) -> State:
        return self.memory.save(owned) | self.agent.save(owned)

    def load(self, state: State) -> None:
        """Take a state's rows. Subclasses then rebuild what they derive from them."""
        self.memory.load(state)
        self.agent.load(state)
