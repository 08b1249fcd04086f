"""Lilith's distributed RS-SARSA, as Sørnes (2018, section 4.3) describes it.

Each station has one value per channel. Its reward is the number of calls within twice the interference range,
and the choice that follows one of its own is its own next one.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policies.sarsa.choosing import Chooser
from bs_agent.calls.policies.sarsa.q_table import PENDING, QTable, SarsaAgent, SarsaSettings, calls_at
from bs_agent.calls.policy import call_policy
from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods


@jit_methods
class Unknown(NamedTuple):
    """Another station's values. They are not reported, so look-ahead asks only whether it gets a channel."""

    alike: float

    def worth(self, spectrum: Spectrum, station: Any, channel: Any, holding: int) -> Any:
        return self.alike


@call_policy
class DistributedSarsa(NamedTuple):
    table: QTable
    chooser: Chooser
    counted: Graph  # the other stations whose calls are a station's reward
    pending: Array  # per owned station

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.chooser.take(self.table, spectrum, event, count)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        return self.chooser.release(self.table, Unknown(0.0), 1.0, spectrum, event, count)

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        station = event["station"]
        self.table.follow(self.pending[station], station, spectrum, event, channel, change)
        self.pending[station]["reward"] = self.calls_around(spectrum, station) if change > 0 else 0

    def calls_around(self, spectrum: Spectrum, station: Any) -> Any:
        calls = calls_at(spectrum, station)
        for entry in range(self.counted.starts[station], self.counted.starts[np.int64(station) + 1]):
            calls += calls_at(spectrum, self.counted.members[entry])
        return calls


class DistributedSarsaSettings(SarsaSettings):
    """Lilith's RS-SARSA at each station alone, rewarded by the calls in progress around it."""

    def build(self, setup: Setup, partition: Partition) -> Agent:
        table, memory = self.table(partition)
        pending = np.zeros(partition.owned, PENDING)
        counted = partition.neighbours.only(partition.neighbours.in_rings(2))
        policy = DistributedSarsa(table, self.chooser(setup.seed, partition.channels), counted, pending)
        return SarsaAgent(policy, memory | Memory.of_fields(pending, "pending."))
