"""Spread whole runs over this machine's cores, or over a Ray cluster."""

import os
import pickle
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, TypeVar

from bsemu.backends.child import Child, describe_exit, parent, usable_cores
from simclock.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")

_Answer = tuple[int, Any, Exception | None]


def map_runs(
    function: Callable[[Item], Result], items: Sequence[Item], backend: str = "local"
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's index and result, as they are ready.

    The function must be importable, and items and results picklable. This process takes items too, so the work
    starts at once and a small job never waits for another process. Closing the iterator ends the others.
    """
    if backend == "ray":
        from bsemu.backends.ray_backend import map_on_cluster

        yield from map_on_cluster(function, items)
        return
    waiting = deque(enumerate(items))
    answers: SimpleQueue[_Answer] = SimpleQueue()
    with ExitStack() as stack:
        for _ in range(min(usable_cores(), len(items)) - 1):
            child = Child(__name__)
            feeder = threading.Thread(target=_feed, args=(child, function, waiting, answers), daemon=True)
            feeder.start()
            stack.callback(_dismiss, child, feeder)
        for _ in items:
            if answers.empty() and (task := _take(waiting)):
                yield task[0], function(task[1])
                continue
            index, result, error = answers.get()
            if error:
                raise error
            yield index, result


def _take(waiting: deque[tuple[int, Item]]) -> tuple[int, Item] | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _feed(child: Child, function: Any, waiting: deque[tuple[int, Any]], answers: SimpleQueue[_Answer]) -> None:
    """Keep one child busy. It is given its first item only when it has imported the function."""
    try:
        child.orders.send(function)
        child.answers.recv()
        while task := _take(waiting):
            child.orders.send(task[1])
            result, failure = child.answers.recv()
            answers.put((task[0], result, failure))
    except (EOFError, OSError):
        answers.put((0, None, RunError(f"a worker process {describe_exit(child.process.wait())}")))
    except Exception as error:
        answers.put((0, None, error))


def _dismiss(child: Child, feeder: threading.Thread) -> None:
    child.kill()
    feeder.join()
    child.close()


def _work() -> None:
    orders, answers = parent()
    received: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders, received), daemon=True).start()
    function = pickle.loads(received.get())
    answers.send("ready")
    while True:
        try:
            answers.send((function(pickle.loads(received.get())), None))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            answers.send((None, error))


def _listen(orders: Connection, received: SimpleQueue[bytes]) -> None:
    """Read in a thread, so that the parent's death is noticed in the middle of a run."""
    with suppress(EOFError, OSError):
        while True:
            received.put(orders.recv_bytes())
    os._exit(0)


if __name__ == "__main__":
    _work()
