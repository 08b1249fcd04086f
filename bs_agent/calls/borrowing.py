"""Borrowing: rather than block a call, have the interferers that hold some channel move their calls off it.

The holders of one channel do not interfere with each other, so each can move to any channel eligible for it.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.moves import NO_MOVE
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum, has
from bs_agent.calls.traffic import is_handoff
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import Event
from simclock.kernel import compiled

MOST_HOLDERS = 3


@compiled
class Borrower(NamedTuple):
    for_new_calls: bool
    interferers: Graph
    costs: Array  # per channel
    wanted: Array  # the channel that is being cleared, or NO_CHANNEL

    def next_move(self, spectrum: Spectrum, arrival: Event) -> tuple[Any, Any, Any]:
        station = np.int64(arrival["station"])
        if spectrum.eligible_at(station) or not (self.for_new_calls or is_handoff(arrival)):
            return NO_MOVE
        if self.wanted[0] == NO_CHANNEL:
            self.wanted[0] = self.cheapest(spectrum, station)
        channel = self.wanted[0]
        if channel == NO_CHANNEL:
            return NO_MOVE
        if spectrum.users_near(station, channel) == 1:
            self.wanted[0] = NO_CHANNEL
        for place in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
            holder = np.int64(self.interferers.members[place])
            if has(spectrum.held, holder, channel):
                return holder, channel, self.refuge(spectrum, holder)
        return NO_MOVE

    def cheapest(self, spectrum: Spectrum, station: Any) -> Any:
        for channel in range(spectrum.channels):
            hopeless = spectrum.users_near(station, channel) > MOST_HOLDERS
            self.costs[channel] = np.inf if hopeless or has(spectrum.held, station, channel) else 0
        for place in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
            holder, count = self.interferers.members[place], 0
            cost = 1 + 1 / spectrum.eligible_at(holder) if spectrum.eligible_at(holder) else np.inf
            for word in range(spectrum.held.shape[1]):
                count = spectrum.offer(count, word, spectrum.held[holder, word])
            for entry in range(count):
                self.costs[spectrum.candidates[entry]] += cost
        best = 0
        for channel in range(spectrum.channels):
            best = channel if self.costs[channel] < self.costs[best] else best
        return best if self.costs[best] < np.inf else NO_CHANNEL

    def refuge(self, spectrum: Spectrum, holder: Any) -> Any:
        count = 0
        for word in range(spectrum.held.shape[1]):
            count = spectrum.offer(count, word, spectrum.eligible_word(holder, word))
        for place in range(count):
            if has(spectrum.nominal, holder, spectrum.candidates[place]):
                return np.int64(spectrum.candidates[place])
        return np.int64(spectrum.candidates[count - 1])
