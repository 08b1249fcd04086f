"""Borrowing: rather than block a call, have the interferers that hold some channel move their calls off it.

The holders of one channel do not interfere with each other, so each can move to any channel eligible for it. One
that has none is *stuck*, unless another of the asker's interferers can make way for it first.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.moves import NO_MOVE
from bs_agent.calls.policies.local_pg.contention import UNIT, ContentionEstimate
from bs_agent.calls.spectrum import Spectrum, has
from bs_agent.calls.traffic import is_handoff
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import inline, jit_methods

MAX_HOLDERS, MAX_MOVES = 3, 5
_MOVE_COST = 2.0  # for a holder with one eligible channel, against a contention of one
_STUCK_COST = 1000.0  # more than all other costs of a channel together


@jit_methods
class Borrower(NamedTuple):
    for_new_calls: bool
    interferers: Graph
    contention: Array
    costs: Array  # per channel

    def next_move(self, spectrum: Spectrum, arrival: Event) -> tuple[Any, Any, Any]:
        """Each move makes its channel cheaper to clear, so no plan need be kept from one to the next."""
        asker = np.int64(arrival["station"])
        if spectrum.eligible_at(asker) or not (self.for_new_calls or is_handoff(arrival)):
            return NO_MOVE
        channel = self.cheapest(spectrum, asker)
        if self.costs[channel] >= _STUCK_COST:
            return self.make_way(spectrum, asker)
        for entry in self.around(asker):
            holder = np.int64(self.interferers.members[entry])
            if has(spectrum.held, holder, channel):
                return holder, channel, _refuge(spectrum, holder, asker)
        return NO_MOVE

    def around(self, station: Any) -> Any:
        return range(self.interferers.starts[station], self.interferers.starts[np.int64(station) + 1])

    def cheapest(self, spectrum: Spectrum, asker: Any) -> int:
        """Fill in the costs. A cheap channel is seldom used nearby, and its holders have channels to spare."""
        for channel in range(spectrum.channels):
            hopeless = spectrum.users_near(asker, channel) > MAX_HOLDERS or has(spectrum.held, asker, channel)
            self.costs[channel] = np.inf if hopeless else self.contention[asker, channel] / UNIT
        for entry in self.around(asker):
            holder = np.int64(self.interferers.members[entry])
            spare = spectrum.eligible_at(holder)
            cost = _MOVE_COST / spare if spare else _STUCK_COST
            for channel in spectrum.candidates[: _offer_held(spectrum, holder)]:
                self.costs[channel] += cost
        best = 0
        for channel in range(spectrum.channels):
            best = channel if self.costs[channel] < self.costs[best] else best
        return best

    def make_way(self, spectrum: Spectrum, asker: Any) -> tuple[Any, Any, Any]:
        """A move that gives an eligible channel to the only stuck holder of some channel."""
        for entry in self.around(asker):
            stuck = np.int64(self.interferers.members[entry])
            if spectrum.eligible_at(stuck) or not self.is_only_obstacle(spectrum, stuck):
                continue
            for place in self.around(stuck):
                helper = np.int64(self.interferers.members[place])
                if spectrum.eligible_at(helper) and self.interfere(asker, helper):
                    for channel in spectrum.candidates[: _offer_held(spectrum, helper)]:
                        if spectrum.users_near(stuck, channel) == 1:
                            return helper, np.int64(channel), _refuge(spectrum, helper, asker)
        return NO_MOVE

    def is_only_obstacle(self, spectrum: Spectrum, stuck: Any) -> bool:
        found = False
        for channel in spectrum.candidates[: _offer_held(spectrum, stuck)]:
            found |= self.costs[channel] < 2 * _STUCK_COST
        return found

    def interfere(self, station: Any, other: Any) -> bool:
        found = False
        for entry in self.around(station):
            found |= self.interferers.members[entry] == other
        return found


@inline
def _offer_held(spectrum: Spectrum, station: Any) -> int:
    count = 0
    for word in range(spectrum.held.shape[1]):
        count = spectrum.offer(count, word, spectrum.held[station, word])
    return count


@inline
def _refuge(spectrum: Spectrum, holder: Any, asker: Any) -> Any:
    """The holder's eligible channel with the most users around the asker, where few are left to lose it."""
    count = 0
    for word in range(spectrum.held.shape[1]):
        count = spectrum.offer(count, word, spectrum.eligible_word(holder, word))
    best = spectrum.candidates[0]
    for channel in spectrum.candidates[1:count]:
        best = channel if spectrum.users_near(asker, channel) > spectrum.users_near(asker, best) else best
    return np.int64(best)


def borrower_for(estimate: ContentionEstimate, for_new_calls: bool) -> Borrower:
    costs = np.zeros(estimate.contention.shape[1])
    return Borrower(for_new_calls, estimate.interferers, estimate.contention, costs)
