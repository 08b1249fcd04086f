import numpy as np
import pytest

import bsemu
from simclock.errors import InputError
from simclock.settings import HOUR_US
from tests.hosts import run_hosts, world_of
from tests.soak import soak

LOSSY = {"delay": "20ms", "loss": 0.01}


def blocking_between(world, first_h, last_h):
    before, after = (run_hosts(world, ends_us=[int(hours * HOUR_US)]) for hours in (first_h, last_h))
    blocked, offered = ("new_calls_blocked", "handoffs_blocked"), ("new_calls", "handoffs")
    return (after.total(*blocked) - before.total(*blocked)) / (after.total(*offered) - before.total(*offered))


def test_claims_keep_the_reuse_rule_whatever_the_backhaul_does(tmp_path):
    runs = [soak(seed, tmp_path, 5000) for seed in range(60)]
    assert [found + ran.total("reuse_violations") for ran, found in runs] == [0] * 60
    for name in ("claims_refused", "claims_timed_out", "calls_dropped"):
        assert sum(ran.total(name) for ran, _ in runs) > 100


def test_optimistic_stations_collide_as_often_as_they_report(tmp_path):
    runs = [soak(seed, tmp_path, 3000, "optimistic") for seed in range(10)]
    assert [found for _, found in runs] == [ran.total("reuse_violations") for ran, _ in runs]
    assert sum(found for _, found in runs) > 100


def test_a_good_backhaul_costs_little_blocking_and_one_round_trip():
    perfect, lossy = (run_hosts(world_of(backhaul=backhaul)) for backhaul in ({}, LOSSY))
    assert lossy.blocking < perfect.blocking + 0.003
    assert 0.04 * lossy.total("claims") < lossy.total("setup_seconds_sum") < 0.08 * lossy.total("claims")


@pytest.mark.parametrize("keys", [{"outage": [{"kind": "cut", "stations": "all"}]}, {"backhaul": {"loss": 1}}])
def test_stations_that_never_hear_each_other_block_what_fixed_allocation_does(keys):
    alone, fixed = run_hosts(world_of(duration="6h", **keys)), run_hosts(world_of("fixed", duration="6h"))
    assert alone.blocking == pytest.approx(fixed.blocking, abs=0.0005)


def test_loans_end_during_a_cut_and_blocking_recovers_after_it():
    cut = world_of(backhaul=LOSSY, outage=[{"kind": "cut", "stations": "all", "start": "2h", "end": "8h"}])
    assert blocking_between(cut, 3, 8) == pytest.approx(blocking_between(world_of("fixed"), 3, 8), abs=0.002)
    assert blocking_between(cut, 8.5, 16) == pytest.approx(blocking_between(world_of(), 8.5, 16), abs=0.005)


def test_a_void_first_event_is_kept_alike_on_every_host():
    outage = {"kind": "down", "stations": [0]}
    keys = {"network": {"rows": 1, "cols": 4}, "outage": [outage], "duration": "5min"}
    traffic = {"call_duration": "1s", "handoff_probability": 1, "erlangs": 0.1}
    for seed in range(8):
        world = world_of(backhaul=LOSSY | {"protocol": "optimistic"}, traffic=traffic, seed=seed, **keys)
        np.testing.assert_equal(run_hosts(world, range(4)).counters, run_hosts(world).counters)


def test_a_split_spares_the_stations_far_from_it():
    west = [row * 21 + col for row in range(7) for col in range(10)]
    keys = {"network": {"cols": 21}, "duration": "3h"}
    ran = run_hosts(world_of(outage=[{"kind": "cut", "split": True, "stations": west}], **keys))
    claims = ran.counters["claims"].reshape(7, 21).sum(axis=0)
    assert claims[8:12].max() < 10 < claims[[0, 5, 14, 20]].min()


def test_the_controller_pays_a_round_trip_and_decides_nothing_while_cut_off():
    outage = {"kind": "cut", "controller": True, "start": "1h", "end": "2h"}
    world = world_of("aa-vnet", backhaul={"delay": "20ms"}, outage=[outage], duration="3h")
    assert blocking_between(world, 1.01, 1.99) == 1
    assert blocking_between(world, 2.01, 3) < 0.2
    ran, half = run_hosts(world), run_hosts(world, ends_us=[HOUR_US + 500_000])
    assert ran.total("setup_seconds_sum") / ran.total("setup_seconds") == pytest.approx(0.04, abs=0.001)
    assert run_hosts(world, start=(HOUR_US + 500_000, half.state)).digest == ran.digest


def test_stations_do_not_feel_the_controllers_outage():
    outage = {"kind": "cut", "controller": True}
    runs = [run_hosts(world_of(duration="10min", outage=outages)) for outages in ([], [outage])]
    np.testing.assert_array_equal(runs[0].counters["digest"], runs[1].counters["digest"])


@pytest.mark.parametrize(
    ("policy", "backhaul", "cause"),
    [
        ({"name": "local-pg", "borrow": "all"}, LOSSY, "cannot be made safe"),
        ("local-pg", LOSSY | {"lease": "5s"}, "backhaul.lease"),
        ("local-pg", {"loss": 0.1, "retry": "1ms"}, "rounds"),
    ],
)
def test_what_cannot_work_is_refused(policy, backhaul, cause):
    with pytest.raises(InputError, match=cause):
        world_of(policy, backhaul=backhaul)


@pytest.mark.parametrize(("delay_s", "expected_s"), [(50, 100), (1000, 2000), (4000, None)])
def test_the_set_up_percentile_is_never_under_the_wait(delay_s, expected_s):
    backhaul = {"delay": f"{delay_s}s", "setup_limit": f"{3 * delay_s}s"}
    keys = {"backhaul": backhaul, "duration": "3h", "traffic.call_duration": "5h", "traffic.erlangs": 5}
    metrics = bsemu.run(policy="maxavail", overrides=keys).metrics
    assert (metrics["setup_time_s"], metrics["setup_time_p99_s"]) == (pytest.approx(2 * delay_s), expected_s)


def test_dropping_calls_lowers_blocking_but_not_the_share_that_fails():
    blinks = [{"kind": "down", "stations": "all", "start": f"{at}min", "end": f"{at}min1s"} for at in (15, 30, 45)]
    usual, dropping = (bsemu.run(overrides={"duration": "1h", "outage": each}).metrics for each in ([], blinks))
    assert usual["failed_total"] == usual["blocking_total"] > dropping["blocking_total"]
    share_dropped = dropping["calls_dropped"] / dropping["calls_offered"]
    assert dropping["failed_total"] == pytest.approx(dropping["blocking_total"] + share_dropped)
    assert dropping["failed_total"] > usual["failed_total"]
