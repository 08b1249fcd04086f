"""The value network against algorithms 2 to 4 of the thesis, with dense features made afresh for every state."""

import numpy as np
import pytest

from simclock.errors import RunError
from tests.controller.calls.replay import Grid, assert_best, choices
from tests.hosts import run_hosts, world_of

# Section 7.0.3 of the thesis: α, αᴬ and αᴳ.
PUBLISHED_STEPS = {
    ("smdp", "semi"): (5.1e-6, 0, 0),
    ("mdp", "semi"): (2.02e-7, 0, 0),
    ("average", "semi"): (3.43e-6, 3.68e-3, 0),
    ("average", "residual"): (1.6e-5, 3.68e-3, 0),
    ("mdp", "tdc"): (1.91e-6, 0, 5e-9),
    ("average", "tdc"): (2.52e-6, 6e-2, 5e-6),
}
WITHOUT_HANDOFFS = {"handoff_probability": 0}


class DenseVnet:
    def __init__(self, grid, returns, gradient, steps):
        self.grid, self.returns, self.gradient, self.steps = grid, returns, gradient, np.array(steps, float)
        self.others = grid.around - np.eye(len(grid.held))
        self.weights, self.correction = np.zeros((2, *self.features(grid.held).shape))
        self.average = self.last_us = 0
        self.scale = 49 / len(grid.held)

    def features(self, held):
        return np.column_stack([self.others @ held, (self.grid.near @ held == 0).sum(axis=1)])

    def value(self, held):
        return np.vdot(self.weights, self.features(held))

    def scores(self, choice, look_ahead):
        grid = self.grid
        channels = grid.in_use(choice.station) if choice.change < 0 else grid.eligible(choice.station)
        after = {channel: grid.flipped(choice.station, channel) for channel in channels}
        ahead = {}
        for channel, held in after.items() if look_ahead and choice.target is not None else ():
            if len(takes := grid.eligible(choice.target, held)):
                ahead[channel] = max(self.value(grid.flipped(choice.target, take, held)) for take in takes)
        return ahead or {channel: self.value(held) for channel, held in after.items()}

    def learn(self, choice):
        held = self.grid.flipped(choice.station, choice.channel) if choice.change else self.grid.held
        before, after = self.features(self.grid.held), self.features(held)
        reward, discount = held.sum() - self.average, 0.845**self.scale if self.returns == "mdp" else 1
        if self.returns == "smdp":
            discount = np.exp(-21 * (choice.time_us - self.last_us) / 60e6)
            reward, self.last_us = reward * (1 - discount) / 21, choice.time_us
        error = reward + np.vdot(self.weights, discount * after - before)
        expected = np.vdot(self.correction, before)
        step, average_step, correction_step = self.steps
        self.weights += (2 * step) * {
            "semi": error * before,
            "residual": error * (before - discount * after),
            "tdc": error * before + self.average - discount * expected * after,
        }[self.gradient]
        self.correction += correction_step * (error - expected) * before
        self.average += average_step * error
        self.steps *= np.array([0.78**1e-4, 1 - 4.75e-5, 1 - 9e-4]) ** self.scale


def check_against_dense(world, steps):
    policy, ran, grid = world.scenario.policy, run_hosts(world, trace=True), Grid(world.plan)
    dense = DenseVnet(grid, policy.returns, policy.gradient, steps)
    for choice in choices(ran.trace, grid):
        scores = dense.scores(choice, policy.look_ahead)
        assert bool(scores) == bool(choice.change)
        if scores:
            assert_best(scores, choice.channel, tolerance=1e-4 * np.abs(dense.weights).max())
        dense.learn(choice)
    assert ran.total("new_calls_blocked") > 0
    assert policy.learned(ran.state) == pytest.approx(dense.weights, abs=1e-3 * dense.weights.std())
    assert ran.counters["weight_norm"] == pytest.approx(np.linalg.norm(dense.weights, axis=1), rel=1e-3)


@pytest.mark.parametrize(("returns", "gradient"), PUBLISHED_STEPS)
def test_each_variant_of_the_thesis_follows_its_equations_and_step_sizes(returns, gradient):
    policy = {"name": "aa-vnet", "returns": returns, "gradient": gradient, "look_ahead": gradient == "tdc"}
    world = world_of(policy, duration="50s", traffic={"erlangs": 60, "handoff_probability": 0.5})
    check_against_dense(world, PUBLISHED_STEPS[returns, gradient])


@pytest.mark.parametrize(("returns", "gradient"), [("average", "tdc"), ("mdp", "residual"), ("smdp", "tdc")])
def test_given_steps_are_used_as_they_are_on_another_network(returns, gradient):
    steps = (1e-5, 0.01 * (returns == "average"), 2e-5)
    policy = {"name": "aa-vnet", "returns": returns, "gradient": gradient}
    policy |= dict(zip(("step", "average_step", "correction_step"), steps, strict=True))
    network = {"rows": 5, "cols": 14, "channels": 14}
    traffic = {"erlangs": 2, "handoff_probability": 0.5}
    check_against_dense(world_of(policy, duration="10min", network=network, traffic=traffic), steps)


@pytest.mark.parametrize("name", ["aa-vnet", "sb-vnet"])
def test_pausing_saves_the_weights_from_an_early_outage_and_changes_nothing_on_the_benchmark(name):
    def run(pauses, **keys):
        return run_hosts(world_of({"name": name, "pauses": pauses}, **keys))

    outage = [{"kind": "down", "stations": "all", "start": "1h", "end": "2h"}]
    assert run(True, outage=outage).blocking < run(False, outage=outage).blocking - 0.05
    assert run(True).digest == run(False).digest


def test_the_published_steps_diverge_on_a_larger_network_and_the_run_says_so():
    policy = {"name": "aa-vnet", "step": 2.52e-6, "correction_step": 5e-6}
    with pytest.raises(RunError, match=r"not finite.*policy\.step"):
        run_hosts(world_of(policy, duration="10min", network={"rows": 14, "cols": 14}))


@pytest.mark.parametrize(
    ("network", "erlangs", "duration"),
    [
        ({"rows": 14, "cols": 14}, 10, "2h"),
        ({"rows": 2, "cols": 3}, 14, "24h"),
        ({"channels": 7}, 1, "48h"),
        ({"channels": 140}, 20, "3h"),
        ({"channels": 1024}, 150, "20min"),
        ({"reuse_distance": 6}, 3, "24h"),
        ({}, 6, "8h"),
    ],
)
def test_default_steps_learn_on_other_networks_and_loads(network, erlangs, duration):
    keys = {"network": network, "traffic": {"erlangs": erlangs} | WITHOUT_HANDOFFS, "duration": duration}
    random, aa, sb = (run_hosts(world_of(name, **keys)).blocking for name in ("random", "aa-vnet", "sb-vnet"))
    assert aa < random - 0.008
    assert sb < random + 0.05


def test_default_steps_are_stable_on_very_few_channels():
    ran = run_hosts(world_of("aa-vnet", network={"channels": 3}, traffic={"erlangs": 0.5}))
    assert ran.counters["weight_norm"].max() < 100
