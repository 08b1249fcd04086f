"""What a station does with a call."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policy import CallPolicy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum, has
from bs_agent.calls.traffic import ARRIVE, PING_PONG, call_of, is_departure, is_handoff, point_of
from bs_agent.host.model import ASK
from bs_agent.host.sets import block_of, lane_of
from bs_agent.host.trace import Trace, fold
from simclock.arrays import Array
from simclock.errors import RunError
from simclock.events import DOWN, TIMER, Event, is_timer
from simclock.jit.kernel import jit_methods

TRACE_ACTIONS = ("take", "release", "block")
TAKE, RELEASE, BLOCK = range(3)
NO_SLOT = -1

# A record is 64 bytes, one line of the processor's cache. A longer one costs speed on large networks.
LEDGER = np.dtype(
    [
        ("digest", np.uint64),
        ("events", np.int64),
        ("new_calls", np.int64),
        ("handoffs", np.int64),
        ("moves", np.int64),
        ("new_calls_blocked", np.uint32),
        ("handoffs_blocked", np.uint32),
        ("calls_dropped", np.uint32),
        ("reuse_violations", np.uint32),
        ("channels_in_use", np.int32),
        ("outages", np.int32),  # how many hold the station down now
    ]
)


@jit_methods
class CallStations(NamedTuple):
    spectrum: Spectrum
    policy: CallPolicy
    guard: int
    nominal_only: bool
    live: Array  # reported: whether the call that last left the station was real, and so goes on if handed off
    ledger: Array
    ping_pongs: Array
    slot_calls: Array  # per owned station, its calls in progress,
    slot_channels: Array  # and their channels

    def act(self, event: Event, trace: Trace) -> bool:
        if event["kind"] == ARRIVE:
            return self.is_void(event) or self.arrive(event, trace)
        if is_timer(event):
            return self.on_timer(event, trace)
        return self.depart(event, trace)

    def hear(self, event: Event) -> None:
        self.spectrum.catch_up(event["station"])

    def skip(self, event: Event) -> None:
        """Called in place of `act` for an event that an outer layer has dealt with."""

    def is_void(self, arrival: Event) -> bool:
        return is_handoff(arrival) and not self.live[arrival["other"]]

    def arrive(self, event: Event, trace: Trace) -> bool:
        channel = self.choose(event)
        if channel != ASK:
            self.settle(event, is_handoff(event), channel, trace)
            self.audit(event, channel, trace)
        return channel != ASK

    def choose(self, event: Event) -> Any:
        self.policy.observe(self.spectrum, event)
        return self.pick(event, self.list_candidates(event))

    def list_candidates(self, arrival: Event) -> int:
        count = 0
        for word in range(self.spectrum.held.shape[1]):
            count = self.spectrum.offer(count, word, self.usable_word(arrival, word))
        return count

    def usable_word(self, arrival: Event, word: int) -> Any:
        station, spectrum = arrival["station"], self.spectrum
        channels = spectrum.eligible_word(station, word) & ~spectrum.separation.barred_word(
            spectrum.held, station, word
        )
        channels &= spectrum.nominal[station, word] if self.nominal_only else -1
        return spectrum.rule.admissible(spectrum, station, point_of(arrival), word, channels)

    def pick(self, event: Event, count: int) -> Any:
        """The channel for an arriving call among the candidates, or NO_CHANNEL, or ASK."""
        if self.ledger[event["station"]]["outages"]:
            return NO_CHANNEL
        if count <= (0 if is_handoff(event) else self.guard):
            return ASK if self.policy.on_block(self.spectrum, event) else NO_CHANNEL
        return np.int64(self.policy.choose_take(self.spectrum, event, count))

    def settle(self, event: Event, handoff: bool, channel: Any, trace: Trace) -> None:
        """Give an arriving call its channel, or block it."""
        station = event["station"]
        ledger = self.ledger[station]
        ledger["handoffs"] += handoff
        ledger["new_calls"] += not handoff
        if event["size"] >= PING_PONG:
            self.ping_pongs[station] += 1
        if channel == NO_CHANNEL:
            ledger["handoffs_blocked"] += handoff
            ledger["new_calls_blocked"] += not handoff
            self.spectrum.blocked[block_of(station), lane_of(station)] += 1
        else:
            if not 0 <= channel < self.spectrum.channels or has(self.spectrum.held, station, channel):
                raise RunError("the policy gave a call a channel that is in use at its station, or does not exist")
            slot = np.uint32(ledger["channels_in_use"])
            self.slot_calls[station, slot], self.slot_channels[station, slot] = call_of(event), channel
            ledger["channels_in_use"] += 1
            self.spectrum.meter.place(station, channel, point_of(event))
            self.spectrum.flip(station, channel, 1)
        trace.write(event, station, BLOCK if channel == NO_CHANNEL else TAKE, channel)
        self.conclude(event, channel, 0 if channel == NO_CHANNEL else 1)

    def audit(self, event: Event, taken: Any, trace: Trace) -> None:
        """Check and measure the channel that a call has just been put on, if any, against the true reports."""
        station, spectrum = event["station"], self.spectrum
        if taken >= 0:
            self.ledger[station]["reuse_violations"] += spectrum.breaches(station, taken, is_departure(event))
            spectrum.meter.measure(spectrum.held, station, taken, not is_departure(event), trace)

    def depart(self, event: Event, trace: Trace) -> bool:
        slot = self.slot_of(event)
        self.live[event["station"]] = slot != NO_SLOT
        if slot == NO_SLOT:
            return True
        taken = self.release(event, slot, self.ledger[event["station"]]["channels_in_use"], trace)
        self.audit(event, taken, trace)
        return taken != ASK

    def release(self, event: Event, slot: Any, count: Any, trace: Trace) -> Any:
        """End a call, giving up the candidate that the policy chooses. Return as `end_call` does, or ASK."""
        self.policy.observe(self.spectrum, event)
        freed = np.int64(self.slot_channels[event["station"], slot])
        count = self.spectrum.rule.keep_movable(self.spectrum, event["station"], np.int64(count), freed)
        channel = np.int64(self.policy.choose_release(self.spectrum, event, count, freed))
        return ASK if channel == ASK else self.end_call(event, slot, channel, trace)

    def slot_of(self, event: Event) -> Any:
        """Where the event's call is, or NO_SLOT. The station's channels become the candidates."""
        station, found = event["station"], NO_SLOT
        for slot in range(self.ledger[station]["channels_in_use"]):
            self.spectrum.candidates[slot] = self.slot_channels[station, slot]
            found = slot if self.slot_calls[station, slot] == call_of(event) else found
        return found

    def slot_on(self, station: Any, channel: Any) -> Any:
        found = NO_SLOT
        for slot in range(self.ledger[station]["channels_in_use"]):
            found = slot if self.slot_channels[station, slot] == channel else found
        return found

    def end_call(self, event: Event, slot: Any, channel: Any, trace: Trace) -> Any:
        """End the call in this slot and give up the channel.

        If another call has that, it moves to the freed one, which is returned; otherwise NO_CHANNEL is.
        """
        station = event["station"]
        freed, emptied = self.slot_channels[station, slot], self.slot_on(station, channel)
        if emptied == NO_SLOT:
            raise RunError("the policy gave up a channel that its station does not hold")
        self.slot_calls[station, slot] = self.slot_calls[station, emptied]
        self.ledger[station]["moves"] += emptied != slot
        trace.write(event, station, RELEASE, freed)
        if len(trace.rows) and emptied != slot:
            trace.write(event, station, RELEASE, channel)
            trace.write(event, station, TAKE, freed)
        if emptied != slot:
            self.spectrum.meter.move(station, channel, freed)
            self.spectrum.rule.follow(self.spectrum, station, freed)
        self.vacate(station, emptied)
        self.conclude(event, channel, -1)
        return np.int64(freed) if emptied != slot else NO_CHANNEL

    def vacate(self, station: Any, slot: Any) -> None:
        self.spectrum.flip(station, self.slot_channels[station, slot], -1)
        self.ledger[station]["channels_in_use"] -= 1
        last = np.uint32(self.ledger[station]["channels_in_use"])
        self.slot_calls[station, slot] = self.slot_calls[station, last]
        self.slot_channels[station, slot] = self.slot_channels[station, last]

    def conclude(self, event: Event, channel: Any, change: int) -> None:
        ledger = self.ledger[event["station"]]
        ledger["events"] += 1
        ledger["digest"] = fold(ledger["digest"], event, channel)
        self.policy.learn(self.spectrum, event, channel, change)

    def on_timer(self, event: Event, trace: Trace) -> bool:
        """Wake the policy; or go down, dropping every call; or come back. Return as `act` does."""
        if event["kind"] == TIMER:
            return not bool(self.policy.on_timer(self.spectrum, event))
        self.ledger[event["station"]]["outages"] += 1 if event["kind"] == DOWN else -1
        while self.ledger[event["station"]]["outages"] and self.ledger[event["station"]]["channels_in_use"]:
            self.drop(event, 0, trace)
        return True

    def drop(self, event: Event, slot: Any, trace: Trace) -> None:
        station = event["station"]
        channel = np.int64(self.slot_channels[station, slot])
        self.ledger[station]["calls_dropped"] += 1
        trace.write(event, station, RELEASE, channel)
        self.vacate(station, slot)
        self.conclude(event, channel, -1)
