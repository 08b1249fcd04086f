"""From the [traffic] table to the demand at each station."""

import math

import numpy as np

from bsemu.inputs.hotspots import with_hot_spots
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.demand import Demand, steady
from simclock.errors import InputError
from simclock.traffic import TrafficSettings


def build_demand(traffic: TrafficSettings, plan: CellPlan) -> Demand:
    """Each station's load, times the profile or series, times its hot spots."""
    demand = steady(_station_loads(traffic, plan))._replace(period_us=traffic.period)
    if traffic.series_file is not None:
        from bsemu.inputs.series import with_series  # It needs Polars.

        demand = with_series(demand, traffic.series_file, traffic, plan)
    elif traffic.profile:
        demand = _with_profile(demand, traffic.profile)
    return _peaking_at_one(with_hot_spots(demand, traffic.hotspot, plan))


def _station_loads(traffic: TrafficSettings, plan: CellPlan) -> Array:
    even = traffic.even_load(plan.stations)
    if traffic.load_file is not None:
        from bsemu.inputs.loads import read_loads  # It needs Polars.

        loads = read_loads(traffic.load_file, traffic, plan)
    elif traffic.load_column is not None:
        if plan.rows is None:
            raise InputError(
                f"there is no site list with the column {traffic.load_column!r}: set network.file or traffic.load_file"
            )
        loads = plan.rows.sums(plan.rows.table.column(traffic.load_column))
    else:
        return np.full(plan.stations, even)
    if not traffic.load_relative:
        return loads
    if not loads.any():
        raise InputError("traffic.load_relative: every station's load is zero, so none can be scaled")
    return loads / math.fsum(loads) * (even * plan.stations)


def _with_profile(demand: Demand, profile: tuple[float, ...]) -> Demand:
    if demand.period_us < len(profile):
        raise InputError(f"traffic.period is too short for the {len(profile)} steps of traffic.profile")
    starts_us = np.array([step * demand.period_us // len(profile) for step in range(len(profile))])
    return demand._replace(levels=np.array([profile], np.float64), starts_us=starts_us)


def _peaking_at_one(demand: Demand) -> Demand:
    """Move each curve's peak into the load, so that the schedule draws no more than it must."""
    peaks = demand.levels.max(axis=1)
    load = demand.load * peaks[demand.curve]
    if not np.isfinite(load).all():
        raise InputError("traffic.hotspot: the factors multiply to a load that is too large")
    levels = np.ascontiguousarray(demand.levels / np.where(peaks > 0, peaks, 1)[:, None])
    return demand._replace(load=load, curve=demand.curve.astype(np.int32), levels=levels)
