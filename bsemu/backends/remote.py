"""Hosts that are reached over sockets. ZeroMQ processes, Ray actors and daemons differ only in who starts them."""

import math
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import zmq

from bs_agent.host.state import State, gather, merge
from bs_agent.host.trace import in_order
from bsemu.backends.job import Health, HostLost, Job, Sample, Side, Snapshot
from bsemu.backends.membership import Membership, Slot
from bsemu.transport.addresses import Address
from bsemu.transport.codec import Spool
from bsemu.transport.line import BEAT_S
from bsemu.transport.messages import Answer, Assign, Failure, Message, Read, Run
from bsemu.transport.sockets import Key, Sockets
from simclock.arrays import Array
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US, parse_duration

ONE_EACH_UP_TO = 64  # stations
_STUCK_S = 600.0  # for a window that was meant to take under a second


def host_count(job: Job, cores: int) -> int:
    stations = job.world.plan.stations
    if job.hosts or job.world.scenario.policy.needs_one_host():
        return job.hosts or 1
    return stations if stations <= ONE_EACH_UP_TO else min(cores, stations)


def patience_s() -> float:
    """How long a host may be silent before it counts as frozen."""
    try:
        return max(2 * BEAT_S, parse_duration(os.environ.get("BSEMU_PATIENCE", "10s")) / SECOND_US)
    except ValueError as error:
        raise InputError(f"BSEMU_PATIENCE: {error}") from None


@contextmanager
def clock_socket(key: Key, address: Address) -> Iterator[tuple[zmq.Socket, Address]]:
    with closing(Sockets(key)) as sockets:
        yield sockets.listen(zmq.ROUTER, address)


class Placement:
    """Which host runs which stations."""

    def __init__(self, job: Job, hosts: int) -> None:
        self.job, self.hosts = job, hosts
        self.owners = {side: world.owners(hosts if side == "stations" else 1) for side, world in job.worlds.items()}
        owners = self.owners["stations"]
        firsts = job.world.plan.ids[np.unique(owners, return_index=True)[1]]
        self.slots = [
            Slot("stations", host, f"host {host} ({f'station {first}' if size == 1 else f'{size:,} stations'})")
            for host, (first, size) in enumerate(zip(firsts, np.bincount(owners), strict=True))
        ]
        self.slots += [Slot("controller", 0, "the controller")] if job.controller else []


class RemoteBackend:
    def __init__(self, placement: Placement, membership: Membership, tell: Callable[[Health], None]) -> None:
        self._job, self._placement, self._membership = placement.job, placement, membership
        self._health = Health(placement.hosts, hosts_up=0)
        self._stations: dict[Side, list[Array]] = {}  # those of each host
        self._time_us = 0
        membership.on_change = lambda: tell(self.health)

    @property
    def health(self) -> Health:
        return replace(self._health, hosts_up=sum(slot.peer is not None for slot in self._slots("stations")))

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        self._membership.fill()
        self._check_reachable()
        # Counting would not do: a clock that was started again must not repeat an epoch of the one before.
        self._membership.epoch = secrets.randbits(31)
        self._time_us, self._stations = time_us, {side: [] for side in self._job.worlds}
        self._ask(lambda slot: self._assignment(slot, states))

    def run(self, until_us: int) -> None:
        self._ask(lambda _: Run(until_us=until_us), math.inf if self._job.window_us else _STUCK_S)
        self._time_us = until_us

    def sample(self) -> Sample:
        read = self._read(Read(what="sample"))
        counters = {side: gather(self._stations[side], [part.rows for part in parts]) for side, parts in read.items()}
        trace = in_order([part.whole["trace"] for part in read["stations"]]) if self._job.trace else None
        return Sample(self._time_us, counters, trace)

    def snapshot(self) -> Snapshot:
        spool = Spool()
        read = self._read(Read(what="snapshot"), spool)

        def states() -> dict[Side, State]:
            spool.fill()
            return {side: merge(self._stations[side], parts) for side, parts in read.items()}

        return states

    def rest(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while (left_s := until_s - time.monotonic()) > 0:
            self._membership.listen(left_s)

    def _assignment(self, slot: Slot, states: dict[Side, State]) -> Assign:
        world, hosts = self._job.worlds[slot.side], self._slots(slot.side)
        partition = world.partition(self._placement.owners[slot.side], slot.number)
        self._stations[slot.side].append(partition.index[: partition.owned])
        peers = np.unique(partition.owner[partition.owned : partition.with_halo]).tolist()
        sent, state = partition.to_state(), states[slot.side].take(partition.index) if states else None
        return Assign(
            epoch=self._membership.epoch,
            scenario=world.scenario.model_dump_json(),
            trace=self._job.trace and slot.side == "stations",
            addresses={str(peer): hosts[peer].beat.address for peer in peers},
            partition=[sent.rows, sent.whole],
            time_us=self._time_us,
            state=[state.rows, state.whole] if state else [],
        )

    def _read(self, order: Read, spool: Spool | None = None) -> dict[Side, list[State]]:
        for slot in self._membership.slots:
            slot.decoder.spool = spool
        answers = self._ask(lambda _: order)
        return {
            side: [State(answers[slot].rows, answers[slot].whole) for slot in self._slots(side)]
            for side in self._job.worlds
        }

    def _ask(self, order_for: Callable[[Slot], Message], stuck_s: float = math.inf) -> dict[Slot, Answer]:
        """Give every host an order, and wait until all have answered."""
        membership = self._membership
        for slot in membership.slots:
            slot.answer = None
            membership.send(slot, order_for(slot))
        answers: dict[Slot, Answer] = {}
        progress, progress_s = None, membership.listened_s
        while busy := [slot for slot in membership.slots if slot not in answers]:
            if progress != (progress := (len(busy), sum(slot.beat.messages for slot in busy))):
                progress_s = membership.listened_s
            self._check_progress(busy, membership.listened_s - progress_s, stuck_s)
            membership.listen()
            answers |= {slot: self._take_answer(slot) for slot in busy if slot.answer}
        return answers

    def _take_answer(self, slot: Slot) -> Answer:
        answer, slot.answer = slot.answer, None
        if isinstance(answer, Failure):
            raise InputError(answer.text) if answer.bad_input else RunError(f"{slot.title}: {answer.text}")
        assert answer is not None
        health = self._health
        self._health = replace(
            health,
            waiting_seconds=health.waiting_seconds + answer.waiting_seconds,
            messages_sent=health.messages_sent + answer.messages_sent,
            bytes_sent=health.bytes_sent + answer.bytes_sent,
        )
        return answer

    def _check_progress(self, busy: list[Slot], stalled_s: float, stuck_s: float) -> None:
        """Hosts may all be alive, and still get nowhere."""
        if stalled_s <= 2 * self._membership.limits.silence_s:
            return
        working = [slot for slot in busy if not slot.beat.waiting]
        if not working:
            raise HostLost(dict.fromkeys((slot.title for slot in busy), "gets no reports from its peers"))
        if stalled_s > stuck_s:
            self._membership.lose(working, f"was stuck in one window for {stuck_s:g} s")

    def _check_reachable(self) -> None:
        slots = self._slots("stations")
        inward = [slot for slot in slots if Address.parse(slot.beat.address).is_loopback()]
        if 0 < len(inward) < len(slots):
            raise RunError(
                f"{inward[0].beat.name!r} listens on {inward[0].beat.address}, which stations on other machines "
                "cannot reach: give it the same --clock address as they have"
            )

    def _slots(self, side: Side) -> list[Slot]:
        return [slot for slot in self._membership.slots if slot.side == side]
