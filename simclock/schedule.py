"""The schedule: every potential event at some stations, drawn batch by batch.

No decision changes the traffic, so it can be drawn ahead, and by each host for itself. A station's arrivals are a
Poisson stream keyed by the seed and the station, thinned where demand varies. The stream starts afresh every ten
minutes, which a Poisson stream does not notice; so any time can be reached without drawing all that came before,
and a checkpoint holds nothing of the schedule.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from simclock.arrays import Array, grown
from simclock.demand import Demand
from simclock.events import EVENT, ORIGIN_SHIFT, REVIEW, PendingEvents, precedes
from simclock.jit.kernel import inline, kernel
from simclock.settings import MINUTE_US
from simclock.streams import TRAFFIC, Key, derive, exponential, stream, uniform

EPOCH_US = 10 * MINUTE_US
MAX_ARRIVALS_PER_SECOND = 1000  # at one station; an epoch's calls must fit in _EPOCH_SHIFT bits
FIRST_FREE_DRAW = 2  # a call's earlier draws are the schedule's own

_EPOCH_SHIFT = 20
_NUMBER_MASK = (1 << ORIGIN_SHIFT) - 1


class Traffic(Protocol):
    """A service's arrivals, as a compiled named tuple. With `review_us`, every station has a timer that often."""

    @property
    def max_events(self) -> int:
        """How many events one arrival can lead to."""

    @property
    def longest_us(self) -> int:
        """How long after the arrival the last of them can come."""

    def unfold(self, pending: PendingEvents, origin: int, call: int, time_us: int, key: Key) -> None:
        """Enter all the potential events of one arrival."""


class _Streams(NamedTuple):
    key: Key
    mean_gap_us: Array
    demand: Demand
    next_call: Array
    next_us: Array  # when that call arrives; or, for call 0 of an epoch, which is no call, when the epoch starts


class Schedule:
    def __init__(
        self,
        traffic: Traffic,
        seed: int,
        index: Array,
        with_halo: int,
        per_second: Array,
        demand: Demand,
        timers: Array,
    ) -> None:
        """`index` gives the stations' numbers in the whole network. Only events at the first `with_halo` are kept."""
        self._traffic = traffic
        self._origins = index.astype(np.int64) << ORIGIN_SHIFT
        self._timers = timers[np.argsort(timers["time_us"])]
        self._pending = PendingEvents(np.zeros(1024 + traffic.max_events, EVENT), np.zeros(1, np.int64), with_halo)
        self._batch, self._buckets = np.zeros(0, EVENT), np.zeros(0, np.uint32)
        gaps_us = 1e6 / np.maximum(per_second, 1e-30)
        self._streams = _Streams(
            stream(seed, TRAFFIC), gaps_us, demand, self._origins.copy(), np.zeros_like(self._origins)
        )
        self._draw = _draw.bind(traffic, self._streams, self._pending, 0, 0)
        self._sort = _sort_due.bind(self._pending, 0, 0, self._batch, self._buckets)
        self.time_us = 0

    def seek(self, time_us: int, batch_us: int) -> None:
        """Go on from this time, with the events still to come of calls that arrived before it."""
        epoch = max(time_us - self._traffic.longest_us, 0) // EPOCH_US
        self.time_us = epoch * EPOCH_US
        self._streams.next_call[:] = self._origins | epoch << _EPOCH_SHIFT
        self._streams.next_us[:] = self.time_us
        self._pending.used[0] = 0
        while self.time_us < time_us:
            self.next_batch(min(self.time_us + batch_us, time_us))

    def next_batch(self, end_us: int) -> Array:
        """The events from the last batch's end to this time, in order. The next batch overwrites them."""
        self._enter_timers(end_us)
        origin = 0
        while (origin := self._draw(self._traffic, self._streams, self._pending, origin, end_us)) >= 0:
            self._make_room(len(self._pending.events) // 4)
        if len(self._batch) < len(self._pending.events):
            self._batch = np.zeros(len(self._pending.events), EVENT)
            self._buckets = np.zeros(4 * len(self._batch), np.uint32)
        due = self._sort(self._pending, self.time_us, end_us, self._batch, self._buckets)
        self.time_us = end_us
        return self._batch[:due]

    def _enter_timers(self, end_us: int) -> None:
        """Enter them in order: thousands can share an instant, which the batch's sort would be slow to settle."""
        first, last = np.searchsorted(self._timers["time_us"], [self.time_us, end_us]) if len(self._timers) else (0, 0)
        review_us = getattr(self._traffic, "review_us", 0)
        times_us = range(-(-self.time_us // review_us) * review_us, end_us, review_us) if review_us else ()
        if last > first or times_us:
            reviews = np.zeros((len(times_us), self._pending.with_halo), EVENT)
            reviews["time_us"], reviews["step"] = np.reshape(times_us, (-1, 1)), REVIEW
            reviews["station"], reviews["call"] = (
                np.arange(self._pending.with_halo),
                self._origins[: self._pending.with_halo],
            )
            timers = np.concatenate([self._timers[first:last], reviews.ravel()], dtype=EVENT)
            self._enter(timers[np.lexsort((timers["step"], timers["call"], timers["time_us"]))])

    def _enter(self, events: Array) -> None:
        used = int(self._pending.used[0])
        if used + len(events) >= len(self._pending.events):
            self._make_room(len(events))
        self._pending.events[used : used + len(events)] = events
        self._pending.used[0] += len(events)

    def _make_room(self, events: int) -> None:
        length = len(self._pending.events) + events + self._traffic.max_events
        self._pending = self._pending._replace(events=grown(self._pending.events, length))


@kernel
def _draw(traffic: Traffic, streams: _Streams, pending: PendingEvents, first: int, end_us: int) -> int:
    """Enter the arrivals before `end_us`. Return -1, or the station at which the list of pending events filled up."""
    for origin in range(first, len(streams.next_us)):
        call, time_us = streams.next_call[origin], streams.next_us[origin]
        while time_us < end_us and pending.used[0] + traffic.max_events < len(pending.events):
            key = derive(streams.key, call)
            if call & ((1 << _EPOCH_SHIFT) - 1) and _is_offered(streams.demand, origin, time_us, key):
                traffic.unfold(pending, origin, call, time_us, key)
            next_epoch = ((call & _NUMBER_MASK) >> _EPOCH_SHIFT) + 1
            time_us += np.int64(min(exponential(key, 0) * streams.mean_gap_us[origin] + 0.5, EPOCH_US))
            call += 1
            if time_us >= next_epoch * EPOCH_US:
                call, time_us = call & ~_NUMBER_MASK | next_epoch << _EPOCH_SHIFT, next_epoch * EPOCH_US
        streams.next_call[origin], streams.next_us[origin] = call, time_us
        if time_us < end_us:
            return origin
    return -1


@inline
def _is_offered(demand: Demand, origin: int, time_us: int, key: Key) -> bool:
    step, beyond = 0, len(demand.starts_us)
    while beyond - step > 1:
        middle = (step + beyond) // 2
        step, beyond = (middle, beyond) if demand.starts_us[middle] <= time_us % demand.period_us else (step, middle)
    level = demand.levels[demand.curve[origin], step]
    return level >= 1 or uniform(key, 1) < level


@kernel
def _sort_due(pending: PendingEvents, start_us: int, end_us: int, batch: Array, buckets: Array) -> int:
    """Move the events before `end_us` to the batch, in order; return how many there are.

    A counting sort on time leaves few events out of place, and an insertion sort settles those.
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
            _sink(batch, position, events, kept)
    return due


@inline
def _count_into(buckets: Array, events: Array, used: Any, start_us: int, end_us: int, shift: int) -> Any:
    """Set each bucket to where its events begin on the batch."""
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
