"""The SARSA agents and the ways to explore, against section 4.3 of the thesis."""

from collections import defaultdict

import numpy as np
import pytest

from simclock.errors import InputError
from tests.controller.calls.replay import Grid, assert_best, choices
from tests.hosts import run_hosts, world_of

MAX_CALLS = {"rs-sarsa": 0, "tt-sarsa": 30, "v-sarsa": 70, "distributed-rs-sarsa": 0}
# One station carries over 30 calls, where TT-SARSA's table ends, and many calls are blocked.
BUSY = {
    "network": {"rows": 2, "cols": 8},
    "traffic": {"erlangs": 15, "handoff_probability": 0.3, "hotspot": [{"stations": ["0"], "factor": 4}]},
    "duration": "20min",
}


class PlainSarsa:
    def __init__(self, grid, name):
        self.grid, self.most, self.distributed = grid, MAX_CALLS[name], name.startswith("distributed")
        self.table = np.zeros((len(grid.held), self.most + 1, grid.held.shape[1]), np.float32)
        self.pending = defaultdict(lambda: None)

    def state(self, station):
        return station, min(len(self.grid.in_use(station)), self.most)

    def values(self, station, channels):
        return {channel: float(self.table[self.state(station)][channel]) for channel in channels}

    def release_scores(self, choice, look_ahead):
        scores = {k: -q for k, q in self.values(choice.station, self.grid.in_use(choice.station)).items()}
        ahead = {}
        for channel in scores if look_ahead and choice.target is not None else ():
            if len(takes := self.grid.eligible(choice.target, self.grid.flipped(choice.station, channel))):
                best = max(self.values(choice.target, takes).values())
                ahead[channel] = scores[channel] if self.distributed else best
        return ahead or scores

    def learn(self, choice):
        agent, entry = (choice.station if self.distributed else 0, (*self.state(choice.station), choice.channel))
        if self.pending[agent] and choice.change:
            last, reward = self.pending[agent]
            old = float(self.table[last])
            self.table[last] = old + 0.05 * (reward + 0.975 * float(self.table[entry]) - old)
        calls = self.grid.held.sum(axis=1)
        reward = 1 + (self.grid.around[choice.station] @ calls if self.distributed else calls.sum())
        self.pending[agent] = (entry, reward) if choice.change > 0 else None


def replayed(policy):
    """Check every release and the final table. Yield each channel taken, with the values that it was chosen from."""
    world = world_of(policy, **BUSY)
    ran, grid, settings = run_hosts(world, trace=True), Grid(world.plan), world.scenario.policy
    plain = PlainSarsa(grid, settings.name)
    for choice in choices(ran.trace, grid):
        if choice.change < 0:
            scores = plain.release_scores(choice, settings.look_ahead)
            assert choice.channel == max(scores, key=scores.get)
        elif choice.change:
            yield choice, plain.values(choice.station, grid.eligible(choice.station)), grid
        else:
            assert len(grid.eligible(choice.station)) == 0
        plain.learn(choice)
    assert np.array_equal(settings.learned(ran.state), plain.table)
    assert plain.table[:, min(plain.most, 31)].any()
    assert ran.counters["weight_norm"] == pytest.approx(np.sqrt(np.square(plain.table).sum(axis=(1, 2))), rel=1e-5)


@pytest.mark.parametrize("look_ahead", [False, True])
@pytest.mark.parametrize("name", MAX_CALLS)
def test_each_agent_makes_the_plain_one_s_choices_and_table(name, look_ahead):
    for choice, values, _ in replayed({"name": name, "look_ahead": look_ahead, "exploration": "greedy"}):
        assert choice.channel == max(values, key=values.get)


def test_nominal_preference_takes_the_highest_nominal_channel_or_else_the_best():
    for choice, values, grid in replayed({"name": "rs-sarsa", "exploration": "nominal"}):
        nominal = {channel: channel for channel in values if grid.nominal[choice.station, channel]}
        assert_best(nominal or values, choice.channel)


def boltzmann(values, seconds):
    odds = np.exp((values - values.max()) / (50 / np.sqrt(seconds / 256)))
    return odds / odds.sum()


def epsilon_greedy(values, seconds):
    chance = 0.9 / max(np.log(seconds), 1)
    return chance / len(values) + (1 - chance) * (np.arange(len(values)) == values.argmax())


@pytest.mark.parametrize(("exploration", "law"), [("boltzmann", boltzmann), ("epsilon-greedy", epsilon_greedy)])
def test_random_exploration_takes_the_best_channel_as_often_as_its_law_says(exploration, law):
    chances, taken = [], 0
    policy = {"name": "rs-sarsa", "exploration": exploration, "temperature": 50, "epsilon": 0.9}
    for choice, values, _ in replayed(policy):
        chances.append(law(np.array([*values.values()]), choice.time_us / 1e6).max())
        taken += choice.channel == max(values, key=values.get)
    chances = np.array(chances)
    spread = np.sqrt((chances * (1 - chances)).sum())
    assert abs(taken - chances.sum()) < 3 * spread < (len(chances) - taken) / 2


def test_a_table_past_the_limit_is_refused():
    with pytest.raises(InputError, match=r"v-sarsa needs .* limit"):
        world_of("v-sarsa", network={"rows": 30, "cols": 30, "channels": 1024})


@pytest.mark.parametrize("reuse_distance", [1, 2, 3])
def test_the_distributed_agent_gives_one_digest_on_any_split(reuse_distance):
    network = {"rows": 3, "cols": 9, "channels": 14, "reuse_distance": reuse_distance}
    policy = {"name": "distributed-rs-sarsa", "look_ahead": True}
    world = world_of(policy, network=network, traffic={"erlangs": 12 / reuse_distance}, duration="20min")
    splits = [None, world.owners(2), np.arange(27) % 3, np.arange(27)]
    assert len({run_hosts(world, owners).digest for owners in splits}) == 1
