"""Who is adjacent to whom, and who interferes with whom.

The rest of the program counts in *rings*: a station's interferers are its first ring, and their interferers its second.
"""

from typing import NamedTuple

import numpy as np

from cellplan.graph import OUTSIDE, Graph, from_sizes, within
from simclock.arrays import Array


class Neighbours(NamedTuple):
    """The stations within reach of each station, nearest first. The methods give a flag for each entry of the graph."""

    graph: Graph
    hops: Array
    paths: Array  # how many shortest paths lead there
    ring_hops: int

    def in_rings(self, rings: int) -> Array:
        return self.hops <= rings * self.ring_hops

    def adjacent(self) -> Array:
        return self.hops == 1

    def just_out_of_range(self) -> Array:
        """The nearest stations that do not interfere."""
        return self.hops == self.ring_hops + 1

    def in_line(self) -> Array:
        """Those with only one shortest path to them."""
        return self.paths == 1

    def only(self, kept: Array) -> Graph:
        """The graph with just the flagged entries."""
        before = np.concatenate([np.zeros(1, np.uint32), np.cumsum(kept, dtype=np.uint32)])
        return Graph(before[self.graph.starts], self.graph.members[kept])


class Topology(NamedTuple):
    adjacency: Graph  # in a part of a network, OUTSIDE stands for a station that the part leaves out
    ring_hops: int  # stations up to this many hops apart interfere

    def interferers(self) -> Graph:
        return within(self.adjacency, self.ring_hops).graph

    def reach(self, rings: int, hops: int) -> int:
        """The least reach that covers so many rings, so many hops, and the adjacent stations."""
        return max(rings * self.ring_hops, hops, 1)

    def neighbours(self, reach: int, stations: int | None = None) -> Neighbours:
        """Of the first `stations` stations, among themselves; of all, by default."""
        return Neighbours(*within(self.adjacency, reach, stations), self.ring_hops)

    def around(self, owned: Array, reach: int, margin_hops: int, rank: Array) -> tuple[Array, int, "Topology"]:
        """A part of the network: these stations, then those within their reach, then a margin around those.

        Returns the part's stations, how many come before the margin, and its topology. `rank` orders each group.
        """
        adjacency, row_of, steps = self.adjacency, np.full(len(rank), OUTSIDE, np.uint32), [owned]
        for _ in range(reach + margin_hops):
            row_of[steps[-1]] = 0
            beyond = adjacency.members[adjacency.entries(steps[-1])]
            steps.append(np.unique(beyond[row_of[beyond] == OUTSIDE]).astype(np.int64))
        groups = [owned, np.concatenate(steps[1 : reach + 1]), np.concatenate(steps[reach + 1 :])]
        index = np.concatenate([stations[np.argsort(rank[stations])] for stations in groups])
        row_of[index] = np.arange(len(index))
        sizes = adjacency.starts[index + 1] - adjacency.starts[index]
        part = from_sizes(sizes, row_of[adjacency.members[adjacency.entries(index)]])
        return index, len(index) - len(groups[-1]), self._replace(adjacency=part)
