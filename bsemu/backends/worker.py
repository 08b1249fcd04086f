"""A host away from the clock: a process, a Ray actor or a service. It does as the clock says."""

import logging
import math
import traceback
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from bs_agent.host.host import Host
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bsemu.backends.job import Side
from bsemu.scenario.model import Scenario
from bsemu.transport.addresses import Address, own_address_towards
from bsemu.transport.keys import Key
from bsemu.transport.line import ClockLine
from bsemu.transport.link import PeerLink, Superseded
from bsemu.transport.messages import Answer, Assign, Beat, Dismiss, Failure, Message, Read, Run
from bsemu.transport.sockets import Sockets
from bsemu.world import build_host
from simclock.errors import InputError, RunError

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
