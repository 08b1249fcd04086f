"""Dates, times of day and elapsed times, in microseconds. Dates count from the day before 1 January of year 1."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, partial

import numpy as np

from cellplan.tables.numbers import is_numeric, numbers
from cellplan.tables.table import Table, normalized_name
from simclock.arrays import Array
from simclock.moments import MIDNIGHT, ClockTime, clock_after
from simclock.settings import DAY_US, HOUR_US, MINUTE_US, SECOND_US, parse_duration

UNITS_US = {
    **dict.fromkeys(["hour", "hours", "hourofday", "timeh", "hr"], HOUR_US),
    **dict.fromkeys(["minute", "minutes", "timemin"], MINUTE_US),
    **dict.fromkeys(["second", "seconds", "times", "timesec"], SECOND_US),
    **dict.fromkeys(["day", "days"], DAY_US),
}
_CLOCK = re.compile(
    r"(?P<date>.*?)[ ,t]*(?<!\d)(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d([.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(z|utc|gmt)?((?P<sign>[+-])(?P<zone_hours>[01]\d):?(?P<zone_minutes>[0-5]\d)?)?"
)
_INTERVAL = (
    r"(?i)^(?<start>.*?(?<clock>\d{1,2}:\d\d)(?::\d\d)?(?: ?[ap]m)?) *(?:[-–—~]|to) *"
    r"(?:[\d./-]{8,10}[ t])?(?<end>\d{1,2}:\d\d)(?::\d\d)?(?<half> ?[ap]m)?$"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d)(?:[ t]?([0-2]\d)([0-5]\d)?([0-5]\d)?z?)?")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_PLAIN_DATES = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_SPREADSHEET_DAYS = (25_569, 73_051)  # 1970 to 2100
_UNIX_SECONDS = (1e8, 1e10)
_SPREADSHEET_ZERO_US = datetime(1899, 12, 30).toordinal() * DAY_US
_UNIX_ZERO_US = datetime(1970, 1, 1).toordinal() * DAY_US
_DATES_US = range(datetime(1900, 1, 1).toordinal() * DAY_US, datetime(9000, 1, 1).toordinal() * DAY_US)


def times_us(table: Table, column: int, day_first: bool | None, order_key: str) -> Array:
    """A column's times. `day_first`, set by the key `order_key`, settles dates such as 01/02/2024."""
    cells = table.cells[column]
    first = int((cells != "0").arg_max() or 0)  # A zero needs no unit, so it tells nothing.
    if is_numeric(cells.slice(first, 1)) and not cells.str.contains(f"^{_COMPACT.pattern}$").all():
        return _from_numbers(table, column)
    orders = [True, False] if day_first is None else [day_first]
    readings = [_read_all(table, column, partial(_moment_us, day_first=order)) for order in orders]
    best = min(readings, key=lambda reading: np.count_nonzero(reading < 0))
    table.refuse(best < 0, column, 'is not a time such as "2024-01-31 18:00", "18:00" or "90min"')
    for other in readings:
        if (other >= 0).all():
            cause = f"may have the day or the month first: set {order_key} to true or false"
            table.refuse(other - other[0] != best - best[0], column, cause)
    return best


def with_interval_starts(table: Table, column: int) -> Table:
    """The table with each interval in this column, such as "08:00-09:00", replaced by its start.

    A time zone west of Greenwich looks the same, but it stays while the clock moves, or follows a full timestamp.
    """
    distinct = table.cells[column].unique()
    found = distinct.filter(distinct.str.contains(_INTERVAL))
    start, clock, end, half = found.str.extract_groups(_INTERVAL).struct.unnest()
    is_timestamp = found.str.contains(r"\d[Tt]\d|:\d\d:\d\d").all()
    if found.str.contains(r"\d ?-(0\d|1[0-2]):[03]0$").all() and (is_timestamp or end.n_unique() < clock.n_unique()):
        return table
    is_clear = half.is_null() | start.str.contains("(?i)m$")  # "11:00-1:00 PM" does not say which 11:00 it means.
    starts = table.cells[column].replace(found.filter(is_clear), start.filter(is_clear))
    return replace(table, cells=[starts if at == column else cells for at, cells in enumerate(table.cells)])


def clock_of(time_us: int, cell: str) -> ClockTime:
    """One of `times_us` as its cell shows it: a time of day, or a date and time in the cell's time zone."""
    clock = _CLOCK.fullmatch(" ".join(cell.lower().split()))
    zone_us = _zone_minutes(clock) * MINUTE_US if clock else 0
    if time_us not in _DATES_US:
        return clock_after(MIDNIGHT, (time_us + zone_us) % DAY_US)
    is_unix = re.fullmatch(r"\d{9,}(\.\d*)?", cell) and not _COMPACT.fullmatch(cell)
    has_zone = is_unix or (clock and clock["sign"]) or cell.lower().endswith(("z", "utc", "gmt"))
    moment = datetime.min + timedelta(microseconds=time_us - DAY_US)
    return moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(microseconds=zone_us))) if has_zone else moment


def _zone_minutes(clock: re.Match[str]) -> int:
    minutes = int(clock["zone_hours"] or 0) * 60 + int(clock["zone_minutes"] or 0)
    return -minutes if clock["sign"] == "-" else minutes


def _from_numbers(table: Table, column: int) -> Array:
    values = numbers(table, column)
    unit_us = UNITS_US.get(normalized_name(table.names[column])) or _unit_by_size(values)
    if unit_us is None:
        cause = 'has no unit: name the column "hour", "minute" or "second", or give dates'
        raise table.error(0, column, cause)
    table.refuse(np.abs(values) * unit_us > 1e17, column, "is too large for a time")
    grain_us = SECOND_US if unit_us > SECOND_US else 1000  # Fractions of a day are rarely written in full.
    zero_us = _SPREADSHEET_ZERO_US if unit_us == DAY_US else _UNIX_ZERO_US
    times = np.round(values * (unit_us / grain_us)).astype(np.int64) * grain_us
    return times + zero_us * (unit_us == _unit_by_size(values))


def _unit_by_size(values: Array) -> int | None:
    """The unit of dates that are written as numbers."""
    low, high = values.min(), values.max()
    if _SPREADSHEET_DAYS[0] <= low and high <= _SPREADSHEET_DAYS[1]:
        return DAY_US if np.diff(np.unique(values)).min(initial=np.inf) <= 1 else None
    for unit_us in (SECOND_US, 1000):
        if _UNIX_SECONDS[0] <= low * unit_us / SECOND_US and high * unit_us / SECOND_US <= _UNIX_SECONDS[1]:
            return unit_us
    return None


def _read_all(table: Table, column: int, read: Callable[[str], int]) -> Array:
    """Read each distinct cell once; -1 stands for one that cannot be read."""
    cells = table.cells[column]
    known = dict.fromkeys(cells.unique(), -1)
    for cell in known:
        with suppress(ValueError):
            known[cell] = read(" ".join(cell.lower().split()))
    return cells.replace_strict(known).to_numpy()


def _moment_us(text: str, day_first: bool) -> int:
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}".format(*compact.groups("00"))
    clock = _CLOCK.fullmatch(text) if len(text) < 60 else None
    if clock is None:
        with suppress(ValueError):
            return _date_us(text, day_first)
        return parse_duration(text)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    minutes = hour * 60 + int(clock["minute"]) - _zone_minutes(clock)
    second_us = round(float((clock["second"] or "0").replace(",", ".")) * SECOND_US)
    has_date = clock["date"] and not clock["date"].startswith("1899-12-3")  # Workbooks give a bare time that date.
    return (_date_us(clock["date"], day_first) if has_date else 0) + minutes * MINUTE_US + second_us


@cache
def _date_us(text: str, day_first: bool) -> int:
    order = "%d %m" if day_first or "." in text else "%m %d"  # Nobody writes the month first with dots.
    words = " ".join(re.split(r"[-/., ]+", _WEEKDAY.sub("", text)))
    for layout in (*_PLAIN_DATES, f"{order} %Y", f"{order} %y"):
        with suppress(ValueError):
            return datetime.strptime(words, layout).toordinal() * DAY_US
    raise ValueError(text)
