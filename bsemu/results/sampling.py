"""Following a run from sample to sample."""

from abc import ABC, abstractmethod

import numpy as np

from bs_agent.measures import Span, Tally
from bsemu.backends.job import Cut, Job, Observer, Side
from bsemu.results.measure import counters_of, listed, measure_all, span_since
from bsemu.results.run import Series
from simclock.arrays import Array
from simclock.settings import SECOND_US


class Baseline:
    """The counters as they stood at some time, from which spans are measured."""

    def __init__(self, job: Job, name: str) -> None:
        self.readings = {side: world.service.readings for side, world in job.worlds.items()}
        self.name = name
        self.time_us = 0
        self.counters: dict[str, Tally] = {}

    def move_to(self, cut: Cut) -> None:
        self.time_us = cut.time_us
        sides = cut.tallies.items() if cut.time_us else ()
        self.counters = {side: counters_of(self.readings[side], tally) for side, tally in sides}

    def span(self, cut: Cut, side: Side) -> Span:
        return span_since(self.counters.get(side, {}), cut.tallies[side], cut.time_us - self.time_us)

    def mark(self) -> dict[str, Array]:
        arrays = {f"{self.name}_us": np.array([self.time_us])}
        for side, counters in self.counters.items():
            arrays |= {f"{self.name}.{side}.{reading}": values for reading, values in counters.items()}
        return arrays

    def rewind(self, mark: dict[str, Array]) -> None:
        self.time_us = int(mark[f"{self.name}_us"][0])
        self.counters = {}
        for key, values in mark.items():
            if key.startswith(f"{self.name}."):
                _, side, reading = key.split(".", 2)
                self.counters.setdefault(side, {})[reading] = values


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
    def sample(self, cut: Cut) -> None:
        """Record the span from `previous` to the cut."""

    def on_cut(self, cut: Cut) -> None:
        due = cut.time_us % self.interval_us == 0 or cut.time_us == self.world.scenario.duration
        if cut.time_us == 0:
            self.begin()
        elif due:
            self.sample(cut)
        if due:
            self.previous.move_to(cut)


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

    def on_cut(self, cut: Cut) -> None:
        if cut.time_us in (0, self.world.scenario.warmup):
            self.warm.move_to(cut)
        super().on_cut(cut)

    def sample(self, cut: Cut) -> None:
        row = self.values[np.searchsorted(self.times_us, cut.time_us)]
        for place, side in enumerate(self.sides):
            row[place, 0] = self._measured(self.previous.span(cut, side))
            if cut.time_us > self.world.scenario.warmup:
                row[place, 1] = self._measured(self.warm.span(cut, side))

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
            dict(zip(names, map(listed, part), strict=True))
            for part in self.values[:, self.sides.index(side)].transpose(1, 2, 0)
        )
        return Series(time_s=(self.times_us / SECOND_US).tolist(), each=each, so_far=so_far)
