"""Excel and OpenDocument workbooks, as text."""

from pathlib import Path

import fastexcel
import polars as pl

from simclock.errors import InputError


def read_sheets(path: Path) -> dict[str, pl.DataFrame]:
    try:
        workbook = fastexcel.read_excel(path.read_bytes())
        return {name: _as_text(workbook, name) for name in workbook.sheet_names}
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is not a workbook that can be read: {str(error).splitlines()[0]}") from None


def _as_text(workbook: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """The library's text rounds numbers to nine decimals, so the lost digits come from a second reading."""
    texts = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.DataFrame(
        {
            text.name: number.cast(pl.String)
            .zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
            .fill_null("")
            for text, number in zip(texts, numbers, strict=True)
        }
    )
