"""Join the station with the smallest workload (Combes et al. 2013)."""

from typing import Any, NamedTuple

from bs_agent.flows.policy import FlowPolicySettings, cheaper, flow_policy
from bs_agent.flows.zones import Zones
from simclock.arrays import Array
from simclock.events import Event
from simclock.streams import Key


@flow_policy
class SmallestWorkload(NamedTuple):
    key: Key

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        here, there = loads[event["station"]], loads[event["other"]]
        return cheaper(here["idle_at_s"], max(there["idle_at_s"], here["time_s"]), event, self.key)


class SmallestWorkloadSettings(FlowPolicySettings):
    """The station whose users need less airtime to finish. It knows their file sizes."""

    rule = SmallestWorkload
