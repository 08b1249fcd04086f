"""Loads that change in steps: the limit on their size, and their busiest hour."""

import math

import numpy as np

from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.settings import HOUR_US, MINUTE_US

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


def busy_hour_us(demand: Demand, start_us: int, end_us: int) -> tuple[int, int]:
    """The first hour with the most load between two times; all of that time, if it is shorter."""
    # The load repeats, so the first such hour begins within a period.
    length_us = min(end_us - start_us, demand.period_us + HOUR_US)
    if length_us <= HOUR_US or demand.period_us <= MINUTE_US:
        return start_us, start_us + min(length_us, HOUR_US)
    periods = np.arange(length_us // demand.period_us + 2)[:, None]
    starts_us = (periods * demand.period_us + demand.starts_us - start_us % demand.period_us).ravel()
    kept = slice(np.searchsorted(starts_us, 0, side="right") - 1, np.searchsorted(starts_us, length_us))
    totals = np.tile(demand.totals(), len(periods))[kept]
    begin_us = start_us + busiest(totals, starts_us[kept].clip(0), length_us, HOUR_US)[1]
    return begin_us, begin_us + HOUR_US
