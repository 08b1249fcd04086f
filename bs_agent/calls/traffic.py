"""Calls: they arrive, last a while, and may be handed off once to an adjacent station."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.service import ServiceTraffic
from cellplan.graph import Graph
from simclock.events import Agenda, Event
from simclock.kernel import compiled, inline
from simclock.schedule import FIRST_FREE_DRAW
from simclock.settings import SECOND_US, PositiveDuration, duration
from simclock.streams import LONGEST_EXPONENTIAL, Key, exponential, one_of, uniform

# A call's steps. The gaps after ARRIVE and ENTER are for the rounds of its set-up.
ARRIVE, LEAVE, ENTER, END = 0, 1000, 1001, 2001
_LENGTH, _IS_HANDED_OFF, _TARGET, _SECOND_LENGTH = range(FIRST_FREE_DRAW, FIRST_FREE_DRAW + 4)


class CallTraffic(ServiceTraffic):
    erlangs: float = Field(10, ge=0)
    """The load offered to each station."""
    call_duration: PositiveDuration = duration("3min")
    """The mean; durations are exponential."""
    handoff_probability: float = Field(0.15, ge=0, le=1)
    """The share of calls that move to a random adjacent station when they end."""
    handoff_duration: PositiveDuration = duration("1min")
    """How long they last there, on average."""

    def even_load(self, stations: int) -> float:
        return self.erlangs

    def arrivals_per_second(self) -> float:
        return SECOND_US / self.call_duration

    def calls(self, adjacency: Graph) -> "Calls":
        longest_us = LONGEST_EXPONENTIAL * (self.call_duration + self.handoff_duration)
        return Calls(
            4, longest_us, adjacency, self.call_duration, self.handoff_probability, self.handoff_duration
        )


@compiled
class Calls(NamedTuple):
    most_events: int
    longest_us: int
    adjacency: Graph
    mean_us: int
    handoff_probability: float
    handoff_mean_us: int

    def unfold(self, agenda: Agenda, origin: int, call: int, time_us: int, key: Key) -> None:
        agenda.enter(time_us, call, ARRIVE, origin, origin, 0)
        end_us = time_us + 1 + np.int64(exponential(key, _LENGTH) * self.mean_us)
        first = np.int64(self.adjacency.starts[origin])
        adjacent = self.adjacency.starts[origin + 1] - first
        if adjacent == 0 or uniform(key, _IS_HANDED_OFF) >= self.handoff_probability:
            agenda.enter(end_us, call, END, origin, origin, 0)
            return
        target = self.adjacency.members[first + one_of(adjacent, key, _TARGET)]
        agenda.enter(end_us, call, LEAVE, origin, target, 0)
        agenda.enter(end_us, call, ENTER, target, origin, 0)
        end_us += 1 + np.int64(exponential(key, _SECOND_LENGTH) * self.handoff_mean_us)
        agenda.enter(end_us, call, END, target, target, 0)


@inline
def is_handoff(event: Event) -> bool:
    """Whether an arrival, or a round of its set-up, is that of a hand-off."""
    return event["step"] >= ENTER
