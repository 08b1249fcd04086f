"""Degrees, as a decimal number or with minutes, seconds and a hemisphere."""

from dataclasses import replace

import polars as pl

from cellplan.tables.numbers import numbers
from cellplan.tables.table import Table
from simclock.arrays import Array

_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
_ANGLE = (
    rf"^(?<before>[NSEW])? *(?<sign>[+-])?(?<degrees>{_NUMBER})"
    rf"(?:(?: *(?:[°º˚D:-]|(?<between>[NSEW])) *| +)(?<minutes>{_NUMBER})"
    rf"(?:(?: *['’′´:-] *| +)(?<seconds>{_NUMBER}) *(?:[\"”″]|['’′´]{{2}})?| *['’′´])?| *[°º˚])?"
    r" *(?<after>[NSEW])?$"
)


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
