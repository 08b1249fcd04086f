"""Train one agent with MaskablePPO to allocate channels on a small network, and test it on traffic that is new to it.

This needs PyTorch, so the tests leave it out and it is run by hand:

    pip install sb3-contrib
    python examples/train.py
"""

import torch
from sb3_contrib import MaskablePPO

import bsemu
from bsemu.rl import CentralEnv

SCENARIO = {
    "duration": "12h",
    "network": {"rows": 1, "cols": 7, "channels": 8, "reuse_distance": 2},
    "traffic": {"erlangs": 2.5, "handoff_probability": 0},
}
TEST_SEEDS = range(1, 5)
STEPS = 150_000


def blocking_of(agent: MaskablePPO, seed: int) -> float:
    env = CentralEnv(SCENARIO, strict=True)
    (observation, info), ended = env.reset(seed=seed), False
    while not ended:
        action, _ = agent.predict(observation, action_masks=env.action_masks(), deterministic=True)
        observation, _, _, ended, info = env.step(action)
    return info["metrics"]["blocking_total"]


def show(name: str, blocking: list[float]) -> None:
    print(f"{name:16}{sum(blocking) / len(blocking):7.2%} blocked")


torch.set_num_threads(1)
agent = MaskablePPO("MlpPolicy", CentralEnv(SCENARIO), gamma=0.95, learning_rate=1e-3, batch_size=256, seed=1000)
show("untrained", [blocking_of(agent, seed) for seed in TEST_SEEDS])
agent.learn(STEPS)
show("trained", [blocking_of(agent, seed) for seed in TEST_SEEDS])
for policy in ("random", "fixed", "local-pg"):
    results = [bsemu.run(SCENARIO, policy=policy, seed=seed) for seed in TEST_SEEDS]
    show(policy, [result.metrics["blocking_total"] for result in results])
