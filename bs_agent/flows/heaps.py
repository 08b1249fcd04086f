"""Each station's flows in a binary heap, the first to finish on top.

The heaps share one pool. One that is full moves to a stretch twice as long, so a single overloaded station costs
neither time nor memory at the others.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.state import State
from simclock.arrays import Array, Record, grown, spans
from simclock.jit.kernel import jit_methods

FLOW = np.dtype([("finish_s", np.float64), ("arrival_s", np.float64), ("kind", np.uint32), ("sunk_to", np.uint32)])
_COUNT = "flows"
_SAVED = ("finish_s", "arrival_s", "kind")
HEAP = np.dtype([("first", np.int64), ("count", np.int64), ("room", np.int64)])
_LEAST_ROOM = 4


@jit_methods
class Heaps(NamedTuple):
    pool: Array
    used: Array  # one number
    heaps: Array

    def top(self, station: Any) -> Record:
        return self.pool[np.uint64(self.heaps[station]["first"])]

    def make_room(self, station: Any) -> bool:
        """Make sure that one more flow fits; or return False if the pool must grow first."""
        heap = self.heaps[station]
        if heap["count"] < heap["room"]:
            return True
        if self.used[0] + 2 * heap["room"] > len(self.pool):
            return False
        for place in range(heap["count"]):
            self.pool[self.used[0] + place] = self.pool[heap["first"] + place]
        heap["first"], heap["room"] = self.used[0], 2 * heap["room"]
        self.used[0] += heap["room"]
        return True

    def push(self, station: Any, finish_s: Any, arrival_s: Any, kind: Any) -> None:
        heap = self.heaps[station]
        first, place = heap["first"], heap["count"]
        heap["count"] += 1
        while place > 0 and self.pool[np.uint64(first + ((place - 1) >> 1))]["finish_s"] > finish_s:
            self.pool[np.uint64(first + place)] = self.pool[np.uint64(first + ((place - 1) >> 1))]
            place = (place - 1) >> 1
        self.write(first + place, (finish_s, arrival_s, kind))

    def pop(self, station: Any) -> None:
        """Take the top flow off. It stays just behind the heap, with the place that the last flow sank to."""
        heap = self.heaps[station]
        heap["count"] -= 1
        first, last = heap["first"], heap["first"] + heap["count"]
        place, child, top = first, first + 1, self.read(first)
        while child < last:
            child += self.pool[np.uint64(child + 1)]["finish_s"] < self.pool[np.uint64(child)]["finish_s"]
            if self.pool[np.uint64(child)]["finish_s"] >= self.pool[np.uint64(last)]["finish_s"]:
                break
            self.pool[np.uint64(place)] = self.pool[np.uint64(child)]
            place, child = child, 2 * child - first + 1
        self.pool[np.uint64(place)] = self.pool[np.uint64(last)]
        self.write(last, top)
        self.pool[np.uint64(last)]["sunk_to"] = place - first

    def unpop(self, station: Any) -> None:
        """Undo the last `pop` exactly."""
        heap = self.heaps[station]
        first, last = heap["first"], heap["first"] + heap["count"]
        heap["count"] += 1
        place, top = np.int64(self.pool[last]["sunk_to"]), self.read(last)
        self.pool[last] = self.pool[first + place]
        while place > 0:
            self.pool[first + place] = self.pool[first + ((place - 1) >> 1)]
            place = (place - 1) >> 1
        self.write(first, top)

    def read(self, position: Any) -> tuple[Any, Any, Any]:
        flow = self.pool[np.uint64(position)]
        return flow["finish_s"], flow["arrival_s"], flow["kind"]

    def write(self, position: Any, fields: tuple[Any, Any, Any]) -> None:
        flow = self.pool[np.uint64(position)]
        flow["finish_s"], flow["arrival_s"], flow["kind"] = fields


def empty_heaps(counts: Array) -> Heaps:
    """Heaps with room for at least this many flows each."""
    heaps = np.zeros(len(counts), HEAP)
    heaps["room"] = np.maximum(counts, _LEAST_ROOM)
    heaps["first"] = heaps["room"].cumsum() - heaps["room"]
    used = heaps["room"].sum(keepdims=True)
    return Heaps(np.zeros(2 * used[0], FLOW), used, heaps)


def with_larger_pool(heaps: Heaps) -> Heaps:
    return heaps._replace(pool=grown(heaps.pool, 2 * len(heaps.pool)))


def save_heaps(heaps: Heaps) -> State:
    """The flows as a list per station, in heap order."""
    counts = heaps.heaps["count"].copy()
    flows = heaps.pool[spans(heaps.heaps["first"], counts)]
    return State({_COUNT: counts}, {f"{_COUNT}/{name}": flows[name].copy() for name in _SAVED})


def load_heaps(state: State, owned: int) -> Heaps:
    counts = state.rows[_COUNT][:owned]
    heaps = empty_heaps(counts)
    heaps.heaps["count"] = counts
    for name in _SAVED:
        heaps.pool[name][spans(heaps.heaps["first"], counts)] = state.whole[f"{_COUNT}/{name}"][: counts.sum()]
    return heaps
