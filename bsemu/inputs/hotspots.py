"""Hot spots: more traffic around some stations, always or for a part of each period."""

from collections.abc import Sequence
from datetime import time

import numpy as np

from bsemu.inputs.steps import check_levels
from cellplan.graph import reached_from
from cellplan.names import stations_named
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.moments import ClockTime, elapsed_us
from simclock.settings import DAY_US, format_duration
from simclock.traffic import HotSpot


def with_hot_spots(
    demand: Demand, spots: Sequence[HotSpot], plan: CellPlan, start: ClockTime, skipped_us: int
) -> tuple[Demand, list[int | None]]:
    """The demand, and when each hot spot is first on. Where hot spots overlap, their factors multiply.

    The run begins at `start`, which is `skipped_us` into its series.
    """
    firsts_us: list[int | None] = []
    if not spots:
        return demand, firsts_us
    named = stations_named(plan, [name for spot in spots for name in spot.stations], "traffic.hotspot.stations")
    centres = np.split(named, np.cumsum([len(spot.stations) for spot in spots])[:-1])
    for spot, centre in zip(spots, centres, strict=True):
        members = np.isin(np.arange(plan.stations), reached_from(plan.adjacency, centre, spot.hops))
        if spot.is_timed:
            spans_us = _spans_us(spot, demand.period_us, start, skipped_us)
            demand, first_us = _with_timed(demand, spans_us, spot.factor, members)
        else:
            demand, first_us = demand._replace(load=np.where(members, demand.load * spot.factor, demand.load)), 0
        firsts_us.append(first_us)
    return demand, firsts_us


def _spans_us(spot: HotSpot, period_us: int, start: ClockTime, skipped_us: int) -> Array:
    """When the hot spot is on in one period, as rows of a start and an end that count from the run's start."""
    if any(isinstance(each, int) and each > period_us for each in (spot.start, spot.end)) or spot.start == period_us:
        raise InputError(
            f"traffic.hotspot: start and end must lie within {format_duration(period_us)}, which is traffic.period or "
            'the length of the series. A duration counts from the run\'s start; write a time of day as "18:00".'
        )
    is_daily = isinstance(spot.end, time) and (
        isinstance(spot.start, time) or (isinstance(spot.start, int) and period_us == DAY_US)
    )
    start_us = elapsed_us(spot.start, start, "traffic.hotspot.start", -skipped_us)
    end_us = period_us if spot.end is None else elapsed_us(spot.end, start, "traffic.hotspot.end", start_us + 1)
    if isinstance(spot.start, int) and not isinstance(spot.end, ClockTime):
        return np.array([[start_us, end_us + period_us * (end_us < start_us)]])
    if end_us <= start_us and spot.end is not None:
        raise InputError("traffic.hotspot: end must be later than start")
    days_us = np.arange(-DAY_US, period_us, DAY_US) if is_daily else np.zeros(1, np.int64)
    spans_us = (days_us[:, None] + [start_us, end_us]).clip(-skipped_us, period_us - skipped_us)
    return spans_us[spans_us[:, 0] < spans_us[:, 1]]


def _with_timed(demand: Demand, spans_us: Array, factor: float, members: Array) -> tuple[Demand, int | None]:
    """Members get copies of their curves, which are raised in each span."""
    starts_us = np.union1d(demand.starts_us, spans_us % demand.period_us)
    kinds, curve = np.unique(2 * demand.curve + members, return_inverse=True)
    check_levels(len(kinds), len(starts_us), "traffic.hotspot")
    levels = demand.levels[np.ix_(kinds // 2, np.searchsorted(demand.starts_us, starts_us, side="right") - 1)]
    # A span may reach into the period before or after. Inside one, an odd number of edges has passed.
    times_us = starts_us + demand.period_us * np.array([[-1], [0], [1]])
    is_on = (np.searchsorted(spans_us.ravel(), times_us, side="right") % 2).any(axis=0)
    levels[np.ix_(kinds % 2 == 1, is_on)] *= factor
    first_us = int(starts_us[is_on][0]) if is_on.any() else None
    return demand._replace(curve=curve, levels=levels, starts_us=starts_us), first_us
