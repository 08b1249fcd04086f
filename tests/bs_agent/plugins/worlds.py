"""Small worlds under the tests' own policies."""

from pathlib import Path

from tests.hosts import world_of

POLICIES = Path(__file__).with_name("policies.py")
TWINS = Path(__file__).with_name("twins.py")

CALLS = {"duration": "15min", "network": {"rows": 3, "cols": 9, "channels": 21}, "traffic": {"erlangs": 4}}
FLOWS = {"service": "flows", "duration": "3min", "network": {"rows": 3, "cols": 9}, "traffic": {"mbps": 120}}
OUTAGE = {"outage": [{"kind": "down", "stations": ["13"], "start": "1min", "end": "2min"}]}
BACKHAUL = {"backhaul": {"delay": "100ms", "loss": 0.1}}


def world_under(name, keys=CALLS, file=POLICIES, **parameters):
    return world_of({"name": f"{file}:{name}", **parameters}, **keys)
