"""A child process that runs a module of this package, and ends when its parent does.

`multiprocessing` would run the user's script again in each child, or fork a process that has threads. This starts a
fresh interpreter, and talks to it over two pipes that nobody else holds.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

# Each child has one core, so pools of threads would only get in each other's way.
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def import_path() -> str:
    """A PYTHONPATH under which another process imports what this one does."""
    return os.pathsep.join(os.path.realpath(folder) for folder in sys.path)


class Child:
    """The parent's end. The child leads a process group of its own, so that Ctrl-C reaches only the parent."""

    def __init__(self, module: str) -> None:
        (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
        self.orders, self.answers = _open(our_output, reading=False), _open(our_input, reading=True)
        with _open(their_input, reading=True), _open(their_output, reading=False):
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(their_input), str(their_output)],
                stdin=subprocess.DEVNULL,
                stdout=2,  # standard output is kept for results
                pass_fds=(their_input, their_output),
                env={**ONE_THREAD, **os.environ} | {"PYTHONPATH": import_path()},
                start_new_session=True,
            )

    def kill(self) -> None:
        """End the child, and whatever it has started."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def close(self) -> None:
        self.kill()
        self.orders.close()
        self.answers.close()


def parent() -> tuple[Connection, Connection]:
    """The child's end: its orders, which run out when the parent is gone, and its answers."""
    return _open(int(sys.argv[1]), reading=True), _open(int(sys.argv[2]), reading=False)


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def _open(descriptor: int, reading: bool) -> Connection:
    return Connection(descriptor, readable=reading, writable=not reading)
