"""Who is adjacent to whom, and who interferes with whom.

The rest of the program counts in *rings*: a station's interferers are its first ring, and their interferers its second.
"""

from typing import NamedTuple

import numpy as np

from cellplan.graph import OUTSIDE, Graph, from_sizes, within
from simclock.arrays import Array, spans


class Neighbours(NamedTuple):
    """The stations within reach of each station, nearest first. The methods give a flag for each entry of the graph."""

    graph: Graph
    hops: Array
    paths: Array  # how many shortest paths lead there
    topology: "Topology"

    def in_rings(self, rings: int) -> Array:
        return self.hops <= rings * self.topology.ring_hops

    def adjacent(self) -> Array:
        """This holds for the stations whose neighbours are all in the graph."""
        sizes, flags = self.graph.sizes(), np.zeros(len(self.hops), bool)
        flags[spans(self.graph.starts[:-1], np.minimum(self.topology.adjacency.sizes()[: len(sizes)], sizes))] = True
        return flags

    def just_out_of_range(self) -> Array:
        """The nearest stations that do not interfere."""
        return self.hops == self.topology.ring_hops + 1

    def only(self, kept: Array) -> Graph:
        """The graph with just the flagged entries."""
        before = np.concatenate([np.zeros(1, np.uint32), np.cumsum(kept, dtype=np.uint32)])
        return Graph(before[self.graph.starts], self.graph.members[kept])


class Topology(NamedTuple):
    """Stations interfere if they are at most `ring_hops` apart along the `links`.

    Under a reuse distance the links are the adjacency. Where the interferers are given, they are the links themselves.
    In a part of a network, OUTSIDE stands for a station that the part leaves out.
    """

    adjacency: Graph
    links: Graph  # each row begins with the adjacent stations
    ring_hops: int

    @classmethod
    def with_interferers(cls, adjacency: Graph, interferers: Graph) -> "Topology":
        """Adjacent stations interfere too, whether or not they are listed."""
        pairs = np.hstack([adjacency.pairs(), interferers.pairs()])
        pairs = pairs[:, np.sort(np.unique(pairs, axis=1, return_index=True)[1])]
        sizes = np.bincount(pairs[0], minlength=len(adjacency.starts) - 1)
        return cls(adjacency, from_sizes(sizes, pairs[1, np.argsort(pairs[0], kind="stable")]), ring_hops=1)

    def interferers(self) -> Graph:
        return within(self.links, self.ring_hops).graph

    def reach(self, rings: int, hops: int) -> int:
        """The least reach that covers so many rings, so many hops, and the adjacent stations."""
        return max(rings * self.ring_hops, hops, 1)

    def neighbours(self, reach: int, stations: int | None = None) -> Neighbours:
        """Of the first `stations` stations, among themselves; of all, by default."""
        return Neighbours(*within(self.links, reach, stations), self)

    def around(self, owned: Array, reach: int, margin_hops: int, rank: Array) -> tuple[Array, int, "Topology"]:
        """A part of the network: these stations, then those within their reach, then a margin around those.

        Returns the part's stations, how many come before the margin, and its topology. `rank` orders each group.
        """
        row_of, steps = np.full(len(rank), OUTSIDE, np.uint32), [owned]
        for _ in range(reach + margin_hops):
            row_of[steps[-1]] = 0
            beyond = self.links.members[self.links.entries(steps[-1])]
            steps.append(np.unique(beyond[row_of[beyond] == OUTSIDE]).astype(np.int64))
        groups = [owned, np.concatenate(steps[1 : reach + 1]), np.concatenate(steps[reach + 1 :])]
        index = np.concatenate([stations[np.argsort(rank[stations])] for stations in groups])
        row_of[index] = np.arange(len(index))
        adjacency, links = (
            from_sizes(each.sizes()[index], row_of[each.members[each.entries(index)]]) for each in self[:2]
        )
        return index, len(index) - len(groups[-1]), Topology(adjacency, links, self.ring_hops)
