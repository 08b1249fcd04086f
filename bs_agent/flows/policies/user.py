"""A user's own policy for flows, and what it sees. docs/own-policy.md is its manual."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.flows.policy import KEEP, PASS, FlowPolicySettings, flow_policy
from bs_agent.flows.queues import LOAD
from bs_agent.flows.traffic import key_of
from bs_agent.flows.zones import CENTRE, Zones, ZoneTable
from bs_agent.host.mailbox import copy_row
from bs_agent.host.model import ASK, Agent, Memory, Model
from bs_agent.host.partition import Partition
from bs_agent.plugins.declarations import Requests
from bs_agent.plugins.settings import UserPolicySettings
from bs_agent.plugins.view import FIRST_FREE, ON_TIMER, OTHER, ROW, TAKE, TIME_US, Neighbourhood, View
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.opaque import opaque_view
from simclock.settings import SECOND_US
from simclock.streams import CHOICES, Key, stream

ZONE = FIRST_FREE  # a place in the decision's context
USERS, CENTRE_USERS, WORKLOAD_S, PEAK_MBPS = FACTS = range(4)


@jit_methods
class Sides(NamedTuple):
    facts: Array  # a row for KEEP, which is the station itself, and one for PASS
    loads: Array  # of the host's rows, which only a centralized agent is shown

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
        for row in range(len(copy.loads)):
            copy.loads[row] = self.loads[row]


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

    def station_of(self, side: int) -> int:
        """That station's place in the cell plan."""
        return self.neighbourhood.numbers[self.neighbourhood.context[OTHER if self.tables.checked(side) else ROW]]

    def users_at(self, station: int) -> int:
        """For a centralized agent: the flows in progress at any station, as of its last arrival."""
        return int(self.tables.loads[self.neighbourhood.row_at(station)]["users"])

    def workload_at(self, station: int) -> float:
        """For a centralized agent: the airtime that they still need, in seconds."""
        idle_at_s = self.tables.loads[self.neighbourhood.row_at(station)]["idle_at_s"]
        return max(idle_at_s - self.neighbourhood.context[TIME_US] / SECOND_US, 0.0)


@flow_policy
class UsersFlows(NamedTuple):
    key: Key
    neighbourhood: Neighbourhood
    facts: Array
    last_cost: Array  # per owned station and zone: the user-seconds that its rewards have told of
    decider: Any

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        return self.ask(loads, zones, event, TAKE, zone)

    def on_timer(self, loads: Array, zones: Zones, event: Event) -> bool:
        return self.ask(loads, zones, event, ON_TIMER, np.uint64(CENTRE)) == ASK

    def ask(self, loads: Array, zones: Zones, event: Event, method: int, zone: Any) -> Any:
        station, neighbourhood = event["station"], self.neighbourhood
        answer = self.decider.take_answer(station)
        if answer != ASK:
            return answer
        neighbourhood.begin(event, method, key_of(event, self.key))
        neighbourhood.context[ZONE], other = np.int64(zone) - 1, np.uint64(neighbourhood.context[OTHER])
        neighbourhood.reward[0] = self.reward(loads, station, other, zone)
        sides = Sides(self.facts, loads)
        sides.fill(KEEP, station, loads[station]["time_s"], zones.peak_mbps[station, zone] if zone else np.nan)
        sides.fill(PASS, other, loads[station]["time_s"], zones.far_mbps[station, zone] if zone else np.nan)
        return self.decider.decide(FlowView(neighbourhood, sides))

    def reward(self, loads: Array, station: Any, other: Any, zone: Any) -> Any:
        cost = loads[station]["user_seconds"] + (loads[other]["user_seconds"] if zone else 0.0)
        own = self.neighbourhood.own_row(station)
        if self.neighbourhood.is_central():
            cost, zone = 0.0, np.uint64(CENTRE)
            for row in range(len(loads)):
                cost += loads[row]["user_seconds"]
        reward, self.last_cost[own, zone] = self.last_cost[own, zone] - cost, cost
        return reward


def wire_flows(setup: Setup, partition: Partition, around: Neighbourhood, decider: Any, requests: Requests) -> Agent:
    """The policy that puts a station's decisions to this decider."""
    last_cost = np.zeros((partition.owned, ZoneTable.of(partition).shares.shape[1]))
    policy = UsersFlows(stream(setup.seed, CHOICES), around, _no_facts(), last_cost, decider)
    return Agent(policy, Memory(private={"user.last_cost": last_cost}))


class UserSettings(UserPolicySettings, FlowPolicySettings):
    """Your own class, in plain Python or compiled. Other keys go to its __init__."""

    model_config = UserPolicySettings.model_config  # The last base's would refuse those keys.
    methods: ClassVar = ("choose_station", "", "", "", "on_timer")
    wire: ClassVar = staticmethod(wire_flows)

    def minimised(self) -> str:
        return "transfer_time_s"

    def small_view(self, around: Neighbourhood, partition: Partition, requests: Requests) -> FlowView:
        return FlowView(around, Sides(_no_facts(), np.zeros(len(around.rows), LOAD)))

    def live_view(self, model: Model) -> FlowView:
        policy = model.agent.policy
        return FlowView(policy.neighbourhood, Sides(policy.facts, model.core.queues.loads))


def _no_facts() -> Array:
    return np.zeros((2, len(FACTS)))
