"""`bsemu check` passes a sound policy, and names what is wrong with others."""

import json

import pytest

import bsemu
from bsemu.api.checking import check
from tests.bs_agent.plugins.worlds import BACKHAUL, CALLS, FLOWS, OUTAGE, POLICIES
from tests.bsemu.small import command


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("Tabular", []),
        ("Returning", ["runs"]),
        ("Gambling", ["repeats"]),
        ("Sharing", ["placement", "checkpoints"]),
        ("Hiding", ["checkpoints"]),
        ("Truncating", ["plain"]),
    ],
)
def test_findings(name, failed):
    faults = {each.name: each.fault for each in check(f"{POLICIES}:{name}", CALLS) if each.fault}
    assert list(faults) == failed
    assert all("station " in fault for fault in faults.values())


def test_the_command_finds_the_service_and_exits_by_the_result(capsys):
    twins = POLICIES.with_name("twins.py")
    ending = command(capsys, "check --json --set duration=1min", f"{twins}:ShortestQueue")
    assert (ending.status, [each["fault"] for each in json.loads(ending.out)["checks"]]) == (0, [None] * 5)
    ending = command(capsys, "check --set duration=1min", f"{POLICIES}:Gambling")
    assert ending.status == 1 and "view.random()" in ending.out
    assert command(capsys, "check fixed").status == 2


@pytest.mark.parametrize(("keys", "plain"), [(CALLS, True), (FLOWS, False)])
def test_processes_give_the_local_digest(keys, plain):
    scenario = keys | OUTAGE | BACKHAUL | {"policy": {"name": f"{POLICIES}:Gossip", "plain": plain, "spice": 0.3}}
    assert bsemu.run(scenario, backend="zmq", hosts=2).digest == bsemu.run(scenario).digest


def test_a_failure_in_a_process_reaches_the_user():
    with pytest.raises(bsemu.RunError, match=r'(?s)station \d+ at .*raise ValueError\("out of ideas"\)'):
        bsemu.run(CALLS, policy=f"{POLICIES}:Faulty,plain=true", backend="zmq", hosts=2)
