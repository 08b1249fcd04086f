"""Users who find another station while their own is down. Outages are known ahead, so this is part of the traffic."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.backhaul.outages import NEVER_US, STATION_DOWN
from bs_agent.host.partition import Partition
from cellplan.graph import OUTSIDE, Graph, from_sizes
from cellplan.radio.coverage import FULL, NO_ZONE, Coverage
from cellplan.radio.propagation import from_decibels
from simclock.arrays import Array
from simclock.jit.kernel import jit_methods
from simclock.streams import Key, one_of


@jit_methods
class Reselection(NamedTuple):
    """Where users stay with a station that is down, it has no outages."""

    outages: Graph  # each station's, as rows of `spans_us`
    spans_us: Array  # from the last instant before an outage to the first after it
    adjacency: Graph  # where users may go: the adjacent stations first, and then any others
    coverage: Coverage
    threshold: float  # the least usable signal over the noise

    def down_from_us(self, station: Any, time_us: Any) -> Any:
        """When the station next goes down. That is no later than this time if it is down now."""
        first_us = NEVER_US
        if len(self.spans_us) and station != OUTSIDE:
            for entry in range(self.outages.starts[station], self.outages.starts[np.int64(station) + 1]):
                outage = self.outages.members[entry]
                first_us = min(first_us, self.spans_us[outage, 0]) if time_us <= self.spans_us[outage, 1] else first_us
        return first_us

    def is_down(self, station: Any, time_us: Any) -> bool:
        return self.down_from_us(station, time_us) <= time_us

    def adjacent(self, station: Any, zone: Any) -> Any:
        return np.int64(self.adjacency.members[np.int64(self.adjacency.starts[station]) + zone - 1])

    def next_best(self, station: Any, point: Any, time_us: Any, key: Key) -> Any:
        """The place, from 1, of the station that is up and that the user hears best; or NO_ZONE.

        Without radio, all that are up are as likely.
        """
        zones = np.int64(self.adjacency.starts[station + 1]) - np.int64(self.adjacency.starts[station])
        best, strongest, seen = NO_ZONE, 0, 0
        for zone in range(1, zones + 1):
            other = self.adjacent(station, zone)
            if self.is_down(other, time_us):
                continue
            seen += 1
            if len(self.coverage.counts) == 0:
                best = zone if one_of(seen, key, zone) == 0 else best
            elif other != OUTSIDE and self.usable_gain(station, point, other) > strongest:
                best, strongest = zone, self.usable_gain(station, point, other)
        return best

    def usable_gain(self, station: Any, point: Any, other: Any) -> Any:
        gain = 0
        for rank in range(self.coverage.heard.shape[1]):
            gain = self.coverage.gains[station, point, rank] if self.coverage.heard[station, rank] == other else gain
        is_usable = gain > self.threshold * self.coverage.points[station, point]["noise"] * FULL
        return np.int64(gain) * (is_usable and self.coverage.counts[other] > 0)


def reselection_in(partition: Partition, adjacency: Graph, threshold_db: float, is_on: bool) -> Reselection:
    outages = partition.outages[: len(partition.outages) * is_on]
    struck = partition.struck[:, : len(outages)] & (outages["kind"] == STATION_DOWN)
    spans_us = np.column_stack([outages["start_us"] - 1, outages["end_us"]])
    of_station = from_sizes(struck.sum(axis=1), struck.nonzero()[1])
    threshold = float(from_decibels(threshold_db))
    return Reselection(of_station, spans_us, adjacency, partition.coverage, threshold)
