"""A partition of the network: all that one host knows of it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from bs_agent.host.state import State
from cellplan.graph import OUTSIDE, Graph, Neighbourhoods, from_sizes, within
from simclock.arrays import Array
from simclock.demand import Demand


@dataclass(frozen=True)
class Partition:
    """Rows are the host's owned stations, then those that it hears, then one more ring, which hands calls in."""

    host: int
    owned: int
    with_halo: int  # owned stations included
    reach: int  # in hops
    stations: int  # in the whole network
    batch_us: int  # the length of a batch of the schedule; the same on all hosts, or they could wait on each other
    reuse_distance: int
    channels: int
    index: Array  # each row's number in the whole network
    ids: Array
    owner: Array  # the host that runs it
    host_sizes: Array  # stations per host
    adjacency: Graph  # in the plan's order, with OUTSIDE for a station that has no row here
    colours: Array
    nominal: Array
    demand: Demand
    outages: Array  # see `bs_agent.backhaul.outages.tabulate`
    struck: Array
    given: State  # what the settings read from the user's files

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        """Who is within reach of each owned or halo station. Those of owned stations are whole."""
        return within(self.adjacency, self.reach, self.with_halo)

    def within(self, hops: int) -> Graph:
        """The owned and halo stations at most this far from each one, nearest first."""
        graph, distances, _ = self.neighbourhoods
        kept = distances <= hops
        before = np.concatenate([np.zeros(1, np.uint32), np.cumsum(kept, dtype=np.uint32)])
        return Graph(before[graph.starts], graph.members[kept])

    def to_state(self) -> State:
        """The partition as named arrays, for sending."""
        whole = {f"given.{name}": array for name, array in self.given.whole.items()}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Graph | Demand):
                whole |= {f"{field.name}.{name}": np.asarray(part) for name, part in value._asdict().items()}
            elif not isinstance(value, State):
                whole[field.name] = np.asarray(value)
        return State(self.given.rows, whole)

    @classmethod
    def from_state(cls, state: State) -> "Partition":
        def under(prefix: str) -> dict[str, Any]:
            return {name.removeprefix(prefix): array for name, array in state.whole.items() if name.startswith(prefix)}

        def own_copy(array: Array) -> Any:
            return array.copy() if array.ndim else array.item()

        return cls(
            adjacency=Graph(**{name: own_copy(array) for name, array in under("adjacency.").items()}),
            demand=Demand(**{name: own_copy(array) for name, array in under("demand.").items()}),
            given=State(state.rows, under("given.")),
            **{name: own_copy(array) for name, array in state.whole.items() if "." not in name},
        )


def surround(adjacency: Graph, owned: Array, reach: int, rank: Array) -> tuple[Array, int, Graph]:
    """A partition's stations, how many of them are heard, and their adjacency. `rank` orders each kind of row."""
    row_of = np.full(len(rank), OUTSIDE, np.uint32)
    rings = [owned]
    for _ in range(reach + 1):
        row_of[rings[-1]] = 0
        beyond = adjacency.members[adjacency.entries(rings[-1])]
        rings.append(np.unique(beyond[row_of[beyond] == OUTSIDE]).astype(np.int64))
    kinds = [owned, np.concatenate(rings[1:-1]), rings[-1]]
    index = np.concatenate([stations[np.argsort(rank[stations])] for stations in kinds])
    row_of[index] = np.arange(len(index))
    sizes = adjacency.starts[index + 1] - adjacency.starts[index]
    return (index, len(index) - len(rings[-1]), from_sizes(sizes, row_of[adjacency.members[adjacency.entries(index)]]))
