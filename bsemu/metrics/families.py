"""Readings, results and health as Prometheus's metric families. Nothing here knows a reading by name."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from prometheus_client.core import Metric as Family
from prometheus_client.utils import floatToGoString

from bs_agent.metrics import Counters, Metric, Reading, Span
from bsemu import __version__
from bsemu.backends.job import Health, Job
from bsemu.results.measure import measure
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.settings import SECOND_US

MAX_PLACES = 256

Labels = dict[str, str]

_SUM = "_sum"  # A counter named after a histogram, with this ending, is its sum.
_RESULT_ENDINGS = {"fraction": "_ratio", "seconds": "_seconds"}


@dataclass(frozen=True)
class Places:
    """What gets series of its own: each station or, on a large network, tiles of near stations."""

    names: list[str]
    of_station: Array
    sizes: Array  # stations in each place

    def sums(self, values: Array) -> Array:
        return np.bincount(self.of_station, values)

    def means(self, values: Array) -> Array:
        return self.sums(values) / self.sizes


def places_of(plan: CellPlan) -> Places:
    if plan.stations <= MAX_PLACES:
        return Places(plan.ids.tolist(), np.arange(plan.stations), np.ones(plan.stations))
    # Equal counts, not equal areas: one far site would otherwise squeeze a whole city into one tile.
    side = math.isqrt(MAX_PLACES)
    east, north = plan.positions.T
    tiles = np.empty(plan.stations, np.intp)
    for column, strip in enumerate(np.array_split(east.argsort(kind="stable"), side)):
        for row, members in enumerate(np.array_split(strip[north[strip].argsort(kind="stable")], side)):
            tiles[members] = column * side + row
    names = [f"tile {column},{row}" for column in range(side) for row in range(side)]
    return Places(names, tiles, np.bincount(tiles))


class Families:
    """Gathers samples, so that the stations' and the controller's share a family."""

    def __init__(self) -> None:
        self._by_name: dict[str, Family] = {}

    def __iter__(self) -> Iterator[Family]:
        return iter(self._by_name.values())

    def add(self, name: str, kind: str, help: str, samples: Iterable[tuple[Labels, float]], ending: str = "") -> None:
        name = f"bsemu_{name}"
        family = self._by_name.setdefault(name, Family(name, help, kind))
        for labels, value in samples:
            family.add_sample(name + ("_total" if kind == "counter" else ending), labels, float(value))

    def add_one(self, name: str, kind: str, help: str, value: float) -> None:
        self.add(name, kind, help, [({}, value)])

    def add_run(self, job: Job, finished: bool) -> None:
        scenario = job.world.scenario
        about = {"service": scenario.service, "backend": job.backend, "version": __version__}
        sides = [{"side": side, "policy": world.scenario.policy.name} for side, world in job.worlds.items()]
        self.add("run_info", "gauge", "What runs on each side.", [(about | side, 1) for side in sides])
        self.add_one("run_finished", "gauge", "1 once the run has reached its end.", finished)
        self.add_one("run_duration_seconds", "gauge", "Simulated time in all.", scenario.duration / SECOND_US)
        self.add_one("stations", "gauge", "Stations in the network.", job.world.plan.stations)
        if job.speed:
            self.add_one("run_speed_ratio", "gauge", "The pace asked for, in times real time.", job.speed)

    def add_health(self, health: Health) -> None:
        self.add_one("hosts", "gauge", "Hosts that the run needs.", health.hosts)
        self.add_one("hosts_up", "gauge", "Hosts that are taking part.", health.hosts_up)
        self.add_one("recoveries", "counter", "Returns to a checkpoint after a loss.", health.recoveries)
        self.add_one("peer_wait_seconds", "counter", "Hosts' time waiting on peers.", health.waiting_seconds)
        self.add_one("transport_messages", "counter", "Messages sent between hosts.", health.messages_sent)
        self.add_one("transport_bytes", "counter", "The size of those messages.", health.bytes_sent)

    def add_map(self, plan: CellPlan, places: Places) -> None:
        east, north = (places.means(axis) for axis in plan.positions.T)
        named = [{"station": name} for name in places.names]
        spots = [{"x": f"{x:.9g}", "y": f"{y:.9g}"} for x, y in zip(east, north, strict=True)]
        if plan.degrees is not None:
            degrees = zip(*(places.means(axis) for axis in plan.degrees.T), strict=True)
            spots = [
                spot | {"lat": f"{lat:.9g}", "lon": f"{lon:.9g}"}
                for spot, (lon, lat) in zip(spots, degrees, strict=True)
            ]
        located = [(name | spot, 1) for name, spot in zip(named, spots, strict=True)]
        self.add("station_info", "gauge", "Where the station, or the tile's centre, is.", located)
        self.add("station_size", "gauge", "1, or the tile's stations.", zip(named, places.sizes, strict=True))

    def add_results(self, side: str, metrics: Sequence[Metric], span: Span) -> None:
        for metric in metrics:
            if (value := measure(metric, span)) is not None:
                help = f"{metric.label}, since the warm-up."
                self.add(result_name(metric), "gauge", help, [({"side": side}, value)])

    def add_readings(self, side: str, readings: Sequence[Reading], counters: Counters, places: Places) -> None:
        sums = {reading.name + _SUM for reading in readings if reading.kind == "histogram"}
        whole = {"side": side}
        each = [whole | {"station": name} for name in places.names]
        for reading in readings:
            if reading.kind == "histogram":
                self._add_histogram(reading, counters, whole, each, places)
            elif reading.name not in sums:
                self._add_plain(reading, counters[reading.name], whole, each, places)

    def _add_plain(self, reading: Reading, values: Array, whole: Labels, each: list[Labels], places: Places) -> None:
        """Counters add up over stations, and gauges are averaged."""
        name, kind, counts = reading.name, reading.kind, reading.kind == "counter"
        help = reading.help if counts else f"{reading.help} The mean over stations."
        overall = values.sum(axis=0) if counts else values.mean(axis=0, dtype=float)
        if reading.labels:
            columns = [whole | {"column": label} for label in reading.labels]
            self.add(name, kind, help, zip(columns, overall, strict=True))
        else:
            local = places.sums(values) if counts else places.means(values)
            self.add(name, kind, help, [(whole, overall)])
            self.add(f"station_{name}", kind, reading.help, zip(each, local, strict=True))

    def _add_histogram(
        self, reading: Reading, counters: Counters, whole: Labels, each: list[Labels], places: Places
    ) -> None:
        """Buckets for the network; for each place only a count and a sum, which make a summary."""
        name, help, counts = reading.name, reading.help, counters[reading.name]
        bounds = [whole | {"le": floatToGoString(bound)} for bound in reading.bounds]
        self.add(name, "histogram", help, zip(bounds, counts.sum(axis=0).cumsum(), strict=True), "_bucket")
        for ending, values in (("_count", counts.sum(axis=1)), (_SUM, counters.get(name + _SUM))):
            if values is not None:
                self.add(name, "histogram", help, [(whole, values.sum())], ending)
                self.add(f"station_{name}", "summary", help, zip(each, places.sums(values), strict=True), ending)


def result_name(metric: Metric) -> str:
    return f"result_{metric.name.removesuffix('_s')}{_RESULT_ENDINGS.get(metric.unit, '')}"
