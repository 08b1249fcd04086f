"""CSV files in which users' text stays text when a spreadsheet opens them."""

import io
from pathlib import Path

import polars as pl

from bsemu.results.files import replacing
from bsemu.results.growing import GrowingFile

# A spreadsheet runs a cell that begins with one of these. The apostrophe lets reading undo the guard.
_RISKY = r"^(\s*[=+\-@]|['\t\r])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"
_ROWS_AT_ONCE = 250_000


def as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that could be taken for a formula."""
    risky = cells.str.contains(_RISKY) & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name)


def append_rows(file: GrowingFile, frame: pl.DataFrame) -> None:
    """Write rows whose text is already safe, with the header if they are the first."""
    for first in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
        buffer = io.BytesIO()
        frame.slice(first, _ROWS_AT_ONCE).write_csv(buffer, include_header=file.size == 0)
        file.append(buffer.getbuffer())


def write_sheet(path: Path, frame: pl.DataFrame) -> None:
    safe = frame.with_columns(as_text(column) for column in frame if column.dtype == pl.String)
    with replacing(path) as draft, draft.open("wb") as file:
        safe.write_csv(file)


def read_sheet(path: Path, text_columns: tuple[str, ...]) -> pl.DataFrame:
    types = dict.fromkeys(text_columns, pl.String)
    frame = pl.read_csv(path, schema_overrides=types, infer_schema_length=None, glob=False)
    empty = pl.col(pl.String).exclude(text_columns)  # With no value to go by, a column is taken for text.
    return frame.with_columns(pl.col(text_columns).str.strip_prefix("'"), empty.cast(pl.Float64))
