"""A station's critic: what one more flow would cost from now on, learned from the station's own history.

The value of a station's state is taken to be quadratic in its users, as it is exactly for a lone processor-sharing
queue. It is fitted by least-squares temporal differences, LSTD(0).
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.host.model import Memory
from simclock.arrays import Array, Record, aligned_zeros
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.simd import put, row8

# With m users, e of them shared, the unknowns are the mean cost and the value's weights on m(m + 1), m, e, me and e².
# The first of those terms is the whole value of a queue with one peak rate; the rest are corrections to it.
_MEAN, _MAIN, _USERS, _SHARED, _CROSS, _SQUARE = range(6)
_UNKNOWNS = 6
_COST = 6  # the column of the right-hand side

# In the station's own events, so that they suit any file size and load.
_EVENTS_PER_FIT = 32
_MEMORY_EVENTS = 20_000
_DISCOUNT = 1 - 1 / 2000  # An overloaded queue has no finite value without one.

_RIDGE = 100.0
# More ridge on the corrections, relative to the main term. A long queue says nothing of them, and a fit that had
# one in its memory would otherwise misprice short queues for hours.
_RELATIVE_RIDGE = (0.0, 0.0, 0.002, 0.002, 0.005, 0.005)

# A fit that has met an overload misprices short queues for a day. A station with a longer queue than this therefore
# forgets all it has learned, and reports no prices until it has been idle and then seen enough events again.
LONGEST_QUEUE = 50
_EVENTS_TO_RETURN = 10 * _EVENTS_PER_FIT
_NO_PRICE, _OVERLOADED = -1.0, -1  # in place of the prices, and of the count of events

# Long queues make far larger equations than short ones, so a busy spell would rule the fit for hours after it. Each
# equation is therefore divided by this power of one more than the mean users over so many events before it.
_POWER, _RECENT_EVENTS = 6, 250
_SETTLING_EVENTS = 1500  # These all count alike. Otherwise the few from an empty start would outweigh the rest.

HISTORY = np.dtype(
    [
        ("time_s", np.float64),
        ("cost", np.float64),
        ("events", np.int64),
        ("recent_users", np.float64),
        ("users_at_fit", np.float64),  # `recent_users` at the last fit
    ]
)


@inline
def _basis(load: Record) -> tuple[Any, ...]:
    shared, users = load["shared"], load["centre"] + load["shared"]
    return 1.0, users * (users + 1), users, shared, users * shared, shared * shared


@jit_methods
class Critic(NamedTuple):
    longest_queue: float
    power: int
    prices: Array  # reported, per owned or halo station: the value's weights on e, ce and e², for c users in the centre
    systems: Array  # per owned station: the equations that the unknowns solve
    bases: Array  # at its last event
    history: Array
    mean_cost: Array
    work: Array

    def price_terms(self, station: Any, counts: Any) -> tuple[Any, Any, Any]:
        """The price of a flow that adds `counts` to the shared users: a constant, and slopes in c and e."""
        linear, cross, square = self.prices[station, 0], self.prices[station, 1], self.prices[station, 2]
        return counts * (linear + counts * square), counts * cross, 2 * counts * square

    def price(self, station: Any, counts: Any, centre: Any, shared: Any) -> Any:
        constant, per_centre, per_shared = self.price_terms(station, counts)
        return constant + per_centre * centre + per_shared * shared

    def has_prices(self, station: Any) -> bool:
        return self.prices[station, 0] != _NO_PRICE

    def is_overloaded(self, station: Any, users: Any) -> bool:
        return users > (0 if self.history[station]["events"] == _OVERLOADED else self.longest_queue)

    def forget(self, station: Any) -> None:
        self.history[station]["events"], self.prices[station, 0] = _OVERLOADED, _NO_PRICE

    def learn(self, station: Any, load: Record, cost: Any, charge: Any) -> None:
        """Take in the passage from the station's last event to this one. `cost` runs from time zero."""
        history, basis = self.history[station], _basis(load)
        if history["events"] == _OVERLOADED:
            history["events"] = history["users_at_fit"] = 0
            for row in range(_UNKNOWNS):
                put(self.systems, (station, row), row8(self.systems, (station, row)) * 0.0)
        self.work[0, _MEAN] = load["time_s"] - history["time_s"]
        self.work[0, _COST] = cost - history["cost"] + charge
        for column in range(_MAIN, _UNKNOWNS):
            self.work[0, column] = self.bases[station, column] - _DISCOUNT * basis[column]
        equation = row8(self.work, 0)
        for row in range(_UNKNOWNS):
            put(self.systems, (station, row), row8(self.systems, (station, row)) + equation * self.bases[station, row])
        self.restart(station, load, cost)
        history["events"] += 1
        history["recent_users"] += (load["users"] - history["recent_users"]) / min(history["events"], _RECENT_EVENTS)
        if history["events"] % _EVENTS_PER_FIT == 0:
            self.fit(station)

    def restart(self, station: Any, load: Record, cost: Any) -> None:
        self.history[station]["time_s"], self.history[station]["cost"] = load["time_s"], cost
        basis = _basis(load)
        for column in range(_UNKNOWNS):
            self.bases[station, column] = basis[column]

    def fit(self, station: Any) -> None:
        work, history = self.work, self.history[station]
        # The policy changes most at first, so the memory starts short.
        memory = min(history["events"] / 3 + 10 * _EVENTS_PER_FIT, _MEMORY_EVENTS)
        growth = (history["recent_users"] + 1) / (history["users_at_fit"] + 1) if history["users_at_fit"] else 1.0
        history["users_at_fit"], scale = history["recent_users"], 1.0
        for _ in range(self.power if history["events"] > _SETTLING_EVENTS else 0):
            scale *= growth
        for row in range(_UNKNOWNS):  # Scaling the earlier equations up is the same as scaling the next ones down.
            put(work, row, row8(self.systems, (station, row)) * scale)
            put(self.systems, (station, row), row8(work, row) * (1 - _EVENTS_PER_FIT / memory))
        self.regularise(station)
        if _solve(work) and (self.has_prices(station) or history["events"] >= _EVENTS_TO_RETURN):
            # Users never lower the cost. A fit that said so would draw flows to a long queue.
            main, cross = work[_MAIN, _COST], work[_CROSS, _COST]
            self.prices[station, 0] = max(main + work[_USERS, _COST] + work[_SHARED, _COST], 0.0)
            self.prices[station, 1] = max(2 * main + cross, 0.0)
            self.prices[station, 2] = max(main + cross + work[_SQUARE, _COST], 0.0)
            self.mean_cost[station] = work[_MEAN, _COST]

    def regularise(self, station: Any) -> None:
        # A path that ends at basis φ leaves −φφᵀ/2 in the sums, which can make them singular.
        for row in range(_MAIN, _UNKNOWNS):
            for column in range(_MAIN, _UNKNOWNS):
                self.work[row, column] += self.bases[station, row] * self.bases[station, column] / 2
        main = self.work[_MAIN, _MAIN]
        for row in range(_MAIN, _UNKNOWNS):
            self.work[row, row] += _RIDGE + _RELATIVE_RIDGE[row] * main


@inline
def _solve(work: Array) -> bool:
    """Gauss–Jordan elimination. A pivot that is not positive means that the data do not yet settle the value."""
    for pivot in range(_UNKNOWNS):
        if not work[pivot, pivot] > 0:
            return False
        scaled = row8(work, pivot) * (1 / work[pivot, pivot])
        for row in range(_UNKNOWNS):
            put(work, row, row8(work, row) - scaled * work[row, pivot])
        put(work, pivot, scaled)
    return True


def new_critic(owned: int, with_halo: int, mean_cost: Array, longest_queue: float) -> tuple[Critic, Memory]:
    critic = Critic(
        longest_queue=longest_queue,
        power=_POWER,
        prices=np.zeros((with_halo, 3)),
        systems=aligned_zeros((owned, _UNKNOWNS, 8), np.float64),
        bases=np.zeros((owned, _UNKNOWNS)),
        history=np.zeros(owned, HISTORY),
        mean_cost=mean_cost,
        work=aligned_zeros((_UNKNOWNS, 8), np.float64),
    )
    memory = Memory({"prices": critic.prices}, {"critic.systems": critic.systems, "critic.bases": critic.bases})
    return critic, memory | Memory.of_fields(critic.history, "critic.")
