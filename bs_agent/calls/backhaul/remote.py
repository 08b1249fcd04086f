"""Stations that depend on a controller, over a backhaul that is slow, lossy or cut.

An arriving call waits for a round trip, is asked about again each round, and is blocked at the set-up limit. A
departure whose round trip fails just frees its channel. The controller learns nothing from such events, but its
picture of the network is taken to be exact, which flatters it: only its decisions pay for the backhaul.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.backhaul.links import Links
from bs_agent.calls.backhaul.setups import Setups
from bs_agent.calls.policy import CallPolicy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum
from bs_agent.calls.stations import NO_SLOT, CallStations
from bs_agent.calls.traffic import is_departure, round_of
from bs_agent.host.model import ASK
from bs_agent.host.trace import Trace
from simclock.events import DOWN, Event, is_timer
from simclock.jit.kernel import jit_methods


@jit_methods
class Unreached(NamedTuple):
    """A centralized policy, at an event that it had no part in."""

    policy: CallPolicy

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.policy.track(spectrum, event, channel, change)

    def on_timer(self, spectrum: Spectrum, event: Event) -> bool | None:
        return self.policy.on_timer(spectrum, event)


@jit_methods
class RemoteStations(NamedTuple):
    calls: CallStations
    alone: CallStations  # the same arrays, with the policy Unreached
    links: Links
    setups: Setups

    def act(self, event: Event, trace: Trace) -> bool:
        station, place = event["station"], self.setups.place_of(event)
        if is_timer(event):
            if not self.alone.on_timer(event, trace):
                return False
            while event["kind"] == DOWN and self.setups.stats[station]["waiting"]:
                self.setups.end(self.alone, event, 0, NO_CHANNEL, trace)
        elif is_departure(event):
            return self.depart(event, place, trace)
        elif round_of(event) == 0 and not self.calls.is_void(event):
            return self.setups.has_room(event) and self.go_on(event, self.setups.begin(event), trace)
        elif place != NO_SLOT:
            return self.go_on(event, place, trace)
        return True

    def hear(self, event: Event) -> None:
        pass

    def skip(self, event: Event) -> None:
        pass

    def go_on(self, event: Event, place: Any, trace: Trace) -> bool:
        station, number = event["station"], round_of(event)
        if number and self.round_trip(station, self.setups.sent_us(event, number - 1)):
            channel = self.calls.choose(event)
            if channel == ASK:
                return self.pause(station)
            self.setups.end(self.calls, event, place, channel, trace)
            self.calls.audit(event, channel, trace)
        elif number == self.setups.rounds.last or self.calls.ledger[station]["outages"]:
            self.setups.stats[station]["timed_out"] += number == self.setups.rounds.last
            self.setups.end(self.alone, event, place, NO_CHANNEL, trace)
        return True

    def depart(self, event: Event, place: Any, trace: Trace) -> bool:
        station, calls = event["station"], self.calls
        slot = calls.slot_of(event)
        calls.live[station] = slot != NO_SLOT
        if place != NO_SLOT:
            self.setups.end(self.alone, event, place, NO_CHANNEL, trace)
        elif slot != NO_SLOT and self.round_trip(station, event["time_us"]):
            return calls.depart(event, trace) or self.pause(station)
        elif slot != NO_SLOT:
            self.alone.end_call(event, slot, np.int64(calls.slot_channels[station, slot]), trace)
        return True

    def pause(self, station: Any) -> bool:
        """The event will be offered again, and its round trip counted then."""
        self.setups.stats[station]["messages"] -= 2
        return False

    def round_trip(self, station: Any, sent_us: Any) -> bool:
        arrived, answered = self.links.is_answered(station, self.links.controller, sent_us)
        self.setups.stats[station]["messages"] += 1 + arrived
        return answered
