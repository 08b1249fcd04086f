"""What an agent observes of flows. docs/environments.md lays the numbers out."""

from typing import ClassVar, NamedTuple

import numpy as np

from bs_agent.flows.policies.user import FACTS, FlowView, UserSettings
from bs_agent.flows.policy import KEEP, PASS
from bs_agent.plugins.view import OTHER, ROW
from bsemu.rl.policy import EnvironmentSettings
from simclock.arrays import Array
from simclock.jit.kernel import jit_methods

_LOCAL_SIZE = 2 * len(FACTS)
_STATION_SIZE = 5


@jit_methods
class FlowObserver(NamedTuple):
    observation: Array
    mask: Array
    cost: Array  # one number: the user-seconds reported so far in the whole network
    numbers: Array  # each station's place in the plan; empty for a local observation
    interferers: Array

    def show(self, view: FlowView) -> None:
        context, loads = view.neighbourhood.context, view.tables.loads
        for place, fact in enumerate(view.tables.facts.flat):
            self.observation[place] = fact
        self.cost[0] = 0
        for row in range(len(self.numbers)):
            load, start = loads[row], _LOCAL_SIZE + self.numbers[row] * _STATION_SIZE
            workload_s = max(load["idle_at_s"] - loads[context[ROW]]["time_s"], 0.0)
            marks = np.float64(row == context[ROW]), np.float64(row == context[OTHER])
            for place, fact in enumerate((load["users"], load["centre"], workload_s, *marks)):
                self.observation[start + place] = fact
            self.cost[0] += load["user_seconds"]


class EnvironmentPolicy(EnvironmentSettings, UserSettings):
    observer: ClassVar = FlowObserver
    costs: ClassVar = ("user_seconds",)
    highest: ClassVar = float(np.finfo(np.float32).max)

    def observation_size(self, stations: int, channels: int) -> int:
        return _LOCAL_SIZE + self.whole * stations * _STATION_SIZE

    def choices(self, channels: int) -> list[int]:
        return [KEEP, PASS]
