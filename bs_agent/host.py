"""The host: runs one station, or many, or all of them, with the same code. It knows no socket."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from bs_agent.foresight import foresight_for
from bs_agent.measures import Tally
from bs_agent.model import Stations
from bs_agent.outages import timers
from bs_agent.piece import Piece
from bs_agent.post import Post
from bs_agent.service import Service, Setup
from bs_agent.sets import blocks_for, group
from bs_agent.state import State
from bs_agent.trace import ROOM, TRACE, Trace, in_order
from bs_agent.walk import PLACE, Status, Walk, walk
from simclock.arrays import Array
from simclock.errors import RunError
from simclock.events import EVENT
from simclock.schedule import Schedule

_STATUSES = list(Status)


class Link(Protocol):
    """A host's way to its peers."""

    def send(self, peer: int, reports: bytes) -> None: ...

    def receive(self, wait: bool) -> Iterable[tuple[int, bytes]]:
        """All that has arrived, in order for each peer. With `wait`, it may block until there is something."""


class Host:
    def __init__(self, service: Service, setup: Setup, piece: Piece) -> None:
        self.piece = piece
        self.model = service.build(setup, piece)
        self.time_us = 0
        self._columns = self.model.report_columns()
        self._post = Post(piece, sum(column.shape[1] for column in self._columns))
        self.peers = self._post.peers
        outages = timers(piece.outages, piece.struck[: piece.heard], piece.index)
        per_second = piece.demand.load * setup.traffic.arrivals_per_second()
        self._schedule = Schedule(
            self.model.traffic, setup.seed, piece.index, piece.heard, per_second, piece.demand, outages
        )
        self._page = np.zeros(0, EVENT)
        self._state = _start_walk(piece, self.model.stations)
        self._status = Status.DONE
        self._trace = Trace(np.zeros(4 * ROOM * setup.trace, TRACE), np.zeros(1, np.int64), piece.index)
        self._traced: list[Array] = []
        self._walk = walk.bind(*self._arguments())

    def run(self, until_us: int, link: Link | None = None) -> None:
        """Run to a window's end. By then every report of the window has been sent, and applied."""
        while (status := self.advance(until_us, link, wait=True)) is not Status.DONE:
            if status is Status.ASKING:
                raise RunError("the policy asked for a decision, and nothing is there to make it")

    def advance(self, until_us: int, link: Link | None = None, wait: bool = False) -> Status:
        """Take one turn. With `wait`, a host that was left WAITING first blocks on the link."""
        if self._status is Status.DONE:
            if self.time_us >= until_us:
                return Status.DONE
            self._turn_page(until_us)
        if link and self.peers:
            self._post.accept(link.receive(wait and self._status is Status.WAITING))
        self._status = status = self._walk_on()
        if link and self.peers:
            for peer, reports in self._post.dispatch(self._page):
                link.send(peer, reports)
        if self._trace.is_full():
            self._empty_trace()
        if status is not Status.DONE:
            return status
        self.time_us = self._schedule.time_us
        return Status.DONE if self.time_us >= until_us else Status.BUSY

    def tally(self) -> Tally:
        return self.model.tally(self.time_us)

    def take_trace(self) -> Array:
        """The rows written since the last call, in event order."""
        self._empty_trace()
        parts, self._traced = self._traced, []
        return in_order(parts)

    def snapshot(self) -> State:
        """The own stations' state, at a window's end. It is not a copy, and changes when the host runs on."""
        return self.model.save(self.piece.own)

    def restore(self, time_us: int, state: State) -> None:
        """Put a new host at a checkpoint. The state has a row for each of the piece's stations."""
        self.model.load(state)
        self._schedule.seek(time_us, self.piece.page_us)
        self.time_us = time_us

    def _walk_on(self) -> Status:
        try:
            while (status := _STATUSES[self._walk(*self._arguments())]) is Status.ASKING:
                if not self.model.resolve():
                    break
        except Exception as error:
            self.model.agent.explain(error, self.model)
            raise
        return status

    def _arguments(self) -> tuple:
        post = self._post
        return (self.model.stations, self._columns, self._page, self._state, post.inbox, post.outbox, self._trace)

    def _turn_page(self, until_us: int) -> None:
        page_us = self.piece.page_us
        self._page = self._schedule.next_page(min(until_us, (self.time_us // page_us + 1) * page_us))
        if self.peers and len(self._state.waiting) < len(self._page):
            self._state = self._state._replace(waiting=np.zeros(2 * len(self._page), np.int64))
        self._post.turn_page(len(self._page))
        self._state.place.fill(0)

    def _empty_trace(self) -> None:
        self._traced.append(self._trace.rows[: self._trace.used[0]].copy())
        self._trace.used[0] = 0


def _start_walk(piece: Piece, stations: Stations) -> Walk:
    graph = piece.neighbourhoods.graph
    can_defer = piece.heard if piece.heard > piece.own else 0
    reach = group(graph, can_defer, np.zeros(len(graph.members), np.uint8), sets=1, itself=0)
    held_back = np.zeros(blocks_for(piece.heard), np.int64)
    return Walk(piece.own, reach, held_back, np.zeros(0, np.int64), np.zeros(1, PLACE), foresight_for(stations, piece))
