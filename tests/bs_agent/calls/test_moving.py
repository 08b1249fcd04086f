"""Calls that are handed on for as long as they last."""

import numpy as np
import pytest

import bsemu
from cellplan.channels.by_load import erlang_b
from tests.hosts import assert_same, events_of, run_hosts, world_of
from tests.networks import random_backhaul, random_network, random_outages, violations_in

WRAPPED = {"layout": "hexagon", "radius": 2, "wrap": True, "channels": 190, "reuse_distance": 3}


@pytest.mark.parametrize("dwell_s", [600, 60, 10])
def test_with_ample_channels_hand_offs_are_duration_over_dwell(dwell_s):
    keys = {"duration": "48h", "warmup": "1h", "traffic.dwell": f"{dwell_s}s", "traffic.erlangs": 2}
    assert bsemu.run(policy="random", overrides=keys).metrics["handoffs_per_call"] == pytest.approx(
        180 / dwell_s, rel=0.02
    )


def test_the_share_of_calls_that_fail_is_that_of_the_fixed_point(tmp_path):
    """Hong and Rappaport (1986), without guard channels."""
    (tmp_path / "plan.csv").write_text("station,channel\n" + "".join(f"{each // 10},{each}\n" for each in range(190)))
    network, goes_on, blocking = WRAPPED | {"plan_file": str(tmp_path / "plan.csv")}, 3 / 4, 0.0
    for _ in range(200):
        blocking = (blocking + erlang_b(7 * (1 - goes_on) / (1 - goes_on * (1 - blocking)), 10)) / 2
    scenario = {"duration": "100h", "warmup": "1h", "network": network, "traffic": {"erlangs": 7, "dwell": "1min"}}
    metrics = bsemu.run(scenario, policy="fixed").metrics
    assert metrics["failed_per_call"] == pytest.approx(blocking / (1 - goes_on * (1 - blocking)), rel=0.05)
    assert metrics["failed_total"] == pytest.approx(blocking, rel=0.05)


def test_a_call_goes_from_station_to_adjacent_station_up_to_the_limit():
    world = world_of("fixed", duration="10h", traffic={"dwell": "10min"})
    arrivals = (events := events_of(world))[(events["kind"] == 0) & (events["leg"] > 0)]
    assert set(zip(arrivals["other"], arrivals["station"], strict=True)) == set(
        zip(*world.plan.adjacency.pairs(), strict=True)
    )
    assert 5 <= arrivals["leg"].max() <= world.scenario.traffic.max_hops() == 8


@pytest.mark.parametrize("seed", range(6))
def test_placement_and_a_restore_change_nothing_and_no_rule_is_broken(seed, tmp_path):
    rng = np.random.default_rng(seed)
    network, adjacent = random_network(rng, tmp_path, stations=60, shortcuts=2)
    traffic = {"erlangs": 3, "call_duration": "4s", "dwell": "1s"}
    keys = {"backhaul": random_backhaul(rng), "outage": random_outages(rng, adjacent, 20)} if seed else {}
    world = world_of(
        "nominal-first",
        network=network | {"channels": min(network["channels"], 20)},
        traffic=traffic,
        duration="20s",
        **keys,
    )
    whole = run_hosts(world, trace=True)
    assert violations_in(world, adjacent, whole.trace) == whole.total("reuse_violations") == 0 < whole.total("handoffs")
    half = run_hosts(world, np.arange(60) if seed % 2 else world.owners(3), [10**7])
    assert_same(run_hosts(world, world.owners(2), start=(10**7, half.state)), whole)
