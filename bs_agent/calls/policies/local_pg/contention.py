"""What a station learns by counting: the traffic offered to it, and which channels its interferers tend to use.

A station that keeps off its interferers' usual channels makes them more usual there still, so the network settles
into a channel plan of its own that fits its shape and traffic.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.partition import Partition
from bs_agent.host.sets import BLOCK, block_of, blocks_for, lane_of
from cellplan.graph import Graph
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import jit_methods
from simclock.jit.simd import put, row64, where

UNIT = 1024  # Both averages are whole numbers of this many parts: of a user, and of an Erlang.
MAX_USERS = 63  # so that contention fits 16 bits


@jit_methods
class ContentionEstimate(NamedTuple):
    call_us: int
    span_us: int  # the averages' time constant
    frozen: bool  # whether `contention` stays as it is
    interferers: Graph
    traffic: Array  # reported, (blocks, 64)
    contention: Array  # per owned station and channel: the mean number of interferers that hold it
    users: Array  # two rows of 64: zeros, and room to count in

    def review(self, spectrum: Spectrum, station: Any, elapsed_us: Any, arrivals: Any) -> None:
        """Fold in the time since the last review."""
        share = elapsed_us / (elapsed_us + self.span_us)
        place = block_of(station), lane_of(station)
        offered = min(arrivals * self.call_us / elapsed_us, 1e6)
        self.traffic[place] = np.int64(self.traffic[place] * (1 - share) + offered * UNIT * share + 0.5)
        for word in range(0 if self.frozen else spectrum.held.shape[1]):
            self.count_users(spectrum, np.int64(station), word)
            for lane in range(min(64, spectrum.channels - 64 * word)):
                usual = self.contention[station, 64 * word + lane]
                now = min(self.users[1, lane], MAX_USERS) * UNIT
                self.contention[station, 64 * word + lane] = np.int32(usual + (now - usual) * share + 0.5)

    def count_users(self, spectrum: Spectrum, station: Any, word: int) -> None:
        """The reports lie closer together in memory than the station's column of `spectrum.users`."""
        users = row64(self.users, 0)
        for entry in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
            users = where(spectrum.held[self.interferers.members[entry], word], users + 1, users)
        put(self.users, 1, users)


def contention_estimate(
    partition: Partition, interferers: Graph, call_us: int, span_us: int, frozen: bool
) -> ContentionEstimate:
    return ContentionEstimate(
        call_us=call_us,
        span_us=span_us,
        frozen=frozen,
        interferers=interferers,
        traffic=aligned_zeros((blocks_for(partition.with_halo), BLOCK), np.uint32),
        contention=np.zeros((partition.owned, partition.channels), np.uint16),
        users=aligned_zeros((2, 64), np.int16),
    )
