"""Recorded traffic: the legs of calls, or flows, in the order of their start. They are read a piece at a time."""

from bisect import bisect_left
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from simclock.arrays import Array, Record
from simclock.errors import RunError
from simclock.events import EVENT, PendingEvents
from simclock.jit.kernel import kernel
from simclock.streams import TRAFFIC, Key, derive, stream

NOWHERE, UNKNOWN = -1, -2  # in place of a station: there is none, or it is to be drawn

# Stations are numbered as in the whole network.
LEG = np.dtype(
    [
        ("start_us", np.int64),
        ("end_us", np.int64),  # a flow's is its start
        ("call", np.int64),
        ("station", np.int32),
        ("before", np.int32),  # where the call comes from
        ("after", np.int32),  # where it goes; for a flow, the other station that could serve it
        ("size", np.float32),  # a flow's megabits; for a call, 1 if the leg is a ping-pong
        ("leg", np.int64),
    ]
)
_LEGS_AT_ONCE = 1 << 14


class Replayed(Protocol):
    """A service's traffic, as a compiled named tuple."""

    @property
    def max_events(self) -> int: ...

    def replay(self, pending: PendingEvents, leg: Record, rows: Array, key: Key) -> None:
        """Add the leg's potential events. `rows` has the host's row of each station, and ends with two for none."""


class LegFile:
    """A file of legs, of which only the slice that is asked for is in memory."""

    def __init__(self, path: Path, count: int) -> None:
        if not path.is_file():
            raise RunError(f"a log this long is read from {path}, which every host must have: share BSEMU_CACHE_DIR")
        self._path, self._count = path, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, places: slice) -> Array:
        first, end, _ = places.indices(self._count)
        return np.fromfile(self._path, LEG, end - first, offset=first * LEG.itemsize)


class _Reading(NamedTuple):
    key: Key
    rows: Array


class Recorded:
    def __init__(self, traffic: Replayed, seed: int, rows: Array, legs: Array | LegFile, longest_us: int) -> None:
        """No leg has an event later than `longest_us` after its start."""
        self._traffic, self._legs, self._longest_us = traffic, legs, longest_us
        self._reading = _Reading(stream(seed, TRAFFIC), rows)
        self._piece, self._next = np.zeros(0, LEG), 0
        nothing = PendingEvents(np.zeros(0, EVENT), np.zeros(1, np.int64), 0)
        self._replay = _replay.bind(traffic, self._reading, self._piece, nothing, 0)

    def seek(self, time_us: int) -> int:
        start_us, legs = max(time_us - self._longest_us, 0), self._legs
        self._next = bisect_left(range(len(legs)), start_us, key=lambda place: legs[place : place + 1]["start_us"][0])
        self._piece = np.zeros(0, LEG)
        return start_us

    def fill(self, pending: PendingEvents, end_us: int) -> bool:
        while True:
            self._piece = self._piece[self._replay(self._traffic, self._reading, self._piece, pending, end_us) :]
            if len(self._piece):
                return bool(self._piece[0]["start_us"] >= end_us)
            if self._next >= len(self._legs):
                return True
            self._piece = np.require(self._legs[self._next : self._next + _LEGS_AT_ONCE], requirements=["C", "W", "A"])
            self._next += len(self._piece)


@kernel
def _replay(traffic: Any, reading: _Reading, legs: Array, pending: PendingEvents, end_us: int) -> int:
    """Add the legs that start before `end_us`, as long as there is room. Return how many."""
    for place in range(len(legs)):
        leg = legs[place]
        if leg["start_us"] >= end_us or not pending.has_room(traffic.max_events):
            return place
        if reading.rows[leg["station"]] < len(reading.rows):
            traffic.replay(pending, leg, reading.rows, derive(reading.key, leg["call"]))
    return len(legs)
