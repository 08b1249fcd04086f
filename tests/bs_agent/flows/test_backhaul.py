import numpy as np
import pytest

from bs_agent.flows.stations import ADMIT_SHARED
from simclock.settings import MINUTE_US
from tests.bs_agent.flows.networks import PAIR, flows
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
    for name, rows in whole.tally.items():
        np.testing.assert_array_equal(resumed.tally[name], rows, name)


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
