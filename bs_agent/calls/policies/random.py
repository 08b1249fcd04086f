"""Random allocation (Sørnes 2018, section 2.1.2)."""

from typing import Any, NamedTuple

from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import Spectrum
from bs_agent.calls.traffic import key_of
from bs_agent.host.model import Agent
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from simclock.events import Event
from simclock.streams import CHOICES, Key, one_of, stream


@call_policy
class Random(NamedTuple):
    key: Key

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return spectrum.candidates[one_of(count, key_of(event, self.key), 0)]


class RandomSettings(CallPolicySettings):
    """Any eligible channel, at random, and no moves."""

    def build(self, setup: Setup, partition: Partition) -> Agent:
        return Agent(Random(stream(setup.seed, CHOICES)))
