"""Whether a network is overloaded, judged from what happened in it.

The tests for overload ask whether stations were given more work than they had time for, by more than chance explains.
A sum of independent terms exceeds its mean by z of its standard deviations with a chance of about exp(−z²/2) at most.
"""

import math
from typing import Any

import numpy as np

from bs_agent.metrics import Span
from simclock.jit.kernel import inline

_LOG_ODDS = math.log(1000)  # against a false alarm in a network that is just at its capacity
# After n flows, a station that is just at its capacity has had 0.75 √n users on average, and rarely under 0.2 √n.
_SHORT_QUEUE = 0.2


def alarm_level(stations: int) -> float:
    """The z² that one of so many stations passes by chance once in a thousand runs."""
    return 2 * (_LOG_ODDS + math.log(stations))


@inline
def is_falling_behind(backlog_s: Any, spell_squares: Any, alarm_level: float) -> Any:
    """Whether a station has more left to do than chance could have brought since it was last idle.

    One huge file counts as much on the right as on the left, and so raises no alarm.
    """
    return backlog_s * backlog_s > alarm_level * spell_squares


def is_unstable(span: Span) -> bool | None:
    """True or False where the span shows which, and None where it is too short to tell."""
    if is_overloaded(span):
        return True
    return False if _all_keep_up(span) else None


def is_overloaded(span: Span) -> bool:
    """Whether one station is falling behind or was when it went down, or any set of them had too much work.

    Load balancing spreads a small overload so thinly that no single station shows it. The k stations with the most
    excess are therefore tested together, with allowance for the number of such sets.
    """
    if span.total("overloaded", "overloads_dropped"):
        return True
    if span.total("airtime_seconds", "down_seconds") <= span.seconds:  # This is quick, and settles most lone stations.
        return False
    readings = span.readings
    # Counting each flow at the mean size takes the luck of the sizes out, however heavy their tail.
    work_s = np.minimum(readings["airtime_seconds"], readings["expected_airtime_seconds"])
    excess_s = np.where(work_s > 0, work_s + readings["down_seconds"] - span.seconds, 0)
    worst = np.argsort(-excess_s)[: np.count_nonzero(excess_s > 0)]
    sizes = np.arange(1, len(worst) + 1)
    log_sets = np.log((len(excess_s) + 1 - sizes) / sizes).cumsum()
    variances = readings["expected_airtime_square_seconds"][worst].cumsum()
    return bool((excess_s[worst].cumsum() ** 2 > 2 * (_LOG_ODDS + log_sets) * variances).any())


def _all_keep_up(span: Span) -> bool:
    """Whether every queue was short for the flows that passed through it, or is short now and had time to spare."""
    readings, up_s = span.readings, span.seconds - span.readings["down_seconds"]
    short = _SHORT_QUEUE * np.sqrt(readings["flows_admitted"])
    stayed_short = readings["user_seconds"] <= short * np.maximum(up_s, 0)
    if stayed_short.all():
        return True
    idle_s = up_s - readings["busy_seconds"]
    had_time = idle_s**2 > alarm_level(1) * readings["expected_airtime_square_seconds"]
    return bool((stayed_short | (had_time & (readings["users"] + readings["flows_dropped"] <= short))).all())
