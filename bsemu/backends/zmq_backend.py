"""The ZeroMQ backend: hosts are processes on this machine, or daemons that someone else starts."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from bsemu.backends.child import Child, describe_exit, usable_cores
from bsemu.backends.job import Health, Job, Rendezvous
from bsemu.backends.membership import Limits, Membership, Slot
from bsemu.backends.remote import Placement, RemoteBackend, clock_socket, host_count, patience_s
from bsemu.backends.worker import Ticket
from bsemu.transport.addresses import LOOPBACK, Address
from bsemu.transport.messages import Dismiss
from bsemu.transport.sockets import Key, read_or_make_key
from bsemu.world import build_host

log = logging.getLogger("bsemu.clock")

_START_S = 30.0
_SMALL_HOST = 2000  # stations; a larger host takes longer to build than the kernels to load


@contextmanager
def processes(job: Job, tell: Callable[[Health], None]) -> Iterator[RemoteBackend]:
    key, silence_s = Key.new(), patience_s()
    with clock_socket(key, Address(LOOPBACK)) as (socket, clock), closing(_Forks(clock, key)) as forks:
        placement = Placement(job, host_count(job, usable_cores()))
        forks.preload(placement)
        limits = Limits(silence_s, arrival_s=max(_START_S, silence_s))
        yield RemoteBackend(placement, Membership(socket, placement.slots, forks, limits), tell)


@contextmanager
def daemons(job: Job, rendezvous: Rendezvous, tell: Callable[[Health], None]) -> Iterator[RemoteBackend]:
    """An interrupted clock dismisses nobody, so that its hosts are still there when it is started again."""
    address, limits = Address.parse(rendezvous.address), Limits(patience_s(), rendezvous.deadline_s)
    with clock_socket(read_or_make_key(rendezvous.key_file), address) as (socket, clock):
        log.info("the clock listens on %s", clock)
        placement = Placement(job, host_count(job, usable_cores()))
        membership = Membership(socket, placement.slots, None, limits, rendezvous.health_file)
        try:
            yield RemoteBackend(placement, membership, tell)
        except Exception as error:
            membership.dismiss(Dismiss(reason=f"the clock ended the run: {error}"))
            raise
        membership.dismiss(Dismiss(reason="the run has finished", failed=False))


class _Forks:
    """Starts hosts through a fork server, which is replaced if it dies."""

    def __init__(self, clock: Address, key: Key) -> None:
        self._clock, self._key = clock, key
        self._loads: list[tuple] = []
        self._forked: dict[str, bool] = {}  # for each living host, whether the fork server has started it yet
        self._fork_server = Child("bsemu.backends.fork_server")

    def preload(self, placement: Placement) -> None:
        """Have the fork server load the kernels. They are compiled here, where no deadline runs."""
        world, trace = placement.job.world, placement.job.trace
        if world.plan.stations <= _SMALL_HOST * placement.hosts:
            partition = world.partition(placement.owners["stations"], 0)
            self._loads.append(("load", world.scenario.model_dump_json(), partition, trace))
            build_host(world.scenario, partition, trace)
            self._order(self._loads[-1])

    def start(self, name: str, slot: Slot) -> None:
        self._forked[name] = False
        self._order(("start", Ticket(self._clock, self._key, slot.side, name)))

    def kill(self, name: str) -> None:
        if self._forked.pop(name, True):
            self._order(("kill", name))
        else:
            self._fork_server.kill()

    def ended(self) -> dict[str, str]:
        fates = {}
        try:
            while self._fork_server.answers.poll():
                name, fate = self._fork_server.answers.recv()
                if fate and self._forked.pop(name, None) is not None:
                    fates[name] = fate
                elif name in self._forked:
                    self._forked[name] = True
        except (EOFError, OSError):
            self._fork_server.close()
            fate = f"was lost with its parent process, which {describe_exit(self._fork_server.process.returncode)}"
            fates |= dict.fromkeys(self._forked, fate)
            self._forked = {}
            self._fork_server = Child("bsemu.backends.fork_server")
            for load in self._loads:
                self._order(load)
        return fates

    def close(self) -> None:
        self._fork_server.close()

    def _order(self, order: tuple) -> None:
        with suppress(BrokenPipeError):  # `ended` will find that the fork server is gone.
            self._fork_server.orders.send(order)
