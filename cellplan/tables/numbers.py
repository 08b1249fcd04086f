"""Numbers with a decimal point or a decimal comma, and with or without marks between the thousands."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from cellplan.tables.table import Table
from simclock.arrays import Array

LARGEST = 1e30
_GAPS = ["", "-", "na", "n/a", "#n/a", "nan", "null"]
_SAMPLE_ROWS = 1000
_PERHAPS_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_leads: WeakKeyDictionary[Table, int] = WeakKeyDictionary()  # A table can have a column for every station.


def numbers(table: Table, column: int, *, small: bool = False, gaps: bool = False) -> Array:
    """A column's values. If they are `small`, no mark parts thousands; with `gaps`, a blank is NaN."""
    cells = table.cells[column]
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    if (np.abs(values) <= LARGEST).all() and not cells.str.contains(_PERHAPS_THOUSANDS).any():
        return values
    with_point, with_comma = _read(cells, ".", small), _read(cells, ",", small)
    unreadable = np.isnan(with_point) & np.isnan(with_comma)
    is_gap = cells.str.to_lowercase().is_in(_GAPS if gaps else []).to_numpy()
    table.refuse(unreadable & ~is_gap, column, "is not a number")
    differing = ~unreadable & (with_point != with_comma)
    if not differing.any():
        values = with_point
    elif lead := _lead_of_point(with_point, with_comma) or _lead_in_table(table, column):
        values = with_point if lead > 0 else with_comma
    else:
        cause = "may have decimals or thousands: write it with four decimals, or without the mark"
        raise table.error(int(differing.argmax()), column, cause)
    table.refuse(np.isnan(values) & ~unreadable, column, "has another decimal mark than the rest of its column")
    table.refuse(np.abs(values) > LARGEST, column, "is too large")
    return values


def amounts(table: Table, column: int, *, gaps: bool = False) -> Array:
    """A column of numbers that cannot be negative."""
    values = numbers(table, column, gaps=gaps)
    table.refuse(values < 0, column, "is negative")
    return values


def is_numeric(cells: pl.Series) -> bool:
    """Whether any cell holds a number."""
    return not (np.isnan(_read(cells, ".")) & np.isnan(_read(cells, ","))).all()


def _read(cells: pl.Series, mark: str, small: bool = False) -> Array:
    """The values if `mark` is the decimal mark; NaN where that makes no sense."""
    between = "[, '’]" if mark == "." else "[. '’]"
    grouped = "" if small else f"[1-9][0-9]{{0,2}}({between}[0-9]{{3}})+|"
    pattern = f"^[+-]?({grouped}[0-9]*)([{mark}][0-9]*)?([eE][+-]?[0-9]+)?$"
    text = pl.first().str.normalize("NFKC").str.replace("−", "-", literal=True)
    value = text.str.replace_all(between, "").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return cells.to_frame().select(pl.when(text.str.contains(pattern)).then(value)).to_series().to_numpy()


def _lead_of_point(with_point: Array, with_comma: Array) -> int:
    """How many more cells make sense with a decimal point than with a decimal comma."""
    return int(np.isnan(with_comma).sum() - np.isnan(with_point).sum())


def _lead_in_table(table: Table, column: int) -> int:
    """Settle a column such as "1.234" by the other columns, and failing that by the kind of file."""
    has_points = table.cells[column].str.contains(".", literal=True).any()
    if has_points and not table.separator:
        return 1
    if table not in _leads:
        sample = pl.concat([cells.head(_SAMPLE_ROWS) for cells in table.cells], rechunk=True)
        _leads[table] = _lead_of_point(_read(sample, "."), _read(sample, ","))
    return _leads[table] or int(has_points and table.separator != ";")
