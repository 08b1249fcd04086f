"""Calls under radio and separations, held against a checker that shares no code with the kernels."""

import numpy as np
import polars as pl
import pytest

import bsemu
from bs_agent.calls.stations import TRACE_ACTIONS
from bsemu.world import World
from cellplan.channels.sets import as_flags
from tests.checker import count_too_close, replay_sinr
from tests.hosts import assert_same, run_hosts, world_of
from tests.networks import random_backhaul, random_outages, random_owners

SINR = {"rule": "sinr", "shadowing_db": 0}
GRID = {"rows": 9, "cols": 9, "channels": 20}


def rows_of(ran):
    rows = ran.trace[["station", "action", "channel"]].tolist()
    return [(station, TRACE_ACTIONS[action], channel) for station, action, channel in rows]


def traced(tmp_path, policy="local-pg", **keys):
    """The result, its trace as the checker takes it, the masts, and the SINR that the trace gives each take."""
    result = bsemu.run(
        {"duration": "15min", "network": GRID} | keys, policy=policy, trace=tmp_path / "t.csv", overwrite=True
    )
    plan, rows = World(result.scenario).plan, pl.read_csv(tmp_path / "t.csv", schema_overrides={"station": pl.String})
    rows = rows.with_columns(pl.col("station").replace_strict(plan.ids.tolist(), range(plan.stations)))
    azimuths = [{"a": 60, "b": 180, "c": 300}.get(name[-1], np.nan) for name in plan.ids]
    masts = np.column_stack([plan.coverage.origins_m, azimuths])
    return (
        result,
        rows.select("station", "action", "channel", "x_m", "y_m").rows(),
        masts,
        rows.filter(action="take")["sinr_db"],
    )


@pytest.mark.parametrize(("policy", "sectors"), [("local-pg", 1), ("lowest-channel", 3)])
def test_under_sinr_no_call_falls_below_the_threshold(tmp_path, policy, sectors):
    network = GRID | ({"rows": 5, "cols": 5} if sectors == 3 else {})
    result, rows, masts, _ = traced(
        tmp_path, policy, network=network, radio=SINR | {"sectors": sectors}, traffic={"erlangs": 9}
    )
    assert result.metrics["blocking_total"] > 0.02
    assert result.metrics["moves_per_call"] > 0.2
    assert result.metrics["below_threshold"] == result.metrics["reuse_violations"] == 0
    assert (replay_sinr(masts, rows)[1] < 8.5).mean() < 0.01
    assert 8.99 < replay_sinr(masts, rows, World(result.scenario).plan.coverage.heard)[1].min() < 9.3


def test_under_pairs_the_measured_sinr_is_the_checkers(tmp_path):
    radio = {"shadowing_db": 0, "pair_share": 0.3, "threshold_db": 16, "pair_margin_db": -7}
    result, rows, masts, measured_db = traced(tmp_path, "random", radio=radio, traffic={"erlangs": 5})
    first_db, lowest_db = replay_sinr(masts, rows)
    assert (
        np.percentile(np.abs(first_db - measured_db.to_numpy())[first_db < 20], 99) < 0.5
    )  # Far stations matter above that.
    assert result.metrics["below_threshold"] == pytest.approx((first_db < 16).mean(), rel=0.15)
    assert [result.metrics["sinr_p5_db"], result.metrics["sinr_p50_db"]] == pytest.approx(
        np.percentile(first_db, [5, 50]), abs=0.3
    )
    assert (lowest_db < first_db - 1).mean() > 0.1  # Later calls harm earlier ones, and the checker sees that.


def test_learned_weights_beat_first_fit_under_sinr_and_zero_weights_do_not():
    def blocking(policy):
        keys = {
            "network": {"rows": 6, "cols": 6},
            "radio": {"rule": "sinr"},
            "traffic": {"erlangs": 31},
            "duration": "1h",
        }
        return run_hosts(world_of(policy, **keys)).blocking

    first_fit = blocking("lowest-channel")
    assert blocking("local-pg") < 0.85 * first_fit
    assert blocking({"name": "local-pg", "init": "zero", "frozen": True}) > first_fit
    assert blocking({"name": "lowest-channel", "moves": False}) > first_fit


@pytest.mark.parametrize(
    ("policy", "rule", "backhaul"),
    [
        ("local-pg", "pairs", False),
        ({"name": "local-pg", "borrow": "all"}, "pairs", False),
        ("local-pg", "pairs", True),
        ("local-pg", "sinr", False),
        ("lowest-channel", "sinr", True),
    ],
)
def test_placement_and_a_restore_change_nothing(policy, rule, backhaul):
    """The network is long and few stations are heard, so that no host sees all of it."""
    rng = np.random.default_rng(len(rule) + backhaul)
    keys = {"network": {"rows": 3, "cols": 36, "channels": 12}, "radio": {"rule": rule, "heard": 12, "points": 16}}
    keys |= {"backhaul": {"delay": "300ms", "loss": 0.1}} if backhaul else {}
    outages = random_outages(rng, [str(each) for each in range(108)], 300, kinds=("down",))
    world = world_of(policy, duration="5min", traffic={"erlangs": 4, "call_duration": "20s"}, outage=outages, **keys)
    assert world.partition(world.owners(4), 0).with_halo < 108
    whole, half_us = run_hosts(world, trace=True), world.scenario.duration // 2
    assert (whole.total("reuse_violations") > 0) == (backhaul and rule == "sinr")
    for owners in (world.owners(4), random_owners(rng, 108)):
        spread = run_hosts(world, owners, trace=True)
        assert_same(spread, whole)
        assert spread.trace.tobytes() == whole.trace.tobytes()
    half = run_hosts(world, world.owners(3), [half_us])
    assert_same(run_hosts(world, world.owners(5), start=(half_us, half.state)), whole)


def test_under_sinr_an_empty_network_blocks_no_call():
    radio = {"rule": "sinr", "sectors": 3, "heard": 4, "points": 16}
    world = world_of(
        "lowest-channel", network={"rows": 4, "cols": 4}, radio=radio, traffic={"erlangs": 0.2}, duration="6h"
    )
    assert run_hosts(world).blocking == 0


def test_hand_offs_go_by_who_is_second_best():
    world = world_of(
        "random",
        network={"rows": 3, "cols": 3},
        radio={},
        traffic={"handoff_probability": 1, "erlangs": 2},
        duration="200h",
    )
    coverage, shares = world.plan.coverage, np.zeros(9)
    for station in range(9):
        points = coverage.points[station, : coverage.counts[station]]
        seconds = coverage.heard[station, points["second"][points["zone"] > 0]]
        shares += np.bincount(seconds, minlength=9) / len(seconds) / 9
    handoffs = run_hosts(world).counters["handoffs"]
    np.testing.assert_allclose(handoffs / handoffs.sum(), shares, rtol=0.06)


@pytest.mark.parametrize("seed", range(8))
def test_separations_hold_in_the_plan_and_in_every_run(seed):
    rng = np.random.default_rng(seed)
    own, at_site, adjacent = (int(each) for each in rng.integers([1, 2, 1], [6, 4, 3]))
    network = {"rows": 3, "cols": 3, "channels": 130, "station_separation": own, "adjacent_separation": adjacent}
    keys = {"radio": {"sectors": 3, "rule": "sinr" if seed == 0 else "pairs", "points": 32}} if seed % 2 == 0 else {}
    network |= {"site_separation": at_site} if keys else {"adjacent_separation": 2}
    if seed >= 4:
        ids = world_of(network=network, **keys).plan.ids.tolist()
        keys |= {"backhaul": random_backhaul(rng), "outage": random_outages(rng, ids, 600)}
    policy = ("local-pg", "fixed", "random", "random")[seed] if seed < 4 else "local-pg"
    world = world_of(policy, network=network, traffic={"erlangs": 15, "call_duration": "20s"}, duration="10min", **keys)
    plan, gaps = world.plan, {}
    for station in range(plan.stations):
        gaps[station] = dict.fromkeys(plan.adjacency.of(station).tolist(), network["adjacent_separation"])
        gaps[station] = {other: gap for other, gap in gaps[station].items() if gap > 1}
        gaps[station] |= dict.fromkeys(np.flatnonzero(plan.site == plan.site[station]).tolist(), at_site) | {
            station: own
        }

    nominal = [(station, "take", channel) for station, channel in np.argwhere(as_flags(plan.nominal, 130)).tolist()]
    assert count_too_close(gaps, nominal) == 0 < len(nominal)
    ran = run_hosts(world, world.owners(2), trace=True)
    rows = rows_of(ran)
    assert count_too_close(gaps, rows) == ran.total("reuse_violations") == 0
    wider = {station: {other: gap + 1 for other, gap in row.items()} for station, row in gaps.items()}
    assert count_too_close(wider, rows) > 0


def test_the_run_counts_breaches_of_a_separation():
    network, backhaul = {"rows": 1, "cols": 2, "adjacent_separation": 3}, {"delay": "2s", "protocol": "optimistic"}
    ran = run_hosts(
        world_of(network=network, backhaul=backhaul, traffic={"call_duration": "20s"}, duration="1h"), trace=True
    )
    rows = rows_of(ran)
    assert ran.total("reuse_violations") >= count_too_close({0: {1: 3}, 1: {0: 3}}, rows)
    assert count_too_close({0: {1: 3}, 1: {0: 3}}, rows) > count_too_close({0: {1: 1}, 1: {0: 1}}, rows) > 0


@pytest.mark.parametrize(
    ("policy", "keys", "message"),
    [
        ("aa-vnet", {"radio.rule": "sinr"}, "aa-vnet counts interferers"),
        (
            "bdcl",
            {"network.station_separation": 2},
            "bdcl moves calls at other stations, and cannot honour a separation",
        ),
        ("local-pg,borrow=all", {"radio.rule": "sinr"}, "local-pg moves calls at other stations"),
        ("least-interference", {}, "least-interference needs radio"),
    ],
)
def test_a_policy_that_cannot_honour_a_rule_is_refused_by_name(policy, keys, message):
    with pytest.raises(bsemu.InputError, match=message):
        bsemu.run(policy=policy, overrides=keys)


def test_a_users_policy_sees_the_margins_that_least_interference_goes_by(tmp_path):
    (tmp_path / "quiet.py").write_text(
        "class Quietest:\n"
        "    def choose_take(self, view):\n"
        "        assert -90 < view.signal_dbm < 30\n"
        "        return max(view.candidates, key=view.margin_db)\n"
    )
    scenario = {"network": {"rows": 3, "cols": 3, "channels": 8}, "radio": {}, "duration": "2h"}
    scenario["traffic"] = {"erlangs": 0.5}
    own, built_in = (bsemu.run(scenario, policy=each) for each in (str(tmp_path / "quiet.py"), "least-interference"))
    assert own.digest == built_in.digest
    assert own.metrics["sinr_p50_db"] > bsemu.run(scenario, policy="random").metrics["sinr_p50_db"]
