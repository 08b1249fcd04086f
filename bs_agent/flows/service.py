"""Flows, as a service."""

from bs_agent.flows.backhaul import BackhaulFlowModel
from bs_agent.flows.measures import METRICS, READINGS
from bs_agent.flows.model import FlowModel
from bs_agent.flows.stations import TRACE_ACTIONS
from bs_agent.flows.traffic import FlowTraffic
from bs_agent.service import Service

FLOWS = Service(
    name="flows",
    traffic=FlowTraffic,
    compared=("local-pg", "shortest-queue", "smallest-workload", "best-peak-rate"),
    readings=READINGS,
    metrics=METRICS,
    trace_actions=TRACE_ACTIONS,
    reach=lambda setup, reuse_distance: setup.policy.reach(reuse_distance),
    events_per_arrival=lambda setup: 3 - 2 * setup.traffic.centre_share,
    build=lambda setup, piece: (BackhaulFlowModel if setup.imperfect else FlowModel)(setup, piece),
    inputs=lambda setup, plan: setup.traffic.zones(plan).to_state() | setup.policy.inputs(plan),
)
