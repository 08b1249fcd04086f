"""Refusing calls and leaving them unmoved, the gradient that trains both, and their cost."""

import numpy as np
import pytest

import bsemu
from bs_agent.calls.policies.local_pg.features import FEATURES, STARTING_WEIGHTS
from bs_agent.calls.policies.local_pg.options import ONE_LEFT, OPTIONS, REFUSAL_AT_ZERO, REFUSE, STAY
from bs_agent.learning.training import estimates_in
from tests.hosts import assert_same, run_hosts, world_of

LONE = {"network": {"rows": 1, "cols": 1, "channels": 40}, "duration": "400h", "traffic": {"erlangs": 5}}


def with_options(world, options, training=False):
    weights = np.zeros((world.plan.stations, len(FEATURES) + OPTIONS + world.plan.channels))
    weights[:, : len(FEATURES)] = STARTING_WEIGHTS
    for lane, weight in options.items():
        weights[:, len(FEATURES) + lane] = weight
    policy = world.setup.policy.trainer(world.setup, world.plan, weights).learning if training else world.setup.policy
    return world.starting_from(weights, policy=policy)


def test_refusing_the_last_channel_is_a_guard_channel():
    refusing = run_hosts(with_options(world_of(duration="1h"), {ONE_LEFT: 100, REFUSE: -20}))
    guarded = run_hosts(world_of({"name": "local-pg", "step": 0, "guard": 1}, duration="1h"))
    steady = run_hosts(with_options(world_of({"name": "local-pg", "step": 0}, duration="1h"), {ONE_LEFT: 100}))
    assert steady.digest == guarded.digest
    assert refusing.total("handoffs_blocked") < 0.3 * run_hosts(world_of(duration="1h")).total("handoffs_blocked")


def test_a_large_bonus_for_staying_moves_no_call():
    world = world_of(duration="20min", traffic={"handoff_probability": 0})
    assert run_hosts(with_options(world, {STAY: 1000})).total("moves") == 0 < run_hosts(world).total("moves")


def test_the_gradient_of_refusing_agrees_with_theory():
    """With ample channels, n calls and a chance p of refusal cost np, whose slope in the log odds is np(1 − p)."""
    chance, lane = 0.2, len(FEATURES) + REFUSE
    options = {REFUSE: np.log(chance / (1 - chance)) - REFUSAL_AT_ZERO}
    ran = run_hosts(with_options(world_of(**LONE), options, training=True))
    estimates, slope = estimates_in(ran.state), ran.total("new_calls") * chance * (1 - chance)
    assert ran.blocking == pytest.approx(chance, rel=0.03)
    assert estimates["gradient"].ravel()[lane] == pytest.approx(-slope, rel=0.05)
    assert estimates["fisher"].reshape(32, 32)[lane, lane] == pytest.approx(slope, rel=0.03)


def test_the_gradient_of_staying_agrees_with_a_finite_difference():
    world = world_of(objective={"move": 0.5}, **LONE)
    more, fewer, ran = (run_hosts(with_options(world, {STAY: bonus}, training=True)) for bonus in (0.5, 1.5, 1))
    saved = more.total("cost") - fewer.total("cost")
    assert estimates_in(ran.state)["gradient"].ravel()[len(FEATURES) + STAY] == pytest.approx(saved, rel=0.1)


def test_the_options_decide_the_same_on_any_hosts_and_after_a_restore():
    world = with_options(world_of(duration="20min"), {REFUSE: 16, ONE_LEFT: 4, STAY: 5})
    whole, half_us = run_hosts(world), world.scenario.duration // 2
    half = run_hosts(world, world.owners(3), [half_us])
    assert_same(run_hosts(world, world.owners(2), start=(half_us, half.state)), whole)


def test_the_cost_prices_each_outcome_and_leads_the_table_only_if_asked_for():
    keys = {"duration": "30min", "outage": [{"kind": "down", "stations": ["24"], "start": "10min"}]}
    keys["traffic"] = {"reselect": False}
    priced = bsemu.run(keys | {"objective": {"handoff": 10, "move": 0.05}})
    totals = priced.station_table().sum().row(0, named=True)
    cost = totals["new_calls_blocked"] + 10 * (totals["handoffs_blocked"] + totals["calls_dropped"])
    assert totals["calls_dropped"] > 0
    assert priced.metrics["cost_per_call"] == pytest.approx((cost + 0.05 * totals["moves"]) / totals["new_calls"])
    assert priced.shown_metrics()[0].name == "cost_per_call"
    assert "cost_per_call" not in [metric.name for metric in bsemu.run(keys).shown_metrics()]
