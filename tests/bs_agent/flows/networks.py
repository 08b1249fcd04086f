"""Networks for the tests of flows."""

from bs_agent.metrics import Span
from bsemu.results.measure import measure_all
from simclock.settings import SECOND_US, parse_duration
from tests.hosts import run_hosts, world_of

HEXAGON = {"layout": "hexagon", "radius": 2, "wrap": True}
PAIR = {"rows": 1, "cols": 2}
# Three times the traffic on station 0 and its zones, and 100 Mbps in all.
HOT_SPOT = {"mbps": 100 * 19 / 22, "zone": [{"stations": ["0"], "factor": 3}, {"stations": ["0", "*"], "factor": 3}]}
UNEQUAL_PAIR = {"mbps": 8, "zone": [{"stations": ["0", "1"], "peak_mbps": [8, 2]}, {"stations": ["0"], "factor": 1.5}]}


def flows(policy="shortest-queue", network=HEXAGON, **keys):
    return world_of(policy, service="flows", network=network, **keys)


def metrics_of(world, after="0s"):
    """The metrics from a time to the run's end."""
    start_us = parse_duration(after)
    before = run_hosts(world, ends_us=[start_us])
    counters = run_hosts(world, start=(start_us, before.state)).counters
    cumulative = [each.name for each in world.service.readings if each.kind != "gauge"]
    readings = counters | {name: counters[name] - before.counters[name] for name in cumulative}
    return measure_all(world.service.metrics, Span(readings, (world.scenario.duration - start_us) / SECOND_US))
