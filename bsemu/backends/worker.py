"""A host outside the clock's process, which carries out the clock's orders: a process, a Ray actor or a daemon."""

import logging
import math
import os
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bs_agent.host.host import Host
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.job import Side
from bsemu.scenario.model import Scenario
from bsemu.transport.addresses import Address, own_address_towards
from bsemu.transport.line import ClockLine
from bsemu.transport.link import PeerLink, Superseded
from bsemu.transport.messages import Answer, Assign, Beat, Dismiss, Failure, Message, Read, Run
from bsemu.transport.sockets import Key, Sockets, read_key
from bsemu.world import build_host
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US

Found = TypeVar("Found")

_RETRY_S = 0.25

log = logging.getLogger("bsemu.host")


@dataclass(frozen=True)
class Ticket:
    """All that a host needs to join a run."""

    clock: Address
    key: Key
    side: Side
    name: str
    address: Address | None = None  # to take reports on; by default, its own on the route to the clock
    deadline_s: float = math.inf  # for a silent clock
    health_file: Path | None = None


def serve(ticket: Ticket) -> None:
    """Work until the run has finished. Raise RunError if the clock refuses this host, fails or stays silent."""
    with ExitStack() as stack:
        sockets = stack.enter_context(closing(Sockets(ticket.key)))
        link = PeerLink(sockets, ticket.address or own_address_towards(ticket.clock))

        def beat() -> Beat:
            return Beat(
                name=ticket.name,
                side=ticket.side,
                address=str(link.address),
                messages=link.messages_received,
                waiting=link.waiting,
            )

        line = ClockLine(sockets, ticket.clock, beat, ticket.deadline_s, ticket.health_file)
        stack.callback(line.close)
        link.is_superseded = lambda: not line.orders.empty()
        worker = _Worker(link)
        while not isinstance(order := line.orders.get(), Dismiss):
            with suppress(Superseded):
                line.send(worker.answer(order))
        if order.failed:
            raise RunError(order.reason)
        log.info("%s", order.reason)


class _Worker:
    _host: Host

    def __init__(self, link: PeerLink) -> None:
        self._link = link
        self._epoch = 0

    def answer(self, order: Message) -> Answer | Failure:
        try:
            state = self._carry_out(order)
        except Superseded:
            raise
        except (InputError, RunError) as error:
            return Failure(epoch=self._epoch, text=str(error), bad_input=isinstance(error, InputError))
        except Exception:
            return Failure(epoch=self._epoch, text=traceback.format_exc(), bad_input=False)
        waiting_seconds, messages_sent, bytes_sent = self._link.take_counts()
        return Answer(
            epoch=self._epoch,
            rows=state.rows,
            whole=state.whole,
            waiting_seconds=waiting_seconds,
            messages_sent=messages_sent,
            bytes_sent=bytes_sent,
        )

    def _carry_out(self, order: Message) -> State:
        match order:
            case Assign():
                self._become(order)
            case Run():
                self._host.run(order.until_us, self._link)
            case Read(what="sample"):
                return State(self._host.counters(), {"trace": self._host.take_trace()})
            case Read(what="snapshot"):
                return self._host.snapshot()
        return State()

    def _become(self, order: Assign) -> None:
        self._epoch = order.epoch
        vars(self).pop("_host", None)  # Two large hosts might not fit.
        partition = Partition.from_state(State(*order.partition))
        peers = {int(peer): Address.parse(address) for peer, address in order.addresses.items()}
        self._link.join(order.epoch, partition.host, peers)
        self._host = build_host(Scenario.model_validate_json(order.scenario), partition, order.trace)
        if order.state:
            self._host.restore(order.time_us, State(*order.state))
        log.info("running %s of %s stations, as host %s", partition.owned, partition.stations, partition.host)


def join(
    side: Side, key_file: Path, clock: str, address: str | None, deadline_us: int, health_file: Path | None
) -> None:
    """Serve the clock as a daemon, which may be started before the clock, its name or its key file exist."""
    deadline_s = deadline_us / SECOND_US
    clock_address, given = Address.parse(clock), Address.parse(address, default_port=0) if address else None
    with Interrupts().caught():
        _wait_for(f"the key file {key_file}", key_file.stat, deadline_s)
        key = read_key(key_file)
        own = given or _wait_for(f"the clock at {clock}", lambda: own_address_towards(clock_address), deadline_s)
        log.info("joining the clock at %s", clock_address)
        name = f"process {os.getpid()} on {socket.gethostname()}"
        serve(Ticket(clock_address, key, side, name, own, deadline_s, health_file))


def _wait_for(what: str, find: Callable[[], Found], deadline_s: float) -> Found:
    until_s, announced = time.monotonic() + deadline_s, False
    while True:
        try:
            return find()
        except OSError as error:
            if time.monotonic() >= until_s:
                raise RunError(f"waited {deadline_s:g} s in vain for {what}: {error.strerror}") from None
        if not announced:
            log.info("waiting for %s", what)
            announced = True
        time.sleep(_RETRY_S)
