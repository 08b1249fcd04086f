"""Graphs over stations, and who lies within a few hops of whom."""

from typing import NamedTuple

import numpy as np

from simclock.arrays import Array, spans
from simclock.errors import InputError
from simclock.jit.kernel import kernel

OUTSIDE = 0xFFFFFFFF  # Stands for a neighbour that a part of a graph leaves out.
MAX_PAIRS = 400_000_000
_SAMPLED_STATIONS = 2000
_SAMPLING_MARGIN = 1.02


class Graph(NamedTuple):
    """Station s is joined to `members[starts[s]:starts[s + 1]]`."""

    starts: Array  # uint32, one more than there are stations
    members: Array  # uint32

    def of(self, station: int) -> Array:
        return self.members[self.starts[station] : self.starts[station + 1]]

    def sizes(self) -> Array:
        return np.diff(self.starts).astype(np.int64)

    def pairs(self) -> Array:
        """Two rows: each station, and each one that it is joined to."""
        return np.stack([np.repeat(np.arange(len(self.starts) - 1), self.sizes()), self.members])

    def entries(self, stations: Array) -> Array:
        """Where in `members` these stations' rows lie, one row after another."""
        firsts = self.starts[stations].astype(np.int64)
        return spans(firsts, self.starts[stations + 1] - firsts)


class Neighbourhoods(NamedTuple):
    """For each station, the others within some number of hops, nearest first."""

    graph: Graph
    hops: Array  # uint8 per member
    paths: Array  # uint8 per member: how many shortest paths lead there, 255 at most


def from_sizes(sizes: Array, members: Array) -> Graph:
    starts = np.zeros(len(sizes) + 1, np.uint32)
    starts[1:] = np.cumsum(sizes)
    return Graph(starts, np.ascontiguousarray(members, np.uint32))


def from_pairs(stations: int, first: Array, second: Array) -> Graph:
    """The undirected graph with these edges, without loops or repeated edges. Each row is in rising order."""
    first, second = np.asarray(first, np.int64), np.asarray(second, np.int64)
    keys = np.concatenate([first * stations + second, second * stations + first])[np.tile(first != second, 2)]
    keys.sort()
    rows, members = np.divmod(keys[np.diff(keys, prepend=-1) != 0], stations)
    return from_sizes(np.bincount(rows, minlength=stations), members)


def renumbered(graph: Graph, order: Array) -> tuple[Graph, Array]:
    """The same graph with its stations in this order, and each station's number in it."""
    number = np.argsort(order)
    return from_sizes(graph.sizes()[order], number[graph.members[graph.entries(order)]]), number


def reached_from(adjacency: Graph, sources: Array, hops: int) -> Array:
    """The sources and the stations within `hops` of any of them, in breadth-first order."""
    is_reached, levels = np.zeros(len(adjacency.starts) - 1, bool), [sources]
    while len(levels) <= hops and len(levels[-1]):
        is_reached[levels[-1]] = True
        adjacent, first = np.unique(adjacency.members[adjacency.entries(levels[-1])], return_index=True)
        adjacent = adjacent[np.argsort(first)]
        levels.append(adjacent[~is_reached[adjacent]])
    return np.concatenate(levels)


def within(adjacency: Graph, hops: int, stations: int | None = None) -> Neighbourhoods:
    """Each station's neighbourhood within `hops`. If `stations` is given, only that many first stations count.

    The order depends only on the adjacency rows, so it is the same in any partition that holds those rows whole.
    """
    count = len(adjacency.starts) - 1 if stations is None else stations
    if count * count > MAX_PAIRS:
        check_pairs(_estimate_pairs(adjacency, hops, count) / _SAMPLING_MARGIN, hops)
    (found, seen_by, place), done = _new_search(count), 0
    while True:
        done = _search(adjacency, hops, done, count, found, seen_by, place)
        used = int(found.graph.starts[done])
        expected = used * count // max(done, 1)
        for array in (found.graph.members, found.hops, found.paths):
            array.resize(used if done == count else min(expected * 9 // 8, MAX_PAIRS) + 2 * count, refcheck=False)
        if done == count:
            return found
        check_pairs(used, hops)


def check_pairs(pairs: float, hops: int) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(
            f"more than {MAX_PAIRS:,} pairs of stations lie within {hops} hops of each other: "
            "lower network.reuse_distance or use fewer stations"
        )


def _estimate_pairs(adjacency: Graph, hops: int, count: int) -> float:
    """Estimate the number of pairs from a sample of stations, so that too many are refused before any is stored."""
    sample = np.random.default_rng(0).choice(count, min(count, _SAMPLED_STATIONS), replace=False)
    (found, seen_by, place), pairs = _new_search(count), 0.0
    for station in sample.tolist():
        found.graph.starts[station] = 0  # Each search overwrites the one before.
        _search(adjacency, hops, station, station + 1, found, seen_by, place)
        pairs += int(found.graph.starts[station + 1]) * count / len(sample)
        if pairs > 2 * MAX_PAIRS:
            break
    return pairs


def _new_search(count: int) -> tuple[Neighbourhoods, Array, Array]:
    """The arrays that `_search` needs, with room for one station's neighbourhood."""
    graph = Graph(np.zeros(count + 1, np.uint32), np.empty(count, np.uint32))
    found = Neighbourhoods(graph, np.empty(count, np.uint8), np.empty(count, np.uint8))
    return found, np.full(count, -1, np.int32), np.zeros(count, np.uint32)


@kernel
def _search(
    adjacency: Graph, hops: int, first: int, last: int, found: Neighbourhoods, seen_by: Array, place: Array
) -> int:
    """Search breadth first from the stations `first` to `last - 1` while `found` has room, and return the next one.

    `seen_by` holds the last station whose search reached each station, and `place` where it stored it.
    """
    count = len(seen_by)
    starts, members = found.graph
    for station in range(first, last):
        head = end = np.int64(starts[station])
        if end + count > len(members):
            return station
        current, depth, ways = np.int64(station), np.int64(0), np.int64(1)
        while depth < min(hops, 255):
            for entry in range(adjacency.starts[current], adjacency.starts[current + 1]):
                other = adjacency.members[entry]
                if other >= count or other == station:
                    continue
                if seen_by[other] != station:
                    seen_by[other], place[other] = station, end
                    members[end], found.hops[end], found.paths[end] = other, depth + 1, ways
                    end += 1
                elif found.hops[place[other]] == depth + 1:
                    found.paths[place[other]] = min(np.int64(found.paths[place[other]]) + ways, 255)
            if head == end:
                break
            current, depth, ways = (np.int64(members[head]), np.int64(found.hops[head]), np.int64(found.paths[head]))
            head += 1
        starts[station + 1] = end
    return last
