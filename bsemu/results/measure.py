"""A service's metrics, over any stretch of time, for the network or for each station."""

import math
from collections import UserDict
from collections.abc import Collection, Sequence
from typing import cast

import numpy as np

from bs_agent.metrics import LOGGED, Counters, Metric, Reading, Span, logged_metric
from bsemu.scenario.model import Scenario
from bsemu.scenario.services import service_named
from simclock.arrays import Array
from simclock.settings import SECOND_US

Value = bool | int | float | None


def shown_metrics(*scenarios: Scenario, taken: Collection[str] | None = None) -> list[Metric]:
    """The metrics to show for runs of these scenarios. Results of an earlier release have `taken` only some."""
    logged = [logged_metric(name.removeprefix(LOGGED)) for name in taken or () if name.startswith(LOGGED)]
    metrics = [*service_named(scenarios[0].service).metrics, *logged]
    return [
        each
        for each in metrics
        if (taken is None or each.name in taken)
        and (each.shown_if is None or any(getattr(scenario, each.shown_if) for scenario in scenarios))
    ]


def headlines(metrics: Sequence[Metric]) -> list[Metric]:
    """The metrics of every table. Policies are compared by the first."""
    return [metric for metric in metrics if metric.headline]


def cumulative(readings: Sequence[Reading], counters: Counters) -> Counters:
    """A copy of the readings that add up from time zero, which is all but the gauges."""
    return {each.name: counters[each.name].copy() for each in readings if each.kind != "gauge"}


def span_since(at_start: Counters, counters: Counters, elapsed_us: int) -> Span:
    """What happened since the counters were read. An empty `at_start` stands for time zero."""
    return Span(counters | {name: counters[name] - then for name, then in at_start.items()}, elapsed_us / SECOND_US)


def measure(metric: Metric, span: Span) -> Value:
    measured = span.busy_hour if metric.in_busy_hour else span
    value = metric.compute(measured) if measured else None
    if value is None or not math.isfinite(value):
        return None
    if metric.unit == "flag":
        return bool(value)
    return round(value) if metric.unit == "count" else float(value)


def measure_all(metrics: Sequence[Metric], span: Span) -> dict[str, Value]:
    return {metric.name: measure(metric, span) for metric in metrics}


def as_list(values: Array) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def by_station(metrics: Sequence[Metric], span: Span) -> dict[str, Array]:
    """Each metric at each station alone; NaN where it has no meaning."""
    spans, stations = {True: span.busy_hour, False: span}, len(span.readings["events"])
    return {each.name: _at_each_station(each, spans[each.in_busy_hour], stations) for each in metrics}


def _at_each_station(metric: Metric, span: Span | None, stations: int) -> Array:
    if span is None:
        return np.full(stations, np.nan)
    rows = _OneStation(span.readings)
    one = _StationSpan(cast(Counters, rows), span.seconds)
    # The loop's variable is the view's own attribute, so that no object is made per station.
    return np.array([metric.compute(one) for rows.station in range(stations)], float)


class _OneStation(UserDict[str, Array]):
    """The readings of the station whose number is `station`. `data` holds those of all stations."""

    def __init__(self, readings: Counters) -> None:
        super().__init__(readings)
        self.station = 0
        self.totals: dict[tuple[str, ...], memoryview] = {}

    def __getitem__(self, name: str) -> Array:
        return self.data[name][self.station : self.station + 1]


class _StationSpan(Span):
    """Sums for all stations at once, which is ten times as fast as a NumPy call for each."""

    def total(self, *names: str) -> float:
        rows: _OneStation = self.readings  # type: ignore[assignment]
        if names not in rows.totals:
            sums = np.zeros(len(rows.data["events"]))
            for name in filter(rows.data.__contains__, names):
                sums += rows.data[name].reshape(len(sums), -1).sum(axis=1)
            rows.totals[names] = sums.data
        return rows.totals[names][rows.station]


def reading_columns(readings: Sequence[Reading], span: Span) -> dict[str, Array]:
    """The readings as columns of a table. Histograms are left out, since their percentiles are among the metrics."""
    columns = {}
    for reading in readings:
        values = span.readings[reading.name]
        if values.ndim == 1:
            columns[reading.name] = values
        else:
            columns |= {f"{reading.name}.{label}": part for label, part in zip(reading.labels, values.T, strict=False)}
    return columns
