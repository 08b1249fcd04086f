"""Sets of channels, a row for each station. Channel k is bit k % 64 of word k // 64."""

import numpy as np

from simclock.arrays import Array


def as_flags(words: Array, channels: int) -> Array:
    """Channel sets as one flag per channel."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=channels, bitorder="little")


def sets_of(stations: Array, channels: Array, shape: tuple[int, int]) -> Array:
    """The sets in which each of these stations has its channel. `shape` counts all stations and all channels."""
    sets, numbers = np.zeros((shape[0], -(-shape[1] // 64)), np.uint64), channels.astype(np.uint64)
    np.bitwise_or.at(sets, (stations, numbers // 64), 1 << numbers % 64)
    return sets
