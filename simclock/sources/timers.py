"""Timers: events at given times, and events that every station has at regular intervals."""

from collections.abc import Mapping

import numpy as np

from simclock.arrays import Array
from simclock.events import EVENT, ORIGIN_SHIFT, PendingEvents


class Timers:
    def __init__(self, given: Array, intervals_us: Mapping[int, int], index: Array) -> None:
        """`given` has events without call numbers, and `intervals_us` is by kind. `index` numbers the stations."""
        self._given = given[np.argsort(given["time_us"])]
        self._intervals_us = {kind: interval_us for kind, interval_us in intervals_us.items() if interval_us}
        self._index, self._time_us = index.astype(np.int64), 0

    def seek(self, time_us: int) -> int:
        self._time_us = time_us
        return time_us

    def fill(self, pending: PendingEvents, end_us: int) -> bool:
        """Add them in order: thousands can share an instant, which the batch's sort would be slow to settle."""
        if end_us <= self._time_us or not (len(self._given) or self._intervals_us):
            return True
        first, last = np.searchsorted(self._given["time_us"], [self._time_us, end_us])
        parts = [self._given[first:last], *(self._regular(kind, end_us) for kind in self._intervals_us)]
        events, used = np.concatenate(parts, dtype=EVENT), int(pending.used[0])
        if not pending.has_room(len(events)):
            return False
        events["call"] = self._index[events["station"]] << ORIGIN_SHIFT
        pending.events[used : used + len(events)] = events[
            np.lexsort((events["kind"], events["call"], events["time_us"]))
        ]
        pending.used[0] += len(events)
        self._time_us = end_us
        return True

    def _regular(self, kind: int, end_us: int) -> Array:
        interval_us = self._intervals_us[kind]
        times_us = np.arange(-(-self._time_us // interval_us) * interval_us, end_us, interval_us)
        events = np.zeros((len(times_us), len(self._index)), EVENT)
        events["time_us"], events["kind"], events["station"] = times_us[:, None], kind, np.arange(len(self._index))
        return events.ravel()
