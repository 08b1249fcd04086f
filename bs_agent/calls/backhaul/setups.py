"""Calls that wait for an answer over the backhaul, and how long they waited."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.backhaul.links import Rounds
from bs_agent.calls.spectrum import NO_CHANNEL
from bs_agent.calls.stations import NO_SLOT, CallStations
from bs_agent.calls.traffic import is_later_leg, round_of
from bs_agent.host.model import Layer, Memory
from bs_agent.host.state import State
from bs_agent.host.trace import Trace
from bs_agent.metrics import Counters
from simclock.arrays import Array, grown
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.settings import SECOND_US

BOUNDS_S = (0.0, *(round(step * 10.0**power, 4) for power in range(-3, 4) for step in (1, 1.5, 2, 3, 4, 5, 7)), np.inf)

# `handoff` is the call's leg.
WAITING = np.dtype([(name, np.int64) for name in ("call", "handoff", "channel", "first_round")])
STATS = np.dtype([(name, np.int64) for name in ("waiting", "waited_us", "messages", "claims", "refused", "timed_out")])


@jit_methods
class Setups(NamedTuple):
    rounds: Rounds
    waiting: Array  # per owned station, its calls in set-up
    stats: Array
    bins: Array  # the histogram's column for each round
    histogram: Array
    is_full: Array  # one flag: the loop was left so that `waiting` can grow

    def has_room(self, event: Event) -> bool:
        self.is_full[0] = self.stats[event["station"]]["waiting"] == self.waiting.shape[1]
        return not self.is_full[0]

    def place_of(self, event: Event) -> Any:
        """Where the event's call waits, or NO_SLOT."""
        for place in range(self.stats[event["station"]]["waiting"]):
            setup = self.waiting[event["station"], place]
            # A call that has gone and come back must not take the rounds of its earlier stay for its own.
            if setup["call"] == event["call"] and setup["handoff"] == event["leg"]:
                return place
        return NO_SLOT

    def begin(self, event: Event) -> Any:
        """Let an arriving call wait, if it does not already; return its place."""
        station, place = event["station"], self.place_of(event)
        if place == NO_SLOT:
            place = self.stats[station]["waiting"]
            self.stats[station]["waiting"] += 1
            setup = self.waiting[station, place]
            setup["call"], setup["handoff"], setup["channel"] = event["call"], event["leg"], NO_CHANNEL
        return place

    def end(self, calls: CallStations, event: Event, place: Any, channel: Any, trace: Trace) -> None:
        """Give a waiting call its channel, or block it."""
        station = event["station"]
        stats = self.stats[station]
        calls.settle(event, is_later_leg(self.waiting[station, place]["handoff"]), channel, trace)
        if channel != NO_CHANNEL:
            stats["waited_us"] += self.rounds.after_us(round_of(event))
            self.histogram[station, self.bins[round_of(event)]] += 1
        stats["waiting"] -= 1
        self.waiting[station, place] = self.waiting[station, stats["waiting"]]

    def sent_us(self, event: Event, number: Any) -> Any:
        """When an earlier round of the event's set-up was."""
        return event["time_us"] - self.rounds.after_us(round_of(event)) + self.rounds.after_us(number)


class SetupsLayer(Layer):
    """What the claim protocol and the controller's stations share."""

    def __init__(self, rounds: Rounds, owned: int) -> None:
        # The microsecond that even a link without delay takes is no waiting.
        waits_s = [max(rounds.after_us(number) - 2, 0) / SECOND_US for number in range(rounds.last + 1)]
        self.setups = Setups(
            rounds=rounds,
            waiting=np.zeros((owned, 1), WAITING),
            stats=np.zeros(owned, STATS),
            bins=np.searchsorted(BOUNDS_S, waits_s),
            histogram=np.zeros((owned, len(BOUNDS_S)), np.int64),
            is_full=np.zeros(1, bool),
        )

    def memory(self) -> Memory:
        fields = Memory.of_fields(self.setups.waiting, "setups.") | Memory.of_fields(self.setups.stats, "setups.")
        return fields | Memory(private={"setups.histogram": self.setups.histogram})

    def count(self, counters: Counters, time_us: int) -> None:
        stats = self.setups.stats.copy()
        counters |= {"setup_seconds": self.setups.histogram.copy(), "setup_seconds_sum": stats["waited_us"] / SECOND_US}
        counters |= {
            "claims": stats["claims"],
            "claims_refused": stats["refused"],
            "claims_timed_out": stats["timed_out"],
        }

    def is_full(self) -> bool:
        return self.setups.is_full[0]

    def grow(self, state: State | None = None) -> None:
        self.setups.is_full[0] = False
        width = int((state.rows["setups.waiting"] if state else self.setups.stats["waiting"]).max()) + 1
        self.setups = self.setups._replace(waiting=grown(self.setups.waiting, width + width // 2, axis=1))
