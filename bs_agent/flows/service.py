"""Flows, as a service."""

from bs_agent.flows.capacity import known_overload
from bs_agent.flows.metrics import METRICS, READINGS
from bs_agent.flows.model import build_model
from bs_agent.flows.stations import TRACE_ACTIONS
from bs_agent.flows.traffic import FlowTraffic
from bs_agent.host.state import State
from bs_agent.service import Outlook, Service, Setup
from cellplan.plan import CellPlan


def _inputs(setup: Setup, plan: CellPlan, outlook: Outlook) -> State:
    zones = setup.traffic.zones(plan)
    return zones.to_state() | known_overload(zones, plan, outlook, setup.traffic.file_mb) | setup.policy.inputs(plan)


FLOWS = Service(
    name="flows",
    traffic=FlowTraffic,
    compared=("local-pg", "shortest-queue", "smallest-workload", "best-peak-rate"),
    readings=READINGS,
    metrics=METRICS,
    trace_actions=TRACE_ACTIONS,
    events_per_arrival=lambda setup: 3 - 2 * setup.traffic.centre_share,
    build=build_model,
    inputs=_inputs,
)
