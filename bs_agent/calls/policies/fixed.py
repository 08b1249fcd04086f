"""Fixed allocation. Without hand-offs each station is then an Erlang B loss system."""

from typing import Any, ClassVar, NamedTuple

from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Agent
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from simclock.events import Event


@call_policy
class Fixed(NamedTuple):
    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return spectrum.candidates[0]


class FixedSettings(CallPolicySettings):
    """Each station uses only its nominal channels."""

    nominal_only: ClassVar[bool] = True

    def build(self, setup: Setup, partition: Partition) -> Agent:
        return Agent(Fixed())
