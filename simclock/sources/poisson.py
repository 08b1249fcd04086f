"""Drawn traffic: each station's arrivals are a Poisson stream, thinned where demand varies.

The stream is keyed by the seed and the station. It starts afresh every ten minutes, which a Poisson stream does not
notice, so any time can be reached without drawing all that came before.
"""

from typing import NamedTuple, Protocol

import numpy as np

from simclock.arrays import Array
from simclock.demand import Demand
from simclock.events import EVENT, ORIGIN_SHIFT, PendingEvents
from simclock.jit.kernel import inline, kernel
from simclock.settings import MINUTE_US
from simclock.streams import TRAFFIC, Key, derive, exponential, stream, uniform

EPOCH_US = 10 * MINUTE_US
MAX_ARRIVALS_PER_SECOND = 1000  # at one station; an epoch's calls must fit in _EPOCH_SHIFT bits
FIRST_FREE_DRAW = 2  # a call's earlier draws are the source's own

_EPOCH_SHIFT = 20
_NUMBER_MASK = (1 << ORIGIN_SHIFT) - 1


class Traffic(Protocol):
    """A service's arrivals, as a compiled named tuple."""

    @property
    def max_events(self) -> int:
        """How many events one arrival can lead to."""

    @property
    def longest_us(self) -> int:
        """How long after the arrival the last of them can come."""

    def unfold(self, pending: PendingEvents, origin: int, call: int, time_us: int, key: Key) -> None:
        """Add all the potential events of one arrival."""


class _Streams(NamedTuple):
    key: Key
    mean_gap_us: Array
    demand: Demand
    next_call: Array
    next_us: Array  # when that call arrives; or, for call 0 of an epoch, which is no call, when the epoch starts


class PoissonArrivals:
    def __init__(self, traffic: Traffic, seed: int, index: Array, per_second: Array, demand: Demand) -> None:
        """`index` gives the stations' numbers in the whole network, and `per_second` their rates at the peak."""
        self._traffic, self._origins = traffic, index.astype(np.int64) << ORIGIN_SHIFT
        gaps_us, first_us = 1e6 / np.maximum(per_second, 1e-30), np.zeros_like(self._origins)
        self._streams = _Streams(stream(seed, TRAFFIC), gaps_us, demand, self._origins.copy(), first_us)
        self._draw = _draw.bind(traffic, self._streams, PendingEvents(np.zeros(0, EVENT), first_us, 0), 0, 0)
        self._next_origin = 0

    def seek(self, time_us: int) -> int:
        epoch = max(time_us - self._traffic.longest_us, 0) // EPOCH_US
        self._streams.next_call[:] = self._origins | epoch << _EPOCH_SHIFT
        self._streams.next_us[:] = epoch * EPOCH_US
        return epoch * EPOCH_US

    def fill(self, pending: PendingEvents, end_us: int) -> bool:
        stopped_at = self._draw(self._traffic, self._streams, pending, self._next_origin, end_us)
        self._next_origin = max(stopped_at, 0)
        return stopped_at < 0


@kernel
def _draw(traffic: Traffic, streams: _Streams, pending: PendingEvents, first: int, end_us: int) -> int:
    """Add the arrivals before `end_us`. Return -1, or the station at which the room ran out."""
    for origin in range(first, len(streams.next_us)):
        call, time_us = streams.next_call[origin], streams.next_us[origin]
        while time_us < end_us and pending.has_room(traffic.max_events):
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
