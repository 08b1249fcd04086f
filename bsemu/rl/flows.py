"""What an agent observes of flows. docs/environments.md lays the numbers out."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.flows.policies.user import FACTS, FlowView, wire_flows
from bs_agent.flows.policy import KEEP, PASS, FlowPolicySettings
from bs_agent.host.partition import Partition
from bs_agent.metrics import Counters
from bs_agent.plugins.view import OTHER, ROW, Neighbourhood
from bs_agent.service import Setup
from bsemu.rl.models import LARGEST
from bsemu.rl.policy import DecisionSettings
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.jit.kernel import jit_methods

_LOCAL_SIZE = 2 * len(FACTS)
_STATION_SIZE = 5


@jit_methods
class FlowObserver(NamedTuple):
    shows_network: bool

    def show(self, view: FlowView, observation: Array, mask: Array) -> int:
        mask[KEEP] = mask[PASS] = 1
        for place, fact in enumerate(view.tables.facts.flat):
            observation[place] = fact
        if self.shows_network:
            self.show_network(view.neighbourhood, view.tables.loads, observation.flat, _LOCAL_SIZE)
        return KEEP

    def show_network(self, neighbourhood: Neighbourhood, loads: Array, numbers: Any, start: int) -> None:
        context = neighbourhood.context
        for row in range(len(loads)):
            load, first = loads[row], start + neighbourhood.numbers[row] * _STATION_SIZE
            workload_s = max(load["idle_at_s"] - loads[context[ROW]]["time_s"], 0.0)
            marks = np.float64(row == context[ROW]), np.float64(row == context[OTHER])
            for place, fact in enumerate((load["users"], load["centre"], workload_s, *marks)):
                numbers[first + place] = fact

    def show_state(self, stations: Any, state: Array) -> None:
        self.show_network(stations.policy.neighbourhood, stations.queues.loads, state.flat, 0)


class FlowDecisions(DecisionSettings, FlowPolicySettings):
    wire: ClassVar = staticmethod(wire_flows)

    def observer(self, partition: Partition) -> FlowObserver:
        return FlowObserver(self._shows_network())

    def observation_shape(self, network: CellPlan | Partition) -> tuple[int, ...]:
        return (_LOCAL_SIZE + self._shows_network() * network.stations * _STATION_SIZE,)

    def state_shape(self, plan: CellPlan) -> tuple[int, int]:
        return plan.stations, _STATION_SIZE

    def bounds(self) -> tuple[float, float]:
        return 0, LARGEST

    def choices(self, channels: int) -> list[int]:
        return [KEEP, PASS]

    def cost(self, setup: Setup, counters: Counters) -> float:
        return float(counters["user_seconds"].sum())

    def _shows_network(self) -> bool:
        return self.central and self.observation == "plain"
