"""What logs and tracks share: times to the microsecond, IDs as hashes, and the load that follows from them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cellplan.tables.numbers import is_numeric, numbers
from cellplan.tables.table import Table, normalized_name
from cellplan.tables.times import clock_of, times_us
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.moments import MIDNIGHT, ClockTime
from simclock.settings import DAY_US, HOUR_US, MINUTE_US, SECOND_US
from simclock.streams import derive

UNIT_WORDS = "s sec secs seconds ms us min mins minutes h hours"
LONGEST_US = 3650 * DAY_US

_UNITS_US = {
    "ms|msecs?|milliseconds?": 1000,
    "[uμ]s|[uμ]secs?|microseconds?": 1,
    "mins?|minutes?": MINUTE_US,
    "(?<!lengt)(?<!finis)(?<!epoc)h|hrs?|hours?": HOUR_US,
    "(?<!day)s|secs?|seconds?": SECOND_US,
}
_DAYS = r"^[345]\d{4}([.,]\d+)?$"  # the years 1982 to 2064
_UNIX_FROM_US, _UNIX_ZERO_US = 10**8 * SECOND_US, 719_163 * DAY_US
_ISO = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,9})?Z?$"
_TWO_WAY_DATE = r"^(\d{1,2}[/-]\d{1,2}[/-]\d{2,4})\b"
_TIME_OF_DAY = r"(?i)^(1899-12-3. )?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?$"
_ORDER_KEY = "traffic.day_first"
_STEP_US, _FEWEST_STEPS, _MOST_LEVELS = 15 * MINUTE_US, 8, 5_000_000


def instants_us(table: Table, column: int, day_first: bool | None) -> Array:
    """As `times_us`, but a plain number is in seconds unless its column names another unit, and loses no digit."""
    cells = table.cells[column]
    if cells.str.contains(_ISO).all():
        text = cells.str.replace("T", " ", literal=True).str.strip_suffix("Z")
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        table.refuse(moments.is_null(), column, "is not a date")
        return moments.cast(pl.Int64).to_numpy() + _UNIX_ZERO_US
    if not is_numeric(cells.head(1)) or cells.str.contains(r"^(19|20)\d{12}$").all():
        return times_us(table, column, day_first, _ORDER_KEY)
    values = lengths_us(table, column, SECOND_US if abs(numbers(table, column)[0]) < 1e11 else 1000)
    return values + _UNIX_ZERO_US * (values >= _UNIX_FROM_US)


def with_dates(
    table: Table, column: int, date_names: Sequence[str] = ("start date", "call date", "date", "day")
) -> Table:
    """The table with a date before each time of day in this column, if another column holds the dates."""
    dates, cells = [each for each in table.find(date_names) if each != column], table.cells[column]
    if not (dates and is_time_of_day(table, column)):
        return table
    # A workbook gives a bare date the time 00:00, and a bare time the date 1899-12-31.
    joined = (
        table.cells[dates[0]].str.replace(r"[ T]00:00:00(\.0+)?$", "") + " " + cells.str.replace("^1899-12-3. ", "")
    )
    return replace(table, cells=[joined if place == column else each for place, each in enumerate(table.cells)])


def is_time_of_day(table: Table, column: int) -> bool:
    return bool(table.cells[column].str.contains(_TIME_OF_DAY).all())


def lengths_us(table: Table, column: int, usual_us: int = SECOND_US) -> Array:
    """Durations: numbers, or text such as "0:03:20" or "90s"."""
    if not is_numeric(table.cells[column].head(1)):
        is_short = table.cells[column].str.contains(r"^\d+:\d\d$")
        table.refuse(is_short, column, 'may be minutes or hours: write it as "0:03:20", or as a number of seconds')
        return times_us(table, column, None, _ORDER_KEY)
    unit_us, values = _unit_us(table, column) or usual_us, numbers(table, column)
    table.refuse((values < 0) | (values * unit_us > 1e17), column, "is negative or too large for a time")
    whole = np.floor(values)
    return whole.astype(np.int64) * unit_us + np.rint((values - whole) * unit_us).astype(np.int64)


def _unit_us(table: Table, column: int) -> int | None:
    """The unit that ends a column's heading."""
    heading = normalized_name(table.heading(column))
    unit_us = next((size for pattern, size in _UNITS_US.items() if re.search(f"({pattern})$", heading)), None)
    if unit_us is None and normalized_name(table.units.get(table.names[column], "")):
        raise InputError(f"{table.describe(column)} has a unit that is not known: use us, ms, s, min or h")
    return unit_us


def refusing_days(pieces: Iterable[Table], column_of: Callable[[Table], int]) -> Iterator[Table]:
    """The pieces of a file, and then an error if all its times look like a spreadsheet's numbers of days."""
    may_be_days, has_fractions = True, False
    for table in pieces:
        cells = table.cells[column := column_of(table)]
        may_be_days = may_be_days and cells.str.contains(_DAYS).all() and _unit_us(table, column) is None
        has_fractions = may_be_days and (has_fractions or cells.str.contains(r"[.,]\d{5}").any())
        yield table
    if has_fractions:
        fix = 'end its name with "_s", or format it as dates'
        raise InputError(f"{table.describe(column)} may be seconds or a spreadsheet's days: {fix}")


def has_two_way_dates(table: Table, column: int) -> bool:
    return bool(table.cells[column].str.contains(_TWO_WAY_DATE).any())


def day_order(pieces: Iterable[tuple[Table, int]]) -> bool:
    """Whether the day comes first. All of a file's dates are needed for that, and not those of one piece."""
    dates, kept = set[str](), None
    for table, column in pieces:
        dates |= set(table.cells[column].str.extract(_TWO_WAY_DATE).drop_nulls().unique())
        kept = replace(table, names=[table.names[column]])
    assert kept is not None
    fields = np.array([[int(part) for part in date.replace("-", "/").split("/")[:2]] for date in dates])
    if len(dates) > 1 and fields.max() <= 12:
        raise InputError(f"{kept.describe(0)} may have the day or the month first: set {_ORDER_KEY} to true or false")
    return bool(fields[:, 1].max() <= 12)


def start_of(first_us: int, cell: str) -> tuple[int, ClockTime]:
    """The run's time zero among the file's times, and by the clock. Elapsed seconds count from 0, and not the first."""
    is_elapsed = first_us < _UNIX_FROM_US and ":" not in cell
    return (0, MIDNIGHT) if is_elapsed else (first_us, clock_of(first_us, cell))


def hashes_of(cells: pl.Series) -> Array:
    """64 bits for each text, which are the same in every release."""
    encoded, hashes = cells.cast(pl.Binary), np.zeros(len(cells), np.uint64)
    sizes = encoded.bin.size().to_numpy().astype(np.int64)
    for words in np.unique(-(-sizes // 8)).tolist():  # By length, so that one long text pads no others.
        rows = np.flatnonzero(-(-sizes // 8) == words)
        padded = np.array(encoded.gather(rows).to_list(), f"S{8 * max(words, 1)}")
        for word in padded.view("<u8").reshape(len(rows), -1).T:
            hashes[rows] = derive(hashes[rows], word)
    return hashes


class LoadTally:
    """Each station's load over time, for the nominal plan, the busy hour and the report. No event follows from it."""

    def __init__(self, stations: int, span_us: int, source: str) -> None:
        if span_us >= LONGEST_US:
            raise InputError(f"{source} spans more than ten years: look for a wrong date")
        finest_us = -(-span_us // max(_MOST_LEVELS // stations, 1))
        self._step_us = max(min(_STEP_US, span_us // _FEWEST_STEPS // SECOND_US * SECOND_US), finest_us, SECOND_US)
        self._changes, self._amounts = np.zeros((2, stations, span_us // self._step_us + 2))

    def add_amounts(self, stations: Array, at_us: Array, amounts: Array) -> None:
        """Each amount is a load times seconds."""
        np.add.at(self._amounts, (stations, at_us // self._step_us), amounts)

    def add_spans(self, stations: Array, starts_us: Array, ends_us: Array, load: float) -> None:
        for edges_us, sign in ((starts_us, load), (ends_us, -load)):
            np.add.at(self._changes, (stations, edges_us // self._step_us), sign)
            self.add_amounts(stations, edges_us, -sign * (edges_us % self._step_us) / SECOND_US)

    def demand(self) -> Demand:
        """Its last step is empty, and lasts."""
        levels = (self._changes.cumsum(axis=1) + self._amounts / (self._step_us / SECOND_US)).round(6).clip(0)
        stations, steps = levels.shape
        starts_us = np.arange(steps) * self._step_us
        return Demand(np.ones(stations), np.arange(stations, dtype=np.int32), levels, starts_us, 2 * LONGEST_US)
