"""The part of a station's view that calls and flows share.

A view's methods are written once. Compiled code runs them on the host's own arrays, behind a type that hides those
(see `simclock.jit.opaque`). Plain Python runs them on a copy of the station's neighbourhood, and nothing else.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.mailbox import copy_row
from bs_agent.host.partition import Partition
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import inline, inline_or_kernel, jit_methods
from simclock.jit.opaque import text_key
from simclock.settings import SECOND_US
from simclock.streams import Key, uniform

# The places in a decision's context. ROW and OTHER are rows of the host's arrays; STATION is a number in the plan.
TIME_US, STATION, ROW, OTHER, KEY, DRAWS, METHOD, CHOICE, FROZEN, FIRST_FREE = range(10)
_PLACES = 16
NOBODY = -1
# What a station calls, by number. The first three choose, and what the others return is ignored.
TAKE, RELEASE, SERVER, ON_BLOCK, ON_TIMER = range(5)


@jit_methods
class Neighbourhood(NamedTuple):
    """The decision at hand, and who is around the station that makes it."""

    context: Array
    reward: Array  # one number
    starts: Array  # each station's neighbours, as in a Graph
    members: Array
    distances: Array
    reports: Array  # per station, what its policy has attached
    numbers: Array  # each row's place in the plan
    rows: Array  # for a centralized agent, the row of each of the plan's stations; otherwise empty
    log_keys: Array  # the `text_key` of each name under which the policy logs
    logged: Array  # per owned station: the sum and the count for each of those

    def begin(self, event: Event, method: int, key: Key) -> None:
        """`key` is that of the event's random draws."""
        context, station = self.context, event["station"]
        context[TIME_US], context[STATION], context[METHOD] = event["time_us"], self.numbers[station], method
        context[ROW], context[OTHER] = station, station if method == ON_TIMER else event["other"]
        context[KEY], context[DRAWS] = key, 0

    def is_central(self) -> bool:
        return len(self.rows) > 0

    def own_row(self, station: Any) -> Any:
        """Where the deciding agent's own state is: a centralized one has only row 0."""
        return np.uint64(0 if self.is_central() else station)

    def row_at(self, station: Any) -> int:
        if not self.is_central():
            raise IndexError("only a centralized agent sees every station: run it with --controller, or central=true")
        if not 0 <= station < len(self.rows):
            raise IndexError("no such station: they are numbered from 0 to view.stations - 1")
        return int(self.rows[int(station)])

    def size(self) -> int:
        return self.starts[self.context[ROW] + 1] - self.starts[self.context[ROW]]

    def entry_of(self, neighbour: Any) -> int:
        if not 0 <= neighbour < self.size():
            raise IndexError("no such neighbour: they are numbered from 0 to view.neighbours - 1")
        return self.starts[self.context[ROW]] + int(neighbour)

    def row_of(self, neighbour: Any) -> int:
        return int(self.members[self.entry_of(neighbour)])

    def reported(self, row: Any, slot: Any) -> float:
        if not 0 <= slot < self.reports.shape[1]:
            raise IndexError("no such slot in a report: the class's report_size says how many there are")
        return float(self.reports[row, slot])


def neighbourhood_of(
    partition: Partition, is_central: bool, report_size: int = 0, logs: Sequence[str] = ()
) -> Neighbourhood:
    graph = partition.neighbours.graph
    return Neighbourhood(
        context=np.zeros(_PLACES, np.int64),
        reward=np.zeros(1),
        starts=graph.starts.astype(np.int64),  # signed, because a user's arithmetic on unsigned numbers would wrap
        members=graph.members,
        distances=partition.neighbours.hops.view(np.int8),
        reports=np.zeros((partition.with_halo, report_size)),
        numbers=partition.index,
        rows=np.argsort(partition.index) if is_central else np.zeros(0, np.int64),
        log_keys=np.array([text_key(name) for name in logs], np.int64),
        logged=np.zeros((partition.owned, 2 * len(logs))),
    )


def small_neighbourhood(neighbourhood: Neighbourhood) -> Neighbourhood:
    """Room for any one station, in row 0, and its neighbours."""
    most = int(np.diff(neighbourhood.starts).max())
    return neighbourhood._replace(
        context=np.zeros(_PLACES, np.int64),
        reward=np.zeros(1),
        starts=np.zeros(2, np.int64),
        members=np.arange(1, most + 1, dtype=np.uint32),
        distances=np.zeros(most, np.int8),
        reports=np.zeros((most + 1, neighbourhood.reports.shape[1])),
        numbers=np.zeros(most + 1, np.int64),
        logged=neighbourhood.logged[:1].copy(),
    )


@inline
def copy_view(view: Any, copy: Any) -> None:
    """Copy what a view shows into one that has a small neighbourhood."""
    neighbourhood, small = view.neighbourhood, copy.neighbourhood
    for place in range(_PLACES):
        small.context[place] = neighbourhood.context[place]
    small.context[ROW], small.context[OTHER] = 0, NOBODY
    small.reward[0], small.starts[1] = neighbourhood.reward[0], neighbourhood.size()
    copy_row(neighbourhood.logged, neighbourhood.context[ROW], small.logged, 0)
    first = neighbourhood.starts[neighbourhood.context[ROW]]
    for place in range(neighbourhood.size() + 1):
        row = np.int64(neighbourhood.members[first + place - 1]) if place else neighbourhood.context[ROW]
        copy_row(neighbourhood.reports, row, small.reports, place)
        small.numbers[place] = neighbourhood.numbers[row]
        view.tables.copy_station(row, copy.tables, place)
        if place:
            small.distances[place - 1] = neighbourhood.distances[first + place - 1]
        if row == neighbourhood.context[OTHER]:
            small.context[OTHER] = place
    view.tables.copy_decision(neighbourhood.context, copy.tables)


class _Parts(NamedTuple):
    neighbourhood: Neighbourhood
    tables: Any  # the service's own


class View(_Parts):
    """What a station knows at a decision. It holds for that one call only."""

    __slots__ = ()

    @property
    def time_s(self) -> float:
        """Simulated seconds since the start."""
        return self.neighbourhood.context[TIME_US] / SECOND_US

    @property
    def station(self) -> int:
        """The station's own place in the cell plan, from 0."""
        return self.neighbourhood.context[STATION]

    @property
    def reward(self) -> float:
        """The local reward since the station's last decision."""
        return self.neighbourhood.reward[0]

    @property
    def report(self) -> Array:
        """The `report_size` numbers that go out with the station's reports. Write to them."""
        return self.neighbourhood.reports[self.neighbourhood.context[ROW]]

    @property
    def frozen(self) -> bool:
        """Whether the policy must leave what it has learned as it is."""
        return self.neighbourhood.context[FROZEN] != 0

    @property
    def stations(self) -> int:
        """How many stations a centralized agent sees; 0 for a station's own policy."""
        return len(self.neighbourhood.rows)

    def log(self, name: str, value: float) -> None:
        """Record a number under a name that the class lists in `logs`."""
        neighbourhood, key = self.neighbourhood, text_key(name)
        for place in range(len(neighbourhood.log_keys)):
            if neighbourhood.log_keys[place] == key:
                neighbourhood.logged[neighbourhood.context[ROW], 2 * place] += float(value)
                neighbourhood.logged[neighbourhood.context[ROW], 2 * place + 1] += 1
                return
        raise LookupError("view.log takes only the names that the class lists in `logs`")

    def random(self) -> float:
        """A number between 0 and 1. It follows from the seed, the event and the draws made at this decision."""
        context = self.neighbourhood.context
        context[DRAWS] += 1
        return _draw(context[KEY], context[DRAWS] - 1)


# NumPy's scalars would take ten times as long as a kernel, and warn of the overflow that the hash lives on.
_draw = inline_or_kernel(uniform, 0, 0)
