"""What a station learns by counting: the traffic offered to it, and which channels its interferers tend to use.

A station that keeps off its interferers' usual channels makes them more usual there still, so the network settles
into a channel plan of its own that fits its shape and traffic. Where few calls are blocked, packing
calls tightly does better than a plan, so there the station lets its counts fade.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.spectrum import Spectrum
from bs_agent.calls.traffic import is_departure
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.host.sets import BLOCK, block_of, blocks_for, lane_of
from cellplan.graph import Graph
from simclock.arrays import Array, Record, aligned_zeros
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.simd import put, row64, where

UNIT = 1024  # Both averages are whole numbers of this many parts: of a user, and of an Erlang.
MAX_USERS = 63  # so that contention fits 16 bits
_SPAN_CALLS = 20  # in mean call durations
_BUSY, _BUSY_AT_FIRST = 0.05, 0.1  # shares of the calls around a station that are blocked

BLOCKING = np.dtype([("blocked", np.int64), ("share", np.float64)])
REVIEWS = np.dtype([("reviewed_us", np.int64), ("arrivals", np.int64)])


@jit_methods
class ContentionEstimate(NamedTuple):
    call_us: int
    span_us: int  # the averages' time constant
    frozen: bool  # whether `contention` stays as it is
    interferers: Graph
    traffic: Array  # reported, (blocks, 64)
    contention: Array  # per owned station and channel: the mean number of interferers that hold it
    blocking: Array  # per owned station: the calls blocked around it at its last review, and their recent share
    users: Array  # two rows of 64: zeros, and room to count in

    def observe(self, spectrum: Spectrum, event: Event, history: Record) -> None:
        """Count an arrival or a departure. `history` is the station's, and has the fields of REVIEWS."""
        history["arrivals"] += not is_departure(event)
        elapsed_us = event["time_us"] - history["reviewed_us"]
        if elapsed_us >= self.call_us:  # Any sooner, it would see mostly the same calls again.
            self.review(spectrum, event["station"], elapsed_us, history["arrivals"])
            history["reviewed_us"], history["arrivals"] = event["time_us"], 0

    def review(self, spectrum: Spectrum, station: Any, elapsed_us: Any, arrivals: Any) -> None:
        """Fold in the time since the last review."""
        share = elapsed_us / (elapsed_us + self.span_us)
        place = block_of(station), lane_of(station)
        offered = min(arrivals * self.call_us / elapsed_us, 1e6)
        self.traffic[place] = np.int64(self.traffic[place] * (1 - share) + offered * UNIT * share + 0.5)
        is_busy = self.is_busy(spectrum, station, arrivals, share)
        for word in range(0 if self.frozen else spectrum.held.shape[1]):
            self.count_users(spectrum, np.int64(station), word)
            for lane in range(min(64, spectrum.channels - 64 * word)):
                usual = self.contention[station, 64 * word + lane]
                now = min(self.users[1, lane], MAX_USERS) * UNIT * is_busy
                self.contention[station, 64 * word + lane] = np.int32(usual + (now - usual) * share + 0.5)

    def is_busy(self, spectrum: Spectrum, station: Any, arrivals: Any, share: float) -> bool:
        """Each interferer is taken to be offered as many calls as the station."""
        recent, blocked = self.blocking[station], spectrum.near.sum_of(spectrum.blocked, station)
        stations = 1 + np.int64(self.interferers.starts[np.int64(station) + 1]) - self.interferers.starts[station]
        now = min(np.uint32(blocked - recent["blocked"]) / (stations * max(arrivals, 1)), 1.0)
        recent["blocked"], recent["share"] = blocked, recent["share"] + (now - recent["share"]) * share
        return recent["share"] > _BUSY

    def count_users(self, spectrum: Spectrum, station: Any, word: int) -> None:
        """The reports lie closer together in memory than the station's column of `spectrum.users`."""
        users = row64(self.users, 0)
        for entry in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
            users = where(spectrum.held[self.interferers.members[entry], word], users + 1, users)
        put(self.users, 1, users)


def contention_estimate(
    partition: Partition, call_us: int, span_us: int | None = None, frozen: bool = False
) -> tuple[ContentionEstimate, Memory]:
    estimate = ContentionEstimate(
        call_us=call_us,
        span_us=span_us or _SPAN_CALLS * call_us,
        frozen=frozen,
        interferers=partition.interferers,
        traffic=aligned_zeros((blocks_for(partition.with_halo), BLOCK), np.uint32),
        contention=np.zeros((partition.owned, partition.channels), np.uint16),
        blocking=np.full(partition.owned, np.array((0, _BUSY_AT_FIRST), BLOCKING)),
        users=aligned_zeros((2, 64), np.int16),
    )
    memory = Memory(
        {"traffic": estimate.traffic.reshape(-1)[: partition.with_halo]}, {"contention": estimate.contention}
    )
    return estimate, memory | Memory.of_fields(estimate.blocking, "blocking.")
