"""Keeping channels apart at one station, at one site and at adjacent stations."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.partition import Partition
from cellplan.channels.separation import gaps_between
from cellplan.graph import Graph
from cellplan.settings import NetworkSettings
from simclock.arrays import Array
from simclock.jit.kernel import inline, jit_methods


@jit_methods
class Separation(NamedTuple):
    """A gap of 1 is no rule at all. `sets` is a table with a set of channels for each station."""

    is_on: bool
    own_gap: int
    adjacency: Graph
    gaps: Array  # per entry of the adjacency

    def entries(self, station: Any) -> Any:
        return range(self.adjacency.starts[station], self.adjacency.starts[np.int64(station) + 1])

    def gap_to(self, station: Any, other: Any) -> Any:
        gap = 1
        if self.is_on:
            for entry in self.entries(station):
                gap = self.gaps[entry] if self.adjacency.members[entry] == other else gap
        return gap

    def barred_word(self, sets: Array, station: Any, word: int) -> Any:
        """One word of the channels that lie too close to those in the station's own set or its neighbours'."""
        if not self.is_on:
            return 0
        barred = widened(sets, station, word, self.own_gap)
        for entry in self.entries(station):
            if self.gaps[entry] > 1:
                barred |= widened(sets, self.adjacency.members[entry], word, self.gaps[entry])
        return barred

    def is_broken(self, held: Array, station: Any, channel: Any) -> bool:
        """Whether a channel that the station holds is too close to another. This shares nothing with `barred_word`."""
        if not self.is_on:
            return False
        close = _count_within(held, station, channel, self.own_gap) - 1
        for entry in self.entries(station):
            if self.gaps[entry] > 1:
                close += _count_within(held, self.adjacency.members[entry], channel, self.gaps[entry])
        return close > 0


@jit_methods
class NoSeparation(NamedTuple):
    """Stands in where there is none, so that the usual kernels compile sooner."""

    unused: bool = False

    def gap_to(self, station: Any, other: Any) -> Any:
        return 1

    def barred_word(self, sets: Array, station: Any, word: int) -> Any:
        return 0

    def is_broken(self, held: Array, station: Any, channel: Any) -> bool:
        return False


@inline
def widened(sets: Array, station: Any, word: Any, gap: Any) -> Any:
    """One word of the channels that are less than the gap from one in the station's set."""
    middle = near = np.uint64(sets[station, word])
    before = np.uint64(sets[station, word - 1] if word else 0)
    after = np.uint64(sets[station, word + 1] if word + 1 < sets.shape[1] else 0)
    for distance in range(1, gap):
        shift, back = np.uint64(distance), np.uint64(64 - distance)
        near |= middle << shift | middle >> shift | before >> back | after << back
    return np.int64(near)


@inline
def _count_within(held: Array, station: Any, channel: Any, gap: Any) -> Any:
    count = 0
    for other in range(max(channel - gap + 1, 0), min(channel + gap, 64 * held.shape[1])):
        count += held[station, other >> 6] >> (other & 63) & 1
    return count


def separation_of(partition: Partition, network: NetworkSettings) -> Separation:
    gaps = np.zeros(0, np.int64)
    if network.has_separations:
        sites = partition.given.rows["site"]
        gaps = gaps_between(partition.adjacency, sites, network.site_separation, network.adjacent_separation)
    return Separation(network.has_separations, network.station_separation, partition.adjacency, gaps)
