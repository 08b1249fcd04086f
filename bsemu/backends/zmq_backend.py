"""The ZeroMQ backend: hosts are processes on this machine, or services that someone else starts."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from bsemu.backends.child import Child, describe_exit, usable_cores
from bsemu.backends.job import Health, Job, Rendezvous
from bsemu.backends.remote import Placement, RemoteCrew, clock_socket, host_count, patience_s
from bsemu.backends.roster import Limits, Roster, Seat
from bsemu.backends.worker import Ticket
from bsemu.transport.addresses import LOOPBACK, Address
from bsemu.transport.keys import Key, read_or_make_key
from bsemu.transport.messages import Dismiss
from bsemu.world import build_host

log = logging.getLogger("bsemu.clock")

_START_S = 30.0
_SMALL_HOST = 2000  # stations; a larger host takes longer to build than the kernels to load


@contextmanager
def processes(job: Job, tell: Callable[[Health], None]) -> Iterator[RemoteCrew]:
    key, silence_s = Key.new(), patience_s()
    with clock_socket(key, Address(LOOPBACK)) as (socket, clock), closing(_Forks(clock, key)) as forks:
        placement = Placement(job, host_count(job, usable_cores()))
        forks.preload(placement)
        limits = Limits(silence_s, arrival_s=max(_START_S, silence_s))
        yield RemoteCrew(placement, Roster(socket, placement.seats, forks, limits), tell)


@contextmanager
def services(job: Job, rendezvous: Rendezvous, tell: Callable[[Health], None]) -> Iterator[RemoteCrew]:
    """An interrupted clock dismisses nobody, so that its hosts are still there when it is started again."""
    address, limits = Address.parse(rendezvous.address), Limits(patience_s(), rendezvous.deadline_s)
    with clock_socket(read_or_make_key(rendezvous.key_file), address) as (socket, clock):
        log.info("the clock listens on %s", clock)
        placement = Placement(job, host_count(job, usable_cores()))
        roster = Roster(socket, placement.seats, None, limits, rendezvous.health_file)
        try:
            yield RemoteCrew(placement, roster, tell)
        except Exception as error:
            roster.dismiss(Dismiss(reason=f"the clock ended the run: {error}"))
            raise
        roster.dismiss(Dismiss(reason="the run has finished", failed=False))


class _Forks:
    """Starts hosts through a nursery, and a new nursery if that one is lost."""

    def __init__(self, clock: Address, key: Key) -> None:
        self._clock, self._key = clock, key
        self._loads: list[tuple] = []
        self._forked: dict[str, bool] = {}  # for each living host, whether the nursery has got to it
        self._nursery = Child("bsemu.backends.nursery")

    def preload(self, placement: Placement) -> None:
        """Have the nursery load the kernels. They are compiled here, where no deadline runs."""
        world, trace = placement.job.world, placement.job.trace
        if world.plan.stations <= _SMALL_HOST * placement.hosts:
            piece = world.piece(placement.owners["stations"], 0)
            self._loads.append(("load", world.scenario.model_dump_json(), piece, trace))
            build_host(world.scenario, piece, trace)
            self._order(self._loads[-1])

    def start(self, name: str, seat: Seat) -> None:
        self._forked[name] = False
        self._order(("start", Ticket(self._clock, self._key, seat.side, name)))

    def kill(self, name: str) -> None:
        if self._forked.pop(name, True):
            self._order(("kill", name))
        else:
            self._nursery.kill()

    def ended(self) -> dict[str, str]:
        fates = {}
        try:
            while self._nursery.answers.poll():
                name, fate = self._nursery.answers.recv()
                if fate and self._forked.pop(name, None) is not None:
                    fates[name] = fate
                elif name in self._forked:
                    self._forked[name] = True
        except (EOFError, OSError):
            self._nursery.close()
            fate = f"was lost with its parent process, which {describe_exit(self._nursery.process.returncode)}"
            fates |= dict.fromkeys(self._forked, fate)
            self._forked = {}
            self._nursery = Child("bsemu.backends.nursery")
            for load in self._loads:
                self._order(load)
        return fates

    def close(self) -> None:
        self._nursery.close()

    def _order(self, order: tuple) -> None:
        with suppress(BrokenPipeError):  # `ended` will find that the nursery is gone.
            self._nursery.orders.send(order)
