"""The trace: one row for each thing that a station does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods

TRACE = np.dtype(
    [
        ("time_us", np.int64),
        ("call", np.int64),
        ("step", np.int32),
        ("station", np.int32),
        ("action", np.int32),  # a position in the service's `trace_actions`
        ("channel", np.int32),  # -1 where there is none
    ]
)
ROOM = 16_384  # One event writes fewer rows than this.


@jit_methods
class Trace(NamedTuple):
    rows: Array  # empty when no trace is kept
    used: Array  # one number
    numbers: Array  # each station's number in the whole network

    def write(self, event: Event, station: Any, action: Any, channel: Any) -> None:
        if len(self.rows):
            row = self.rows[self.used[0]]
            row["time_us"], row["call"], row["step"] = event["time_us"], event["call"], event["step"]
            row["station"], row["action"], row["channel"] = self.numbers[station], action, channel
            self.used[0] += 1

    def is_full(self) -> bool:
        return self.used[0] > 0 and self.used[0] + ROOM > len(self.rows)


def in_order(parts: Sequence[Array]) -> Array:
    """Merge rows into event order. Those of one event keep the order in which they were written."""
    rows = np.concatenate([np.zeros(0, TRACE), *parts])
    later, earlier = rows[1:], rows[:-1]
    behind = later["step"] < earlier["step"]
    for field in ("call", "time_us"):
        behind = np.where(later[field] == earlier[field], behind, later[field] < earlier[field])
    return rows[np.lexsort((rows["step"], rows["call"], rows["time_us"]))] if behind.any() else rows
