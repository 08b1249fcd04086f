"""The process from which the ZeroMQ backend's hosts are forked.

It imports the package and loads the kernels once. Hosts then start in milliseconds, and share that memory.
"""

import gc
import os
import signal
import threading
import traceback
import warnings
from multiprocessing.connection import Connection
from typing import NoReturn

from bsemu.backends.child import describe_exit, parent
from bsemu.backends.worker import Ticket, serve
from bsemu.scenario.model import Scenario
from bsemu.world import build_host

_POLL_S = 0.05  # Ended hosts are polled for, because a pipe to each would be inherited by all later ones.


def _main() -> None:
    # The libraries' idle threads are never used by a host.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    orders, answers = parent()
    lifeline = os.pipe()
    hosts: dict[int, str] = {}  # names by process ID
    while True:
        while hosts and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            answers.send((hosts.pop(ended[0]), describe_exit(os.waitstatus_to_exitcode(ended[1]))))
        if not orders.poll(_POLL_S):
            continue
        match orders.recv():
            case "load", scenario, partition, trace:
                build_host(Scenario.model_validate_json(scenario), partition, trace)
            case "start", ticket:
                gc.freeze()  # The collector would write to every shared page.
                if not (pid := os.fork()):
                    _host(ticket, lifeline, (orders, answers))
                hosts[pid] = ticket.name
                answers.send((ticket.name, None))
            case "kill", name:
                for pid in hosts:
                    if hosts[pid] == name:
                        os.kill(pid, signal.SIGKILL)


def _host(ticket: Ticket, lifeline: tuple[int, int], inherited: tuple[Connection, ...]) -> NoReturn:
    status = 1
    try:
        for pipe in inherited:
            pipe.close()
        os.close(lifeline[1])
        threading.Thread(target=_end_with_fork_server, args=lifeline[:1], daemon=True).start()
        serve(ticket)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _end_with_fork_server(lifeline: int) -> None:
    os.read(lifeline, 1)
    _end_all()


def _end_all() -> None:
    """Kill the fork server's process group, which ends frozen hosts too."""
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    try:
        _main()
    except (EOFError, BrokenPipeError):
        _end_all()
