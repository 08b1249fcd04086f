"""A linear score over each candidate's 16 features, and a choice drawn from the softmax of those scores."""

from typing import Any, NamedTuple

import numpy as np

from simclock.arrays import Array
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import exp
from simclock.jit.simd import Vector, row16, total, zeros16


@jit_methods
class LinearScorer(NamedTuple):
    weights: Array  # a row for each station
    odds: Array  # room for one number for each candidate

    def draw(
        self, station: Any, features: Array, count: int, sign: Any, drawn: float, favoured: int, bonus: Any
    ) -> tuple[int, Vector]:
        """Choose among the first `count` rows by softmax(sign · θ·f). Return the row, and ∇log π of that choice.

        The score of the row `favoured`, if there is one, has the `bonus` added.
        """
        weights, best = row16(self.weights, station) * sign, np.float32(-np.inf)
        for place in range(count):
            self.odds[place] = total(weights * row16(features, place)) + (bonus if place == favoured else np.float32(0))
            best = max(best, self.odds[place])
        mass, mean = np.float32(0), zeros16()
        for place in range(count):
            odds = np.float32(exp(max(self.odds[place] - best, -40.0)))
            mass += odds
            mean += row16(features, place) * odds
            self.odds[place] = mass
        chosen = 0
        for place in range(count - 1):
            chosen += self.odds[place] < drawn * mass
        return chosen, (row16(features, chosen) - mean / mass) * sign

    def best(self, station: Any, features: Array, count: int) -> Any:
        """The highest score among the first `count` rows."""
        best = np.float32(-np.inf)
        for place in range(count):
            best = max(best, total(row16(self.weights, station) * row16(features, place)))
        return best

    def chance(self, place: int, count: int) -> Any:
        """The chance that a row had in the last draw."""
        return (self.odds[place] - (self.odds[place - 1] if place else np.float32(0))) / self.odds[count - 1]
