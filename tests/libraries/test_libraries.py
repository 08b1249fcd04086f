"""Other libraries take the environments and the examples. Only `make test-libraries` runs these."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import supersuit
from sb3_contrib import MaskablePPO
from torchrl.envs import GymWrapper, PettingZooWrapper
from torchrl.envs.utils import check_env_specs

import bsemu
from bsemu.rl import CentralEnv, ParallelStationsEnv, StationsEnv, as_policy
from docs.blocks import ROOT
from tests.bsemu.rl.test_environments import BOTH

TORCH_LEARNER = str(ROOT / "examples/my_torch_learner.py")


@BOTH
@pytest.mark.parametrize("make", [ParallelStationsEnv, StationsEnv, CentralEnv])
def test_torchrl(scenario, make):
    env = make(scenario, overrides={"duration": "5min"})
    options = {"use_mask": True, "categorical_actions": True} if make is StationsEnv else {"return_state": True}
    wrapped = GymWrapper(env) if make is CentralEnv else PettingZooWrapper(env, **options)
    check_env_specs(wrapped)
    assert wrapped.rollout(10_000)["next", "truncated"][-1].all()


@BOTH
@pytest.mark.parametrize("cores", [0, 2])
def test_supersuits_vectoriser(scenario, cores):
    env = ParallelStationsEnv(scenario)
    vector = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2, cores, "gymnasium")
    vector.reset(seed=1)
    rewards = np.array([vector.step(np.zeros((vector.num_envs, *vector.action_space.shape)))[1] for _ in range(150)])
    vector.close()
    first, second = np.hsplit(rewards, 2)
    assert first.sum() < 0 and first.tolist() != second.tolist()


@BOTH
def test_a_masked_ppo_becomes_a_policy_in_one_line(scenario):
    env = CentralEnv(scenario, overrides=(keys := {"duration": "5min"}), strict=True)
    model = MaskablePPO("MlpPolicy", env, n_steps=64).learn(128)
    observation, info = env.reset(seed=1)
    while "digest" not in info:
        observation, *_, info = env.step(
            model.predict(observation, action_masks=env.action_masks(), deterministic=True)[0]
        )
    policy = as_policy(env, lambda seen, mask: model.predict(seen, action_masks=mask, deterministic=True)[0])
    assert bsemu.compare(scenario, policies=[policy], seeds=2, overrides=keys).cases[0].digests[0] == info["digest"]


@BOTH
def test_rllib(scenario):
    from bsemu.backends.cluster import cluster

    with cluster():  # It keeps Ray from calling anything outside.
        from ray.rllib.algorithms.ppo import PPOConfig
        from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
        from ray.tune.registry import register_env

        register_env("stations", lambda _: ParallelPettingZooEnv(ParallelStationsEnv(scenario)))
        config = PPOConfig().environment("stations").env_runners(num_env_runners=0)
        config = config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        algorithm = config.training(train_batch_size_per_learner=256, minibatch_size=256, num_epochs=1).build_algo()
        returns = [algorithm.train()["env_runners"]["episode_return_mean"] for _ in range(3)]
        algorithm.stop()
    assert max(returns) < 0


def test_the_torch_learner_is_checked_trained_and_run_frozen_elsewhere(tmp_path):
    assert [each.fault for each in bsemu.check(TORCH_LEARNER, overrides={"duration": "6min"})] == [None] * 5
    keys = {"duration": "20min", "traffic.mbps": 80}
    training = bsemu.train(
        "association", policy=TORCH_LEARNER, overrides=keys, days=8 / 72, seeds=2, save_weights=tmp_path / "w.npz"
    )
    assert training.gains["transfer_time_s"].mean > 0.5
    frozen, other = (
        f"{TORCH_LEARNER},weights={tmp_path / 'w.npz'},frozen=true",
        {"network.radius": 3, "duration": "5min"},
    )
    local, spread = (
        bsemu.run("association", policy=frozen, overrides=other, **placed)
        for placed in ({}, {"backend": "zmq", "hosts": 2})
    )
    assert local.digest == spread.digest


@pytest.mark.parametrize(("file", "shorter"), [("ppo.py", {"ROUNDS": 2}), ("multi_agent.py", {"STEPS": 10_000})])
def test_an_example_trains_and_compares(file, shorter, capsys):
    main = runpy.run_path(str(ROOT / "examples" / file))["main"]
    main.__globals__.update(shorter, KEYS=main.__globals__["KEYS"] | {"duration": "30min"})
    main(1)
    assert "local-pg" in capsys.readouterr().out


def test_loaded_weights_leave_the_optimiser_its_new_step(tmp_path):
    text = Path(TORCH_LEARNER).read_text().replace('("net",)', '("net", "optimiser")')
    (file := tmp_path / "mine.py").write_text(text)
    keys = {"scenario": "association", "overrides": {"duration": "7min"}}
    bsemu.run(policy=str(file), save_weights=tmp_path / "w.npz", **keys)
    still, frozen, moving = (
        bsemu.run(policy=f"{file},weights={tmp_path / 'w.npz'},{key}", **keys).digest
        for key in ("step=0", "frozen=true", "step=0.1")
    )
    assert still == frozen != moving
