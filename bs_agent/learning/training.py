"""How a learner's weights improve over many runs. `bsemu train` asks for runs, and hands back their results."""

from collections.abc import Sequence
from typing import NamedTuple

from bs_agent.host.state import State
from bs_agent.learning.optimiser import toward
from bs_agent.service import PolicySettings
from simclock.arrays import Array

_AVERAGED_FROM = 0.5  # The result is the mean of the weights after this share of the rounds, which evens out noise.


class Episode(NamedTuple):
    """One run of a round. Episodes with the same `seed_index` meet the same calls or flows."""

    policy: PolicySettings
    weights: Array  # a row for each station
    seed_index: int


class Experience(NamedTuple):
    metrics: dict[str, float | None]
    weights: Array  # at the run's end
    estimates: dict[str, Array]  # whatever the policy gathered for its trainer, summed over the stations


class Trainer:
    """Each episode of a round learns as it runs, from the same weights. The next round starts from their mean."""

    follows_objective = False

    def __init__(
        self, learning: PolicySettings, steady: PolicySettings, start: Array, is_control: bool = False
    ) -> None:
        self.learning, self.start = learning, start
        self.is_control = is_control  # whether it follows the gradient the wrong way
        self.steady = steady  # keeps the weights as they are, so that they can be measured
        self.arrays = {"weights": start, "result": start}  # all that changes between rounds

    def episodes(self, count: int, done: int, rounds: int, seed: int) -> list[Episode]:
        """An even `count` of episodes for the round that follows `done` others. `seed` is the round's own."""
        return [Episode(self.learning, self.arrays["weights"], index) for index in range(count)]

    def learn(self, episodes: Sequence[Episode], experiences: Sequence[Experience], done: int, rounds: int) -> None:
        self.arrays["weights"] = sum(each.weights.astype(float) for each in experiences) / len(experiences)  # type: ignore[assignment]
        self.average(done, rounds)

    def average(self, done: int, rounds: int) -> None:
        share = 1 / max(done + 1 - int(_AVERAGED_FROM * rounds), 1)
        self.arrays["result"] = toward(self.arrays["result"], self.arrays["weights"], share)


def estimates_in(state: State) -> dict[str, Array]:
    """A policy keeps what its trainer needs in arrays whose names begin with "training."."""
    named = {name.removeprefix("training."): rows for name, rows in state.rows.items() if name.startswith("training.")}
    return {name: rows.sum(axis=0, dtype=float) for name, rows in named.items()}
