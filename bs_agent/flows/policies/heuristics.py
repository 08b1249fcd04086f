"""The four rules of thumb that Combes et al. (2013) compare. Each joins the station that looks cheaper."""

from typing import Any, ClassVar, NamedTuple

from bs_agent.flows.policy import FlowPolicySettings, cheaper, flow_policy
from bs_agent.flows.zones import Zones
from simclock.arrays import Array
from simclock.events import Event
from simclock.streams import Key


@flow_policy
class ShortestQueue(NamedTuple):
    key: Key

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        return cheaper(loads[event["station"]]["users"], loads[event["other"]]["users"], event, self.key)


class ShortestQueueSettings(FlowPolicySettings):
    """The station with fewer users."""

    rule = ShortestQueue


@flow_policy
class SmallestWorkload(NamedTuple):
    key: Key

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        here, there = loads[event["station"]], loads[event["other"]]
        return cheaper(here["idle_at_s"], max(there["idle_at_s"], here["time_s"]), event, self.key)


class SmallestWorkloadSettings(FlowPolicySettings):
    """The station whose users need less airtime to finish. It knows their file sizes."""

    rule = SmallestWorkload


@flow_policy
class BestDataRate(NamedTuple):
    key: Key

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        station = event["station"]
        here_mbps = zones.peak_mbps[station, zone] / (loads[station]["users"] + 1)
        there_mbps = zones.far_mbps[station, zone] / (loads[event["other"]]["users"] + 1)
        return cheaper(-here_mbps, -there_mbps, event, self.key)


class BestDataRateSettings(FlowPolicySettings):
    """The station where the flow would start at the higher rate."""

    rule = BestDataRate


@flow_policy
class BestPeakRate(NamedTuple):
    key: Key

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        station = event["station"]
        return cheaper(-zones.peak_mbps[station, zone], -zones.far_mbps[station, zone], event, self.key)

    def consults(self, event: Event) -> bool:
        return False


class BestPeakRateSettings(FlowPolicySettings):
    """The station with the higher peak rate, whatever its load."""

    reads_load: ClassVar[bool] = False
    rule = BestPeakRate
