"""Real `bsemu` processes, for the tests and for the benchmarks that disturb them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[3]
PATIENT_S = 300


@contextmanager
def bsemu(*arguments, before=(), **environment):
    """A running command, which is killed on the way out."""
    command = [*before, sys.executable, "-m", "bsemu", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    variables = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    with psutil.Popen(command, env=variables, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def ending(process):
    """The exit status and what the command said."""
    _, said = process.communicate(timeout=PATIENT_S)
    return process.returncode, said


def result(process, seconds=PATIENT_S):
    printed, said = process.communicate(timeout=seconds)
    assert process.returncode == 0, said
    return json.loads(printed) | {"said": said}


def until(condition, seconds=PATIENT_S, pause_s=0.02):
    deadline_s = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(pause_s)
    return found


def alive(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return list(filter(is_alive, processes))


def hosts_under(ancestor):
    """The forked hosts and the Ray actors among a process's descendants, oldest first."""

    def is_host(process):
        with suppress(psutil.NoSuchProcess):
            forked = "bsemu.backends.fork_server" in process.parent().cmdline()
            return forked or "ray::HostActor" in " ".join(process.cmdline())
        return False

    found = alive(filter(is_host, ancestor.children(recursive=True)))
    return sorted(found, key=lambda process: (process.create_time(), process.pid))


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"
