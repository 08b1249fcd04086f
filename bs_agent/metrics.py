"""What a service measures. Results, time series, Prometheus and the report all follow these declarations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from simclock.arrays import Array

# Each reading by name, with one row per station; and "digest", each station's running hash as uint64.
Counters = dict[str, Array]


@dataclass(frozen=True)
class Reading:
    """One number per station, or for a histogram or a labelled gauge one row of numbers."""

    name: str  # lower case, the unit last
    kind: Literal["counter", "gauge", "histogram"]  # counters and histograms run from time zero
    help: str
    labels: tuple[str, ...] = ()  # a gauge with several columns: their names
    bounds: tuple[float, ...] = ()  # a histogram: each column's upper bound; the last is infinite


@dataclass(frozen=True)
class Span:
    """The readings of some stations over some time: counters as differences, gauges as at the end."""

    readings: Counters
    seconds: float

    def total(self, *names: str) -> float:
        """The sum over stations. A reading that the run does not take, as of a perfect backhaul, counts as 0."""
        return float(sum(self.readings[name].sum() for name in names if name in self.readings))


@dataclass(frozen=True)
class Metric:
    """A result. It is None where it has no meaning, as blocking has none when no call was offered."""

    name: str
    label: str
    unit: Literal["fraction", "seconds", "count", "number", "flag"]
    compute: Callable[[Span], float | None]
    headline: bool = False  # shown in every table; the first is the one by which policies are compared
    only_with_drops: bool = False  # shown only where calls or flows in progress can be cut off


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


# What every service counts. Reports are those of the emulated network, whatever hosts its stations share.
TRAFFIC_READINGS = (
    Reading("events", "counter", "Arrivals and departures that happened."),
    Reading("reports", "counter", "Messages that the station sent over the backhaul, one for each listener."),
    Reading("report_bytes", "counter", "The size of those messages."),
)
