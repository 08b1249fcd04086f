"""Observers that follow a run from sample to sample."""

from abc import ABC, abstractmethod
from dataclasses import replace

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


class Measured(Baseline):
    """The time after the warm-up, and the busy hour in it."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, "warm")
        scenario = job.world.scenario
        self._warmup_us, self._busy_us = scenario.warmup, job.world.busy_hour_us
        self._is_all_busy = self._busy_us == (scenario.warmup, scenario.duration)
        # All readings at the busy hour's ends. The table is replaced and never changed, so that copies can share it.
        self._at_ends: dict[str, Array] = {}

    def follow(self, sample: Sample) -> None:
        if sample.time_us in (0, self._warmup_us):
            self.move_to(sample)
        if sample.time_us in self._busy_us and not self._is_all_busy:
            self._at_ends = self._at_ends | {
                f"busy.{sample.time_us}.{side}.{name}": values.copy()
                for side, counters in sample.counters.items()
                for name, values in counters.items()
            }

    def span(self, sample: Sample, side: Side) -> Span:
        whole, (start_us, end_us) = super().span(sample, side), self._busy_us
        if self._is_all_busy:
            return replace(whole, busy_hour=whole)
        first, last = (self._readings_at(time_us, side) for time_us in self._busy_us)
        if sample.time_us <= start_us or not first:
            return whole
        elapsed_us = min(sample.time_us, end_us) - start_us
        busy_hour = span_since(cumulative(self.readings[side], first), last or sample.counters[side], elapsed_us)
        return replace(whole, busy_hour=busy_hour)

    def _readings_at(self, time_us: int, side: Side) -> Counters:
        prefix = f"busy.{time_us}.{side}."
        return {key.removeprefix(prefix): values for key, values in self._at_ends.items() if key.startswith(prefix)}

    def mark(self) -> dict[str, Array]:
        return super().mark() | self._at_ends

    def rewind(self, mark: dict[str, Array]) -> None:
        super().rewind(mark)
        self._at_ends = {key: values for key, values in mark.items() if key.startswith("busy.")}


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
    """Keeps the whole network's metrics at each sample, and the counters that the final ones are measured from."""

    name = "recorder"

    def __init__(self, job: Job) -> None:
        scenario = job.world.scenario
        super().__init__(job, job.world.sample_us)
        self.warm = Measured(job)
        self.started = False
        samples = -(-scenario.duration // job.world.sample_us)
        self.times_us = np.minimum(np.arange(1, samples + 1) * job.world.sample_us, scenario.duration)
        self.sides = list(self.worlds)
        # Both sides have every metric, also one that only the other's policy logs.
        self.metrics = [*{each.name: each for world in self.worlds.values() for each in world.service.metrics}.values()]
        # By sample, side, (over the interval, since the warm-up) and metric.
        self.values = np.full((samples, len(self.sides), 2, len(self.metrics)), np.nan)

    def begin(self) -> None:
        self.started = True

    def on_sample(self, sample: Sample) -> None:
        self.warm.follow(sample)
        super().on_sample(sample)

    def record(self, sample: Sample) -> None:
        row = self.values[np.searchsorted(self.times_us, sample.time_us)]
        for place, side in enumerate(self.sides):
            row[place, 0] = self._measured(self.previous.span(sample, side))
            if sample.time_us > self.world.scenario.warmup:
                row[place, 1] = self._measured(self.warm.span(sample, side))

    def _measured(self, span: Span) -> Array:
        return np.array([*measure_all(self.metrics, span).values()], float)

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
            for column, metric in enumerate(self.metrics)
        }

    def series(self, side: Side) -> Series:
        names = [metric.name for metric in self.metrics]
        each, so_far = (
            dict(zip(names, map(as_list, part), strict=True))
            for part in self.values[:, self.sides.index(side)].transpose(1, 2, 0)
        )
        return Series(time_s=(self.times_us / SECOND_US).tolist(), each=each, so_far=so_far)
