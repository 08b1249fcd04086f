"""Stations that keep the reuse rule over a backhaul that is slow, lossy or cut.

A report lists the channels that its station holds and those that it claims. No station takes or claims a channel
that the last report it has from an interferer lists. It takes a nominal channel at once. Any other it claims, and
takes once every interferer has had the claim and answered that it neither holds nor claims the channel.

An interferer that has answered has the claim, so it keeps off the channel until a later report drops it. One that
began before the claim arrived shows that in its answer. docs/backhaul.md has the whole argument.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.backhaul.stale_views import NO_VERSION, StaleViews
from bs_agent.calls.backhaul.leases import Leases
from bs_agent.calls.backhaul.setups import Setups
from bs_agent.calls.separation import widened
from bs_agent.calls.spectrum import NO_CHANNEL, has
from bs_agent.calls.stations import NO_SLOT, CallStations
from bs_agent.calls.traffic import is_departure, is_handoff, round_of
from bs_agent.host.model import ASK
from bs_agent.host.trace import Trace
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import DOWN, REVIEW, Event, is_timer
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import bit

_AGREED, _OPEN, _REFUSED = range(3)


@jit_methods
class ClaimingStations(NamedTuple):
    """The first words of a report are `held`, and the next `claimed`."""

    calls: CallStations
    views: StaleViews
    setups: Setups
    leases: Leases
    interferers: Graph
    asks: bool  # False for the optimistic protocol, which takes any channel at once
    claimed: Array  # reported: a set of channels per station
    repeats: Array  # reported: counts the rounds, so that each sends a report
    refused: Array  # per owned station: the channels refused to the calls that still wait
    taken: Array  # one number: the channel that the event has put a call on, to be checked against the true reports

    def act(self, event: Event, trace: Trace) -> bool:
        place = self.setups.place_of(event)
        if is_timer(event):
            self.taken[0] = self.on_timer(event, trace)
        elif is_departure(event):
            self.taken[0] = self.on_departure(event, place, trace)
        elif place != NO_SLOT or self.setups.has_room(event):
            self.taken[0] = self.on_round(event, self.setups.begin(event), trace)
        else:
            return False
        return self.taken[0] != ASK

    def hear(self, event: Event) -> None:
        self.calls.hear(event)

    def is_void(self, event: Event) -> bool:
        if is_timer(event):
            return False
        if not is_departure(event):
            return self.setups.place_of(event) == NO_SLOT if round_of(event) else self.calls.is_void(event)
        self.calls.live[event["station"]] = self.calls.slot_of(event) != NO_SLOT
        return not self.calls.live[event["station"]] and self.setups.place_of(event) == NO_SLOT

    def consults(self, event: Event) -> bool:
        return True

    def after_unwind(self, event: Event, count: Any, trace: Trace) -> None:
        for rewound in range(count):
            self.calls.spectrum.catch_up(self.views.rewound[rewound])
        self.calls.audit(event, self.taken[0], trace)

    def neighbours(self, station: Any) -> Any:
        return range(self.interferers.starts[station], self.interferers.starts[np.int64(station) + 1])

    def after_rewind(self, event: Event, count: Any) -> None:
        """Take the loans that have ended out of what the station has heard."""
        station, now_us, spectrum = event["station"], event["time_us"], self.calls.spectrum
        for rewound in range(count):
            other = self.views.rewound[rewound]
            down = self.views.links.is_down(other, now_us)
            if down or (self.asks and self.leases.has_expired(other, station, self.views.rewound_us[rewound], now_us)):
                for word in range(spectrum.held.shape[1]):
                    spectrum.held[other, word] &= 0 if down else spectrum.nominal[other, word]
                    self.claimed[other, word] = 0
            spectrum.catch_up(other)

    def on_round(self, event: Event, place: Any, trace: Trace) -> Any:
        """Read the answers to a waiting call's claim, and go on from there. Return the channel taken, if any."""
        station, number = event["station"], round_of(event)
        setup, last = self.setups.waiting[station, place], number == self.setups.rounds.last
        if number == 0:
            self.calls.policy.observe(self.calls.spectrum, event)
        channel = setup["channel"]
        verdict = _REFUSED if channel == NO_CHANNEL else self.read_answers(event, setup["first_round"], channel)
        if verdict == _OPEN and not last:
            self.repeats[station] += 1
            return NO_CHANNEL
        if verdict != _AGREED:
            if channel != NO_CHANNEL:
                self.setups.stats[station]["refused"] += verdict == _REFUSED
                self.setups.stats[station]["timed_out"] += verdict == _OPEN
                self.refused[station, channel >> 6] |= bit(channel)
                self.withdraw(station, place)
            can_ask = self.asks and not last and not self.is_cut_off(station, event["time_us"])
            unsure = self.asks and self.may_have_lent(station, event["time_us"])
            channel = self.calls.pick(event, self.offer(event, can_ask, unsure))
            if channel == ASK:
                return ASK
            if channel != NO_CHANNEL and can_ask and (unsure or not has(self.calls.spectrum.nominal, station, channel)):
                self.claim(station, place, channel, number)
                return NO_CHANNEL
            # The report that frees the caller's old channel is still on its way.
            if channel == NO_CHANNEL and can_ask and number == 0 and is_handoff(event) and not self.calls.nominal_only:
                return NO_CHANNEL
        self.finish(event, place, channel, trace)
        return channel

    def offer(self, event: Event, can_ask: bool, unsure: bool) -> int:
        """List the channels that the station may take or claim."""
        station, spectrum, count = event["station"], self.calls.spectrum, 0
        for word in range(spectrum.held.shape[1]):
            channels = self.calls.usable_word(event, word) & ~self.claimed[station, word]
            channels &= ~spectrum.separation.barred_word(self.claimed, station, word)
            for entry in self.neighbours(station):
                channels &= ~self.claimed[self.interferers.members[entry], word]
            at_once = -1 if not self.asks else 0 if unsure else spectrum.nominal[station, word]
            count = spectrum.offer(
                count, word, channels & (at_once | ~self.refused[station, word] if can_ask else at_once)
            )
        return count

    def is_cut_off(self, station: Any, now_us: Any) -> bool:
        links = self.views.links
        tick_us = links.last_tick_due(now_us)
        for entry in self.neighbours(station):
            other = self.interferers.members[entry]
            in_touch = links.surely_passes(links.message(other, tick_us), other, station)
            if not in_touch and self.leases.is_silent(other, station, now_us):
                return True
        return False

    def may_have_lent(self, station: Any, now_us: Any) -> bool:
        if self.views.links.ever_struck[station]:
            for entry in self.neighbours(station):
                if self.leases.may_have_lent(station, self.interferers.members[entry], now_us):
                    return True
        return False

    def claim(self, station: Any, place: Any, channel: Any, number: Any) -> None:
        setup = self.setups.waiting[station, place]
        setup["channel"], setup["first_round"] = channel, number
        self.claimed[station, channel >> 6] |= bit(channel)
        self.repeats[station] += 1
        self.setups.stats[station]["claims"] += 1

    def withdraw(self, station: Any, place: Any) -> None:
        setup = self.setups.waiting[station, place]
        if setup["channel"] != NO_CHANNEL:
            self.claimed[station, setup["channel"] >> 6] &= ~bit(setup["channel"])
        setup["channel"] = NO_CHANNEL

    def finish(self, event: Event, place: Any, channel: Any, trace: Trace) -> None:
        station = event["station"]
        self.withdraw(station, place)
        self.setups.end(self.calls, event, place, channel, trace)
        for word in range(0 if self.setups.stats[station]["waiting"] else self.refused.shape[1]):
            self.refused[station, word] = 0

    def read_answers(self, event: Event, first_round: Any, channel: Any) -> int:
        """A refusal in an earlier round would have ended the claim, so of those it only matters who answered."""
        station, links, latest, verdict = event["station"], self.views.links, round_of(event) - 1, _AGREED
        for entry in self.neighbours(station):
            other, answer = self.interferers.members[entry], _OPEN
            for number in range(latest, first_round - 1, -1):
                sent_us = self.setups.sent_us(event, number)
                arrived, answered = links.is_answered(station, other, sent_us)
                self.setups.stats[station]["messages"] += arrived and number == latest
                if answered or links.is_down(other, sent_us + links.delay_us):
                    refuses = (
                        answered
                        and number == latest
                        and self.objects(other, station, channel, sent_us + links.delay_us)
                    )
                    answer = _REFUSED if refuses else _AGREED
                    break
            verdict = max(verdict, answer)
        return verdict

    def objects(self, other: Any, station: Any, channel: Any, time_us: Any) -> bool:
        """Whether the other station held or claimed the channel at that time, or one that is too close to it."""
        gap = self.calls.spectrum.separation.gap_to(station, other)
        for close in range(max(channel - gap + 1, 0), min(channel + gap, self.calls.spectrum.channels)):
            if self.holds_or_claims(other, close, time_us):
                return True
        return False

    def holds_or_claims(self, station: Any, channel: Any, time_us: Any) -> bool:
        """Whether the station held or claimed the channel at that time."""
        row, versions, word = self.views.row_at(station, time_us), self.views.versions, channel >> 5
        if row == NO_VERSION:
            return False
        return (versions[row, word] | versions[row, word + 2 * self.claimed.shape[1]]) & bit(channel & 31) != 0

    def on_departure(self, event: Event, place: Any, trace: Trace) -> Any:
        """A call that ends while it waits counts as blocked. A station that is cut off returns its loans first."""
        station, calls = event["station"], self.calls
        if place != NO_SLOT:
            self.finish(event, place, NO_CHANNEL, trace)
            return NO_CHANNEL
        slot, count, borrowed = calls.slot_of(event), calls.ledger[station]["channels_in_use"], 0
        candidates = calls.spectrum.candidates
        if self.asks and self.is_cut_off(station, event["time_us"]):
            for held in range(count):
                if not has(calls.spectrum.nominal, station, candidates[held]):
                    candidates[borrowed] = candidates[held]
                    borrowed += 1
        return calls.release(event, slot, borrowed if borrowed else count, trace)

    def on_timer(self, event: Event, trace: Trace) -> Any:
        if event["kind"] == REVIEW:
            for entry in self.neighbours(event["station"]):
                if self.leases.may_expire(event["station"], self.interferers.members[entry], event["time_us"]):
                    self.return_loans(event, self.interferers.members[entry], trace)
            return NO_CHANNEL
        if not self.calls.on_timer(event, trace):
            return ASK
        while event["kind"] == DOWN and self.setups.stats[event["station"]]["waiting"]:
            self.finish(event, 0, NO_CHANNEL, trace)
        return NO_CHANNEL

    def return_loans(self, event: Event, lender: Any, trace: Trace) -> None:
        """Drop the calls on a lender's nominal channels, or too close to them."""
        station, calls = event["station"], self.calls
        gap = calls.spectrum.separation.gap_to(station, lender)
        for slot in range(calls.ledger[station]["channels_in_use"] - 1, -1, -1):
            channel = np.int64(calls.slot_channels[station, slot])
            if widened(calls.spectrum.nominal, lender, channel >> 6, gap) & bit(channel):
                calls.drop(event, slot, trace)
