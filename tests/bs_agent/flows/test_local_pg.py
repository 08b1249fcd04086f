import numpy as np
import pytest

import bsemu
from bs_agent.flows.traffic import DECIDE
from bs_agent.learning.weights import save_weights
from controller.flows.optimum import optimum
from tests.bs_agent.flows.networks import HOT_SPOT, PAIR, UNEQUAL_PAIR, flows, metrics_of
from tests.hosts import PLAIN_FIELDS, events_of, run_hosts


def learner(**keys):
    return {"name": "local-pg", "init": "zero", **keys}


def test_it_learns_from_zero_and_not_with_the_gradient_reversed():
    assert metrics_of(flows(learner(), duration="8h"), after="1h")["transfer_time_s"] < 3.8
    assert metrics_of(flows(learner(step=-0.01), duration="2h"), after="1h")["unstable"]
    assert metrics_of(flows(learner(frozen=True), duration="4h"), after="1h")["transfer_time_s"] > 6


def test_an_empty_start_does_not_slow_its_learning():
    second_hour = {"duration": "2h", "warmup": "1h"}
    (case,) = bsemu.compare(
        "association", policies=["local-pg,init=zero"], overrides=second_hour, seeds=16, jobs=1
    ).cases
    assert case.metrics["transfer_time_s"].mean < 3.8


@pytest.mark.parametrize("seed", [1, 2])
def test_the_hours_after_an_outage_are_no_worse_than_its_frozen_start(seed):
    keys = {"outage": [{"kind": "down", "stations": ["0", "1"], "start": "4h", "end": "6h"}], "warmup": "6h"}
    learned_s, frozen_s = (
        bsemu.run("association", policy=policy, overrides=keys | {"duration": "16h", "seed": seed}).metrics[
            "transfer_time_s"
        ]
        for policy in ("local-pg", "local-pg,frozen=true")
    )
    assert learned_s < 1.02 * frozen_s


def test_it_lowers_outage_once_it_may():
    policy = learner(cost="outage", learn_after="2h")
    assert metrics_of(flows(policy, duration="2h"), after="10min")["outage"] > 0.5
    assert metrics_of(flows(policy, duration="8h"), after="4h")["outage"] < 0.12


def test_it_beats_shortest_queue_at_a_hot_spot_and_the_charge_helps():
    times_s = [
        metrics_of(flows(policy, traffic=HOT_SPOT), after="1h")["transfer_time_s"]
        for policy in (learner(), learner(spillover=0), "shortest-queue")
    ]
    assert times_s[0] < 0.95 * times_s[2]
    assert times_s[0] < times_s[1]


def test_it_comes_near_the_exact_optimum():
    worlds = [flows(policy, PAIR, traffic=UNEQUAL_PAIR, duration="500h") for policy in (learner(), "shortest-queue")]
    best_s = optimum(worlds[0], tolerance=0.01).transfer_time_s
    learned_s, shortest_s = (metrics_of(world, after="5h")["transfer_time_s"] for world in worlds)
    assert 0.99 * best_s < learned_s < 1.03 * best_s < 1.1 * best_s < shortest_s


def test_it_recovers_from_one_overload_after_another():
    traffic = {"profile": [1, 1.5, 1, 1, 1, 1], "period": "6h"}
    assert metrics_of(flows(learner(), traffic=traffic, duration="18h"), after="16h")["transfer_time_s"] < 4.3


@pytest.mark.parametrize(("period", "most"), [("48h", 1.0), ("24h", 1.005)], ids=["once", "daily"])
def test_a_surge_leaves_it_no_worse_than_its_frozen_start(period, most):
    traffic = {"period": period, "hotspot": [{"stations": ["0"], "hops": 1, "factor": 3, "start": "4h", "end": "6h"}]}
    learned_s, frozen_s = (
        metrics_of(flows({"name": "local-pg", "frozen": frozen}, traffic=traffic, duration="48h"), after="24h")[
            "transfer_time_s"
        ]
        for frozen in (False, True)
    )
    assert learned_s < most * frozen_s


def test_the_critic_finds_the_price_of_a_lone_queue():
    """With a load of ρ and a mean airtime of a, one more flow among n costs a(n + 1) / (1 − ρ)."""
    world = flows(learner(step=0, spillover=0), traffic={"mbps": 57, "centre_share": 0}, duration="6h")
    linear, _, square = run_hosts(world).state.rows["prices"].mean(axis=0)
    assert [linear + square * (2 * users + 1) for users in (1, 4)] == pytest.approx([10, 25], rel=0.1)


@pytest.mark.parametrize("heuristic", ["best-data-rate", "shortest-queue", "best-peak-rate"])
def test_a_heuristic_start_does_as_the_heuristic(heuristic):
    smooth, sharp = (
        metrics_of(flows(policy, PAIR, traffic=UNEQUAL_PAIR, duration="50h"))["transfer_time_s"]
        for policy in (learner(init=heuristic, frozen=True), heuristic)
    )
    assert smooth == pytest.approx(sharp, rel=0.03)


def test_saved_weights_can_be_frozen_in_another_run(tmp_path):
    world = flows(learner(), traffic=HOT_SPOT, duration="3h")
    state = run_hosts(world).state
    save_weights(tmp_path / "weights.npz", world.scenario.policy, world.plan, world.scenario.policy.learned(state))
    frozen = flows(learner(weights=tmp_path / "weights.npz", frozen=True), traffic=HOT_SPOT, duration="4h", seed=2)
    np.testing.assert_array_equal(run_hosts(frozen).state.rows["weights"], state.rows["weights"])
    assert metrics_of(frozen)["transfer_time_s"] < 5


def test_the_slides_estimator_is_their_recursion():
    """With files so large that none ends, the cost is known from the trace, and the steps can be taken one by one."""
    policy = learner(estimator="slides", step=0, period="1h", memory="35s")
    world = flows(policy, PAIR, traffic={"mbps": 1e6, "file_mb": 1e6, "sizes": "fixed"}, duration="2min")
    ran, events = run_hosts(world, trace=True), events_of(world)
    owner = events["station"][events["kind"] == DECIDE][0]
    steps_per_second, admissions = 200, ran.trace[PLAIN_FIELDS].tolist()
    last_step = ran.trace["time_us"][ran.trace["action"] == 1][-1] * steps_per_second // 10**6
    users, trace, estimate = np.zeros((2, 2)), np.zeros(6), np.zeros(6)
    for step in range(last_step):
        trace *= 1 - 1 / (35 * steps_per_second)
        while admissions[0][0] * steps_per_second // 10**6 == step:
            *_, station, shared, _ = admissions.pop(0)
            seen = np.array([1, *users[owner], -1, *-users[1 - owner]])
            trace += shared * ((station == owner) - 0.5) * seen
            users[station, shared] += 1
        estimate += (users.sum() * trace - estimate) / (step + 1)
    measured = ran.state.rows["gradient_sums"][owner, 0] * steps_per_second / last_step
    assert np.linalg.norm(measured - estimate) < 0.005 * np.linalg.norm(estimate)


@pytest.mark.parametrize("policy", [{"name": "local-pg", "estimator": "slides"}, {"name": "global-pg"}], ids=str)
def test_without_a_critic_outage_falls_in_days_and_rises_with_the_gradient_reversed(policy):
    keys = {"policy": policy | {"init": "zero", "cost": "outage"}, "duration": "8d", "sample": "1d"}
    outages = bsemu.run("association", overrides=keys).series.each["outage"]
    assert outages[0] > 0.4
    assert outages[-1] < 0.2
    reversed_keys = keys | {"duration": "2d", "policy.step": -0.001}
    assert bsemu.run("association", overrides=reversed_keys).series.each["outage"][-1] > 0.7
