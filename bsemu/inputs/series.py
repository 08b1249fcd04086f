"""A measured time series as demand."""

import math

import numpy as np

from bsemu.inputs.measurements import Measurements
from bsemu.inputs.steps import busiest
from bsemu.inputs.units import Remarks, conversion_factor, describe_scaling, describe_total, names_total, unit_of
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.moments import ClockTime, clock_after, describe_time, elapsed_us, format_moment
from simclock.settings import DAY_US, HOUR_US, format_duration
from simclock.traffic import TrafficSettings


def with_series(
    demand: Demand, measured: Measurements, traffic: TrafficSettings, has_loads: bool, remarks: Remarks
) -> tuple[Demand, ClockTime, int]:
    """Let steady demand follow the series. Each value holds until the next, and the last for the median step.

    Also returns when the run starts, and how long that is after the series' first row.
    """
    source, heading, first, times_us, values, stations = measured
    levels, curve = _forward_filled(values) if traffic.missing == "hold" else np.nan_to_num(values), demand.curve
    count = len(demand.load)
    if stations is not None:
        levels, curve = _by_station(levels, stations, count)
    steps_us = np.sort(np.diff(times_us))
    period_us = int(times_us[-1] + steps_us[(len(steps_us) - 1) // 2]) if len(steps_us) else DAY_US
    sums = np.cumsum(levels, axis=0)[-1]  # Running sums have one order on every processor.
    peak, peak_us = busiest(sums, times_us, period_us, traffic.series_peak_span)
    peak /= 1 if stations is None else count  # the mean level of a station

    size = None if has_loads else conversion_factor(source, unit_of(heading), "series_relative", traffic, remarks)
    if size is None:
        if peak == 0:
            raise InputError(f"{source}: every value is zero, so the series has no peak to scale")
        load, levels, peak = demand.load, levels / peak, 1
    elif stations is None and (names_total(heading) if traffic.series_is_total is None else traffic.series_is_total):
        load = np.full(count, size / count)
    elif stations is None:
        # The values stand for the service's own key, which is per station for calls and a total for flows.
        load = demand.load / traffic.even_load(1) * size
    else:
        load = np.full(count, size)

    skipped_us = _skipped_us(traffic, first, period_us)
    scaling = "is scaled to the stations' loads" if has_loads else describe_scaling(size, traffic)
    span = "busiest hour" if traffic.series_peak_span == HOUR_US else "peak"
    remarks.notes.append(
        f"The series in {source} {scaling}. Its {span} starts at {describe_time(first, peak_us)}, with "
        f"{describe_total(peak * math.fsum(load), count, traffic)}. The run starts at "
        f"{describe_time(first, skipped_us)}, and the series repeats every {format_duration(period_us)}."
    )
    demand = _started_at(Demand(load, curve, levels, times_us, period_us), skipped_us)
    return demand, clock_after(first, skipped_us), skipped_us


def _skipped_us(traffic: TrafficSettings, first: ClockTime, period_us: int) -> int:
    skipped_us = elapsed_us(traffic.series_start, first, "traffic.series_start")
    if not 0 <= skipped_us < period_us:
        place = (
            "before the series' start" if skipped_us < 0 else f"past the series' end, at {format_duration(period_us)}"
        )
        raise InputError(
            f"traffic.series_start is {place}: the series runs from {format_moment(first)} to "
            f'{describe_time(first, period_us)}. A duration counts from its first row; write a time of day as "18:00".'
        )
    return skipped_us


def _forward_filled(values: Array) -> Array:
    """Fill each gap with the value before it. Before its first value, a station has no traffic."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(values.shape[1])), axis=1)
    return np.nan_to_num(np.take_along_axis(values, latest, axis=1))


def _by_station(values: Array, stations: Array, count: int) -> tuple[Array, Array]:
    """Add up the sectors of each site. Stations that the file lacks share a last curve of zeros."""
    listed, owner = np.unique(stations, return_inverse=True)
    levels = np.zeros((len(listed) + 1, values.shape[1]))
    np.add.at(levels, owner, values)
    curve = np.full(count, len(listed))
    curve[listed] = np.arange(len(listed))
    return levels, curve


def _started_at(demand: Demand, start_us: int) -> Demand:
    """The same cycle, begun at another point."""
    starts_us = np.union1d((demand.starts_us - start_us) % demand.period_us, [0])
    steps = np.searchsorted(demand.starts_us, (starts_us + start_us) % demand.period_us, side="right") - 1
    return demand._replace(starts_us=starts_us, levels=demand.levels[:, steps])
