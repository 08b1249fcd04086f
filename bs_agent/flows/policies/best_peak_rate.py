"""Join the station offering the best peak rate (Combes et al. 2013)."""

from typing import Any, ClassVar, NamedTuple

from bs_agent.flows.policy import FlowPolicySettings, cheaper, flow_policy
from bs_agent.flows.zones import Zones
from simclock.arrays import Array
from simclock.events import Event
from simclock.streams import Key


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
