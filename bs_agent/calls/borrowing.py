"""Borrowing: rather than block a call, have the interferers that hold some channel move their calls off it.

The holders of one channel do not interfere with each other, so each can move to any channel eligible for it.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.experience import UNIT, Experience
from bs_agent.calls.moves import NO_MOVE
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum, has
from bs_agent.calls.traffic import is_handoff
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import Event
from simclock.kernel import compiled, inline

MOST_HOLDERS = 3
_MOVE_COST = 2.0  # for a holder with one eligible channel, against a contention of one


@compiled
class Borrower(NamedTuple):
    for_new_calls: bool
    interferers: Graph
    contention: Array
    costs: Array  # per channel
    wanted: Array  # one entry: the channel that is being cleared, or NO_CHANNEL between events

    def next_move(self, spectrum: Spectrum, arrival: Event) -> tuple[Any, Any, Any]:
        station = np.int64(arrival["station"])
        if spectrum.eligible_at(station) or not (self.for_new_calls or is_handoff(arrival)):
            return NO_MOVE
        channel = self.cheapest(spectrum, station) if self.wanted[0] == NO_CHANNEL else self.wanted[0]
        if channel == NO_CHANNEL:
            return NO_MOVE
        self.wanted[0] = channel if spectrum.users_near(station, channel) > 1 else NO_CHANNEL
        for place in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
            holder = np.int64(self.interferers.members[place])
            if has(spectrum.held, holder, channel):
                return holder, channel, _refuge(spectrum, holder, station)
        return NO_MOVE

    def cheapest(self, spectrum: Spectrum, station: Any) -> Any:
        """The channel to clear: one that the interferers seldom use, whose holders have channels to spare."""
        for channel in range(spectrum.channels):
            hopeless = spectrum.users_near(station, channel) > MOST_HOLDERS or has(
                spectrum.held, station, channel
            )
            self.costs[channel] = np.inf if hopeless else self.contention[station, channel] / UNIT
        for place in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
            holder, count = self.interferers.members[place], 0
            cost = _MOVE_COST / spectrum.eligible_at(holder) if spectrum.eligible_at(holder) else np.inf
            for word in range(spectrum.held.shape[1]):
                count = spectrum.offer(count, word, spectrum.held[holder, word])
            for entry in range(count):
                self.costs[spectrum.candidates[entry]] += cost
        best = 0
        for channel in range(spectrum.channels):
            best = channel if self.costs[channel] < self.costs[best] else best
        return best if self.costs[best] < np.inf else NO_CHANNEL


@inline
def _refuge(spectrum: Spectrum, holder: Any, asker: Any) -> Any:
    """The holder's eligible channel with the most users around the asker, where few are left to lose it."""
    count = 0
    for word in range(spectrum.held.shape[1]):
        count = spectrum.offer(count, word, spectrum.eligible_word(holder, word))
    best = spectrum.candidates[0]
    for place in range(1, count):
        channel = spectrum.candidates[place]
        best = channel if spectrum.users_near(asker, channel) > spectrum.users_near(asker, best) else best
    return np.int64(best)


def borrower_for(experience: Experience, for_new_calls: bool) -> Borrower:
    costs = np.zeros(experience.contention.shape[1])
    return Borrower(
        for_new_calls, experience.interferers, experience.contention, costs, np.full(1, NO_CHANNEL)
    )
