"""Lilith's three SARSA agents (Sørnes 2018, section 4.3), rewarded by all the calls in progress."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.policies.sarsa.choosing import Chooser
from bs_agent.calls.policies.sarsa.q_table import PENDING, QTable, SarsaAgent, SarsaSettings
from bs_agent.calls.policy import call_policy
from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.events import Event

# The last event's station, and the calls in progress.
_LAST = np.dtype([*PENDING.descr, ("station", np.int64), ("calls", np.int64)])


@call_policy
class Sarsa(NamedTuple):
    table: QTable
    chooser: Chooser
    last: Array  # one _LAST

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.chooser.take(self.table, spectrum, event, count)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        """Equations 4.12 and 5.12. Look-ahead weighs the target's channel alone."""
        return self.chooser.release(self.table, self.table, 0.0, spectrum, event, count)

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        last = self.last[0]
        self.table.follow(last, last["station"], spectrum, event, channel, change)
        last["calls"] += change
        last["station"], last["reward"] = event["station"], last["calls"] if change > 0 else 0

    def track(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.last[0]["calls"] += change
        self.last[0]["reward"] = 0


class RsSarsaSettings(SarsaSettings):
    """Reduced-state SARSA: one value for each station and channel."""

    centralized: ClassVar[bool] = True

    def build(self, setup: Setup, partition: Partition) -> Agent:
        table, memory = self.table(partition)
        policy = Sarsa(table, self.chooser(setup.seed, partition.channels), np.zeros(1, _LAST))
        return SarsaAgent(policy, memory | Memory(whole={name: policy.last[name] for name in _LAST.names or ()}))


class TtSarsaSettings(RsSarsaSettings):
    """Table-trimmed SARSA: a value for each station, channel and number of calls at the station up to 30."""

    max_calls: ClassVar[int | None] = 30


class VSarsaSettings(RsSarsaSettings):
    """Vanilla SARSA: a value for each station, channel and number of calls at the station."""

    max_calls: ClassVar[int | None] = None
