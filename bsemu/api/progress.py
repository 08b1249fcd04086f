"""Showing how far the work has come, on standard error."""

import logging
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from bsemu.backends.job import Observer, Sample
from bsemu.results.measure import headlines, measure, shown_metrics
from bsemu.results.sampling import Recorder
from bsemu.results.text import clock_text, value_text
from simclock.settings import SECOND_US

if TYPE_CHECKING:
    from rich.progress import Progress

BAR_EVERY_S = 0.1
LINE_EVERY_S = 15.0

log = logging.getLogger("bsemu")


class Meter:
    """A bar on a terminal; elsewhere, a line in the log now and then."""

    def __init__(self, total: int, shown: bool) -> None:
        self.total = total
        self.shown = shown
        self.bar = _bar(total) if shown and sys.stderr.isatty() else None
        self.first: tuple[float, int] | None = None  # The pace counts from here, to leave start-up out.
        self.due_s = 0.0

    def __enter__(self) -> Self:
        if self.bar:
            self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bar:
            self.bar.stop()

    def update(self, done: int, describe: Callable[[int], str]) -> None:
        now_s = time.monotonic()
        if self.first is None:
            self.first, self.due_s = (now_s, done), now_s + (0 if self.bar else LINE_EVERY_S)
        if not self.shown or now_s < self.due_s:
            return
        self.due_s = now_s + (BAR_EVERY_S if self.bar else LINE_EVERY_S)
        text = describe(done)
        first_s, first_done = self.first
        if done > first_done:
            text += f", {clock_text((now_s - first_s) * (self.total - done) / (done - first_done))} left"
        if self.bar:
            self.bar.update(self.bar.task_ids[0], completed=done, description=text, refresh=True)
        else:
            log.info("%d%%: %s", 100 * done // self.total, text)


def _bar(total: int) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(12), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    # Without a thread of its own, the bar costs the run nothing between windows.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    bar.add_task("starting", total=total)
    return bar


class RunProgress(Observer):
    """Simulated time, the headline metric so far and the time left. It must come after the recorder."""

    name = "progress"

    def __init__(self, meter: Meter, recorder: Recorder) -> None:
        self.meter = meter
        self.recorder = recorder

    def on_sample(self, sample: Sample) -> None:
        self.meter.update(sample.time_us, lambda _: self._describe(sample))

    def _describe(self, sample: Sample) -> str:
        world, when = self.recorder.world, clock_text(sample.time_us / SECOND_US)
        if sample.time_us <= world.scenario.warmup:
            return f"{when}, warming up" if world.scenario.warmup else when
        metric = headlines(shown_metrics(world.scenario))[0]
        values = (measure(metric, self.recorder.warm.span(sample, side)) for side in self.recorder.sides)
        shown = ", controller ".join(value_text(value, metric.unit) for value in values)
        return f"{when}, {metric.label.lower()} {shown}"
