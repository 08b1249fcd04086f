"""The parallel environment passes PettingZoo's tests, and its knobs stand for the built-in policies."""

import copy

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import bsemu
from bsemu.rl import ParallelStationsEnv, as_policy
from tests.bsemu.rl.test_environments import BACKHAUL, BOTH, CALLS, CHANNELS, FLOWS


def played(env, model, seed=7):
    """The observations and rewards of each step, and the results."""
    env.reset(seed=seed)
    states, rewards = [], []
    while env.agents:
        _, paid, _, _, infos = env.step(dict(zip(env.agents, model(env.state()), strict=True)))
        states.append(env.state())
        rewards.append([*paid.values()])
    assert len(set(map(id, infos.values()))) == len(infos)  # SuperSuit writes each agent's last observation there.
    return np.array(states), np.array(rewards), infos[env.possible_agents[0]]


class NeverMoving:
    def choose_take(self, view):
        return next(filter(view.is_nominal, view.candidates), view.candidates[-1])


def nominal_first(observations):
    rising = np.linspace(0.1, 0.9, CHANNELS)
    return np.where(observations[:, CHANNELS : 2 * CHANNELS], 1 - rising, rising - 1)


@BOTH
def test_pettingzoos_tests(scenario):
    parallel_api_test(ParallelStationsEnv(scenario, message_size=2), num_cycles=200)
    parallel_seed_test(lambda: ParallelStationsEnv(scenario))


def test_preferences_play_nominal_first_at_arrivals_and_zeros_the_lowest_channel():
    env = ParallelStationsEnv(CALLS, period="7s")
    assert played(env, lambda seen: np.zeros((16, CHANNELS)))[2]["digest"] == (
        bsemu.run(CALLS, policy="lowest-channel", seed=7).digest
    )
    env = ParallelStationsEnv(steady := CALLS | {"outage": [], "warmup": "0s"}, releases=False)
    states, _, results = played(env, nominal_first)
    assert results["digest"] == bsemu.run(steady, policy=NeverMoving, seed=7, overrides={"policy.guard": 1}).digest
    erlangs, in_use = states[..., 3 * CHANNELS], states[..., 3 * CHANNELS + 1]
    assert erlangs.sum() * CHANNELS * 10 / 180 == pytest.approx(results["metrics"]["calls_offered"])
    assert in_use == pytest.approx(states[..., :CHANNELS].mean(axis=2))


def test_rewards_are_the_cost_around_each_station():
    pair = CALLS | {"network": {"rows": 1, "cols": 2, "channels": 5}, "objective": {"handoff": 2, "move": 0.1}}
    pair |= {"outage": [], "warmup": "0s"}
    env = ParallelStationsEnv(pair)
    _, rewards, _ = played(env, lambda seen: np.zeros((2, 5)))
    cost = bsemu.run(pair, policy="lowest-channel", seed=7).station_table()["cost"].sum()
    assert rewards.sum(axis=0) == pytest.approx([-cost, -cost])
    states, rewards, results = played(
        ParallelStationsEnv(FLOWS, {"warmup": "0s", "traffic.mbps": 5}), lambda seen: np.zeros((3, 2))
    )
    assert rewards[:, 1].sum() == pytest.approx(-results["metrics"]["mean_users"] * 3 * 600)
    assert rewards[:, 0] == pytest.approx(-10 * states[:, :2, 1].sum(axis=1), rel=1e-5)


def test_zero_biases_play_the_best_peak_rate_and_a_bias_draws_flows():
    even = FLOWS | {"network": {"rows": 1, "cols": 2}, "traffic": {"mbps": 4}, "outage": [], "duration": "2h"}
    for scenario, shape in ((FLOWS, (3, 2)), (even, (2, 1))):
        _, _, results = played(ParallelStationsEnv(scenario), lambda seen, shape=shape: np.zeros(shape))
        assert results["digest"] == bsemu.run(scenario, policy="best-peak-rate", seed=7).digest
    for bias, share in ((0.5, 0.75), (9, 1)):
        policy = as_policy(ParallelStationsEnv(even), lambda seen, bias=bias: [[bias], [0]])
        shared = bsemu.run(even, policy=policy).station_table()["flows_shared"]
        assert shared[0] / shared.sum() == pytest.approx(share, abs=0.03)


@BOTH
def test_messages_and_the_time_of_day_are_observed(scenario):
    env = ParallelStationsEnv(scenario, {"duration": "6h", "network.rows": 1, "network.cols": 3}, "3h", message_size=1)
    actions = np.zeros((3, *env.action_space("station_0").shape))
    actions[:, -1] = 0.25, 0.5, -0.75
    states, _, _ = played(env, lambda seen: actions)
    clock, heard = (slice(-3, -1), [-1]) if scenario is CALLS else (slice(4, 6), [13, 21])
    assert states[:, 0, clock] == pytest.approx(np.array([[0.5**0.5, 0.5**0.5], [1, 0]]), abs=1e-6)
    assert states[0][:, heard].tolist() == (
        [[0.5], [-0.25], [0.5]] if scenario is CALLS else [[0.5, 0], [0.25, -0.75], [0.5, 0]]
    )


@BOTH
def test_a_model_gives_its_digest_in_a_run_and_a_copy_goes_on_alike(scenario, tmp_path):
    env = ParallelStationsEnv(scenario, period="7s", message_size=1)
    width = env.action_space("station_0").shape[0]

    def model(observations):
        return np.sin(observations.sum(axis=1, keepdims=True) * np.arange(1, width + 1))

    digest = played(env, model)[2]["digest"]
    assert bsemu.run(scenario, policy=as_policy(env, model), seed=7, backend="zmq").digest == digest
    env.reset(seed=7)
    for _ in range(20):
        env.step(model(env.state()))
    twin = copy.deepcopy(env)
    while twin.agents:
        infos = twin.step(model(twin.state()))[4]
    assert infos["station_0"]["digest"] == digest and env.agents


def test_refusals():
    with pytest.raises(bsemu.InputError, match="need a perfect one"):
        ParallelStationsEnv(CALLS | BACKHAUL)
    with pytest.raises(bsemu.InputError, match="period: "):
        ParallelStationsEnv(CALLS, period="soon")
    env = ParallelStationsEnv(FLOWS)
    env.reset()
    good = dict.fromkeys(env.agents, np.zeros(2))
    for actions, cause in (
        ({}, "none for 'station_0'"),
        (good | {"station_1": [0]}, "shape"),
        (np.full((3, 2), np.nan), "NaN"),
    ):
        with pytest.raises(bsemu.InputError, match=cause):
            env.step(actions)
