"""Spread whole runs over this machine's cores, or over a Ray cluster."""

import logging
import os
import pickle
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from bsemu.backends.child import Child, describe_exit, parent, usable_cores
from simclock.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")

_Task = tuple[int, Any] | None  # None ends the thread that takes it.
_Answer = tuple[int, Any, Exception | None] | None  # None says that an item is waiting again.
_BEAT_S = 0.5

log = logging.getLogger("bsemu")


def map_runs(
    function: Callable[[Item], Result], items: Sequence[Item], backend: str = "local", jobs: int | None = None
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's index and result, as they are ready. Closing the iterator ends the workers."""
    with worker_pool(function, len(items), backend, jobs) as results_of:
        yield from results_of(items)


@contextmanager
def worker_pool(
    function: Callable[[Item], Result], most: int, backend: str = "local", jobs: int | None = None
) -> Iterator[Callable[[Sequence[Item]], Iterator[tuple[int, Result]]]]:
    """Give a function that works as `map_runs` does, and keeps its workers from one call to the next.

    The function must be importable, and items and results picklable. This process takes items too, so the work
    starts at once and a small job never waits for another process. The item of a worker that freezes goes to
    another process. `most` is the number of items in the largest call. `jobs` of them run at once, or else one
    for each core.
    """
    if backend == "ray":
        from bsemu.backends.ray_backend import actor_pool

        with actor_pool(function, jobs) as pool:
            yield pool.results
        return
    waiting: SimpleQueue[_Task] = SimpleQueue()
    answers: SimpleQueue[_Answer] = SimpleQueue()
    with ExitStack() as stack:
        children = min(jobs or usable_cores(), most) - 1
        for _ in range(children):
            stack.callback(_Worker(function, waiting, answers, children).close)
        yield partial(_results, function, waiting, answers)


def _results(
    function: Callable[[Item], Result],
    waiting: SimpleQueue[_Task],
    answers: SimpleQueue[_Answer],
    items: Sequence[Item],
) -> Iterator[tuple[int, Result]]:
    for task in enumerate(items):
        waiting.put(task)
    left = len(items)
    while left:
        with suppress(Empty):
            if answers.empty() and (taken := waiting.get_nowait()):
                answers.put((taken[0], function(taken[1]), None))
        if answer := answers.get():
            index, result, error = answer
            if error:
                raise error
            left -= 1
            yield index, result


class _Worker:
    """A child, a thread that keeps it busy, and a thread that kills it if it falls silent.

    The watching needs its own thread, because a frozen child can block the other two: one on a pipe, and the
    caller on the lock under which kernels are compiled.
    """

    def __init__(self, function: Any, waiting: SimpleQueue[_Task], answers: SimpleQueue[_Answer], workers: int) -> None:
        from bsemu.backends.remote import patience_s  # Importing it at the top would slow every child's start.

        self._patience_s = patience_s()
        self._child = Child(__name__)
        self._silent_beats = 0
        self._frozen = self._asking = False
        self._waiting, self._workers = waiting, workers
        self._done = threading.Event()
        self._threads = [
            threading.Thread(target=self._feed, args=(function, waiting, answers), daemon=True),
            threading.Thread(target=self._watch, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._child.kill()
        for _ in range(self._workers):  # Any of the idle threads may take each of these.
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()
        self._child.close()

    def _feed(self, function: Any, waiting: SimpleQueue[_Task], answers: SimpleQueue[_Answer]) -> None:
        """The child is given its first item only when it has imported the function."""
        task = None
        try:
            self._ask(function)
            while task := waiting.get():
                result, failure = self._ask(task[1])
                answers.put((task[0], result, failure))
        except (EOFError, OSError):
            if not self._frozen:
                answers.put((0, None, RunError(f"a worker process {describe_exit(self._child.process.wait())}")))
            elif task:
                waiting.put(task)
                answers.put(None)
        except Exception as error:
            answers.put((0, None, error))
        finally:
            self._done.set()

    def _ask(self, order: Any) -> Any:
        self._silent_beats, self._asking = 0, True
        self._child.orders.send(order)
        while (answer := self._child.answers.recv()) is None:
            self._silent_beats = 0
        self._asking = False
        return answer

    def _watch(self) -> None:
        """Beats are counted, not seconds, so that time in which this process is held up costs no worker."""
        while not self._done.wait(_BEAT_S):
            self._silent_beats += self._asking
            if self._silent_beats * _BEAT_S > self._patience_s:
                log.warning("a worker process gave no sign of life for %g s: the others take over", self._patience_s)
                self._frozen = True
                self._child.kill()
                return


def _work() -> None:
    orders, answers = parent()
    sending = threading.Lock()

    def send(answer: Any) -> None:
        with sending:
            answers.send(answer)

    def beat() -> None:
        """This fails once the parent is gone, and so ends the process even in the middle of a run."""
        with suppress(OSError):
            while True:
                send(None)
                time.sleep(_BEAT_S)
        os._exit(0)

    threading.Thread(target=beat, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        function = orders.recv()
        send("ready")
        while order := orders.recv_bytes():
            try:
                send((function(pickle.loads(order)), None))
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                send((None, error))


if __name__ == "__main__":
    _work()
