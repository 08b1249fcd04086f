"""MAXAVAIL, the baseline of Nie and Haykin (Sørnes 2018, section 4.2). It moves no calls."""

from typing import Any, ClassVar, Literal, NamedTuple

from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import Spectrum
from bs_agent.calls.traffic import key_of
from bs_agent.host.model import Agent
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from simclock.events import Event
from simclock.jit.kernel import inline
from simclock.jit.maths import count_bits
from simclock.streams import CHOICES, Key, one_of, stream


@call_policy
class MaxAvail(NamedTuple):
    key: Key
    random_ties: bool

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        fewest, tied = 2**31, 0
        for place in range(count):
            channel = spectrum.candidates[place]
            losers = _losers(spectrum, event["station"], channel)
            if losers < fewest:
                fewest, tied = losers, 0
            if losers == fewest:
                spectrum.candidates[tied] = channel
                tied += 1
        return spectrum.candidates[one_of(tied, key_of(event, self.key), 0) if self.random_ties else 0]


@inline
def _losers(spectrum: Spectrum, station: Any, channel: Any) -> Any:
    """At how many stations the channel stops being eligible if this one takes it."""
    losers = 0
    for part in spectrum.near.parts_of(station):
        losers += count_bits(spectrum.clear[0, spectrum.near.blocks[part], channel] & spectrum.near.masks[part, 0])
    return losers


class MaxAvailSettings(CallPolicySettings):
    """The eligible channel that leaves the most eligible channels in the network."""

    centralized: ClassVar[bool] = True

    ties: Literal["lowest", "random"] = "lowest"
    """Which of equally good channels to take."""

    def build(self, setup: Setup, partition: Partition) -> Agent:
        return Agent(MaxAvail(stream(setup.seed, CHOICES), self.ties == "random"))
