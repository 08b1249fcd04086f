"""Stations that set a bias for each shared zone once a period. docs/parallel-environment.md lays the numbers out."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.flows.policy import KEEP, PASS, FlowPolicySettings, flow_policy
from bs_agent.flows.traffic import ADMIT, ARRIVE, DECIDE, key_of
from bs_agent.flows.zones import CENTRE, Zones
from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from bsemu.rl.periodic.policy import CLOCK_SIZE, Controls, PeriodicSettings
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.maths import exp
from simclock.streams import CHOICES, Key, stream, uniform

_LOAD_SIZE = 3  # users, their mean over the period, and workload
_OWN_SIZE, _ZONE_SIZE = _LOAD_SIZE + 1 + CLOCK_SIZE, _LOAD_SIZE + 4
_LOG_OF_FULL_BIAS = float(np.log(2))  # A bias of 1 doubles a station's rate in the comparison.


@flow_policy
class Biased(NamedTuple):
    controls: Controls
    key: Key
    offered_mb: Array  # per station and zone, in this period
    counted_s: Array  # per station: its user-seconds up to the last period's end,
    spent_s: Array  # and those in that period

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        """Where the two rates are equal, as without radio, a zone's users are taken to be spread evenly across it."""
        station, other, controls = event["station"], event["other"], self.controls
        theirs = controls.actions[controls.numbers[other], np.int64(zones.between(other, station)) - 1]
        lead = np.float64(theirs) - controls.actions[controls.numbers[station], np.int64(zone) - 1]
        here_mbps, there_mbps = zones.peak_mbps[station, zone], zones.far_mbps[station, zone]
        if here_mbps == there_mbps:
            return PASS if uniform(key_of(event, self.key), 0) < 0.5 + lead / 2 else KEEP
        return PASS if there_mbps * exp(lead * _LOG_OF_FULL_BIAS) > here_mbps else KEEP

    def learn(self, loads: Array, zones: Zones, event: Event, verdict: Any) -> None:
        if event["kind"] == ARRIVE:
            self.offered_mb[event["station"], CENTRE] += event["size"]
        elif event["kind"] == DECIDE or event["kind"] == ADMIT:
            self.offered_mb[event["station"], zones.between(event["station"], event["other"])] += event["size"]

    def on_timer(self, loads: Array, zones: Zones, event: Event) -> bool:
        """By the last station's timer, every station has caught up at its own."""
        if not self.controls.is_due(event):
            return False
        for station in range(len(loads)):
            self.spent_s[station] = loads[station]["user_seconds"] - self.counted_s[station]
            self.counted_s[station] = loads[station]["user_seconds"]
        clock = self.controls.clock()
        for station in range(len(loads)):
            self.show(loads, zones, station, clock)
        return True

    def show(self, loads: Array, zones: Zones, station: int, clock: tuple[Any, Any]) -> None:
        controls, first = self.controls, np.int64(zones.adjacency.starts[station])
        observation, spent_s = controls.observations[controls.numbers[station]], self.spent_s[station]
        for place, fact in enumerate((*self.load_of(loads, station), self.take_mbps(station, CENTRE), *clock)):
            observation[place] = fact
        for zone in range(1, 1 + np.int64(zones.adjacency.starts[station + 1]) - first):
            other = np.int64(zones.adjacency.members[first + zone - 1])
            start, spent_s = (
                _OWN_SIZE + (zone - 1) * (_ZONE_SIZE + controls.message_size()),
                spent_s + self.spent_s[other],
            )
            rates_mbps = np.float64(zones.peak_mbps[station, zone]), np.float64(zones.far_mbps[station, zone])
            facts = (*self.load_of(loads, other), self.take_mbps(station, zone), *rates_mbps, 1.0)
            for place, fact in enumerate(facts):
                observation[start + place] = fact
            for slot in range(controls.message_size()):
                observation[start + _ZONE_SIZE + slot] = controls.actions[
                    controls.numbers[other], controls.knobs + slot
                ]
        controls.rewards[controls.numbers[station]] = -spent_s

    def load_of(self, loads: Array, station: Any) -> tuple[Any, Any, Any]:
        load = loads[station]
        return (
            load["users"],
            self.spent_s[station] / self.controls.period_s,
            max(load["idle_at_s"] - load["time_s"], 0.0),
        )

    def take_mbps(self, station: int, zone: int) -> Any:
        mbps, self.offered_mb[station, zone] = self.offered_mb[station, zone] / self.controls.period_s, 0
        return mbps


class Biases(PeriodicSettings, FlowPolicySettings):
    def knobs(self, network: CellPlan | Partition) -> int:
        return max(int(network.adjacency.sizes().max()), 1)

    def observation_shape(self, network: CellPlan | Partition) -> tuple[int, ...]:
        return (_OWN_SIZE + self.knobs(network) * (_ZONE_SIZE + self.message_size),)

    def wire(self, setup: Setup, partition: Partition, controls: Controls) -> Agent:
        offered_mb, (counted_s, spent_s) = (
            np.zeros((partition.owned, 1 + controls.knobs)),
            np.zeros((2, partition.owned)),
        )
        policy = Biased(controls, stream(setup.seed, CHOICES), offered_mb, counted_s, spent_s)
        return Agent(policy, Memory(private={"controls.offered_mb": offered_mb, "controls.counted_s": counted_s}))
