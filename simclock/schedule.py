"""The schedule: it gathers potential events from their sources, and gives them out in order, batch by batch.

No decision changes the traffic, so each host can work out the events for itself, ahead of time. A checkpoint therefore
holds nothing of the schedule.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from simclock.arrays import Array, grown
from simclock.events import EVENT, ORDER, PendingEvents, precedes
from simclock.jit.kernel import inline, kernel

_FARTHEST_SINK = 256


class EventSource(Protocol):
    """Where events come from. It starts at time zero."""

    def seek(self, time_us: int) -> int:
        """Prepare to give every event from this time on. Return the time, perhaps earlier, at which it will start."""

    def fill(self, pending: PendingEvents, end_us: int) -> bool:
        """Add all further events before this time, and any later ones that go with them.

        Return False to be called again with more room.
        """


class Schedule:
    def __init__(self, sources: Sequence[EventSource], stations: int) -> None:
        """Only the events at the first `stations` stations are kept."""
        self._sources = sources
        self._pending = PendingEvents(np.zeros(1024, EVENT), np.zeros(1, np.int64), stations)
        self._batch, self._buckets = np.zeros(0, EVENT), np.zeros(0, np.uint32)
        self._sort = _sort_due.bind(self._pending, 0, 0, self._batch, self._buckets)
        self.time_us = 0

    def seek(self, time_us: int, batch_us: int) -> None:
        """Go on from this time, with the events still to come of calls that arrived before it."""
        self.time_us = min(source.seek(time_us) for source in self._sources)
        self._pending.used[0] = 0
        while self.time_us < time_us:
            self.next_batch(min(self.time_us + batch_us, time_us))

    def next_batch(self, end_us: int) -> Array:
        """The events from the last batch's end to this time, in order. The next batch overwrites them."""
        for source in self._sources:
            while not source.fill(self._pending, end_us):
                events = self._pending.events
                self._pending = self._pending._replace(events=grown(events, len(events) + len(events) // 4))
        if len(self._batch) < len(self._pending.events):
            self._batch = np.zeros(len(self._pending.events), EVENT)
            self._buckets = np.zeros(4 * len(self._batch), np.uint32)
        due = self._sort(self._pending, self.time_us, end_us, self._batch, self._buckets)
        self.time_us, batch = end_us, self._batch[: abs(due)]
        if due < 0:
            batch[:] = batch[np.lexsort([batch[name] for name in reversed(ORDER)])]
        return batch


@kernel
def _sort_due(pending: PendingEvents, start_us: int, end_us: int, batch: Array, buckets: Array) -> int:
    """Move the events before `end_us` to the batch, in order; return how many there are.

    A counting sort on time leaves few events out of place, and an insertion sort settles those. Where many events
    share an instant, as in a log of whole minutes, that would take quadratic time: it gives up, and negates the count.
    """
    events, used = pending.events, pending.used[0]
    shift = 0
    while (end_us - start_us) >> shift > 3 * used:
        shift += 1
    due = _count_into(buckets, events, used, start_us, end_us, shift)
    kept = 0
    for position in range(used):
        if events[position]["time_us"] < end_us:
            bucket = np.uint64((events[position]["time_us"] - start_us) >> shift)
            batch[buckets[bucket]] = events[position]
            buckets[bucket] += 1
        else:
            events[kept] = events[position]
            kept += 1
    pending.used[0] = kept
    for position in range(1, due):
        if precedes(batch[position], batch[position - 1]):
            if position >= _FARTHEST_SINK and precedes(batch[position], batch[position - _FARTHEST_SINK]):
                return -due
            _sink(batch, position, events, kept)
    return due


@inline
def _count_into(buckets: Array, events: Array, used: Any, start_us: int, end_us: int, shift: int) -> Any:
    """Set each bucket to where its events begin in the batch."""
    late = ((end_us - start_us) >> shift) + 1
    for bucket in range(late + 1):
        buckets[bucket] = 0
    for position in range(used):
        time_us = events[position]["time_us"]
        buckets[np.uint64((time_us - start_us) >> shift if time_us < end_us else late)] += 1
    due = np.int64(0)
    for bucket in range(late):
        buckets[bucket], due = due, due + np.int64(buckets[bucket])
    return due


@inline
def _sink(batch: Array, position: int, spare: Array, slot: int) -> None:
    spare[slot] = batch[position]
    while position > 0 and precedes(spare[slot], batch[position - 1]):
        batch[position] = batch[position - 1]
        position -= 1
    batch[position] = spare[slot]
