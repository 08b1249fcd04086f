"""Stations that rank the channels once a period. docs/parallel-environment.md lays the numbers out."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.costs import LAST_COST, Costs, costs_of
from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import Spectrum
from bs_agent.calls.traffic import is_departure
from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from bsemu.rl.periodic.policy import CLOCK_SIZE, Controls, PeriodicSettings
from bsemu.rl.planes import Planes, planes_for
from cellplan.graph import Graph
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.events import Event
from simclock.settings import SECOND_US

_HELD, _NOMINAL, _NEAR = range(3)
_PLANE_COUNT, _FACT_COUNT = 3, 3 + CLOCK_SIZE


@call_policy
class Preferring(NamedTuple):
    controls: Controls
    releases: bool
    call_s: float
    planes: Planes
    interferers: Graph
    adjacency: Graph
    costs: Costs
    last_cost: Array
    arrivals: Array  # per station, in this period

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        self.arrivals[event["station"]] += not is_departure(event)

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.best(spectrum, event, count, 1)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        channel = self.best(spectrum, event, count, -1) if self.releases else freed
        self.costs.pay(event, False, channel != freed)
        return channel

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.costs.pay(event, change == 0, False)

    def best(self, spectrum: Spectrum, event: Event, count: int, sign: int) -> Any:
        """The most preferred candidate, or with a negative sign the least. Of equals, a lower channel is preferred."""
        preferences = self.controls.actions[np.uint64(self.controls.numbers[event["station"]])]
        chosen = spectrum.candidates[0]
        for channel in spectrum.candidates[1:count]:
            lead = sign * (preferences[channel] - preferences[chosen])
            chosen = channel if (lead > 0) | ((lead == 0) & (sign * (np.int64(chosen) - channel) > 0)) else chosen
        return np.int64(chosen)

    def on_timer(self, spectrum: Spectrum, event: Event) -> bool:
        if not self.controls.is_due(event):
            return False
        clock = self.controls.clock()
        for station in range(np.uint32(len(self.last_cost))):
            self.show(spectrum, station, clock)
        return True

    def show(self, spectrum: Spectrum, station: Any, clock: tuple[Any, Any]) -> None:
        controls, channels, held, near = self.controls, spectrum.channels, spectrum.held, self.interferers
        observation, following = controls.observations[controls.numbers[station]], np.int64(station) + 1
        controls.rewards[controls.numbers[station]] = self.costs.reward(
            spectrum, spectrum.near, station, self.last_cost[station]
        )
        self.planes.show_set(held, station, observation, _HELD * channels)
        self.planes.show_set(spectrum.nominal, station, observation, _NOMINAL * channels)
        first, end = np.int64(near.starts[station]), np.int64(near.starts[following])
        self.planes.show_shares(held, near.members, first, end, observation, _NEAR * channels)
        erlangs, self.arrivals[station] = self.arrivals[station] * self.call_s / controls.period_s, 0
        in_use, eligible = spectrum.calls.flat[station], spectrum.eligible_at(station)
        for place, fact in enumerate((erlangs / channels, in_use / channels, eligible / channels, *clock)):
            observation[_PLANE_COUNT * channels + place] = fact
        first, end = np.int64(self.adjacency.starts[station]), np.int64(self.adjacency.starts[following])
        for slot in range(controls.message_size()):
            heard = 0.0
            for entry in range(first, end):
                heard += controls.actions[controls.numbers[self.adjacency.members[entry]], controls.knobs + slot]
            observation[_PLANE_COUNT * channels + _FACT_COUNT + slot] = heard / max(int(end - first), 1)


class Preferences(PeriodicSettings, CallPolicySettings):
    knows_sinr: ClassVar[bool] = True

    def knobs(self, network: CellPlan | Partition) -> int:
        return network.channels

    def observation_shape(self, network: CellPlan | Partition) -> tuple[int, ...]:
        return (_PLANE_COUNT * network.channels + _FACT_COUNT + self.message_size,)

    def wire(self, setup: Setup, partition: Partition, controls: Controls) -> Agent:
        costs, of_costs = costs_of(partition, setup.objective)
        policy = Preferring(
            controls=controls,
            releases=self.releases,
            call_s=setup.traffic.call_duration / SECOND_US,
            planes=planes_for(partition.channels),
            interferers=partition.interferers,
            adjacency=partition.adjacency,
            costs=costs,
            last_cost=np.zeros(partition.owned, LAST_COST),
            arrivals=np.zeros(partition.owned, np.int64),
        )
        return Agent(policy, of_costs | Memory(private={"controls.arrivals": policy.arrivals}))
