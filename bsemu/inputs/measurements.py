"""The three shapes of a measured series: one column, a column per station, or a row per station and time."""

from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bsemu.inputs.keyed import (
    as_listed,
    expected_names,
    id_column_of,
    owners_of,
    refuse_absent,
    refuse_repeats,
    value_column_of,
)
from bsemu.inputs.limits import check_levels
from bsemu.inputs.remarks import Remarks
from bsemu.inputs.units import Unit, describe_column, unit_of
from cellplan.names import UNKNOWN, look_up
from cellplan.plan import CellPlan
from cellplan.tables.numbers import amounts, is_numeric
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, brief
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
    unit: Unit | None
    start: ClockTime  # of the earliest row
    times_us: Array  # rising from 0
    values: Array  # (curves, times); NaN in a gap
    stations: Array | None  # per curve, negative if it is left out; None if one curve serves the whole network


def read_measurements(path: Path, traffic: TrafficSettings, plan: CellPlan, remarks: Remarks) -> Measurements:
    table = read_table(path, [*_TIME_NAMES, *expected_names(plan, traffic.series_column, traffic.series_time_column)])
    time_columns = _time_columns(table, traffic.series_time_column)
    table = with_interval_starts(table, time_columns[-1])
    id_column = id_column_of(table, plan)
    column = None  # None if each station has a column of its own
    if (
        id_column is not None
        or traffic.series_column is not None
        or not _has_station_columns(table, time_columns, plan)
    ):
        taken = time_columns if id_column is None else [*time_columns, id_column]
        column = value_column_of(table, taken, "series_column", traffic, remarks)
    row_times, start = _row_times_us(table, time_columns, traffic)
    times, step = np.unique(row_times, return_inverse=True)
    if isinstance(start, time) and _crosses_midnight(row_times, times):
        remarks.questions.append(f"{table.source} seems to run past midnight: give its times with their dates")
    stations = None
    if column is None:
        refuse_repeats(table, time_columns[-1], step)
        values, stations = _by_column(table, time_columns, np.argsort(step), traffic, plan)
    elif id_column is None:
        refuse_repeats(table, time_columns[-1], step)
        values = _values(table, column, traffic)[None, np.argsort(step)]
    else:
        values, stations = _by_row(table, (id_column, time_columns[-1], column), step, traffic, plan)
    if stations is not None and traffic.missing != "zero":
        refuse_absent(table, stations, plan)
    if column is None:
        return Measurements(table.source, None, start, times, values, stations)
    return Measurements(describe_column(table, column), unit_of(table.names[column]), start, times, values, stations)


def _time_columns(table: Table, named: str | None) -> list[int]:
    """One column, or a date's and then a time's."""
    dates = table.find(_DATE_NAMES)
    if table.find(["month"]) and not (named or table.find(["timestamp", "datetime", "date"])):
        raise InputError(f'{table.source} has the month in a column of its own: give whole dates under "date"')
    found = [table.column(named)] if named else table.find(_TIME_NAMES)
    if not found:
        raise InputError(f"{table.source}: set traffic.series_time_column to one of {brief(table.names)}")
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


def _has_station_columns(table: Table, time_columns: list[int], plan: CellPlan) -> bool:
    names = [name for column, name in enumerate(table.names) if name and column not in time_columns]
    return bool((look_up(plan.ids, plan.aliases, names) != UNKNOWN).any())


def _by_column(
    table: Table, time_columns: list[int], order: Array, traffic: TrafficSettings, plan: CellPlan
) -> tuple[Array, Array]:
    columns = [column for column, name in enumerate(table.names) if name and column not in time_columns]
    stations = look_up(plan.ids, plan.aliases, [table.names[column] for column in columns])
    kept = [at for at, column in enumerate(columns) if stations[at] != UNKNOWN or is_numeric(table.cells[column])]
    columns, stations = [columns[at] for at in kept], stations[kept]
    _check_heads(table, as_listed(plan, [table.names[column] for column in columns]), stations)
    check_levels(len(columns), len(order), table.source)
    values = np.zeros((len(columns), len(order)))
    for curve in np.flatnonzero(stations >= 0):
        values[curve] = _values(table, columns[curve], traffic)[order]
    return values, stations


def _check_heads(table: Table, names: list[str], stations: Array) -> None:
    seen = set()
    for name, station in zip(names, stations, strict=True):
        if station == UNKNOWN or name in seen:
            cause = "appears twice" if name in seen else "is not a station, as the other columns are"
            raise InputError(f"{table.source}: the column {brief(name)} {cause}")
        seen.add(name)


def _by_row(
    table: Table, columns: tuple[int, int, int], step: Array, traffic: TrafficSettings, plan: CellPlan
) -> tuple[Array, Array]:
    (id_column, time_column, column), steps = columns, int(step.max()) + 1
    number, stations = owners_of(table, id_column, plan)
    refuse_repeats(table, time_column, number * steps + step)
    check_levels(len(stations), steps, table.source)
    values = np.full((len(stations), steps), np.nan)
    values[stations < 0] = 0
    is_kept = stations[number] >= 0
    values[number[is_kept], step[is_kept]] = _values(table.take(is_kept), column, traffic)
    if traffic.missing == "refuse" and np.isnan(values).any():
        curve, gap = divmod(np.isnan(values).argmax(), steps)
        name = table.cells[id_column][int((number == curve).argmax())]
        raise table.error(
            int((step == gap).argmax()), time_column, f"has no row for station {brief(name)}: {_GAP_HINT}"
        )
    return values, stations
