"""Passing reports on, where every station has a host of its own.

A station needs its neighbours' reports only at its next event, and whoever acted just before it already holds most
of them. So a report reaches a listener by way of the last station to act before the listener that can *carry* it,
which may be its author. All know the schedule, so each can tell when it is that station. On the 7×7 benchmark this
takes a seventh of the messages that sending each report straight to its listeners would.

A host that cannot see a later carrier sends as well, and the listener drops the copy. The end of a batch counts as an
event of every station.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.partition import Partition
from simclock.arrays import Array
from simclock.events import EVENT
from simclock.jit.kernel import jit_methods, kernel

_OWN = 0  # the row of the host's station
_FAR = 1 << 14
_NONE = -1


@jit_methods
class _Routes(NamedTuple):
    hops: Array  # between owned and halo stations, by paths within the partition; _FAR where that is out of reach
    longest_detour: int
    served: Array  # per station: whether it has been seen to since this station's event
    cursor: Array  # one number: the next position to look at; past the batch's end, it counts stations

    def carries(self, carrier: Any, author: Any, listener: Any) -> bool:
        """A carrier must hear both, and be near enough for its partition to show that they hear each other."""
        return self.hops[carrier, author] + self.hops[carrier, listener] <= self.longest_detour

    def falls_to_us(self, events: Array, position: int, horizon: int, author: Any, listener: Any) -> bool:
        if self.hops[author, listener] == _FAR or not self.carries(_OWN, author, listener):
            return False
        for later in range(position + 1, horizon):
            if self.carries(events[later]["station"], author, listener):
                return False
        return True


class Relay:
    def __init__(self, partition: Partition) -> None:
        graph, distances, *_ = partition.topology.neighbours(partition.reach)
        hops = np.full((len(partition.index),) * 2, _FAR, np.int32)
        hops[np.repeat(np.arange(len(hops)), np.diff(graph.starts)), graph.members] = distances
        np.fill_diagonal(hops, 0)
        # A partition holds all within reach + 1 hops. A path of `reach` hops or fewer cannot leave it, if the
        # distances to its two ends add up to no more than this.
        detour = partition.reach + 3
        self._routes = _Routes(hops, detour, np.zeros(partition.with_halo, np.bool_), np.zeros(1, np.int64))
        self._owner: list[int] = partition.owner.tolist()
        self._message: Array = np.zeros((0, 0), np.uint32)
        self._compose = _compose.bind(self._routes, np.zeros(0, EVENT), 0, self._message, self._message)

    def messages(self, events: Array, position: int, log: Array) -> Iterator[tuple[int, bytes]]:
        """What to send after this station's event at this position, the most urgent first.

        `log` has the report on each event of the batch, up to that one.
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
            break  # Those who act after this station's next event are seen to then.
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
