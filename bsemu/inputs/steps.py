"""Loads that change in steps: the limit on their size, and their busiest hour."""

import math

import numpy as np

from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.settings import HOUR_US, MINUTE_US

MAX_LEVELS = 50_000_000
_LEVELS_AT_ONCE = 1_000_000


def check_levels(curves: int, steps: int, source: str) -> None:
    if curves * steps > MAX_LEVELS:
        raise InputError(f"{source}: {curves:,} curves of {steps:,} steps pass the limit of {MAX_LEVELS:,} values")


def busiest(totals: Array, starts_us: Array, period_us: int, span_us: int) -> tuple[float, int]:
    """The highest mean over any span of this length, and when the first such span begins."""
    edges_us, span_us = np.append(starts_us, period_us), min(span_us, period_us)
    if span_us <= np.diff(edges_us).min():
        return float(totals.max()), int(starts_us[totals.argmax()])
    begins_us, areas = _areas(totals, edges_us, span_us)
    begin_us = int(begins_us[(areas >= areas.max() * (1 - 1e-9)).argmax()])
    return math.fsum(totals * np.diff(edges_us.clip(begin_us, begin_us + span_us))) / span_us, begin_us


def _areas(levels: Array, edges_us: Array, span_us: int) -> tuple[Array, Array]:
    """The spans that begin or end where a step does, among which is the busiest, and their areas under each curve."""
    begins_us = np.union1d(edges_us, edges_us - span_us).clip(0, edges_us[-1] - span_us)
    before = np.cumsum(levels * np.diff(edges_us), axis=-1) - levels * np.diff(edges_us)

    def area(times_us: Array) -> Array:
        steps = np.searchsorted(edges_us[:-1], times_us, side="right") - 1
        return before[..., steps] + levels[..., steps] * (times_us - edges_us[steps])

    return begins_us, area(begins_us + span_us) - area(begins_us)


def peak_loads(demand: Demand) -> Array:
    """Each station's mean in its own busiest hour."""
    edges_us, span_us = np.append(demand.starts_us, demand.period_us), min(HOUR_US, demand.period_us)
    if span_us <= np.diff(edges_us).min():
        return demand.load * demand.levels.max(axis=1)[demand.curve]
    parts = np.array_split(demand.levels, 1 + demand.levels.size // _LEVELS_AT_ONCE)
    peaks = np.concatenate([_areas(levels, edges_us, span_us)[1].max(axis=1) for levels in parts]) / span_us
    return demand.load * peaks.round(9)[demand.curve]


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
