"""Potential events, and their one total order: by time, call, leg, kind and round."""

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
        ("leg", np.uint16),  # how many hand-offs came before it
        ("kind", np.int8),  # what happens; each service numbers its own kinds from 0
        ("round", np.uint8),  # how many rounds of questions over the backhaul came before it
        ("size", np.float32),  # what the service drew for it, if anything
    ],
    align=True,
)
ORDER = ("time_us", "call", "leg", "kind", "round")
ORIGIN_SHIFT = 40

# The kinds of timer: the policy's own, a look at leases, and the start and end of an outage. Their call number is 0.
TIMER, REVIEW, DOWN, UP = range(-4, 0)

Event = Record


@inline
def is_timer(event: Event) -> bool:
    return event["kind"] < 0


@inline
def place_in_call(event: Event) -> Any:
    """A number that orders a call's events at one instant."""
    return (np.int64(event["leg"]) << 16) + (np.int64(event["kind"]) << 8) + np.int64(event["round"])


@inline
def precedes(first: Event, second: Event) -> bool:
    if first["time_us"] != second["time_us"]:
        return first["time_us"] < second["time_us"]
    if first["call"] != second["call"]:
        return first["call"] < second["call"]
    return place_in_call(first) < place_in_call(second)


@inline
def event_key(event: Event, key: Key, number: Any) -> Key:
    """The event's own key within a stream. The number tells it from its call's other events."""
    return derive(derive(key, event["call"]), event["time_us"] if is_timer(event) else np.int64(number) + 2)


@jit_methods
class PendingEvents(NamedTuple):
    """Events that have been drawn and are not yet due, in no order."""

    events: Array
    used: Array  # one number
    stations: int  # events at stations from this one on are of no concern to the host

    def has_room(self, events: Any) -> bool:
        return self.used[0] + events < len(self.events)

    def add(self, time_us: Any, call: Any, kind: Any, station: Any, other: Any) -> Event:
        """Add an event, and return it so that its other fields can be set."""
        event = self.events[self.used[0]]
        event["time_us"], event["call"], event["kind"] = time_us, call, kind
        event["station"], event["other"] = station, other
        event["leg"] = event["round"] = event["size"] = 0
        self.used[0] += station < self.stations
        return event
