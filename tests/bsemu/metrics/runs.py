"""Short runs with an exporter, and what it showed."""

from functools import cache

from prometheus_client import generate_latest

from bsemu.api.options import RunOptions
from bsemu.api.session import run_session
from bsemu.backends.execute import execute
from bsemu.metrics.exporter import Exporter
from bsemu.scenario.load import load_scenario
from tests.bsemu.metrics.scraping import Page, free_port

IMPERFECT = ("backhaul.delay=20ms", "backhaul.loss=0.05")
# Between them, these take every reading that the docs list and the dashboards use.
KINDS = {"calls": ("hotspot", ()), "calls over a backhaul": ("hotspot", IMPERFECT), "flows": ("hotspot-flows", ())}


def shown(exporter):
    """What a scrape would get, without being a reader that the exporter then waits for."""
    return Page(generate_latest(exporter).decode())


def run_exported(scenario, **options):
    pages = []

    def watching(job, observers):
        outcome = execute(job, observers)
        pages.extend(shown(each) for each in observers if isinstance(each, Exporter))
        return outcome

    result = run_session(scenario, RunOptions(metrics_port=free_port(), **options), execute=watching)
    return result, pages[0]


@cache
def exported(kind):
    source, overrides = KINDS[kind]
    return run_exported(load_scenario(source, overrides=["duration=20min", *overrides]), speed=1e9)
