"""Numbers as tables write them: with a decimal point or comma, with marks between thousands, or as angles."""

import re
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from cellplan.tables.table import Table, normalized_name
from simclock.arrays import Array

LARGEST = 1e30
_GAPS = [
    *("", "-", "--", "---", "–", "—", "?", "na", "n/a", "n.a.", "n.a", "n/d", "nan", "<na>", "nil", "null", "(null)"),
    *("none", "\\n", "missing", "no data", "unknown", "tbd", "#n/a", "#na", "#nv", "#null!", "#div/0!"),
]
_PERHAPS_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_SURELY_DECIMAL = r"^[+-]?\d{1,3}[.,]\d{3,}$|\..*,|,.*\."  # Unlike the list "1,2" or the version "1.2".
_DEGREES = re.compile(r"(site|cell|station|pos)?(lat|latitude|lon|lng|long|longitude)(deg|degrees)?")
_marks: WeakKeyDictionary[Table, tuple[set[str], set[str]]] = WeakKeyDictionary()  # There can be a column per station.
_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
_ANGLE = (
    rf"^(?<before>[NSEW])? *(?<sign>[+-])?(?<degrees>{_NUMBER})"
    rf"(?:(?: *(?:[°º˚D:-]|(?<between>[NSEW])) *| +)(?<minutes>{_NUMBER})"
    rf"(?:(?: *['’′´:-] *| +)(?<seconds>{_NUMBER}) *(?:[\"”″]|['’′´]{{2}})?| *['’′´])?| *[°º˚])?"
    r" *(?<after>[NSEW])?$"
)


def numbers(table: Table, column: int, *, small: bool = False, gaps: bool = False) -> Array:
    """A column's values. `small` values have no thousands separators. With `gaps`, a cell without a value is NaN."""
    cells = table.cells[column]
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    if (np.abs(values) <= LARGEST).all() and not cells.str.contains(_PERHAPS_THOUSANDS).any():
        return values
    with_point, with_comma = _read(cells, ".", small), _read(cells, ",", small)
    unreadable = np.isnan(with_point) & np.isnan(with_comma)
    table.refuse(unreadable & ~(is_gap(cells).to_numpy() & gaps), column, "is not a number")
    differing = ~unreadable & (with_point != with_comma)
    if not differing.any():
        values = with_point
    elif lead := _votes_for_point(with_point, with_comma) or _vote_of_other_columns(table, column):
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


def is_gap(cells: pl.Series) -> pl.Series:
    """Whether each cell is empty, or says that it has no value."""
    return cells.str.to_lowercase().is_in(_GAPS)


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


def _votes_for_point(with_point: Array, with_comma: Array) -> int:
    """How many more cells make sense with a decimal point than with a decimal comma."""
    return int(np.isnan(with_comma).sum() - np.isnan(with_point).sum())


def _vote_of_other_columns(table: Table, column: int) -> int:
    """Settle a column such as "1.234": 1 for a decimal point, -1 for a decimal comma, and 0 if it is in doubt.

    Any other column can raise a doubt, but only one that surely holds decimals can settle it.
    """
    mark, other = ".," if table.cells[column].str.contains(".", literal=True).any() else ",."
    as_decimal = 1 if mark == "." else -1
    if mark == "." and not table.separator:
        return as_decimal
    if table not in _marks:
        _marks[table] = _decimal_marks(table)
    possible, sure = _marks[table]
    usual = "," if table.separator == ";" else "."
    if other not in possible and (mark == usual or mark in sure):
        return as_decimal
    if mark not in possible and other in sure and not mark == usual == ",":
        return -as_decimal
    return 0


def _decimal_marks(table: Table) -> tuple[set[str], set[str]]:
    """The decimal marks that some column of numbers may have, and those that one surely has."""
    possible, sure = set[str](), set[str]()
    for name, cells in zip(table.names, table.cells, strict=True):
        cells = cells.filter(cells.str.contains("[.,]") & ~is_gap(cells)).unique()
        is_degrees = bool(_DEGREES.fullmatch(normalized_name(name)))
        readable = {mark: ~np.isnan(_read(cells, mark, is_degrees)) for mark in ".,"} if len(cells) else {}
        marks = [mark for mark in readable if readable[mark].all()]
        if len(marks) == 1:
            possible.update(marks)
            telling = cells.filter(readable["."] != readable[","])
            if is_degrees or telling.str.contains(_SURELY_DECIMAL).any():
                sure.update(marks)
    return possible, sure


def degrees(table: Table, column: int, hemispheres: str) -> Array:
    """A column's angles. `hemispheres` is "NS" or "EW": the positive one, and then the negative one."""
    cells = table.cells[column]
    is_number = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).is_not_null()
    if is_number.all():
        return numbers(table, column, small=True)
    parts = cells.str.to_uppercase().str.replace_all(r"\s", " ").str.replace("−", "-").str.extract_groups(_ANGLE)
    whole, minutes, seconds = (
        pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64) for name in ("degrees", "minutes", "seconds")
    )
    letters = pl.concat_str("before", "between", "after", ignore_nulls=True)
    is_negative = pl.col("sign").eq_missing("-") | (letters == hemispheres[1])
    angle = whole + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    is_fraction_early = (minutes.is_not_null() & (whole % 1 != 0)) | (seconds.is_not_null() & (minutes % 1 != 0))
    angles, is_foreign, is_malformed = parts.struct.unnest().select(
        angle=pl.when(is_negative).then(-angle).otherwise(angle),
        is_foreign=~letters.is_in(["", *hemispheres]),
        is_malformed=(minutes >= 60) | (seconds > 60) | is_fraction_early | ((letters != "") & (pl.col("sign") == "-")),
    )
    table.refuse(is_foreign & ~is_number, column, f"needs the hemisphere {' or '.join(hemispheres)} in this column")
    table.refuse(is_malformed.fill_null(False) & ~is_number, column, "is not an angle such as 48°06'30\"N")
    decimal = angles.cast(pl.String).zip_with(angles.is_not_null(), cells)
    return numbers(replace(table, names=[table.names[column]], cells=[decimal]), 0, small=True)
