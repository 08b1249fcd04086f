"""Join the station with the shortest queue (Combes et al. 2013)."""

from typing import Any, NamedTuple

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
