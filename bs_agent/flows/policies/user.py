"""A user's own policy for flows, and what it sees. docs/own-policy.md is its manual."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.flows.policy import KEEP, PASS, FlowPolicySettings, flow_policy
from bs_agent.flows.traffic import key_of
from bs_agent.flows.zones import Zones, ZoneTable
from bs_agent.host.mailbox import copy_row
from bs_agent.host.model import ASK, Agent, Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.plugins.settings import UserPolicySettings
from bs_agent.plugins.view import FIRST_FREE, OTHER, ROW, Neighbourhood, View
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.opaque import opaque_view
from simclock.streams import CHOICES, Key, stream

ZONE = FIRST_FREE  # a place in the decision's context
USERS, CENTRE_USERS, WORKLOAD_S, PEAK_MBPS = FACTS = range(4)


@jit_methods
class Sides(NamedTuple):
    facts: Array  # a row for KEEP, which is the station itself, and one for PASS
    loads: Array  # not in the view

    def checked(self, side: Any) -> int:
        if side != KEEP and side != PASS:
            raise IndexError("no such side: there are HERE and THERE")
        return PASS if side else KEEP

    def fill(self, side: int, row: Any, time_s: Any, peak_mbps: Any) -> None:
        load, facts = self.loads[row], self.facts
        facts[side, USERS], facts[side, CENTRE_USERS] = load["users"], load["centre"]
        facts[side, WORKLOAD_S], facts[side, PEAK_MBPS] = max(load["idle_at_s"] - time_s, 0.0), peak_mbps

    def allows(self, context: Array, choice: Any) -> bool:
        return KEEP <= choice <= PASS

    def rule(self, context: Array) -> str:
        return f"HERE ({KEEP}) or THERE ({PASS})"

    def copy_station(self, row: Any, copy: "Sides", place: Any) -> None:
        pass

    def copy_decision(self, context: Array, copy: "Sides") -> None:
        for side in (KEEP, PASS):
            copy_row(self.facts, side, copy.facts, side)


@opaque_view
class FlowView(View):
    """A side is HERE or THERE. The reward is minus the user-seconds at both since this zone's last decision."""

    __slots__ = ()

    @property
    def zone(self) -> int:
        """Which of the station's shared zones the flow is in: they are numbered from 0, one per adjacent station."""
        return self.neighbourhood.context[ZONE]

    def users(self, side: int) -> int:
        """The flows in progress."""
        return int(self.tables.facts[self.tables.checked(side), USERS])

    def centre_users(self, side: int) -> int:
        """Those of them in the station's centre."""
        return int(self.tables.facts[self.tables.checked(side), CENTRE_USERS])

    def workload_s(self, side: int) -> float:
        """The airtime that they still need."""
        return self.tables.facts[self.tables.checked(side), WORKLOAD_S]

    def peak_mbps(self, side: int) -> float:
        """The rate that this flow would get there alone."""
        return self.tables.facts[self.tables.checked(side), PEAK_MBPS]

    def reported(self, side: int, slot: int) -> float:
        """One of the numbers in that station's last report."""
        row = self.neighbourhood.context[OTHER if self.tables.checked(side) else ROW]
        return self.neighbourhood.reported(row, slot)


@flow_policy
class UsersFlows(NamedTuple):
    key: Key
    neighbourhood: Neighbourhood
    numbers: Array
    facts: Array
    last_cost: Array  # per owned station and zone: the user-seconds that its rewards have told of
    decider: Any

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        station, other, neighbourhood = event["station"], event["other"], self.neighbourhood
        answer = self.decider.take_answer(station)
        if answer != ASK:
            return answer
        neighbourhood.begin(event, 0, self.numbers[station], key_of(event, self.key))
        neighbourhood.context[ZONE] = np.int64(zone) - 1
        cost = loads[station]["user_seconds"] + loads[other]["user_seconds"]
        neighbourhood.reward[0], self.last_cost[station, zone] = self.last_cost[station, zone] - cost, cost
        sides = Sides(self.facts, loads)
        sides.fill(KEEP, station, loads[station]["time_s"], zones.peak_mbps[station, zone])
        sides.fill(PASS, other, loads[station]["time_s"], zones.far_mbps[station, zone])
        return self.decider.decide(FlowView(neighbourhood, sides))


class UserSettings(UserPolicySettings, FlowPolicySettings):
    """Your own class, in plain Python or compiled. Other keys go to its __init__."""

    model_config = UserPolicySettings.model_config  # The last base's would refuse those keys.
    methods: ClassVar = ("choose_station",)

    def wire(self, setup: Setup, partition: Partition, around: Neighbourhood, decider: Any, methods: int) -> Agent:
        last_cost = np.zeros((partition.owned, ZoneTable.of(partition).shares.shape[1]))
        policy = UsersFlows(stream(setup.seed, CHOICES), around, partition.index, _no_facts(), last_cost, decider)
        return Agent(policy, Memory(private={"user.last_cost": last_cost}))

    def small_view(self, around: Neighbourhood, partition: Partition) -> FlowView:
        return FlowView(around, Sides(_no_facts(), np.zeros(0)))

    def live_view(self, model: Model) -> FlowView:
        policy = model.agent.policy
        return FlowView(policy.neighbourhood, Sides(policy.facts, np.zeros(0)))


def _no_facts() -> Array:
    return np.zeros((2, len(FACTS)))
