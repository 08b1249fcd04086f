"""A partition of the network: all that one host knows of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import numpy as np

from bs_agent.host.state import State
from cellplan.graph import Graph
from cellplan.radio.coverage import Coverage
from cellplan.topology import Neighbours, Topology
from simclock.arrays import Array
from simclock.demand import Demand


@dataclass(frozen=True)
class Partition:
    """The rows of its arrays are the stations that the host *owns*, then its *halo*, and then a margin.

    The halo is the other hosts' stations that an owned one hears. The margin is where their calls may come from.
    """

    host: int
    owned: int
    with_halo: int  # how many stations are owned or in the halo
    reach: int  # from `Topology.reach`
    stations: int  # in the whole network
    batch_us: int  # the length of a batch of events; the same on all hosts, or they could wait on each other
    start_of_day_us: int  # the time of day at which the run starts
    channels: int
    index: Array  # each row's number in the whole network
    ids: Array
    owner: Array  # the host that runs it
    host_sizes: Array  # stations per host
    topology: Topology
    colours: Array
    nominal: Array
    demand: Demand
    outages: Array  # see `bs_agent.backhaul.outages.tabulate`
    struck: Array
    given: State  # what the settings read from the user's files

    @property
    def adjacency(self) -> Graph:
        return self.topology.adjacency

    @cached_property
    def neighbours(self) -> Neighbours:
        """Of the owned and halo stations, among themselves. An owned station has all of its own."""
        return self.topology.neighbours(self.reach, self.with_halo)

    @cached_property
    def watched(self) -> Graph:
        """Whose events must be run in order with each station's: its neighbours, and those that its users hear."""
        is_measured = self.topology.heard_rings and not self.topology.decides_by_heard
        return (self.topology.with_heard(self.neighbours) if is_measured else self.neighbours).graph

    @cached_property
    def coverage(self) -> Coverage:
        """It has no rows without radio."""
        return Coverage.among(self.given.rows, self.index) if self.topology.heard_rings else Coverage.empty(0, 0, 0)

    @cached_property
    def interferers(self) -> Graph:
        return self.neighbours.only(self.neighbours.in_rings(1))

    def to_state(self) -> State:
        """The partition as named arrays, for sending."""
        given = {f"given.{name}": array for name, array in self.given.whole.items()}
        return State(self.given.rows, dict(_arrays_of(self, "")) | given)

    @classmethod
    def from_state(cls, state: State) -> "Partition":
        given = {name.removeprefix("given."): array for name, array in state.whole.items() if name.startswith("given.")}
        return cls(**_fields_of(cls, state.whole, ""), given=State(state.rows, given))


def _arrays_of(record: Any, prefix: str) -> Iterator[tuple[str, Array]]:
    for name in get_type_hints(type(record)).keys() - {"given"}:
        value = getattr(record, name)
        yield from (
            _arrays_of(value, f"{prefix}{name}.") if isinstance(value, tuple) else [(prefix + name, np.asarray(value))]
        )


def _fields_of(kind: type, arrays: dict[str, Array], prefix: str) -> dict[str, Any]:
    fields = {}
    for name, hint in get_type_hints(kind).items():
        if (array := arrays.get(prefix + name)) is not None:
            fields[name] = array.copy() if array.ndim else array.item()
        elif name != "given":
            fields[name] = hint(**_fields_of(hint, arrays, f"{prefix}{name}."))
    return fields
