"""Choices besides the channel: to refuse a new call, to leave a call unmoved, and to pass a shared call on.

Zero weights turn the first two off.
"""

from typing import Any, NamedTuple

import numpy as np

from simclock.arrays import Array, Record
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import exp
from simclock.jit.simd import Vector, row16, total, where, zeros16

# The first eight weights are for the counts of losers of the channel that the call would get. The next three are
# for the station's having so few eligible channels. The last three are for the second station's offer less the
# first's: the worth of its best channel, the root of its number of channels, and whether that is one.
ONE_LEFT, TWO_LEFT, THREE_LEFT, REFUSE, STAY = range(8, 13)
WORTH, CHANNELS, LAST_CHANNEL = range(13, 16)
SERVER_WEIGHTS = (34.59, 13.01, 1.78)  # to start from; docs/mobility.md has the command that makes them
OPTIONS = 16
REFUSAL_AT_ZERO = -20.0  # the log odds of a refusal when all its weights are zero
_PER_WORTH = np.float32(1 / 64)  # so that it varies about as much as the other two


@jit_methods
class Options(NamedTuple):
    refuses: bool  # whether any weight for refusing is not zero
    stays: bool
    weights: Array  # per owned station

    def refusal(self, station: Any, channel: Vector, eligible: int, drawn: float) -> tuple[bool, Vector]:
        """Whether a new call is refused this channel, given as its features; and ∇log π of that choice."""
        ones = 1 << REFUSE | (1 << ONE_LEFT + eligible - 1 if eligible <= THREE_LEFT - ONE_LEFT + 1 else 0)
        seen = where(ones, np.float32(1), where((1 << ONE_LEFT) - 1, channel, np.float32(0)))
        return _drawn(REFUSAL_AT_ZERO + total(row16(self.weights, station) * seen), seen, drawn)

    def passing(self, station: Any, here: Record, there: Record, drawn: float) -> tuple[bool, Vector]:
        """Whether a shared call goes to its second station; and ∇log π of that choice."""
        seen = where(1 << WORTH, (there["worth"] - here["worth"]) * _PER_WORTH, zeros16())
        seen = where(1 << CHANNELS, np.float32(np.sqrt(there["channels"]) - np.sqrt(here["channels"])), seen)
        seen = where(1 << LAST_CHANNEL, np.float32(there["channels"] == 1) - np.float32(here["channels"] == 1), seen)
        return _drawn(total(row16(self.weights, station) * seen), seen, drawn)

    def stay_score(self, surprise: Any) -> Vector:
        """∇log π of a release, where `surprise` is 1 if no call moved, less the chance of that."""
        return where(1 << STAY, np.float32(surprise), zeros16())


@inline
def _drawn(log_odds: Any, seen: Vector, drawn: float) -> tuple[bool, Vector]:
    chance = 1 / (1 + exp(min(max(-log_odds, -40.0), 40.0)))
    return drawn < chance, seen * np.float32((drawn < chance) - chance)


def options_of(weights: Array) -> Options:
    return Options(bool(weights[:, :STAY].any()), bool(weights[:, STAY].any()), weights)
