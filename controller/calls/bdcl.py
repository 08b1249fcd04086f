"""Borrowing with directional channel locking (Sørnes 2018, section 2.1.3).

A channel is locked exactly where it is not eligible, so the locks need no books of their own. Every station
orders the channels: its nominal ones from the first, then borrowed ones from the last of their lender's set.
Calls are kept on the earliest that they can have.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.calls.moves import NO_MOVE
from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum, has
from bs_agent.host.model import Agent
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from cellplan.channels.sets import as_flags
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.maths import count_bits, lowest_bit


@call_policy
class Bdcl(NamedTuple):
    adjacency: Graph
    interferers: Graph
    followers: Array  # per channel: how many come after it in its nominal set
    freed: Array  # a stack of (station, channel) that this event has given up, and its depth in row 0

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        station = event["station"]
        for place in range(count):
            if has(spectrum.nominal, station, spectrum.candidates[place]):
                return np.int64(spectrum.candidates[place])
        lender, chosen = self.richest_neighbour(spectrum, station), np.int64(NO_CHANNEL)
        for place in range(count):
            if has(spectrum.nominal, lender, spectrum.candidates[place]):
                chosen = np.int64(spectrum.candidates[place])
        return chosen

    def richest_neighbour(self, spectrum: Spectrum, station: Any) -> Any:
        """The adjacent station with the most nominal channels that this one could use, or else itself."""
        richest, most = station, 0
        for entry in range(self.adjacency.starts[station], self.adjacency.starts[np.int64(station) + 1]):
            neighbour, spare = self.adjacency.members[entry], 0
            for word in range(spectrum.held.shape[1]):
                spare += count_bits(spectrum.nominal[neighbour, word] & spectrum.eligible_word(station, word))
            richest, most = (neighbour, spare) if spare > most else (richest, most)
        return richest

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        return self.last_held(spectrum, event["station"])

    def last_held(self, spectrum: Spectrum, station: Any) -> Any:
        """The station's last channel in its own order, or NO_CHANNEL."""
        last, latest = NO_CHANNEL, -1
        for word in range(spectrum.held.shape[1]):
            channels = spectrum.held[station, word]
            while channels:
                channel = 64 * word + lowest_bit(channels)
                order = self.order(spectrum, station, channel)
                last, latest = (channel, order) if order > latest else (last, latest)
                channels &= channels - 1
        return last

    def order(self, spectrum: Spectrum, station: Any, channel: Any) -> Any:
        return channel if has(spectrum.nominal, station, channel) else spectrum.channels + self.followers[channel]

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.freed[0, 0] = 0
        self.push(event["station"], channel)

    def push(self, station: Any, channel: Any) -> None:
        depth = self.freed[0, 0] = self.freed[0, 0] + 1
        self.freed[depth, 0], self.freed[depth, 1] = station, channel

    def move_before(self, spectrum: Spectrum, event: Event) -> tuple[Any, Any, Any]:
        return NO_MOVE

    def move_after(self, spectrum: Spectrum, event: Event) -> tuple[Any, Any, Any]:
        """A freed channel goes back to an owner that it was locked at. That frees another, and so on."""
        while self.freed[0, 0]:
            station, channel = self.freed[self.freed[0, 0], 0], self.freed[self.freed[0, 0], 1]
            for entry in range(self.interferers.starts[station], self.interferers.starts[station + 1]):
                owner = np.int64(self.interferers.members[entry])
                if has(spectrum.nominal, owner, channel) and spectrum.users_near(owner, channel) == 0:
                    last = self.last_held(spectrum, owner)
                    if last != NO_CHANNEL and self.order(spectrum, owner, last) > channel:
                        self.push(owner, last)
                        return owner, last, channel
            self.freed[0, 0] -= 1
        return NO_MOVE


class BdclSettings(CallPolicySettings):
    """The first nominal channel, or else the richest neighbour's last; freed channels go back at once."""

    centralized: ClassVar[bool] = True

    moves: int = Field(1000, ge=0, le=1000)
    """The most calls at other stations that one departure may move."""

    def max_moves(self) -> int:
        return self.moves

    def build(self, setup: Setup, partition: Partition) -> Agent:
        # A channel that is in several different nominal sets counts where it is furthest from the end.
        sets = as_flags(np.unique(partition.nominal, axis=0), partition.channels)
        followers = (sets * (sets.sum(axis=1, keepdims=True) - sets.cumsum(axis=1))).max(axis=0).astype(np.int64)
        freed = np.zeros((self.moves + 2, 2), np.int64)
        return Agent(Bdcl(partition.adjacency, partition.interferers, followers, freed))
