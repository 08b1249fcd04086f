"""Joining legs into calls."""

import numpy as np

from simclock.arrays import Array
from simclock.sources.recorded import NOWHERE
from simclock.streams import derive

MAX_LEGS = 16_000  # An event has 14 bits for its leg.
_HASH_BITS = 23  # Above them is the call's start in milliseconds, so that at one instant the older call goes first.


def places_in_runs(goes_on: Array) -> Array:
    """How many flags in a row are set, up to and with each."""
    places = np.arange(len(goes_on))
    return places - np.maximum.accumulate(np.where(goes_on, 0, places))


def link_legs(legs: Array, goes_on: Array, hashes: Array, ping_pong_us: int) -> None:
    """Fill in `call`, `leg`, `before`, `after` and `size`, and end each leg where the next begins.

    Each call's legs lie together, in order. `goes_on` says of each leg whether it continues the one before it, and
    `hashes` tell apart the calls that begin in the same millisecond.
    """
    leg = places_in_runs(goes_on) % MAX_LEGS
    first, is_later, stations = np.arange(len(legs)) - leg, leg > 0, legs["station"]
    is_left, start_us = np.roll(is_later, -1), legs["start_us"]
    mixed = (derive(hashes[first], start_us[first].view(np.uint64)) >> np.uint64(64 - _HASH_BITS)).view(np.int64)
    legs["leg"], legs["call"] = leg, start_us[first] // 1000 << _HASH_BITS | mixed
    legs["before"] = np.where(is_later, np.roll(stations, 1), NOWHERE)
    legs["after"] = np.where(is_left, np.roll(stations, -1), NOWHERE)
    legs["end_us"] = np.where(is_left, np.roll(start_us, -1), np.maximum(legs["end_us"], start_us + 1))
    legs["size"] = (leg > 1) & (stations == np.roll(stations, 2)) & (start_us - np.roll(start_us, 1) <= ping_pong_us)
