"""The part of a station's view that calls and flows share.

A view's methods are written once. Compiled code runs them on the host's own arrays, behind a type that hides those
(see `bs_agent.user.sealing`). Plain Python runs them on a copy of the station's neighbourhood, and nothing else.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from bs_agent.piece import Piece
from simclock.arrays import Array
from simclock.events import Event, key_of
from simclock.kernel import compiled, inline, kernel
from simclock.settings import SECOND_US
from simclock.streams import Key, uniform

# The places in `Circle.moment`. ROW and OTHER are rows of the host's arrays; STATION is a number in the whole network.
TIME_US, STATION, ROW, OTHER, KEY, DRAWS, METHOD, CHOICE, FIRST_FREE = range(9)
_PLACES = 16
NOBODY = -1


@compiled
class Circle(NamedTuple):
    """The decision at hand, and who is around the station that makes it."""

    moment: Array
    reward: Array  # one number
    starts: Array  # each station's neighbours, as in a Graph
    members: Array
    distances: Array
    reports: Array  # per station, what its policy has attached

    def begin(self, event: Event, method: int, number: Any, key: Key) -> None:
        moment = self.moment
        moment[TIME_US], moment[STATION], moment[METHOD] = event["time_us"], number, method
        moment[ROW], moment[OTHER] = event["station"], event["other"]
        moment[KEY], moment[DRAWS] = key_of(event, key), 0

    def size(self) -> int:
        return self.starts[self.moment[ROW] + 1] - self.starts[self.moment[ROW]]

    def entry_of(self, neighbour: Any) -> int:
        if not 0 <= neighbour < self.size():
            raise IndexError("no such neighbour: they are numbered from 0 to view.neighbours - 1")
        return self.starts[self.moment[ROW]] + int(neighbour)

    def row_of(self, neighbour: Any) -> int:
        return int(self.members[self.entry_of(neighbour)])

    def reported(self, row: Any, slot: Any) -> float:
        if not 0 <= slot < self.reports.shape[1]:
            raise IndexError("no such slot in a report: the class's report_size says how many there are")
        return float(self.reports[row, slot])


def circle_of(piece: Piece, report_size: int) -> Circle:
    graph, distances, _ = piece.neighbourhoods
    reports = np.zeros((piece.heard, report_size))
    # Signed, because a user's arithmetic on unsigned numbers would wrap around.
    starts, distances = graph.starts.astype(np.int64), distances.view(np.int8)
    return Circle(np.zeros(_PLACES, np.int64), np.zeros(1), starts, graph.members, distances, reports)


def small_circle(circle: Circle) -> Circle:
    """Room for any one station, in row 0, and its neighbours."""
    most = int(np.diff(circle.starts).max())
    return Circle(
        np.zeros(_PLACES, np.int64),
        np.zeros(1),
        np.zeros(2, np.int64),
        np.arange(1, most + 1, dtype=np.uint32),
        np.zeros(most, np.int8),
        np.zeros((most + 1, circle.reports.shape[1])),
    )


@inline
def copy_row(source: Array, row: Any, target: Array, place: Any) -> None:
    for column in range(target.shape[1]):
        target[place, column] = source[row, column]


@inline
def copy_view(view: Any, copy: Any) -> None:
    """Copy what a view shows into one that has a small circle."""
    circle, small = view.circle, copy.circle
    for place in range(_PLACES):
        small.moment[place] = circle.moment[place]
    small.moment[ROW], small.moment[OTHER] = 0, NOBODY
    small.reward[0], small.starts[1] = circle.reward[0], circle.size()
    first = circle.starts[circle.moment[ROW]]
    for place in range(circle.size() + 1):
        row = np.int64(circle.members[first + place - 1]) if place else circle.moment[ROW]
        copy_row(circle.reports, row, small.reports, place)
        view.tables.copy_station(row, copy.tables, place)
        if place:
            small.distances[place - 1] = circle.distances[first + place - 1]
        if row == circle.moment[OTHER]:
            small.moment[OTHER] = place
    view.tables.copy_decision(circle.moment, copy.tables)


class _Parts(NamedTuple):
    circle: Circle
    tables: Any  # the service's own


class View(_Parts):
    """What a station knows at a decision. It holds for that one call only."""

    __slots__ = ()

    @property
    def time_s(self) -> float:
        """Simulated seconds since the start."""
        return self.circle.moment[TIME_US] / SECOND_US

    @property
    def station(self) -> int:
        """The station's own place in the cell plan, from 0."""
        return self.circle.moment[STATION]

    @property
    def reward(self) -> float:
        """The local reward since the station's last decision."""
        return self.circle.reward[0]

    @property
    def report(self) -> Array:
        """The `report_size` numbers that go out with the station's reports. Write to them."""
        return self.circle.reports[self.circle.moment[ROW]]

    def random(self) -> float:
        """A number between 0 and 1. It follows from the seed, the event and the draws made at this decision."""
        moment = self.circle.moment
        moment[DRAWS] += 1
        return _draw(moment[KEY], moment[DRAWS] - 1)


def _draw(key: int, draw: int) -> float:
    return _compiled_uniform()(key, draw)


@overload(_draw)
def _draw_in_compiled_code(key, draw):  # type: ignore[no-untyped-def]
    return lambda key, draw: uniform(key, draw)


@cache
def _compiled_uniform() -> Callable[[int, int], float]:
    """NumPy's scalars would take ten times as long, and warn of the overflow that the hash lives on."""
    return kernel(uniform).bind(0, 0)
