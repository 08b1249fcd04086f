"""Potential events, and their one total order: by time, originating station, call number and step."""

from typing import Any, NamedTuple

import numpy as np

from simclock.arrays import Array, Record
from simclock.jit.kernel import inline, jit_methods
from simclock.streams import Key, derive

EVENT = np.dtype(
    [
        ("time_us", np.int64),
        ("call", np.int64),  # the call or flow: its originating station above ORIGIN_SHIFT, and its number there
        ("station", np.uint32),  # where it happens, as the host numbers its stations
        ("other", np.uint32),  # the other station of a hand-off or zone
        ("step", np.int16),  # what happens; each service numbers its own steps from 0
        ("round", np.int16),  # how many rounds of questions over the backhaul came before it
        ("size", np.float32),  # what the service drew for it, if anything
    ],
    align=True,
)
ORIGIN_SHIFT = 40

# The steps of timers, whose call number is 0.
REVIEW, DOWN, UP = -3, -2, -1

Event = Record


@inline
def precedes(first: Event, second: Event) -> bool:
    if first["time_us"] != second["time_us"]:
        return first["time_us"] < second["time_us"]
    if first["call"] != second["call"]:
        return first["call"] < second["call"]
    return first["step"] < second["step"]


@inline
def key_of(event: Event, key: Key) -> Key:
    """The event's own key within a stream."""
    return derive(derive(key, event["call"]), np.int64(event["step"]) + 2)


@jit_methods
class PendingEvents(NamedTuple):
    """Events that have been drawn and are not yet due, in no order."""

    events: Array
    used: Array  # one number
    with_halo: int  # events at stations from this one on are of no concern to the host

    def enter(self, time_us: Any, call: Any, step: Any, station: Any, other: Any, size: Any, rounds: Any) -> None:
        event = self.events[self.used[0]]
        event["time_us"], event["call"], event["step"] = time_us, call, step
        event["station"], event["other"], event["size"], event["round"] = station, other, size, rounds
        self.used[0] += station < self.with_halo
