"""Two choices besides the channel: to refuse a new call, and to leave a call unmoved. Zero weights turn both off."""

from typing import Any, NamedTuple

import numpy as np

from simclock.arrays import Array
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import exp
from simclock.jit.simd import Vector, row16, total, where, zeros16

# The first eight weights are for the counts of losers of the channel that the call would get. The next three are
# for the station's having so few eligible channels. The last lanes are spare.
ONE_LEFT, TWO_LEFT, THREE_LEFT, REFUSE, STAY = range(8, 13)
OPTIONS = 16
REFUSAL_AT_ZERO = -20.0  # the log odds of a refusal when all its weights are zero


@jit_methods
class Options(NamedTuple):
    refuses: bool  # whether any weight for refusing is not zero
    stays: bool
    weights: Array  # per owned station

    def refusal(self, station: Any, channel: Vector, eligible: int, drawn: float) -> tuple[bool, Vector]:
        """Whether a new call is refused this channel, given as its features; and ∇log π of that choice."""
        ones = 1 << REFUSE | (1 << ONE_LEFT + eligible - 1 if eligible <= THREE_LEFT - ONE_LEFT + 1 else 0)
        seen = where(ones, np.float32(1), where((1 << ONE_LEFT) - 1, channel, np.float32(0)))
        log_odds = REFUSAL_AT_ZERO + total(row16(self.weights, station) * seen)
        chance = 1 / (1 + exp(min(max(-log_odds, -40.0), 40.0)))
        return drawn < chance, seen * np.float32((drawn < chance) - chance)

    def stay_score(self, surprise: Any) -> Vector:
        """∇log π of a release, where `surprise` is 1 if no call moved, less the chance of that."""
        return where(1 << STAY, np.float32(surprise), zeros16())


def options_of(weights: Array) -> Options:
    return Options(bool(weights[:, :STAY].any()), bool(weights[:, STAY].any()), weights)
