"""Calls, as a service."""

from bs_agent.calls.measures import METRICS, READINGS
from bs_agent.calls.model import CallModel
from bs_agent.calls.stations import TRACE_ACTIONS
from bs_agent.calls.traffic import CallTraffic
from bs_agent.service import Service, Setup


def _reach(setup: Setup, reuse_distance: int) -> int:
    return max(setup.policy.reach(reuse_distance), reuse_distance - 1, 1)


CALLS = Service(
    name="calls",
    traffic=CallTraffic,
    compared=("local-pg", "aa-vnet", "fixed", "random"),
    readings=READINGS,
    metrics=METRICS,
    trace_actions=TRACE_ACTIONS,
    reach=_reach,
    events_per_arrival=lambda setup: 2 + 2 * setup.traffic.handoff_probability,
    build=CallModel,
    inputs=lambda setup, plan: setup.policy.inputs(plan),
)
