"""What a station does with a flow."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.flows.policy import KEEP, NO_VERDICT, PASS, FlowPolicy
from bs_agent.flows.queues import Queues
from bs_agent.flows.rates import Rates
from bs_agent.flows.traffic import ADMIT, ARRIVE, DECIDE, REPORT
from bs_agent.flows.zones import CENTRE, Zones
from bs_agent.host.model import ASK
from bs_agent.host.trace import Trace, fold
from simclock.arrays import Array
from simclock.events import DOWN, TIMER, UP, Event, is_timer
from simclock.jit.kernel import jit_methods
from simclock.settings import SECOND_US

TRACE_ACTIONS = ("admit_centre", "admit_shared", "block", "down", "up")
ADMIT_CENTRE, ADMIT_SHARED, BLOCK, GO_DOWN, COME_UP = range(5)
_NO_CHANNEL = -1


@jit_methods
class FlowStations(NamedTuple):
    queues: Queues
    zones: Zones
    rates: Rates
    policy: FlowPolicy
    verdict: Array  # reported: the station's last, which travels with the flow
    outages: (
        Array  # per owned or halo station: how many hold it down now. All know of an outage, so it is in no report.
    )
    is_full: Array  # one flag: the loop was left for a larger pool of flows
    waited_s: Array  # one number: how long the event's flow has waited for answers over the backhaul

    def act(self, event: Event, trace: Trace) -> bool:
        station, kind = event["station"], event["kind"]
        if not self.queues.heaps.make_room(station):
            self.is_full[0] = True
            return False
        time_s = event["time_us"] / SECOND_US
        if kind != ADMIT or self.queues.loads[station]["time_s"] < time_s:  # It may have caught up to report.
            self.queues.catch_up(station, time_s)
        verdict, zone, chosen = np.int64(NO_VERDICT), np.uint64(CENTRE), kind == ARRIVE
        if kind == DECIDE:
            zone = self.zones.between(station, event["other"])
            self.find_rates(event, zone)
            verdict = self.decide(event, zone)
            if verdict == ASK:
                return False
            self.verdict[station], chosen = verdict, verdict == KEEP
        elif kind == ADMIT:
            verdict = np.int64(self.verdict[event["other"]])
            zone, chosen = self.zones.between(station, event["other"]), verdict == PASS
            self.find_rates(event, zone)
        elif kind == ARRIVE:
            self.find_rates(event, zone)
        elif kind == TIMER:
            if self.policy.on_timer(self.queues.loads, self.zones, event):
                return False
            starts = self.zones.adjacency.starts  # What the policy publishes goes to every adjacent station.
            self.queues.ledger[station]["reports"] += starts[np.int64(station) + 1] - starts[station]
            return True
        elif is_timer(event):
            self.switch(event, trace)
        self.queues.ledger[station]["reports"] += (kind == REPORT) | (kind == DECIDE)
        if chosen:
            self.serve(event, zone, trace)
        self.policy.learn(self.queues.loads, self.zones, event, verdict)
        return True

    def hear(self, event: Event) -> None:
        self.outages[event["station"]] += np.int32(event["kind"] == DOWN) - np.int32(event["kind"] == UP)

    def find_rates(self, event: Event, zone: Any) -> None:
        if self.rates.is_on():
            here_mbps, there_mbps, self.zones.elasticity[0] = self.rates.of(event, self.outages)
            self.zones.peak_mbps[event["station"], zone] = here_mbps
            self.zones.far_mbps[event["station"], zone] = there_mbps

    def decide(self, event: Event, zone: Any) -> Any:
        if self.outages[event["other"]]:
            return KEEP
        if self.outages[event["station"]]:
            return PASS
        return np.int64(self.policy.choose(self.queues.loads, self.zones, event, zone))

    def serve(self, event: Event, zone: Any, trace: Trace) -> None:
        station = event["station"]
        ledger = self.queues.ledger[station]
        if self.outages[station]:
            ledger["flows_blocked"] += 1
            trace.write(event, station, BLOCK, _NO_CHANNEL)
        else:
            peak_mbps = self.zones.peak_mbps[station, zone]
            self.queues.admit(station, zone, peak_mbps, event["size"], self.waited_s[0])
            if self.rates.is_on():
                self.rates.add(station, event["time_us"] / SECOND_US, event["size"] / peak_mbps)
            trace.write(event, station, ADMIT_CENTRE if zone == CENTRE else ADMIT_SHARED, _NO_CHANNEL)
        ledger["digest"] = fold(ledger["digest"], event, self.queues.heaps.heaps[station]["count"])

    def switch(self, event: Event, trace: Trace) -> None:
        """Go down, dropping every flow, or come back."""
        station = event["station"]
        was_up = not self.outages[station]
        self.hear(event)
        if was_up:
            self.queues.drop_all(station)
        if was_up or not self.outages[station]:
            self.queues.ledger[station]["down_seconds"] += event["time_us"] / SECOND_US * (-1 if was_up else 1)
        trace.write(event, station, GO_DOWN if event["kind"] == DOWN else COME_UP, _NO_CHANNEL)
