"""The three shapes of a measured series: one column, a column per station, or a row per station and time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from bsemu.inputs.keyed import LOAD_NAMES, id_column_of, owners_of, refuse_absent, refuse_repeats, value_column_of
from bsemu.inputs.limits import check_levels
from cellplan.names import ID_NAMES, UNKNOWN, look_up
from cellplan.plan import CellPlan
from cellplan.tables.numbers import amounts, is_numeric
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, brief
from cellplan.tables.times import UNITS_US, times_us
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.settings import DAY_US, LONGEST_US, format_duration
from simclock.traffic import TrafficSettings

_DATE_NAMES = ("date", "day")
_TIME_NAMES = ("timestamp", "datetime", "time", "start time", "time interval", "time utc", "t", *UNITS_US, "date")
_GAP_HINT = 'set traffic.missing to "zero" or "hold" to fill gaps'


class Measurements(NamedTuple):
    times_us: Array  # rising
    values: Array  # (curves, times); NaN in a gap
    stations: Array | None  # per curve, negative if it is left out; None if one curve serves the whole network


def read_measurements(path: Path, traffic: TrafficSettings, plan: CellPlan) -> Measurements:
    named = filter(None, [traffic.series_column, traffic.series_time_column])
    table = read_table(path, [*_TIME_NAMES, *ID_NAMES, *LOAD_NAMES, *named])
    time_columns = _time_columns(table, traffic.series_time_column)
    id_column = id_column_of(table, plan)
    if id_column is None:
        found = _by_column(table, time_columns, traffic, plan)
    else:
        found = _by_row(table, time_columns, id_column, traffic, plan)
    if found.stations is not None and traffic.missing != "zero":
        refuse_absent(table, found.stations, plan)
    return found


def _time_columns(table: Table, named: str | None) -> list[int]:
    """One column, or a date's and then a time's."""
    dates = table.find(_DATE_NAMES)
    if table.find(["month"]) and not (named or table.find(["timestamp", "datetime", "date"])):
        raise InputError(f'{table.source} has the month in a column of its own: give whole dates under "date"')
    found = [table.column(named)] if named else table.find(_TIME_NAMES)
    if not found:
        raise InputError(f"{table.source}: set traffic.series_time_column to one of {brief(table.names)}")
    return list(dict.fromkeys(dates[:1] + found[:1]))


def _row_times_us(table: Table, columns: list[int], traffic: TrafficSettings) -> Array:
    """Each row's time after the earliest."""
    times = times_us(table, columns[-1], traffic.series_day_first, "traffic.series_day_first")
    # A whole timestamp needs no date beside it. Workbooks give a bare time of day the date 1899-12-31.
    if len(columns) > 1 and (times.max() <= DAY_US or table.cells[columns[-1]][0].startswith("1899-12-3")):
        times = times + times_us(table, columns[0], traffic.series_day_first, "traffic.series_day_first")
    cause = f"is more than {format_duration(LONGEST_US)} from the first row"
    table.refuse(np.abs(times - times[0]) > LONGEST_US, columns[-1], cause)
    return times - times.min()


def _values(table: Table, column: int, traffic: TrafficSettings) -> Array:
    values = amounts(table, column, gaps=True)
    if traffic.missing == "refuse":
        table.refuse(np.isnan(values), column, f"is not a number: {_GAP_HINT}")
    return values


def _by_column(table: Table, time_columns: list[int], traffic: TrafficSettings, plan: CellPlan) -> Measurements:
    times = _row_times_us(table, time_columns, traffic)
    refuse_repeats(table, time_columns[-1], times)
    columns = [column for column, name in enumerate(table.names) if name and column not in time_columns]
    names = [table.names[column] for column in columns]
    stations = look_up(plan.ids, plan.aliases, names)
    order = np.argsort(times)
    if traffic.series_column is not None or (stations == UNKNOWN).all():
        column = value_column_of(table, time_columns, traffic.series_column, "traffic.series_column")
        return Measurements(times[order], _values(table, column, traffic)[None, order], None)
    kept = [at for at, column in enumerate(columns) if stations[at] != UNKNOWN or is_numeric(table.cells[column])]
    columns, stations = [columns[at] for at in kept], stations[kept]
    _check_heads(table, columns, stations)
    check_levels(len(columns), len(times), table.source)
    values = np.zeros((len(columns), len(times)))
    for curve in np.flatnonzero(stations >= 0):
        values[curve] = _values(table, columns[curve], traffic)[order]
    return Measurements(times[order], values, stations)


def _check_heads(table: Table, columns: list[int], stations: Array) -> None:
    seen = set()
    for column, station in zip(columns, stations, strict=True):
        name = table.names[column]
        if station == UNKNOWN or name in seen:
            cause = "appears twice" if name in seen else "is not a station, as the other columns are"
            raise InputError(f"{table.source}: the column {brief(name)} {cause}")
        seen.add(name)


def _by_row(
    table: Table, time_columns: list[int], id_column: int, traffic: TrafficSettings, plan: CellPlan
) -> Measurements:
    column = value_column_of(table, [*time_columns, id_column], traffic.series_column, "traffic.series_column")
    number, stations = owners_of(table, id_column, plan)
    times, step = np.unique(_row_times_us(table, time_columns, traffic), return_inverse=True)
    refuse_repeats(table, time_columns[-1], number * len(times) + step)
    check_levels(len(stations), len(times), table.source)
    values = np.full((len(stations), len(times)), np.nan)
    values[stations < 0] = 0
    is_kept = stations[number] >= 0
    values[number[is_kept], step[is_kept]] = _values(table.take(is_kept), column, traffic)
    if traffic.missing == "refuse" and np.isnan(values).any():
        curve, gap = divmod(np.isnan(values).argmax(), len(times))
        name = table.cells[id_column][int((number == curve).argmax())]
        raise table.error(
            int((step == gap).argmax()), time_columns[-1], f"has no row for station {brief(name)}: {_GAP_HINT}"
        )
    return Measurements(times, values, stations)
