"""Nominal channels: those that a station can always use, because no interferer has them."""

import numpy as np

from simclock.arrays import Array


def deal(colours: Array, channels: int) -> Array:
    """Give each colour a run of channels, as equal in length as can be."""
    count = int(colours.max()) + 1
    shares = channels // count + (np.arange(count) < channels % count)
    channel = np.arange(channels, dtype=np.uint64)
    sets = np.zeros((count, -(-channels // 64)), np.uint64)
    np.bitwise_or.at(sets, (np.repeat(np.arange(count), shares), channel // 64), 1 << channel % 64)
    return sets[colours]
