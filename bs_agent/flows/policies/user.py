"""A user's own policy for flows, and what it sees. docs/own-policy.md is its manual."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.flows.policy import ASK, KEEP, PASS, FlowPolicySettings, flow_policy
from bs_agent.flows.zones import Zones, ZoneTable
from bs_agent.model import Agent, Memory, Model
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.user.sealing import sealed
from bs_agent.user.settings import UserPolicySettings
from bs_agent.user.view import FIRST_FREE, OTHER, ROW, Circle, View, copy_row
from simclock.arrays import Array
from simclock.events import Event
from simclock.kernel import compiled
from simclock.streams import CHOICES, Key, stream

ZONE = FIRST_FREE  # a place in the moment
USERS, CENTRE_USERS, WORKLOAD_S, PEAK_MBPS = FACTS = range(4)


@compiled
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

    def allows(self, moment: Array, choice: Any) -> bool:
        return KEEP <= choice <= PASS

    def rule(self, moment: Array) -> str:
        return f"HERE ({KEEP}) or THERE ({PASS})"

    def copy_station(self, row: Any, copy: "Sides", place: Any) -> None:
        pass

    def copy_decision(self, moment: Array, copy: "Sides") -> None:
        for side in (KEEP, PASS):
            copy_row(self.facts, side, copy.facts, side)


@sealed
class FlowView(View):
    """A side is HERE or THERE. The reward is minus the user-seconds at both since this zone's last decision."""

    __slots__ = ()

    @property
    def zone(self) -> int:
        """Which of the station's shared zones the flow is in: they are numbered from 0, one per adjacent station."""
        return self.circle.moment[ZONE]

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
        return self.circle.reported(self.circle.moment[OTHER if self.tables.checked(side) else ROW], slot)


@flow_policy
class UsersFlows(NamedTuple):
    key: Key
    circle: Circle
    numbers: Array
    facts: Array
    paid: Array  # per own station and zone: the user-seconds that its rewards have told of
    decider: Any

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        station, other, circle = event["station"], event["other"], self.circle
        answer = self.decider.take_answer(station)
        if answer != ASK:
            return answer
        circle.begin(event, 0, self.numbers[station], self.key)
        circle.moment[ZONE] = np.int64(zone) - 1
        cost = loads[station]["user_seconds"] + loads[other]["user_seconds"]
        circle.reward[0], self.paid[station, zone] = self.paid[station, zone] - cost, cost
        sides = Sides(self.facts, loads)
        sides.fill(KEEP, station, loads[station]["time_s"], zones.peak_mbps[station, zone])
        sides.fill(PASS, other, loads[station]["time_s"], zones.far_mbps[station, zone])
        return self.decider.decide(FlowView(circle, sides))


class UserSettings(UserPolicySettings, FlowPolicySettings):
    """Your own class, in plain Python or compiled. Other keys go to its __init__."""

    model_config = UserPolicySettings.model_config  # The last base's would refuse those keys.
    methods: ClassVar = ("choose_station",)

    def wire(self, setup: Setup, piece: Piece, circle: Circle, decider: Any, methods: int) -> Agent:
        paid = np.zeros((piece.own, ZoneTable.of(piece).shares.shape[1]))
        policy = UsersFlows(stream(setup.seed, CHOICES), circle, piece.index, _no_facts(), paid, decider)
        return Agent(policy, Memory(private={"user.paid": paid}))

    def small_view(self, circle: Circle, piece: Piece) -> FlowView:
        return FlowView(circle, Sides(_no_facts(), np.zeros(0)))

    def live_view(self, model: Model) -> FlowView:
        policy = model.agent.policy
        return FlowView(policy.circle, Sides(policy.facts, np.zeros(0)))


def _no_facts() -> Array:
    return np.zeros((2, len(FACTS)))
