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
    """The undirected graph with these edges, less loops and repeats. Each row is in rising order."""
    first, second = np.asarray(first, np.int64), np.asarray(second, np.int64)
    keys = np.concatenate([first * stations + second, second * stations + first])[np.tile(first != second, 2)]
    keys.sort()
    rows, members = np.divmod(keys[np.diff(keys, prepend=-1) != 0], stations)
    return from_sizes(np.bincount(rows, minlength=stations), members)


def within(adjacency: Graph, hops: int, stations: int | None = None) -> Neighbourhoods:
    """The neighbourhoods of the first `stations` stations, among themselves; of all, by default.

    Their order follows that of the adjacency rows alone, so it is the same in any part that holds them whole.
    """
    count = len(adjacency.starts) - 1 if stations is None else stations
    if count * count > MAX_PAIRS:
        check_pairs(_estimate_pairs(adjacency, hops, count) / _SAMPLING_MARGIN, hops)
    starts = np.zeros(count + 1, np.uint32)
    found = Neighbourhoods(Graph(starts, np.empty(0, np.uint32)), np.empty(0, np.uint8), np.empty(0, np.uint8))
    seen_by, place = np.full(count, -1, np.int32), np.zeros(count, np.uint32)
    done = 0
    while done < count:
        used = int(starts[done])
        expected = used * count // max(done, 1)
        check_pairs(used, hops)
        room = min(expected + expected // 8, MAX_PAIRS) + 2 * count
        arrays = [np.empty(room, old.dtype) for old in (found.graph.members, found.hops, found.paths)]
        for new, old in zip(arrays, (found.graph.members, found.hops, found.paths), strict=True):
            new[:used] = old[:used]
        found = Neighbourhoods(Graph(starts, arrays[0]), arrays[1], arrays[2])
        done = _search(adjacency, min(hops, 255), done, found, seen_by, place)
    used = int(starts[count])
    return Neighbourhoods(Graph(starts, found.graph.members[:used]), found.hops[:used], found.paths[:used])


def check_pairs(pairs: float, hops: int) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(
            f"more than {MAX_PAIRS:,} pairs of stations lie within {hops} hops of each other: "
            "lower network.reuse_distance or use fewer stations"
        )


def _estimate_pairs(adjacency: Graph, hops: int, count: int) -> float:
    """From a sample of the stations, so that too many pairs are refused before any is stored."""
    sample = np.random.default_rng(0).choice(count, min(count, _SAMPLED_STATIONS), replace=False)
    scale, seen_by, queue = count / len(sample), np.full(count, -1, np.int32), np.empty(count, np.uint32)
    return scale * _count_within(adjacency, hops, sample, int(2 * MAX_PAIRS / scale), seen_by, queue)


@kernel
def _count_within(adjacency: Graph, hops: int, sample: Array, enough: int, seen_by: Array, queue: Array) -> int:
    """How many others lie within `hops` of the sampled stations. The count stops once it is more than `enough`."""
    total = 0
    for station in sample:
        seen_by[station], queue[0] = station, station
        head, end = 0, 1
        for _ in range(hops):
            ring, head = queue[head:end], end
            for current in ring:
                for other in adjacency.members[adjacency.starts[current] : adjacency.starts[current + 1]]:
                    if other < len(seen_by) and seen_by[other] != station:
                        seen_by[other], queue[end] = station, other
                        end += 1
        total += end - 1
        if total > enough:
            break
    return total


@kernel
def _search(adjacency: Graph, hops: int, first: int, found: Neighbourhoods, seen_by: Array, place: Array) -> int:
    """Search breadth first from each station while there is room; return the first that is not done."""
    count = len(seen_by)
    starts, members = found.graph
    for station in range(first, count):
        head = end = np.int64(starts[station])
        if end + count > len(members):
            return station
        current, depth, ways = np.int64(station), np.int64(0), np.int64(1)
        while depth < hops:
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
    return count
