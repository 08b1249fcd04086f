"""Calls, as a service."""

from bs_agent.calls.backhaul import layers as backhaul
from bs_agent.calls.metrics import BACKHAUL_READINGS, METRICS, READINGS
from bs_agent.calls.model import build_model
from bs_agent.calls.stations import TRACE_ACTIONS
from bs_agent.calls.traffic import CallTraffic
from bs_agent.host.state import State
from bs_agent.service import Outlook, Service, Setup
from cellplan.plan import CellPlan


def _events_per_arrival(setup: Setup) -> float:
    return (2 + backhaul.rounds_for(setup).most) * (1 + setup.traffic.handoff_probability)


def _inputs(setup: Setup, plan: CellPlan, outlook: Outlook) -> State:
    if setup.imperfect:
        backhaul.check(setup)
    return setup.policy.inputs(plan)


CALLS = Service(
    name="calls",
    traffic=CallTraffic,
    compared=("local-pg", "aa-vnet", "fixed", "random"),
    readings=READINGS,
    metrics=METRICS,
    trace_actions=TRACE_ACTIONS,
    events_per_arrival=_events_per_arrival,
    build=build_model,
    inputs=_inputs,
    backhaul_readings=BACKHAUL_READINGS,
)
