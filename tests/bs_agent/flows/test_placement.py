from copy import deepcopy

import numpy as np
import pytest

from bs_agent.flows.stations import ADMIT_SHARED, BLOCK
from bsemu.world import build_host
from simclock.settings import MINUTE_US
from tests.bs_agent.flows.networks import PAIR, flows
from tests.hosts import run_hosts

POLICIES = ["smallest-workload", "local-pg", {"name": "local-pg", "estimator": "slides", "step": 0.1}]


def eventful(policy, seed):
    """Unequal rates, a station that is overloaded, and outages that overlap."""
    zones = [{"stations": ["5"], "factor": 8}, {"stations": ["1", "*"], "peak_mbps": [9, 3]}]
    outages = [
        {"kind": "down", "stations": ["1", "2"], "start": "2min", "end": "5min"},
        {"kind": "down", "stations": ["2"], "start": "3min", "end": "6min"},
    ]
    traffic = {"mbps": 60, "zone": zones}
    return flows(policy, {"rows": 3, "cols": 4}, traffic=traffic, outage=outages, duration="8min", seed=seed)


def assert_same(one, other):
    for name, values in one.counters.items():
        np.testing.assert_array_equal(values, other.counters[name], name)


@pytest.mark.parametrize("policy", POLICIES, ids=str)
@pytest.mark.parametrize("hosts", [2, 5, 12])
def test_no_split_window_or_recovery_changes_any_reading(policy, hosts):
    world, rng = eventful(policy, seed=hosts), np.random.default_rng(hosts)
    owners = rng.permutation(np.arange(12) % hosts)
    whole = run_hosts(world, trace=True)
    assert whole.counters["users"].max() > 100
    split = run_hosts(
        world, owners, [*np.sort(rng.integers(8 * MINUTE_US, size=5)).tolist(), 8 * MINUTE_US], trace=True
    )
    assert_same(whole, split)
    np.testing.assert_array_equal(whole.trace, split.trace)
    saved = run_hosts(world, owners, [4 * MINUTE_US]).state
    assert_same(whole, run_hosts(world, rng.permutation(owners), start=(4 * MINUTE_US, saved)))


def test_a_tally_changes_nothing():
    world = flows(traffic={"mbps": 125, "file_mb": 1, "profile": [1, 0], "period": "1min"})
    host = build_host(world.scenario, world.partition(world.owners(1), 0), False)
    for end_us in (MINUTE_US // 3, MINUTE_US // 2 + 300_000, MINUTE_US):
        host.run(end_us)
        before = deepcopy(host.snapshot())
        assert host.counters()["users"].sum() < before.rows["flows"].sum()
        np.testing.assert_equal(vars(host.snapshot()), vars(before))


def test_the_controller_recovers_too():
    world = eventful({"name": "global-pg", "step": 0.1}, seed=1)
    saved = run_hosts(world, ends_us=[4 * MINUTE_US]).state
    assert_same(run_hosts(world), run_hosts(world, start=(4 * MINUTE_US, saved)))


def test_a_station_that_is_down_drops_its_flows_and_its_neighbour_takes_the_zone():
    outage = {"kind": "down", "stations": ["0"], "start": "10min", "end": "20min"}
    traffic = {"mbps": 14, "reselect": False}
    ran = run_hosts(flows(network=PAIR, traffic=traffic, outage=[outage], duration="30min"), trace=True)
    calm = run_hosts(flows(network=PAIR, traffic={"mbps": 14}, duration="30min"), ends_us=[10 * MINUTE_US])
    assert ran.counters["flows_dropped"].tolist() == [calm.counters["users"][0], 0]
    during = ran.trace[(ran.trace["time_us"] > 10 * MINUTE_US) & (ran.trace["time_us"] < 20 * MINUTE_US)]
    assert set(during["action"][during["station"] == 0]) == {BLOCK}
    assert ran.counters["flows_blocked"].tolist() == [pytest.approx(0.35 * 600, rel=0.2), 0]
    assert np.count_nonzero(during["action"] == ADMIT_SHARED) == pytest.approx(0.7 * 600, rel=0.15)
    assert ran.total("flows_admitted") == ran.total("flows_finished", "flows_dropped", "users")
    assert ran.counters["flows_admitted"][0] > calm.counters["flows_admitted"][0] + 300
