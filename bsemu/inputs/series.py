"""A measured time series as demand."""

from pathlib import Path

import numpy as np

from bsemu.inputs.measurements import read_measurements
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.settings import DAY_US, format_duration
from simclock.traffic import TrafficSettings


def with_series(demand: Demand, path: Path, traffic: TrafficSettings, plan: CellPlan) -> Demand:
    """Let steady demand follow the series. Each value holds until the next, and the last for a usual step."""
    times_us, values, stations = read_measurements(path, traffic, plan)
    levels, curve = _held(values) if traffic.missing == "hold" else np.nan_to_num(values), demand.curve
    if stations is not None:
        if traffic.has_station_loads:
            raise InputError(f"{path} has a series per station: leave out traffic.load_column and traffic.load_file")
        levels, curve = _by_station(levels, stations, plan.stations)

    if traffic.series_relative:
        # Running sums have one order on every processor.
        peak = levels.max() if stations is None else np.cumsum(levels, axis=0)[-1].max() / plan.stations
        if peak == 0:
            raise InputError(f"{path}: every value is zero, so the series has no peak to scale")
        load, levels = demand.load, levels / peak
    elif stations is None:
        # The values stand for the service's own key, which is per station for calls and a total for flows.
        load = demand.load / traffic.even_load(1)
    else:
        load = np.ones(plan.stations)

    steps_us = np.sort(np.diff(times_us))
    period_us = int(times_us[-1] + steps_us[(len(steps_us) - 1) // 2]) if len(steps_us) else DAY_US
    return _from(Demand(load, curve, levels, times_us, period_us), traffic.series_start)


def _held(values: Array) -> Array:
    """Fill each gap with the value before it. Before its first value, a station has no traffic."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(values.shape[1])), axis=1)
    return np.nan_to_num(np.take_along_axis(values, latest, axis=1))


def _by_station(values: Array, stations: Array, count: int) -> tuple[Array, Array]:
    """Add up the sectors of each site. Stations that the file lacks share a last curve of zeros."""
    listed, owner = np.unique(stations[stations >= 0], return_inverse=True)
    levels = np.zeros((len(listed) + 1, values.shape[1]))
    np.add.at(levels, owner, values[stations >= 0])
    curve = np.full(count, len(listed))
    curve[listed] = np.arange(len(listed))
    return levels, curve


def _from(demand: Demand, start_us: int) -> Demand:
    """The same cycle, begun at another point."""
    if start_us >= demand.period_us:
        raise InputError(f"traffic.series_start is past the series' end, at {format_duration(demand.period_us)}")
    starts_us = np.union1d((demand.starts_us - start_us) % demand.period_us, [0])
    steps = np.searchsorted(demand.starts_us, (starts_us + start_us) % demand.period_us, side="right") - 1
    return demand._replace(starts_us=starts_us, levels=demand.levels[:, steps])
