import numpy as np
import pytest

from bs_agent.flows.stations import ADMIT_SHARED
from simclock.settings import MINUTE_US
from tests.bs_agent.flows.networks import PAIR, flows, metrics_of
from tests.hosts import run_hosts
from tests.networks import random_backhaul, random_outages, random_owners


@pytest.mark.parametrize("seed", range(4))
def test_no_split_or_recovery_changes_any_reading(seed):
    rng = np.random.default_rng(seed)
    keys = {"backhaul": random_backhaul(rng), "outage": random_outages(rng, range(12), 300)}
    world = flows("local-pg", {"rows": 3, "cols": 4}, traffic={"mbps": 55}, duration="5min", seed=seed, **keys)
    saved = run_hosts(world, random_owners(rng, 12), [2 * MINUTE_US]).state
    whole, resumed = run_hosts(world), run_hosts(world, random_owners(rng, 12), start=(2 * MINUTE_US, saved))
    assert whole.total("reports_stale") > 0
    for name, rows in whole.counters.items():
        np.testing.assert_array_equal(resumed.counters[name], rows, name)


def test_older_reports_make_worse_choices_and_a_cut_yet_to_come_changes_nothing():
    def ran(**keys):
        return run_hosts(flows("shortest-queue", duration="2h", **keys))

    users = [ran(backhaul={"delay": delay}).total("user_seconds") for delay in ("0s", "2s", "20s")]
    assert users[0] * 1.03 < users[1] < users[2] / 1.03
    assert ran(outage=[{"kind": "cut", "stations": "all", "start": "3h"}]).digest == ran().digest


def test_without_the_controller_a_zones_owner_keeps_every_flow():
    outage = {"kind": "cut", "controller": True, "start": "10min", "end": "20min"}
    trace = run_hosts(
        flows("global-pg", PAIR, traffic={"mbps": 8}, outage=[outage], duration="30min"), trace=True
    ).trace
    shared = trace[trace["action"] == ADMIT_SHARED]
    during = (shared["time_us"] > 10 * MINUTE_US) & (shared["time_us"] < 19 * MINUTE_US)
    assert (len(set(shared["station"][during])), len(set(shared["station"][~during]))) == (1, 2)


def transfer_time_s(policy, **backhaul):
    return metrics_of(flows(policy, duration="3h", backhaul=backhaul))["transfer_time_s"]


@pytest.mark.parametrize("policy", ["shortest-queue", "local-pg"])
def test_a_microsecond_of_delay_costs_next_to_nothing(policy):
    assert transfer_time_s(policy, delay="1us") == pytest.approx(transfer_time_s(policy), rel=0.01)


@pytest.mark.parametrize("policy", ["local-pg", "global-pg"])
def test_stations_and_controller_pay_for_each_round_trip(policy):
    """At zero weights the choices ignore the load, so the waits alone change the time. Half of all flows wait."""
    blind = {"name": policy, "init": "zero", "frozen": True}

    def added_s(**backhaul):
        light = {"traffic": {"mbps": 20}, "duration": "6h"}
        slow, perfect = (metrics_of(flows(blind, backhaul=each, **light)) for each in (backhaul, {}))
        return slow["transfer_time_s"] - perfect["transfer_time_s"]

    assert added_s(delay="400ms") == pytest.approx(0.5 * 0.8, abs=0.01)
    assert added_s(delay="600ms") == pytest.approx(
        0.5 * 1.0, abs=0.03
    )  # No answer comes, and the wait ends at the limit.
    assert added_s(delay="400ms", protocol="optimistic") == pytest.approx(0, abs=0.001)
    # A round trip succeeds with a chance of 0.64, so 1 / 0.64 are needed.
    assert added_s(delay="100ms", loss=0.2, setup_limit="5s") == pytest.approx(0.5 * 0.2 / 0.64, abs=0.01)


def test_a_policy_that_reads_no_report_waits_for_none():
    assert transfer_time_s("best-peak-rate", delay="400ms") == transfer_time_s("best-peak-rate")
