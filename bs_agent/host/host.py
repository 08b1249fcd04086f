"""The host: runs one station, or many, or all of them, with the same code. It knows no socket."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from bs_agent.host.event_loop import PLACE, LoopState, Status, run_events
from bs_agent.host.mailbox import Mailbox
from bs_agent.host.model import Stations
from bs_agent.host.partition import Partition
from bs_agent.host.sets import blocks_for, group
from bs_agent.host.state import State
from bs_agent.host.trace import ROOM, TRACE, Trace, in_order
from bs_agent.metrics import Counters
from bs_agent.service import Service, Setup
from simclock.arrays import Array
from simclock.errors import RunError
from simclock.events import EVENT
from simclock.jit.prefetch import prefetcher_for
from simclock.schedule import Schedule

_STATUSES = list(Status)

Loop = Callable[..., int]  # takes the arguments of `run_events`, and does as it does


class Link(Protocol):
    """A host's way to its peers."""

    def send(self, peer: int, reports: bytes) -> None: ...

    def receive(self, wait: bool) -> Iterable[tuple[int, bytes]]:
        """All that has arrived, in order for each peer. With `wait`, it may block until there is something."""


class Host:
    def __init__(self, service: Service, setup: Setup, partition: Partition, loop: Loop | None = None) -> None:
        self.partition = partition
        self.model = service.build(setup, partition)
        self.time_us = 0
        self._columns = self.model.report_columns
        self._mailbox = Mailbox(partition, sum(column.shape[1] for column in self._columns))
        self.peers = self._mailbox.peers
        self._schedule = Schedule(self.model.sources, partition.with_halo)
        self._batch = np.zeros(0, EVENT)
        self._state = _new_loop_state(partition, self.model.stations)
        self._status = Status.DONE
        self._trace = Trace(np.zeros(4 * ROOM * setup.trace, TRACE), np.zeros(1, np.int64), partition.index)
        self._traced: list[Array] = []
        self._run_events = loop or run_events.bind(*self._arguments())

    def run(self, until_us: int, link: Link | None = None) -> None:
        """Run to a window's end. By then every report of the window has been sent, and applied."""
        while (status := self.advance(until_us, link, wait=True)) is not Status.DONE:
            if status is Status.PAUSED:
                raise RunError("the policy asked for a decision, and nothing is there to make it")

    def advance(self, until_us: int, link: Link | None = None, wait: bool = False) -> Status:
        """Take one turn. With `wait`, a host that was left WAITING first blocks on the link."""
        if self._status is Status.DONE:
            if self.time_us >= until_us:
                return Status.DONE
            self._start_batch(until_us)
        if link and self.peers:
            self._mailbox.accept(link.receive(wait and self._status is Status.WAITING))
        self._status = status = self._run_loop()
        if link and self.peers:
            for peer, reports in self._mailbox.dispatch(self._batch):
                link.send(peer, reports)
        if self._trace.is_full():
            self._empty_trace()
        if status is not Status.DONE:
            return status
        self.time_us = self._schedule.time_us
        return Status.DONE if self.time_us >= until_us else Status.BUSY

    def counters(self) -> Counters:
        return self.model.counters(self.time_us)

    def take_trace(self) -> Array:
        """The rows written since the last call, in event order."""
        self._empty_trace()
        parts, self._traced = self._traced, []
        return in_order(parts)

    def snapshot(self) -> State:
        """The owned stations' state, at a window's end. It is not a copy, and changes when the host runs on."""
        return self.model.save(self.partition.owned)

    def restore(self, time_us: int, state: State) -> None:
        """Put a new host at a checkpoint. The state has a row for each of the partition's stations."""
        self.model.load(state)
        self._schedule.seek(time_us, self.partition.batch_us)
        self.time_us = time_us

    def _run_loop(self) -> Status:
        try:
            while (status := _STATUSES[self._run_events(*self._arguments())]) is Status.PAUSED:
                if not self.model.resolve():
                    break
        except Exception as error:
            self.model.agent.explain(error, self.model)
            raise
        return status

    def _arguments(self) -> tuple:
        mailbox = self._mailbox
        return (
            self.model.stations,
            self._columns,
            self._batch,
            self._state,
            mailbox.inbox,
            mailbox.outbox,
            self._trace,
        )

    def _start_batch(self, until_us: int) -> None:
        batch_us = self.partition.batch_us
        self._batch = self._schedule.next_batch(min(until_us, (self.time_us // batch_us + 1) * batch_us))
        if self.peers and len(self._state.waiting) < len(self._batch):
            self._state = self._state._replace(waiting=np.zeros(2 * len(self._batch), np.int64))
        self._mailbox.start_batch(len(self._batch))
        self._state.place.fill(0)

    def _empty_trace(self) -> None:
        self._traced.append(self._trace.rows[: self._trace.used[0]].copy())
        self._trace.used[0] = 0


def _new_loop_state(partition: Partition, stations: Stations) -> LoopState:
    graph = partition.watched
    can_defer = partition.with_halo if partition.with_halo > partition.owned else 0
    reach = group(graph, can_defer, np.zeros(len(graph.members), np.uint8), sets=1, itself=0)
    held_back = np.zeros(blocks_for(partition.with_halo), np.int64)
    return LoopState(
        partition.owned,
        reach,
        held_back,
        np.zeros(0, np.int64),
        np.zeros(1, PLACE),
        prefetcher_for(stations, partition.owned, partition.with_halo),
    )
