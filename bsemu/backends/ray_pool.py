"""A pool of Ray actors that take whole runs. Unlike a task, an actor can be asked for a sign of life, and killed.

Never use `ray.cancel` here: Ray aborts the calling process if the task's answer arrives at the same moment.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import ray

from bsemu.backends.driver import FAILURES_IN_A_ROW
from bsemu.backends.remote import patience_s
from bsemu.transport.line import BEAT_S
from simclock.errors import InputError, RunError

log = logging.getLogger("bsemu.ray")

MAX_START_S = 300.0  # A node may first have to install the job's runtime environment.


class RunActor:
    def ping(self) -> None:
        """A second thread answers this while a run goes on."""

    def attempt(self, function: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
        """Return the user's errors, which Ray would wrap in a traceback."""
        try:
            return function(item), None
        except (InputError, RunError) as error:
            return None, error


@dataclass(eq=False)
class _Worker:
    actor: Any
    call: Any  # the first ping while the actor waits for a core, and then its run
    index: int | None = None  # of its item
    ping: Any = None
    silent_beats: int = 0


class ActorPool:
    """The item of a worker that dies or freezes goes to another."""

    def __init__(self, function: Callable[[Any], Any], cores: int, jobs: int | None = None) -> None:
        self._function, self._cores, self._jobs = function, cores, jobs
        self._class = ray.remote(num_cpus=1, max_concurrency=2)(RunActor)
        self._patience_s = patience_s()
        self._items: Sequence[Any] = ()
        self._waiting: deque[int] = deque()
        self._workers: list[_Worker] = []
        self._idle: list[_Worker] = []  # They have started, and keep their cores for the next items.
        self._failures: Counter[int | None] = Counter()

    def results(self, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        self._items, self._waiting, self._failures = items, deque(range(len(items))), Counter()
        checked_s = time.monotonic()
        while self._waiting or any(worker.index is not None for worker in self._workers):
            self._resize()
            calls = {worker.call: worker for worker in self._workers}
            for call in ray.wait(list(calls), timeout=BEAT_S)[0]:
                yield from self._collect(calls[call])
            if time.monotonic() - checked_s >= BEAT_S:
                checked_s = time.monotonic()
                self._check_workers()

    def close(self) -> None:
        for worker in (*self._workers, *self._idle):
            ray.kill(worker.actor)

    def _resize(self) -> None:
        """While items wait, some actors wait for a core too. That is what makes an autoscaling cluster grow."""
        while self._idle and self._waiting:
            self._workers.append(self._assign(self._idle.pop()))
        starting = [worker for worker in self._workers if worker.index is None]
        wanted = min(len(self._waiting), self._cores) - len(starting)
        for _ in range(min(wanted, self._jobs - len(self._workers)) if self._jobs else wanted):
            actor = self._class.remote()
            self._workers.append(_Worker(actor, actor.ping.remote()))
        for worker in starting[len(self._waiting) :]:
            self._dismiss(worker)

    def _collect(self, worker: _Worker) -> Iterator[tuple[int, Any]]:
        try:
            answer, index = ray.get(worker.call), worker.index
        except ray.exceptions.RayTaskError as failure:
            raise RunError(f"a Ray task failed: {failure}") from None
        except ray.exceptions.RayError as failure:
            self._lose(worker, f"was lost ({str(failure).strip().splitlines()[-1][:300]})")
            return
        del self._failures[None]
        if self._waiting:
            self._assign(worker)
        else:
            self._workers.remove(worker)
            self._idle.append(worker)
        if index is not None:
            result, error = answer
            if error:
                raise error
            yield index, result

    def _assign(self, worker: _Worker) -> _Worker:
        worker.index = self._waiting.popleft()
        worker.call = worker.actor.attempt.remote(self._function, self._items[worker.index])
        return worker

    def _check_workers(self) -> None:
        """Beats are counted, not seconds, so that time in which this process is held up costs no worker."""
        for worker in list(self._workers):
            if worker.index is None:
                worker.silent_beats += 1
                if worker.silent_beats * BEAT_S > MAX_START_S:
                    self._dismiss(worker)  # It froze as it started, or the cluster is full. Another is asked for.
                continue
            if worker.ping is None or ray.wait([worker.ping], timeout=0)[0]:
                worker.ping, worker.silent_beats = worker.actor.ping.remote(), 0
            worker.silent_beats += 1
            if worker.silent_beats * BEAT_S > self._patience_s:
                self._lose(worker, f"gave no sign of life for {self._patience_s:g} s")

    def _lose(self, worker: _Worker, fate: str) -> None:
        self._dismiss(worker)
        while self._idle:  # They may have gone with the same node, and would each count against the item.
            ray.kill(self._idle.pop().actor)
        self._failures[worker.index] += 1
        if self._failures[worker.index] >= FAILURES_IN_A_ROW:
            raise RunError(f"a run lost {FAILURES_IN_A_ROW} Ray workers in a row; the last one {fate}")
        log.warning("a Ray worker %s: another takes its place", fate)
        if worker.index is not None:
            self._waiting.appendleft(worker.index)

    def _dismiss(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        ray.kill(worker.actor)
