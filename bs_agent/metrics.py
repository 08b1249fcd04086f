"""What a service measures. Results, time series, Prometheus and the report all follow these declarations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
    busy_hour: "Span | None" = None  # the part of it with the most offered traffic, once that has begun

    def total(self, *names: str) -> float:
        """The sum over stations. A reading that the run does not take, as of a perfect backhaul, counts as 0."""
        return float(sum(self.readings[name].sum() for name in names if name in self.readings))

    def percentile_bin(self, histogram: str, fraction: float) -> tuple[int, list[int]]:
        """The bin that holds a percentile of all the stations' values, and how many lie in each bin or below it."""
        counts = self.readings[histogram].sum(axis=0).cumsum()
        return int(counts.searchsorted(fraction * counts[-1])), counts.tolist()


Compute = Callable[[Span], float | None]


@dataclass(frozen=True)
class Metric:
    """A result. It is None where it has no meaning, as blocking has none when no call was offered."""

    name: str
    label: str
    unit: Literal["fraction", "seconds", "count", "number", "decibels", "flag"]
    compute: Compute
    headline: bool = False  # shown in every table; the first is the one by which policies are compared
    # A property that the scenario must have.
    shown_if: (
        Literal[
            "may_drop", "has_objective", "has_radio", "traffic_varies", "moves_users", "is_recorded", "shares_calls"
        ]
        | None
    ) = None
    in_busy_hour: bool = False
    is_extreme: bool = False  # It is the most of some noisy numbers, and so falls as they settle.

    @property
    def is_cost(self) -> bool:
        """Whether it is a mean of which less is better."""
        return self.unit in ("fraction", "seconds", "number")

    def of_busy_hour(self, name: str, label: str) -> "Metric":
        return replace(self, name=name, label=label, in_busy_hour=True, shown_if="traffic_varies")


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def sum_of(*names: str) -> Compute:
    return lambda span: span.total(*names)


def per_hour(*names: str) -> Compute:
    return lambda span: ratio(3600 * span.total(*names), span.seconds)


def share(parts: str, wholes: str) -> Compute:
    """One sum of readings over another. Each argument is names with spaces between."""
    above, below = parts.split(), wholes.split()
    return lambda span: ratio(span.total(*above), span.total(*below))


# What every service counts. Reports are those of the emulated network, whatever hosts its stations share.
COMMON_READINGS = (
    Reading("events", "counter", "Arrivals and departures that happened."),
    Reading("down", "gauge", "1 while the station is down."),
    Reading("reports", "counter", "Messages that the station sent over the backhaul, one for each listener."),
    Reading("report_bytes", "counter", "The size of those messages."),
)


# What stations measure of an imperfect backhaul.
STALE_VIEW_READINGS = (
    Reading("reports_used", "counter", "Neighbours' reports read, at all the station's events."),
    Reading("reports_stale", "counter", "Those among them that a newer report had replaced."),
    Reading("report_age_seconds", "counter", "The sum of their ages."),
)

STALE_VIEW_METRICS = (
    Metric("report_age_s", "Age of reports used", "seconds", share("report_age_seconds", "reports_used")),
    Metric("stale_reports", "Stale reports used", "fraction", share("reports_stale", "reports_used")),
)


LOGGED = "user_"  # begins the name of each metric that a user's policy logs


def logged_readings(name: str) -> tuple[Reading, Reading]:
    return (
        Reading(f"{LOGGED}{name}_sum", "counter", "The sum of the values that a user's policy logged under this name."),
        Reading(f"{LOGGED}{name}_count", "counter", "How many values it logged."),
    )


def logged_metric(name: str) -> Metric:
    """The mean of the values logged."""
    return Metric(LOGGED + name, LOGGED + name, "number", share(*(each.name for each in logged_readings(name))))
