"""Peak rates under radio. Each interferer counts in proportion to its recent load, and a flow keeps its first rate."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.flows.traffic import point_among
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from cellplan.radio.coverage import FULL, NOBODY, Coverage
from simclock.arrays import Array
from simclock.events import ORIGIN_SHIFT, Event
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import exp, log
from simclock.settings import SECOND_US
from simclock.streams import TRAFFIC, Key, derive, stream

# The attenuated Shannon bound of 3GPP TR 36.942, in bits a second for each hertz.
MOST_EFFICIENCY, _PER_NEPER = 4.4, 0.6 / 0.6931471805599453
_LEAST_EFFICIENCY = 1e-3
_LOAD_SPAN_S = 120.0
_LOAD, _AS_OF = range(2)


@jit_methods
class Rates(NamedTuple):
    """Without radio, its arrays are empty."""

    key: Key  # of the traffic
    bandwidth_mhz: float
    coverage: Coverage
    numbers: Array
    recent: Array  # reported: the airtime that the station has admitted for each second lately, and as of when

    def is_on(self) -> bool:
        return len(self.recent) > 0

    def load(self, station: Any, time_s: Any) -> Any:
        return self.recent[station, _LOAD] * exp((self.recent[station, _AS_OF] - time_s) * (1 / _LOAD_SPAN_S))

    def add(self, station: Any, time_s: Any, airtime_s: Any) -> None:
        self.recent[station, _LOAD] = self.load(station, time_s) + airtime_s / _LOAD_SPAN_S
        self.recent[station, _AS_OF] = time_s

    def of(self, event: Event, outages: Array) -> tuple[Any, Any, Any]:
        """The flow's peak rate at the event's station and at the other one, and its elasticity at the first."""
        is_best = self.numbers[event["station"]] == event["call"] >> ORIGIN_SHIFT
        best, time_s = event["station"] if is_best else event["other"], event["time_us"] / SECOND_US
        place = point_among(self.coverage.counts[best], derive(self.key, event["call"]))
        point, gains = self.coverage.points[best, place], self.coverage.gains[best, place]
        second, rival = int(point["second"]), event["other"] if is_best else event["station"]
        for rank in range(len(gains)):  # In an outage, the flow's other station may be a worse one.
            second = rank if self.coverage.heard[best, rank] == rival else second
        summed = loads = from_second = heard = 0.0
        for rank in range(len(gains)):
            other = self.coverage.heard[best, rank]
            load = 0.0 if other == NOBODY or outages[other] else min(self.load(other, time_s), 1.0)
            from_second = load * gains[rank] if rank == second else from_second
            summed, loads, heard = summed + load * gains[rank], loads + load, heard + (other != NOBODY)
        # The stations beyond the cut-off are taken to be as busy as those within it.
        others = (summed - from_second) / FULL + point["rest"] * loads / max(heard, 1.0) + point["noise"] + 1e-9
        from_best = 0.0 if outages[best] else min(self.load(best, time_s), 1.0)
        at_best, at_second = (1.0, others + from_second / FULL), (gains[second] / FULL, others + from_best)
        (signal, spoiling), there = (at_best, at_second) if is_best else (at_second, at_best)
        efficiency = _efficiency(signal / spoiling)
        slope = (
            _PER_NEPER * signal / (signal + spoiling) * (1 - point["noise"] / spoiling) * (efficiency < MOST_EFFICIENCY)
        )
        return (
            self.bandwidth_mhz * efficiency,
            self.bandwidth_mhz * _efficiency(there[0] / there[1]),
            slope / efficiency,
        )


@inline
def _efficiency(sinr: Any) -> Any:
    return min(max(_PER_NEPER * log(1 + sinr), _LEAST_EFFICIENCY), MOST_EFFICIENCY)


def rates_of(setup: Setup, partition: Partition) -> Rates:
    recent = np.zeros((min(partition.with_halo, len(partition.coverage.counts)), 2))
    key, bandwidth_mhz = stream(setup.seed, TRAFFIC), float(setup.radio.bandwidth_mhz)
    return Rates(key, bandwidth_mhz, partition.coverage, partition.index, recent)
