"""The three shapes of a measured series: one column, a column per station, or a row per station and time."""

from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from bsemu.inputs import keyed
from bsemu.inputs.steps import check_levels
from bsemu.inputs.units import Remarks, names_total
from cellplan.names import LEFT_OUT, UNKNOWN, look_up, normalized_id
from cellplan.plan import CellPlan
from cellplan.tables.numbers import amounts, is_numeric
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, quote
from cellplan.tables.times import UNITS_US, clock_of, times_us, with_interval_starts
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.moments import ClockTime
from simclock.settings import DAY_US, LONGEST_US, format_duration
from simclock.traffic import TrafficSettings

_DATE_NAMES = ("date", "day")
_TIME_NAMES = ("timestamp", "datetime", "time", "start time", "time interval", "time utc", "t", *UNITS_US, "date")
_GAP_HINT = 'set traffic.missing to "zero" or "hold" to fill gaps'


class Measurements(NamedTuple):
    source: str
    heading: str  # of the values, which may name their unit
    start: ClockTime  # of the earliest row
    times_us: Array  # rising from 0
    values: Array  # (curves, times); NaN in a gap
    stations: Array | None  # per curve; None if one curve serves the whole network


def read_measurements(path: Path, traffic: TrafficSettings, plan: CellPlan, remarks: Remarks) -> Measurements:
    table = read_table(
        path, [*_TIME_NAMES, *keyed.expected_names(plan, traffic.series_column, traffic.series_time_column)]
    )
    time_columns = _time_columns(table, traffic.series_time_column)
    moments = pl.DataFrame({str(column): table.cells[column] for column in time_columns}).n_unique()
    keys = keyed.find_keys(table, plan, time_columns, numeric=len(table) > 1.5 * moments)
    table = with_interval_starts(keyed.without_total_rows(table, plan, keys, time_columns), time_columns[-1])
    columns = {} if keys or traffic.series_column else _station_columns(table, time_columns, plan)
    if not columns:
        taken = [*time_columns, keys.station, *keys.sectors] if keys else time_columns
        column = keyed.value_column_of(table, taken, "series_column", traffic, remarks)
    row_times, start = _row_times_us(table, time_columns, traffic)
    times, step = np.unique(row_times, return_inverse=True)
    if isinstance(start, time) and _crosses_midnight(row_times, times):
        remarks.questions.append(f"{table.source} seems to run past midnight: give its times with their dates")
    stations: Array | None
    if keys:
        values, stations = _by_row(table, keys, (time_columns[-1], column), step, traffic, plan)
    else:
        keyed.refuse_repeats(table, time_columns[-1], step)
        check_levels(len(columns), len(times), table.source)
        values = np.array([_values(table, each, traffic) for each in columns or [column]])[:, np.argsort(step)]
        stations = np.array(list(columns.values())) if columns else None
    if stations is not None and traffic.missing != "zero":
        keyed.refuse_absent(table, stations, plan)
    if not columns:
        return Measurements(table.describe(column), table.heading(column), start, times, values, stations)
    units = {table.units.get(table.names[each], "") for each in columns}
    if len(units) > 1:
        raise InputError(f"{table.source}: the stations' columns must have one unit, not {quote(sorted(units))}")
    return Measurements(table.source, units.pop(), start, times, values, stations)


def _time_columns(table: Table, named: str | None) -> list[int]:
    """One column, or a date's and then a time's."""
    dates = table.find(_DATE_NAMES)
    if table.find(["month"]) and not (named or table.find(["timestamp", "datetime", "date"])):
        raise InputError(f'{table.source} has the month in a column of its own: give whole dates under "date"')
    found = [table.column(named)] if named else table.find(_TIME_NAMES)
    if not found:
        raise InputError(f"{table.source}: set traffic.series_time_column to one of {quote(table.names)}")
    return list(dict.fromkeys(dates[:1] + found[:1]))


def _times_us(table: Table, columns: list[int], day_first: bool | None) -> Array:
    times = times_us(table, columns[-1], day_first, "traffic.series_day_first")
    if len(columns) > 1 and times.max() <= DAY_US:  # A whole timestamp needs no date beside it.
        times = times + times_us(table, columns[0], day_first, "traffic.series_day_first")
    return times


def _row_times_us(table: Table, columns: list[int], traffic: TrafficSettings) -> tuple[Array, ClockTime]:
    """Each row's time after the earliest, and the earliest. A date that can be read two ways is left out of that."""
    times = _times_us(table, columns, traffic.series_day_first)
    cause = f"is more than {format_duration(LONGEST_US)} from the first row"
    table.refuse(np.abs(times - times[0]) > LONGEST_US, columns[-1], cause)
    first_us = int(times.min())
    if traffic.series_day_first is None:
        with suppress(InputError):  # The month cannot come first.
            if _times_us(table, columns, day_first=False).min() != first_us:
                first_us %= DAY_US
    return times - times.min(), clock_of(first_us, table.cells[columns[-1]][int(times.argmin())])


def _crosses_midnight(row_times: Array, times: Array) -> bool:
    """Whether times of day, out of order in the file, lie closer together across midnight than within the day."""
    is_in_order = row_times[0] == 0 or (row_times[0], row_times[-1]) == (times[-1], 0)
    return not is_in_order and times[-1] < DAY_US < times[-1] + np.diff(times).max()


def _values(table: Table, column: int, traffic: TrafficSettings) -> Array:
    values = amounts(table, column, gaps=True)
    if traffic.missing == "refuse":
        table.refuse(np.isnan(values), column, f"is not a number: {_GAP_HINT}")
    return values


def _station_columns(table: Table, time_columns: list[int], plan: CellPlan) -> dict[int, int]:
    """The station of each column that is headed by an ID, in the order of the IDs."""
    columns = [column for column, name in enumerate(table.names) if name and column not in time_columns]
    stations = look_up(plan.ids, plan.aliases, [table.names[column] for column in columns])
    if (stations == UNKNOWN).all():
        return {}
    found: dict[tuple[int, str], int] = {}
    for column, station in zip(columns, stations.tolist(), strict=True):
        name = table.names[column]
        if station == LEFT_OUT:
            keyed.refuse_unplaced(table, column, pl.Series([name] * len(table)), plan)
        if station == UNKNOWN and is_numeric(table.cells[column]) and not names_total(name):
            raise InputError(f"{table.source}: the column {quote(name)} is not a station, as the other columns are")
        if station >= 0 and (first := found.setdefault((station, normalized_id(name)), column)) != column:
            raise InputError(f"{table.source}: the column {quote(table.names[first])} appears twice")
    if not found:
        raise InputError(f"{table.source} has columns only for sites that the network leaves out")
    return {column: station for (station, _), column in sorted(found.items())}


def _by_row(
    table: Table, keys: keyed.Keys, columns: tuple[int, int], step: Array, traffic: TrafficSettings, plan: CellPlan
) -> tuple[Array, Array]:
    """A curve for each sector of the network, and its station. `columns` are those of the times and the values."""
    (time_column, column), steps = columns, int(step.max()) + 1
    keyed.refuse_unplaced(table, column, table.cells[keys.station], plan)
    sector, stations = keyed.sectors_of(table, keys, plan)
    is_kept = stations[sector] >= 0
    kept, curve = table.gather(np.flatnonzero(is_kept)), (np.cumsum(stations >= 0) - 1)[sector[is_kept]]
    keyed.refuse_repeats(kept, time_column, curve * steps + step[is_kept])
    stations = stations[stations >= 0]
    check_levels(len(stations), steps, table.source)
    values = np.full((len(stations), steps), np.nan)
    values[curve, step[is_kept]] = _values(kept, column, traffic)
    if traffic.missing == "refuse" and np.isnan(values).any():
        lacking, gap = divmod(np.isnan(values).argmax(), steps)
        name = " ".join(kept.cells[each][int((curve == lacking).argmax())] for each in [keys.station, *keys.sectors])
        cause = f"has no row for station {quote(name)}: {_GAP_HINT}"
        raise table.error(int((step == gap).argmax()), time_column, cause)
    return values, stations
