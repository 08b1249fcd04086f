"""A nominal plan that follows the load: a local search for the fewest calls blocked, by Erlang's B formula.

A station takes a channel from all who stand in its way, if it gains more than they lose. Early in the search it may
gain somewhat less, which gets out of local minima (threshold accepting; Dueck and Scheuer 1990).
"""

from typing import Any, NamedTuple

import numpy as np

from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.jit.kernel import inline, jit_methods, kernel
from simclock.jit.maths import bit, lowest_bit
from simclock.streams import derive, uniform

_STEPS, _SWEEPS = 1.5e8, (20, 2000)  # The search takes about so many steps, within these numbers of sweeps.
_SETTLING_SWEEPS = 10
_FIRST_SLACK = 0.8  # the share by which a gain may fall short of its cost
_POWER_FOR_THE_WORST = 4
_JITTER = 0.1  # of a channel's cost, which breaks ties


class StationLoads(NamedTuple):
    """The search minimises the sum of each station's weight times its blocking to a power."""

    erlangs: Array
    weights: Array  # at first, the calls' rate of arrival
    power: int = 1

    def for_the_worst(self) -> "StationLoads":
        return StationLoads(self.erlangs, (self.weights > 0).astype(float), _POWER_FOR_THE_WORST)


@inline
def erlang_b(erlangs: Any, channels: int) -> Any:
    """This works on arrays of loads too."""
    blocking = 0 * erlangs + 1.0
    for servers in range(1, channels + 1):
        blocking = erlangs * blocking / (servers + erlangs * blocking)
    return blocking


@jit_methods
class _Search(NamedTuple):
    conflicts: Graph
    gaps: Array  # for each entry of `conflicts`: how far apart the two stations' channels must be
    own_gap: int
    loads: StationLoads
    nominal: Array
    counts: Array
    losses: Array  # per station: the calls that one channel fewer would block
    costs: Array  # per channel: what it would cost the others if the station at hand took it

    def blocked(self, station: Any, channels: Any) -> Any:
        cost, blocking = self.loads.weights[station], erlang_b(self.loads.erlangs[station], channels)
        for _ in range(self.loads.power):
            cost *= blocking
        return cost

    def recount(self, station: Any, change: Any) -> None:
        self.counts[station] = count = self.counts[station] + change
        self.losses[station] = self.blocked(station, count - 1) - self.blocked(station, count)

    def charge(self, holder: Any, gap: Any, loss: Any) -> None:
        for word in range(self.nominal.shape[1]):
            left = self.nominal[holder, word]
            while left:
                channel = 64 * word + lowest_bit(left)
                for close in range(max(channel - gap + 1, 0), min(channel + gap, len(self.costs))):
                    self.costs[close] += loss
                left &= left - 1

    def cheapest(self, station: Any, key: Any) -> Any:
        """The channel that the station could take at the least cost, or -1 if it has them all."""
        for channel in range(len(self.costs)):
            self.costs[channel] = 0
        self.charge(station, self.own_gap, self.losses[station])
        self.charge(station, 1, np.inf)
        for entry in range(self.conflicts.starts[station], self.conflicts.starts[station + 1]):
            other = self.conflicts.members[entry]
            self.charge(other, np.int64(self.gaps[entry]), self.losses[other] + 1e-300)
        best, least = -1, np.inf
        for channel in range(len(self.costs)):
            if self.costs[channel] < least:
                cost = self.costs[channel] * (1 + _JITTER * uniform(key, channel))
                best, least = (channel, cost) if cost < least else (best, least)
        return best

    def clear(self, holder: Any, channel: Any, gap: Any) -> None:
        for close in range(max(channel - gap + 1, 0), min(channel + gap, len(self.costs))):
            if self.nominal[holder, close >> 6] & bit(close):
                self.nominal[holder, close >> 6] ^= bit(close)
                self.recount(holder, -1)

    def take(self, station: Any, channel: Any) -> None:
        self.clear(station, channel, self.own_gap)
        for entry in range(self.conflicts.starts[station], self.conflicts.starts[station + 1]):
            self.clear(self.conflicts.members[entry], channel, np.int64(self.gaps[entry]))
        self.nominal[station, channel >> 6] |= bit(channel)
        self.recount(station, 1)


def improved(start: Array, channels: int, conflicts: Graph, gaps: Array, own_gap: int, loads: StationLoads) -> Array:
    """A plan that keeps the same rules as `start`, and blocks no more."""
    counts = np.bitwise_count(start).sum(axis=1, dtype=np.int64)
    steps = len(conflicts.members) * (2 + counts.mean()) + len(start) * (2 * channels + 50)
    plans = []
    # A regular pattern can be better than any that the longer search finds once it has broken the pattern up.
    for sweeps in (0, int(np.clip(_STEPS / steps, *_SWEEPS))):
        tables = start.view(np.int64).copy(), counts.copy(), np.zeros(len(start)), np.zeros(channels)
        search = _Search(conflicts, gaps, own_gap, loads, *tables)
        plans.append((_run(search, sweeps), search.nominal))
    return min(plans, key=lambda plan: plan[0])[1].view(np.uint64)


@kernel
def _run(search: _Search, sweeps: int) -> float:
    """Return the calls blocked at the end."""
    stations = len(search.counts)
    for station in range(stations):
        search.recount(station, 0)
    for sweep in range(sweeps + _SETTLING_SWEEPS + 1):
        slack = _FIRST_SLACK * max(sweeps - sweep, 0) / max(sweeps, 1)
        for station in range(stations):
            for turn in range(len(search.costs)):
                key, count = derive(derive(derive(0, sweep), station), turn), search.counts[station]
                channel = search.cheapest(station, key)
                gain = search.blocked(station, count) - search.blocked(station, count + 1)
                gain *= sweep < sweeps + _SETTLING_SWEEPS  # The last sweep only hands out what is free.
                if channel < 0 or gain < search.costs[channel] * (1 - slack * uniform(key, len(search.costs))):
                    break
                search.take(station, channel)
                if search.costs[channel] > 0 and (gain < 2 * search.costs[channel] or search.counts[station] <= count):
                    break
    blocked = 0.0
    for station in range(stations):
        blocked += search.blocked(station, search.counts[station])
    return blocked
