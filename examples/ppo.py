"""PPO (Schulman et al., 2017) allocates the benchmark's channels, with one small network that scores each candidate.

pip install torch
python examples/ppo.py [SEED]
"""

import sys

import numpy as np
import torch
from torch import nn

import bsemu
from bsemu.rl import CentralVectorEnv, as_policy

KEYS = {"traffic.handoff_probability": 0}
COPIES, STEPS, ROUNDS, EPOCHS, BATCHES = 128, 128, 150, 2, 8
DISCOUNT, TRACE, CLIP = 0.995, 0.95, 0.2
FEATURES, CANDIDATE, DEPARTURE = 16, 16, 18  # columns of an observation
MOST_ELIGIBLE = 24


class Actor(nn.Module):
    """It takes a channel with a high score, and gives up one with a low score. It never refuses a call."""

    def __init__(self):
        super().__init__()
        self.score = nn.Sequential(nn.Linear(FEATURES, 32), nn.Tanh(), nn.Linear(32, 1))

    def forward(self, observations):
        is_candidate = observations[..., CANDIDATE] > 0
        rows = observations[is_candidate]
        scores = 10 * self.score(rows[:, :FEATURES] / 8)[:, 0] * (1 - 2 * rows[:, DEPARTURE])
        return torch.full(is_candidate.shape, -1e9).masked_scatter(is_candidate, scores).log_softmax(-1)


class Critic(nn.Module):
    """The sum of a value for each station's number of eligible channels."""

    def __init__(self):
        super().__init__()
        self.value = nn.Linear(MOST_ELIGIBLE + 1, 1)
        nn.init.zeros_(self.value.weight)

    def forward(self, counts):
        return self.value(counts)[..., 0]


def counts_in(states):
    """How many stations have no eligible channel, one at most, two at most, and so on; less what is usual."""
    eligible = torch.from_numpy(states[..., -3]).clamp(max=MOST_ELIGIBLE).long()
    counts = torch.zeros(len(eligible), MOST_ELIGIBLE + 1).scatter_add(1, eligible, torch.ones(eligible.shape))
    return counts.cumsum(1) - counts.cumsum(1).mean(0)


@torch.no_grad()
def collect(env, actor, observations):
    steps = []
    for _ in range(STEPS):
        seen, counts = torch.from_numpy(observations), counts_in(env.state())
        log_chances = actor(seen)
        actions = torch.multinomial(log_chances.exp(), 1)
        observations, rewards, *_ = env.step(actions[:, 0].numpy())
        steps.append((seen, counts, actions, log_chances.gather(1, actions)[:, 0], torch.from_numpy(rewards).float()))
    return observations, [torch.stack(each) for each in zip(*steps, strict=True)]


@torch.no_grad()
def estimate(values, rewards):
    """The advantages look one step ahead, which has far less noise than the critic's targets do."""
    errors = rewards[:-1] - rewards.mean() + DISCOUNT * values[1:] - values[:-1]
    targets = errors.clone()
    for step in reversed(range(len(errors) - 1)):
        targets[step] += DISCOUNT * TRACE * targets[step + 1]
    return errors, targets + values[:-1]


def train(seed):
    torch.manual_seed(seed)
    env = CentralVectorEnv(COPIES, overrides=KEYS, observation="features")
    actor, critic = Actor(), Critic()
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, ROUNDS)
    observations, _ = env.reset(seed=seed * 1000)
    for number in range(ROUNDS):
        observations, (seen, counts, actions, before, rewards) = collect(env, actor, observations)
        advantages, targets = (each.flatten() for each in estimate(critic(counts), rewards))
        seen, counts, actions, before = (each[:-1].flatten(0, 1) for each in (seen, counts, actions, before))
        for is_kind in (departs := seen[..., DEPARTURE].amax(1) > 0, ~departs):
            advantages[is_kind] -= advantages[is_kind].mean()
        advantages /= advantages.std() + 1e-8
        for batch in (part for _ in range(EPOCHS) for part in torch.randperm(len(seen)).chunk(BATCHES)):
            ratios = (actor(seen[batch]).gather(1, actions[batch])[:, 0] - before[batch]).exp()
            gains = torch.min(ratios * advantages[batch], ratios.clamp(1 - CLIP, 1 + CLIP) * advantages[batch])
            optimiser.zero_grad()
            ((critic(counts[batch]) - targets[batch]).square().mean() - gains.mean()).backward()
            optimiser.step()
        schedule.step()
        if number % 10 == 0:
            print(f"round {number}: {-rewards.mean():.4f} calls blocked per decision", flush=True)
    return env, actor


def in_numpy(actor):
    """The actor's best action. For one decision at a time, NumPy is several times as fast as PyTorch."""
    first, first_bias, second, _ = (each.detach().numpy().copy() for each in actor.parameters())

    def act(observation, mask):
        (channels,) = mask[:-1].nonzero()
        scores = np.tanh(observation[channels, :FEATURES] / 8 @ first.T + first_bias) @ second[0]
        return channels[scores.argmin() if observation[channels[0], DEPARTURE] else scores.argmax()]

    return act


def main(seed):
    torch.set_num_threads(1)
    env, actor = train(seed)
    policies = [as_policy(env, in_numpy(actor), name="ppo"), "nominal-first", "aa-vnet", "local-pg", "random"]
    for case in bsemu.compare(policies=policies, overrides=KEYS, seeds=4).cases:
        print(f"{case.policy:16}{case.metrics['blocking_total'].text('fraction')}% blocked")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
