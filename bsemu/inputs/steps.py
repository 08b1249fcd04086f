"""Loads that change in steps: the limit on their size, and their busiest hour."""

import math

import numpy as np

from simclock.arrays import Array
from simclock.errors import InputError

MAX_LEVELS = 50_000_000


def check_levels(curves: int, steps: int, source: str) -> None:
    if curves * steps > MAX_LEVELS:
        raise InputError(f"{source}: {curves:,} curves of {steps:,} steps pass the limit of {MAX_LEVELS:,} values")


def busiest(totals: Array, starts_us: Array, period_us: int, span_us: int) -> tuple[float, int]:
    """The highest mean over any span of this length, and when the first such span begins."""
    edges_us, span_us = np.append(starts_us, period_us), min(span_us, period_us)
    if span_us <= np.diff(edges_us).min():
        return float(totals.max()), int(starts_us[totals.argmax()])
    # The best span begins or ends where a step does.
    begins_us = np.union1d(edges_us, edges_us - span_us).clip(0, period_us - span_us)
    running = np.append(0, np.cumsum(totals * np.diff(edges_us)))

    def area(times_us: Array) -> Array:
        steps = np.searchsorted(starts_us, times_us, side="right") - 1
        return running[steps] + totals[steps] * (times_us - starts_us[steps])

    areas = area(begins_us + span_us) - area(begins_us)
    begin_us = int(begins_us[(areas >= areas.max() * (1 - 1e-9)).argmax()])
    return math.fsum(totals * np.diff(edges_us.clip(begin_us, begin_us + span_us))) / span_us, begin_us
