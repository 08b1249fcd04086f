"""Whether a network is overloaded, judged from what happened in it.

Both tests ask whether stations were given more work than they had time for, by more than chance explains. A sum of
independent terms exceeds its mean by z of its standard deviations with a chance of about exp(−z²/2) at most.
"""

import math

import numpy as np

from bs_agent.measures import Span
from simclock.arrays import Array

_LOG_ODDS = math.log(1000)  # against a false alarm in a network that is just at its capacity


def is_falling_behind(backlog_s: Array, spell_squares: Array, stations: int) -> Array:
    """Per station: whether it has more left to do than chance could have brought since it was last idle.

    One huge file counts as much on the right as on the left, and so raises no alarm.
    """
    return backlog_s**2 > 2 * (_LOG_ODDS + math.log(stations)) * spell_squares


def is_unstable(span: Span) -> bool:
    """Whether one station is falling behind, or any set of them had too much work over the span.

    Load balancing spreads a small overload so thinly that no single station shows it. The k stations with the most
    excess are therefore tested together, with allowance for the number of such sets.
    """
    if span.total("overloaded"):
        return True
    readings = span.readings
    # The total is there for speed: it is ready at once for a single station.
    if span.total("airtime_seconds") <= span.seconds or readings["airtime_seconds"].max() <= span.seconds:
        return False
    # Counting each flow at the mean size takes the luck of the sizes out, however heavy their tail.
    excess_s = np.minimum(readings["airtime_seconds"], readings["expected_airtime_seconds"]) - span.seconds
    worst = np.argsort(-excess_s)[: np.count_nonzero(excess_s > 0)]
    sizes = np.arange(1, len(worst) + 1)
    log_sets = np.log((len(excess_s) + 1 - sizes) / sizes).cumsum()
    variances = readings["expected_airtime_square_seconds"][worst].cumsum()
    return bool((excess_s[worst].cumsum() ** 2 > 2 * (_LOG_ODDS + log_sets) * variances).any())
