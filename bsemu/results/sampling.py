"""Observers that follow a run from sample to sample."""

from abc import ABC, abstractmethod

import numpy as np

from bs_agent.metrics import Counters, Span
from bsemu.backends.job import Job, Observer, Sample, Side
from bsemu.results.measure import as_list, cumulative, measure_all, span_since
from bsemu.results.run import Series
from simclock.arrays import Array
from simclock.settings import SECOND_US


class Baseline:
    """The counters as they stood at some time, from which spans are measured."""

    def __init__(self, job: Job, name: str) -> None:
        self.readings = {side: world.service.readings for side, world in job.worlds.items()}
        self.name = name
        self.time_us = 0
        self.at_start: dict[str, Counters] = {}

    def move_to(self, sample: Sample) -> None:
        self.time_us = sample.time_us
        sides = sample.counters.items() if sample.time_us else ()
        self.at_start = {side: cumulative(self.readings[side], counters) for side, counters in sides}

    def span(self, sample: Sample, side: Side) -> Span:
        return span_since(self.at_start.get(side, {}), sample.counters[side], sample.time_us - self.time_us)

    def mark(self) -> dict[str, Array]:
        arrays = {f"{self.name}_us": np.array([self.time_us])}
        for side, at_start in self.at_start.items():
            arrays |= {f"{self.name}.{side}.{reading}": values for reading, values in at_start.items()}
        return arrays

    def rewind(self, mark: dict[str, Array]) -> None:
        self.time_us = int(mark[f"{self.name}_us"][0])
        self.at_start = {}
        for key, values in mark.items():
            if key.startswith(f"{self.name}."):
                _, side, reading = key.split(".", 2)
                self.at_start.setdefault(side, {})[reading] = values


class Sampler(Observer, ABC):
    """Acts at each multiple of an interval, and at the run's end."""

    def __init__(self, job: Job, interval_us: int) -> None:
        self.world = job.world
        self.worlds = job.worlds  # by side; a policy may add readings of its own
        self.interval_us = interval_us
        self.previous = Baseline(job, "previous")

    @abstractmethod
    def begin(self) -> None:
        """Start afresh."""

    @abstractmethod
    def record(self, sample: Sample) -> None:
        """Record the span from `previous` to the sample."""

    def on_sample(self, sample: Sample) -> None:
        due = sample.time_us % self.interval_us == 0 or sample.time_us == self.world.scenario.duration
        if sample.time_us == 0:
            self.begin()
        elif due:
            self.record(sample)
        if due:
            self.previous.move_to(sample)


class Recorder(Sampler):
    """Keeps the whole network's metrics at each sample, and the counters at the warm-up's end."""

    name = "recorder"

    def __init__(self, job: Job) -> None:
        scenario = job.world.scenario
        super().__init__(job, job.world.sample_us)
        self.warm = Baseline(job, "warm")
        self.started = False
        samples = -(-scenario.duration // job.world.sample_us)
        self.times_us = np.minimum(np.arange(1, samples + 1) * job.world.sample_us, scenario.duration)
        self.sides = list(self.worlds)
        # By sample, side, (over the interval, since the warm-up) and metric.
        self.values = np.full((samples, len(self.sides), 2, len(job.world.service.metrics)), np.nan)

    def begin(self) -> None:
        self.started = True

    def on_sample(self, sample: Sample) -> None:
        if sample.time_us in (0, self.world.scenario.warmup):
            self.warm.move_to(sample)
        super().on_sample(sample)

    def record(self, sample: Sample) -> None:
        row = self.values[np.searchsorted(self.times_us, sample.time_us)]
        for place, side in enumerate(self.sides):
            row[place, 0] = self._measured(self.previous.span(sample, side))
            if sample.time_us > self.world.scenario.warmup:
                row[place, 1] = self._measured(self.warm.span(sample, side))

    def _measured(self, span: Span) -> Array:
        return np.array([*measure_all(self.world.service, span).values()], float)

    def mark(self) -> dict[str, Array]:
        taken = np.searchsorted(self.times_us, self.previous.time_us, side="right")
        series = {name: values[:taken].copy() for name, values in self._by_name().items()}
        return self.previous.mark() | self.warm.mark() | series

    def rewind(self, mark: dict[str, Array]) -> None:
        self.previous.rewind(mark)
        self.warm.rewind(mark)
        for name, values in self._by_name().items():
            if name in mark:  # A metric that is newer than the mark has no earlier values.
                values[: len(mark[name])] = mark[name]

    def _by_name(self) -> dict[str, Array]:
        return {
            f"series.{side}.{metric.name}": self.values[:, place, :, column]
            for place, side in enumerate(self.sides)
            for column, metric in enumerate(self.world.service.metrics)
        }

    def series(self, side: Side) -> Series:
        names = [metric.name for metric in self.world.service.metrics]
        each, so_far = (
            dict(zip(names, map(as_list, part), strict=True))
            for part in self.values[:, self.sides.index(side)].transpose(1, 2, 0)
        )
        return Series(time_s=(self.times_us / SECOND_US).tolist(), each=each, so_far=so_far)
