"""Stations learn to bias their zones around a hot spot, with Stable-Baselines3's PPO and one network for them all.

pip install stable-baselines3 supersuit
python examples/multi_agent.py [SEED]
"""

import sys

import supersuit
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

import bsemu
from bsemu.rl import ParallelStationsEnv, as_policy

SCENARIO, KEYS = "hotspot-flows", {"traffic.mbps": 70, "duration": "12h"}
STEPS = 2_000_000  # of one station each


class Logarithms(FlattenExtractor):
    """Loads vary over orders of magnitude."""

    def forward(self, observations):
        return torch.asinh(observations)


def train(env, seed):
    env.reset(seed=seed * 1000)  # Later episodes draw their seeds from this one.
    vector = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(env), 1, base_class="stable_baselines3"
    )
    torch.manual_seed(seed)
    model = PPO(
        "MlpPolicy",
        VecNormalize(vector, norm_obs=False, gamma=0.5),
        learning_rate=lambda left: 1e-3 * left,
        n_steps=512,
        batch_size=1216,
        n_epochs=4,
        gamma=0.5,
        gae_lambda=0.7,
        policy_kwargs={"features_extractor_class": Logarithms, "log_std_init": -0.7},
    )
    return model.learn(STEPS).policy


def main(seed):
    torch.set_num_threads(1)
    env = ParallelStationsEnv(SCENARIO, KEYS, period="10s")
    network = train(env, seed)
    trained = as_policy(env, lambda observations: network.predict(observations, deterministic=True)[0], name="ppo")
    policies = [trained, "best-peak-rate", "shortest-queue", "local-pg"]
    for case in bsemu.compare(SCENARIO, policies=policies, overrides=KEYS, seeds=8).cases:
        print(f"{case.policy:16}{case.metrics['transfer_time_s'].text('seconds')} s to transfer a file")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
