"""Serves a run to Prometheus. The run only hands over its latest sample; a scrape does all the work."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Self

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import Metric as Family

from bsemu.backends.job import Health, Job, Observer, Sample
from bsemu.metrics.families import Families, Places, places_of
from bsemu.metrics.server import Server
from bsemu.results.files import write_whole
from bsemu.results.sampling import Baseline
from simclock.errors import RunError
from simclock.settings import SECOND_US

SCRAPED = "scraped-us"  # beside the checkpoint: the latest simulated time that a scrape has shown


class Exporter(Observer):
    """Listens while it is entered.

    A run that goes back to a checkpoint repeats itself exactly. So counters are kept from stepping back by
    showing no sample that is earlier than one already shown, even by the process that ran before this one.
    """

    def __init__(self, job: Job, address: str, port: int, warm: Baseline | None = None) -> None:
        """Results are measured from `warm`, which an earlier observer moves to the warm-up's end."""
        self._job, self._address, self._port = job, address, port
        self._warm = warm or Baseline(job, "start")
        self._latest: tuple[Sample, Baseline] | None = None
        self._health: Health | None = None
        self._changed_s = 0.0
        self._scraping = threading.Lock()
        self._file = job.checkpoints and job.checkpoints / SCRAPED
        self._time_us = self._scraped_us = 0
        if self._file and job.resume:
            with suppress(OSError, ValueError):
                self._time_us = int(self._file.read_bytes())

    def __enter__(self) -> Self:
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self._server = Server(self._address, self._port, registry)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with suppress(KeyboardInterrupt):
            if failure is None:
                self._server.wait_for_readers(self._changed_s)
        self._server.close()

    def on_sample(self, sample: Sample) -> None:
        if sample.time_us >= self._time_us:
            self._time_us, self._latest = sample.time_us, (sample, copy(self._warm))
            self._changed_s = time.monotonic()

    def on_health(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterable[Family]:
        with self._scraping:
            families, latest = Families(), self._latest
            finished = latest is not None and latest[0].time_us == self._job.world.scenario.duration
            families.add_run(self._job, finished)
            families.add_map(self._job.world.plan, self._places)
            if self._health:
                families.add_health(self._health)
            if latest:
                self._add_sample(families, *latest)
                self._remember(latest[0].time_us)
            return families

    def _add_sample(self, families: Families, sample: Sample, warm: Baseline) -> None:
        families.add_one("simulated_seconds", "counter", "Simulated time so far.", sample.time_us / SECOND_US)
        for side, world in self._job.worlds.items():
            families.add_readings(side, world.service.readings, sample.counters[side], self._places)
            if sample.time_us > world.scenario.warmup:
                families.add_results(side, world.service.metrics, warm.span(sample, side))

    def _remember(self, time_us: int) -> None:
        if self._file and time_us > self._scraped_us:
            self._scraped_us = time_us
            with suppress(RunError):  # A full disk is for the checkpoint to report.
                write_whole(self._file, str(time_us))

    @cached_property
    def _places(self) -> Places:
        return places_of(self._job.world.plan)
