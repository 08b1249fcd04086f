"""The rounds in which a station asks, and asks again, until a call's set-up limit."""

from typing import Any, NamedTuple

from bs_agent.backhaul.settings import BackhaulSettings
from simclock.errors import InputError
from simclock.jit.kernel import jit_methods

MAX_ROUNDS = 200


@jit_methods
class Rounds(NamedTuple):
    """Round 0 is the first question. Each later one reads the answers that are in, and asks again."""

    most: int = 0
    trip_us: int = 0
    period_us: int = 0

    def after_us(self, number: Any) -> Any:
        """How long after the arrival a round comes."""
        return self.trip_us + (number - 1) * self.period_us if number else 0


def rounds_of(backhaul: BackhaulSettings) -> Rounds:
    trip_us = 2 * backhaul.one_way_us
    period_us = max(backhaul.retry, trip_us)
    most = (backhaul.setup_limit - trip_us) // period_us + 1
    if most > MAX_ROUNDS:
        raise InputError(
            f"backhaul: setup_limit over retry gives {most:,} rounds for each call; the limit is {MAX_ROUNDS}"
        )
    return Rounds(max(most, 0), trip_us, period_us)
