"""Sets of channels as planes of an observation: one number for each channel."""

from typing import Any, NamedTuple

import numpy as np

from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import jit_methods
from simclock.jit.simd import put, row64, where


@jit_methods
class Planes(NamedTuple):
    channels: int
    counts: Array  # rows of 64: one of zeros, and then room to count in

    def show_set(self, sets: Array, row: Any, observation: Array, start: Any) -> None:
        for word in range(sets.shape[1]):
            put(self.counts, 1 + word, where(sets[row, word], row64(self.counts, 0) + 1, row64(self.counts, 0)))
        self.show_counts(observation, start, 1)

    def show_shares(self, sets: Array, members: Array, first: Any, end: Any, observation: Array, start: Any) -> None:
        """The share of the stations `members[first:end]` that have each channel."""
        for word in range(sets.shape[1]):
            counts = row64(self.counts, 0)
            for entry in range(np.uint64(first), np.uint64(end)):
                counts = where(sets[members[entry], word], counts + 1, counts)
            put(self.counts, 1 + word, counts)
        self.show_counts(observation, start, max(end - first, 1))

    def show_counts(self, observation: Array, start: Any, stations: Any) -> None:
        counts = self.counts.flat
        for channel in range(np.uint64(self.channels)):
            observation[np.uint64(start) + channel] = np.float32(counts[np.uint64(64) + channel]) / np.float32(stations)


def planes_for(channels: int) -> Planes:
    return Planes(channels, aligned_zeros((1 - (-channels // 64), 64), np.int16))
