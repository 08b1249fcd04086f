"""Windows, checkpoints and recovery, for every backend."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from bsemu.backends.checkpoint import Checkpoint, CheckpointFile
from bsemu.backends.interrupt import Interrupted, Interrupts
from bsemu.backends.job import Backend, Health, HostLost, Job, Observer, Outcome, Sample, Snapshot
from simclock.clock import WINDOW_S, Clock, Throttle, Timetable
from simclock.errors import RunError
from simclock.settings import SECOND_US, format_duration

log = logging.getLogger("bsemu.clock")

FAILURES_IN_A_ROW = 4  # of one host, with no new checkpoint between them
CHECKPOINT_INTERVAL_S = 3.0
_CHECKPOINT_SHARE = 0.03
_CHECKPOINT_S_PER_STATION = 1e-5  # a guess, until one has been timed
_SAMPLE_SHARE = 0.02  # for the samples that only feed progress and live metrics


class Driver:
    """Takes one job from its start, or its checkpoint, to its end."""

    def __init__(self, job: Job, observers: Sequence[Observer]) -> None:
        self._job, self._observers = job, observers
        scenario = job.world.scenario
        self._clock = Clock(
            Timetable(scenario.duration, scenario.warmup, job.world.sample_us, job.world.busy_hour_us),
            job.world.plan.stations,
            job.world.events_per_second,
            speed=job.speed,
            window_us=job.window_us,
            traced=job.trace,
        )
        self._interrupts = Interrupts()
        self._failures: Counter[str] = Counter()
        self._recoveries = 0
        self._began_s: float | None = None
        both_sides = scenario.model_copy(update={"controller": job.controller and job.controller.scenario.policy})
        self._file = CheckpointFile(job.checkpoints, both_sides) if job.checkpoints else None
        self._keeps_checkpoints = bool(self._file) or job.backend != "local"
        self._checkpoint = Checkpoint()
        self._snapshot: Snapshot = dict  # The checkpoint's states are as large as the run, and stay on disk.
        if self._file and job.resume:
            self._checkpoint, self._snapshot = replace(self._file.read(), states={}), self._file.read_states
            self._rewind()
        elif self._keeps_checkpoints:
            self._keep(dict, 0.0)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        try:
            with self._interrupts.caught():
                yield
        except Interrupted as stop:
            saved = f" The checkpoint holds the run up to {self._saved_time()}." if self._file else ""
            raise Interrupted(f"Interrupted.{saved}", stop.number) from None

    def drive(self, backend: Backend) -> Outcome:
        while True:
            try:
                return self._attempt(backend)
            except HostLost as loss:
                self._recover(loss)

    def tell_health(self, health: Health) -> None:
        health = replace(health, recoveries=self._recoveries)
        for observer in self._observers:
            observer.on_health(health)

    def _attempt(self, backend: Backend) -> Outcome:
        """Run from the last checkpoint to the end."""
        backend.start(self._checkpoint.time_us, self._snapshot())
        self._clock.set(self._checkpoint.time_us)
        self._sampling = Throttle(WINDOW_S / 2, _SAMPLE_SHARE)
        self._sample: Sample | None = None
        if self._clock.time_us == 0:
            self._publish(backend)
        if self._began_s is None:
            self._began_s = time.monotonic() - self._checkpoint.run_seconds
            expected_s = self._job.world.plan.stations * _CHECKPOINT_S_PER_STATION
            self._checkpoints = Throttle(CHECKPOINT_INTERVAL_S, _CHECKPOINT_SHARE, expected_s)
        if self._file:
            with self._interrupts.put_off():
                self._run_windows(backend)
        else:
            self._run_windows(backend)
        run_seconds = self._run_seconds()
        states = backend.snapshot()() if self._file or self._job.keep_state else {}
        if self._file:
            self._keep(lambda: states, run_seconds)
        self._interrupts.raise_pending()  # A signal in the last window counts too.
        final = self._sample or backend.sample()
        return Outcome(backend.health.hosts, run_seconds, final, states if self._job.keep_state else {})

    def _run_windows(self, backend: Backend) -> None:
        clock = self._clock
        while not clock.finished:
            with clock.window() as until_us:
                backend.run(until_us)
            while (ahead_s := clock.ahead_s()) and not self._interrupts.pending:
                backend.rest(min(ahead_s, WINDOW_S))
            if stopping := self._interrupts.pending:
                self._interrupts.extend_grace()
            saving = self._keeps_checkpoints and (stopping or self._checkpoints.due) and not clock.finished
            if saving or self._job.trace or clock.timetable.stops_at(until_us) or self._sampling.due:
                self._publish(backend)
            if saving:
                with self._checkpoints.doing():
                    self._keep(backend.snapshot(), self._run_seconds())
            if stopping and not clock.finished:
                raise Interrupted(number=stopping)

    def _publish(self, backend: Backend) -> None:
        with self._sampling.doing():
            self._sample = backend.sample()
            for observer in self._observers:
                observer.on_sample(self._sample)
            self.tell_health(backend.health)

    def _keep(self, snapshot: Snapshot, run_seconds: float) -> None:
        marks = {observer.name: mark for observer in self._observers if (mark := observer.mark())}
        checkpoint = Checkpoint(self._clock.time_us, run_seconds, marks=marks)
        if self._file:
            self._file.write(replace(checkpoint, states=snapshot()))
        self._checkpoint = checkpoint
        self._snapshot = self._file.read_states if self._file else snapshot
        self._failures.clear()

    def _recover(self, loss: HostLost) -> None:
        self._interrupts.raise_pending()
        self._failures.update(loss.fates.keys())
        culprit = max(loss.fates, key=self._failures.__getitem__)
        if self._failures[culprit] >= FAILURES_IN_A_ROW:
            fate = loss.fates[culprit]
            raise RunError(f"{culprit} failed {FAILURES_IN_A_ROW} times in a row; the last time, it {fate}") from None
        log.warning("%s: going back to %s", loss, self._saved_time())
        self._recoveries += 1
        self._rewind()

    def _rewind(self) -> None:
        when = {"time_us": np.array([self._checkpoint.time_us])}
        for observer in self._observers:
            observer.rewind(when | self._checkpoint.marks.get(observer.name, {}))

    def _run_seconds(self) -> float:
        return time.monotonic() - (self._began_s or 0.0)

    def _saved_time(self) -> str:
        return format_duration(self._checkpoint.time_us // SECOND_US * SECOND_US)
