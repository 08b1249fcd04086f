"""Who uses which channel, as far as one host hears."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.meter import NoMeter, new_meter
from bs_agent.calls.rules.pairs import PairRule
from bs_agent.calls.rules.rule import Rule
from bs_agent.calls.rules.sinr import sinr_rule
from bs_agent.calls.separation import NoSeparation, Separation, separation_of
from bs_agent.host.partition import Partition
from bs_agent.host.sets import BLOCK, NO_SET, StationSets, block_of, blocks_for, group, lane_of
from bs_agent.service import Setup
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import bit, lowest_bit
from simclock.jit.simd import below, equal, put, row16, row64, where

NO_CHANNEL = -1


@inline
def has(words: Array, station: Any, channel: Any) -> bool:
    """Whether the channel is in the station's row of a table of channel sets."""
    return words[station, np.int64(channel) >> 6] & bit(channel) != 0


@jit_methods
class Spectrum(NamedTuple):
    """A set of channels is a row of 64-bit words. Only `held` and `blocked` are reported; the rest follows."""

    channels: int
    nominal: Array  # a set per station
    held: Array  # a set per station
    blocked: Array  # (blocks, 64): the calls blocked so far at each station
    near: StationSets  # each station and its interferers
    rule: Rule
    separation: Separation | NoSeparation
    meter: Any  # a Meter or a NoMeter
    counted: Array  # `held`, as the tables below have it
    calls: Array  # (blocks, 64): how many channels each station holds
    holders: Array  # (blocks, channels): the mask of the stations that hold the channel
    users: Array  # (blocks, channels, 64): how many calls bar each station from it, its own included
    clear: Array  # (2, blocks, channels): the masks of the stations that no call bars, and one at most
    clear_lanes: Array  # `clear[0]` in rows of 16 channels
    eligible: Array  # (blocks, 64): from how many channels no call bars it
    candidates: Array  # the channels that a policy is choosing from

    def users_near(self, station: Any, channel: Any) -> Any:
        return self.users[block_of(station), channel, lane_of(station)]

    def eligible_at(self, station: Any) -> Any:
        return self.eligible[block_of(station), lane_of(station)]

    def eligible_word(self, station: Any, word: int) -> Any:
        """One word of the set of channels from which no call bars the station."""
        channels = np.int64(0)
        for row in range(4 * word, min(4 * word + 4, self.clear_lanes.shape[1])):
            stations = row16(self.clear_lanes, (block_of(station), row)) & bit(station)
            channels |= equal(stations, bit(station)) << 16 * (row & 3)
        return channels

    def offer(self, count: int, word: int, channels: Any) -> int:
        """Put one word's channels after the first `count` candidates; return the new count."""
        while channels:
            self.candidates[count] = 64 * word + lowest_bit(channels)
            channels &= channels - 1
            count += 1
        return count

    def flip(self, station: Any, channel: Any, change: int) -> None:
        """The station takes the channel (+1) or gives it up (−1)."""
        self.held[station, np.int64(channel) >> 6] ^= bit(channel)
        self.count_use(station, channel, change)

    def catch_up(self, station: Any) -> None:
        """Bring the tables into line with a report that has been copied in."""
        for word in range(self.held.shape[1]):
            changed = self.held[station, word] ^ self.counted[station, word]
            while changed and 64 * word + lowest_bit(changed) < self.channels:
                channel = 64 * word + lowest_bit(changed)
                self.count_use(station, channel, 1 if has(self.held, station, channel) else -1)
                changed &= changed - 1
        self.rule.catch_up(self, station)

    def count_use(self, station: Any, channel: Any, change: int) -> None:
        channel = np.uint32(channel)
        self.counted[station, np.int64(channel) >> 6] ^= bit(channel)
        self.calls[block_of(station), lane_of(station)] += change
        self.holders[block_of(station), channel] ^= bit(station)
        self.rule.apply(self, station, channel, change)

    def bar(self, block: Any, channel: Any, stations: Any, change: int) -> None:
        """One more call (+1), or one fewer (−1), bars the stations in this mask from the channel."""
        users = row64(self.users, (block, channel))
        users = where(stations, users + np.int8(change), users)
        put(self.users, (block, channel), users)
        flipped = self.clear[0, block, channel] ^ below(users, 1)
        self.clear[0, block, channel], self.clear[1, block, channel] = below(users, 1), below(users, 2)
        eligible = row64(self.eligible, block)
        put(self.eligible, block, where(flipped, eligible - change, eligible))

    def breaches(self, station: Any, channel: Any, is_move: bool) -> Any:
        """How often the call that has just been put on the channel breaks the rule or a separation."""
        return self.rule.breaches(self, station, channel, is_move) + self.separation.is_broken(
            self.held, station, channel
        )


def near_sets(partition: Partition) -> StationSets:
    """Each station and its interferers."""
    interferes = np.where(partition.neighbours.in_rings(1), np.uint8(0), np.uint8(NO_SET))
    return group(partition.neighbours.graph, partition.with_halo, interferes, sets=1, itself=0)


def empty_spectrum(setup: Setup, partition: Partition) -> Spectrum:
    blocks, rows = blocks_for(partition.with_halo), -(-partition.channels // 16)
    nominal = np.ascontiguousarray(partition.nominal[: partition.with_halo]).view(np.int64)
    clear = aligned_zeros((2, blocks, 16 * rows), np.int64)
    clear[:, :, : partition.channels] = -1
    eligible = aligned_zeros((blocks, BLOCK), np.int16)
    eligible[:] = partition.channels
    near = near_sets(partition)
    by_sinr = setup.radio.rule == "sinr"
    # One kernel serves radio, separations and both.
    is_plain = not (partition.topology.heard_rings or setup.network.has_separations)
    crowd = 1 + (partition.topology.heard if by_sinr else partition.interferers).sizes().max()
    return Spectrum(
        channels=partition.channels,
        nominal=nominal,
        held=np.zeros_like(nominal),
        blocked=aligned_zeros((blocks, BLOCK), np.uint32),
        near=near,
        rule=sinr_rule(partition, setup.radio.threshold_db) if by_sinr else PairRule(near),
        separation=NoSeparation() if is_plain else separation_of(partition, setup.network),
        meter=NoMeter() if is_plain else new_meter(partition, setup.radio.threshold_db),
        counted=np.zeros_like(nominal),
        calls=aligned_zeros((blocks, BLOCK), np.int32),
        holders=np.zeros((blocks, partition.channels), np.int64),
        users=aligned_zeros((blocks, partition.channels, BLOCK), np.min_scalar_type(crowd)),
        clear=clear,
        clear_lanes=clear[0].reshape(blocks, rows, 16),
        eligible=eligible,
        candidates=np.zeros(partition.channels + 1, np.uint16),
    )
