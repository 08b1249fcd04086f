"""From the [traffic] table to the demand at each station."""

from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from bs_agent.recordings import Log, Stays
from bsemu.inputs.hotspots import with_hot_spots
from bsemu.inputs.units import Remarks
from cellplan.plan import CellPlan
from cellplan.radio.settings import RadioSettings
from simclock.demand import Demand, steady
from simclock.errors import InputError
from simclock.moments import MIDNIGHT, ClockTime
from simclock.traffic import TrafficSettings


class Offered(NamedTuple):
    demand: Demand
    start: ClockTime  # of the run, in the series' own time
    has_station_loads: bool
    hot_spots_us: list[int | None]  # when each is first on, if it ever is
    remarks: Remarks
    recording: Log | Stays | None = None


def read_traffic(traffic: TrafficSettings, plan: CellPlan, radio: RadioSettings | None = None) -> Offered:
    """Each station's load, times the profile or series, times its hot spots."""
    remarks, loads, measured, skipped_us = Remarks(), None, None, 0
    start: ClockTime = MIDNIGHT
    # The readers need Polars, so each is imported only if it has a file to read.
    if traffic.is_recorded:
        reader = resolve_name(
            "bsemu.inputs.log.file:read_log" if traffic.log_file else "bsemu.inputs.tracks.stays:read_tracks"
        )
        recording, demand, start = reader(traffic, plan, radio, remarks)
        return Offered(_with_peaks_of_one(demand), start, False, [], remarks, recording)
    if traffic.series_file is not None:
        from bsemu.inputs.measurements import read_measurements

        measured = read_measurements(traffic.series_file, traffic, plan, remarks)
    if measured and measured.stations is not None:
        if traffic.names_station_loads:
            raise InputError(
                f"{traffic.series_file} has a series per station: leave out traffic.load_column and traffic.load_file"
            )
    elif traffic.names_station_loads or plan.rows is not None:
        from bsemu.inputs.loads import station_loads

        loads = station_loads(traffic, plan, remarks)
    even = np.full(plan.stations, traffic.even_load(plan.stations))
    demand = steady(even if loads is None else loads)._replace(period_us=traffic.period)
    if measured:
        from bsemu.inputs.series import with_series

        demand, start, skipped_us = with_series(demand, measured, traffic, loads is not None, remarks)
    elif traffic.profile:
        demand = _with_profile(demand, traffic.profile)
    demand, hot_spots_us = with_hot_spots(demand, traffic.hotspot, plan, start, skipped_us)
    return Offered(_with_peaks_of_one(demand), start, loads is not None, hot_spots_us, remarks)


def _with_profile(demand: Demand, profile: tuple[float, ...]) -> Demand:
    if demand.period_us < len(profile):
        raise InputError(f"traffic.period is too short for the {len(profile)} steps of traffic.profile")
    starts_us = np.array([step * demand.period_us // len(profile) for step in range(len(profile))])
    return demand._replace(levels=np.array([profile], np.float64), starts_us=starts_us)


def _with_peaks_of_one(demand: Demand) -> Demand:
    """Move each curve's peak into the load, so that the schedule draws as few potential arrivals as it can."""
    peaks = demand.levels.max(axis=1)
    load = demand.load * peaks[demand.curve]
    if not np.isfinite(load).all():
        raise InputError("traffic.hotspot: the factors multiply to a load that is too large")
    levels = np.ascontiguousarray(demand.levels / np.where(peaks > 0, peaks, 1)[:, None])
    return demand._replace(load=load, curve=demand.curve.astype(np.int32), levels=levels)
