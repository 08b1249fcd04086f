"""Passing reports on, where every station has a host of its own.

A station needs its neighbours' reports only at its next event, and whoever acted just before it already holds most
of them. So a report reaches a listener by way of the last station to act before the listener that can *carry* it,
which may be its author. All know the schedule, so each can tell when it is that station. On the 7×7 benchmark this
takes a seventh of the messages that sending each report straight to its listeners would.

A host that cannot see a later carrier sends as well, and the listener drops the copy. The end of a page counts as an
event of every station.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bs_agent.piece import Piece
from cellplan.graph import within
from simclock.arrays import Array
from simclock.events import EVENT
from simclock.kernel import compiled, kernel

_OWN = 0  # the row of the host's station
_FAR = 1 << 14
_NONE = -1


@compiled
class _Routes(NamedTuple):
    hops: Array  # between heard stations, by paths within the piece; _FAR where that is out of reach
    longest_detour: int
    served: Array  # per station: whether it has been seen to since the own event
    cursor: Array  # one number: the next position to look at; past the page's end, it counts stations

    def carries(self, carrier: Any, author: Any, listener: Any) -> bool:
        """A carrier must hear both, and be near enough for its piece to show that they hear each other."""
        return self.hops[carrier, author] + self.hops[carrier, listener] <= self.longest_detour

    def falls_to_us(self, events: Array, position: int, horizon: int, author: Any, listener: Any) -> bool:
        if self.hops[author, listener] == _FAR or not self.carries(_OWN, author, listener):
            return False
        for later in range(position + 1, horizon):
            if self.carries(events[later]["station"], author, listener):
                return False
        return True


class Relay:
    def __init__(self, piece: Piece) -> None:
        graph, distances, _ = within(piece.adjacency, piece.reach)
        hops = np.full((len(piece.index),) * 2, _FAR, np.int32)
        hops[np.repeat(np.arange(len(hops)), np.diff(graph.starts)), graph.members] = distances
        np.fill_diagonal(hops, 0)
        # A piece holds all within reach + 1 hops. A path of `reach` hops or fewer cannot leave it, if the
        # distances to its two ends add up to no more than this.
        detour = piece.reach + 3
        self._routes = _Routes(hops, detour, np.zeros(piece.heard, np.bool_), np.zeros(1, np.int64))
        self._owner: list[int] = piece.owner.tolist()
        self._message: Array = np.zeros((0, 0), np.uint32)
        self._compose = _compose.bind(self._routes, np.zeros(0, EVENT), 0, self._message, self._message)

    def messages(self, events: Array, position: int, log: Array) -> Iterator[tuple[int, bytes]]:
        """What to send after the own event at this position, the most urgent first.

        `log` has the report on each event of the page, up to that one.
        """
        if len(self._message) < len(log):
            self._message = np.zeros(log.shape, np.uint32)
        arguments = self._routes, events, position, log, self._message
        self._routes.cursor[0] = position + 1
        while (found := self._compose(*arguments))[1]:
            yield self._owner[found[0]], self._message[: found[1]].tobytes()


@kernel
def _compose(routes: _Routes, events: Array, position: int, log: Array, message: Array) -> tuple[Any, int]:
    """Write the next message. Return its listener and how many reports it holds, which is none after the last."""
    if routes.cursor[0] == position + 1:
        for station in range(len(routes.served)):
            routes.served[station] = station == _OWN
    while routes.cursor[0] < len(events) + len(routes.served):
        cursor = routes.cursor[0]
        routes.cursor[0] += 1
        horizon = min(cursor, len(events))
        listener = np.int64(events[cursor]["station"]) if cursor < len(events) else cursor - len(events)
        if listener == _OWN and cursor < len(events):
            break  # Those who act after the next own event are seen to then.
        if routes.served[listener]:
            continue
        routes.served[listener] = True
        first, count = position, 0
        while first > 0 and events[first - 1]["station"] != listener:
            first -= 1
        for earlier in range(first, position + 1):
            if routes.falls_to_us(events, position, horizon, events[earlier]["station"], listener):
                for word in range(log.shape[1]):
                    message[count, word] = log[earlier, word]
                count += 1
        if count:
            return listener, count
    return _NONE, 0
