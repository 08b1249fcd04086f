"""What a host runs: one service's stations under one policy."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol

import numpy as np

from bs_agent.host.state import State
from bs_agent.host.trace import Trace
from bs_agent.metrics import Counters
from simclock.arrays import Array
from simclock.events import Event
from simclock.schedule import EventSource

# A policy that chooses this leaves the event loop, and is put the same choice again when the loop goes on.
ASK = -2


class Stations(Protocol):
    """What the event loop calls: a compiled named tuple of arrays."""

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
        """An array that is newer than the checkpoint keeps its starting values."""
        for name, rows in (self.reported | self.private).items():
            saved = state.rows.get(name, rows)
            shared = tuple(map(slice, np.minimum(rows.shape, saved.shape)))
            rows[shared] = saved[shared]
        for name, array in self.whole.items():
            array[...] = state.whole.get(name, array)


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


class Layer(ABC):
    """The Python side of some compiled stations: a service's own, or a wrapper that adds something to them."""

    @abstractmethod
    def wrap(self, inner: Any) -> Stations:
        """This layer's stations around those of the layer below, if there is one."""

    def memory(self) -> Memory:
        return Memory()

    def count(self, counters: Counters, time_us: int) -> None:  # noqa: B027
        """Add its readings at a window's end to those of the layers below. This changes no state."""

    def is_full(self) -> bool:
        """Whether the loop was left because one of its arrays must grow."""
        return False

    def grow(self, state: State | None = None) -> None:  # noqa: B027
        """Make room for what it holds now, or for what a saved state holds, and for a little more."""

    def save(self, owned: int) -> State:
        return self.memory().save(owned)

    def load(self, state: State) -> None:
        self.grow(state)
        self.memory().load(state)


class Model:
    """An agent, the layers of stations that call it, and the sources of their events."""

    def __init__(self, agent: Agent, layers: Sequence[Layer], sources: Sequence[EventSource]) -> None:
        self.agent, self.layers, self.sources = agent, layers, sources
        memory = reduce(operator.or_, [*(layer.memory() for layer in layers), agent.memory])
        self.report_columns, self._report_bytes = memory.report_columns(), 4 * memory.report_words()
        self._assemble()

    def counters(self, time_us: int) -> Counters:
        counters = self.agent.readings()
        for layer in self.layers:
            layer.count(counters, time_us)
        return {"report_bytes": counters["reports"] * self._report_bytes} | counters

    def resolve(self) -> bool:
        """Do what `act` left the loop for; or return False to leave it to the host's caller."""
        for layer in self.layers:
            if layer.is_full():
                layer.grow()
                self._assemble()
                return True
        return self.agent.answer()

    def save(self, owned: int) -> State:
        return reduce(operator.or_, [layer.save(owned) for layer in self.layers]) | self.agent.save(owned)

    def load(self, state: State) -> None:
        for layer in self.layers:
            layer.load(state)
        self.agent.load(state)
        self._assemble()

    def _assemble(self) -> None:
        """Named tuples cannot change, so they are made again, with the same types, when an array has grown."""
        self.core: Any = self.layers[0].wrap(None)
        self.stations: Stations = reduce(lambda inner, layer: layer.wrap(inner), self.layers[1:], self.core)
