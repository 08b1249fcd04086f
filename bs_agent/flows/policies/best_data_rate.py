"""Join the station offering the best data rate (Combes et al. 2013)."""

from typing import Any, NamedTuple

from bs_agent.flows.policy import FlowPolicySettings, cheaper, flow_policy
from bs_agent.flows.zones import Zones
from simclock.arrays import Array
from simclock.events import Event
from simclock.streams import Key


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
