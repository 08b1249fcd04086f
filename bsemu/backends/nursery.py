"""The process from which the ZeroMQ backend's hosts are forked.

It imports the package and loads the kernels once. Hosts then start in milliseconds, and share that memory.
"""

import gc
import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from bsemu.backends.child import describe_exit, parent
from bsemu.backends.worker import Ticket, serve
from bsemu.scenario.model import Scenario
from bsemu.world import build_host


def _main() -> None:
    orders, answers = parent()
    lifeline = os.pipe()
    hosts: dict[str, BaseProcess] = {}
    while True:
        wait([orders, *(host.sentinel for host in hosts.values())])
        for name, host in list(hosts.items()):
            if host.exitcode is not None:
                answers.send((name, describe_exit(host.exitcode)))
                hosts.pop(name).close()
        if not orders.poll():
            continue
        match orders.recv():
            case "load", scenario, piece, trace:
                build_host(Scenario.model_validate_json(scenario), piece, trace)
            case "start", ticket:
                gc.freeze()  # The collector would write to every shared page.
                arguments = ticket, lifeline, (orders, answers)
                hosts[ticket.name] = multiprocessing.get_context("fork").Process(target=_host, args=arguments)
                hosts[ticket.name].start()
                answers.send((ticket.name, None))
            case "kill", name if name in hosts:
                hosts[name].kill()


def _host(ticket: Ticket, lifeline: tuple[int, int], inherited: tuple[Connection, ...]) -> None:
    for pipe in inherited:
        pipe.close()
    os.close(lifeline[1])
    threading.Thread(target=_end_with_nursery, args=lifeline[:1], daemon=True).start()
    serve(ticket)


def _end_with_nursery(lifeline: int) -> None:
    os.read(lifeline, 1)
    _end_all()


def _end_all() -> None:
    """Kill this process group, which is the nursery's own. That takes frozen hosts too."""
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    try:
        _main()
    except (EOFError, BrokenPipeError):
        _end_all()
