"""Reading a table from a text file, a workbook or a map file, and finding its header."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import fastexcel
import numpy as np
import polars as pl

from cellplan.tables.features import read_features, read_placemarks
from cellplan.tables.table import Table, normalized_name
from cellplan.tables.text import decode, encoding_of
from simclock.errors import InputError

MAX_CELLS = 100_000_000
MAX_BYTES = 2_000_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNIT = re.compile(
    r"(?i)|[(\[]\D*[)\]]|units?:?|[-%°#]|m?erl(angs?)?|[kmg]?(bps|b(it)?/s|b)|deg(rees)?|k?m|s|min|h|db[mi]?|[mg]hz"
    r"|[ymdhs]+([-./: ][ymdhs]+)+"
)
_HEADER_WITHIN_ROWS = 50
_BYTES_AT_ONCE = 1 << 20
_ROWS_AT_ONCE = 500  # Larger batches outlive the garbage collector's young generation, which is slow.

Row = tuple[int, Sequence[str]]  # its number in the file, and its cells
# OpenCelliD's exports for one country have these columns, but no header.
_OPENCELLID_HEADER = (
    *("radio", "mcc", "net", "area", "cell", "unit", "lon", "lat"),
    *("range", "samples", "changeable", "created", "updated", "averageSignal"),
)
_RADIOS = ("GSM", "UMTS", "CDMA", "LTE", "NR")
_COUNTRY_CODE = re.compile(r"\d{3}(\.0)?")
_GUARDED = r"^'([=+@'-])"  # bsemu writes an apostrophe before a cell that a spreadsheet would run as a formula.
_UNIX_TIME = re.compile(r"\d{10}")


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table. Its header is the row with most of the `expected` names, or else the first widest."""
    names = {normalized_name(name) for name in expected}
    suffix = path.suffix.lower()
    try:
        if suffix in _WORKBOOKS:
            return _from_workbook(path, names)
        if suffix in (".kml", ".kmz"):
            return _from_records(path, read_placemarks(io.BytesIO(_unpacked(path)), path), "placemark")
        text = decode(_unpacked(path), path)
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if suffix in (".json", ".geojson"):
        return _from_records(path, read_features(text, path), "feature")
    return _from_text(path, text, names)


def read_pieces(path: Path, expected: Collection[str], rows: int) -> Iterator[Table]:
    """The same table, so many rows at a time. Of delimited text, only those are in memory, and no size is too large."""
    if path.suffix.lower() in (*_WORKBOOKS, ".kml", ".kmz", ".json", ".geojson"):
        yield read_table(path, expected)
        return
    try:
        with _opened(path) as file:
            encoding = encoding_of(file.read(_BYTES_AT_ONCE), path, is_whole=not file.read(1))
            file.seek(0)
            lines = io.TextIOWrapper(file, encoding, errors="replace", newline="")
            parsed, separator = _rows_of(path, lines, {normalized_name(name) for name in expected})
            header, filled = next(parsed, (0, [])), (row for row in parsed if "".join(row[1]).strip())
            first: Row | None = next(filled, (0, []))
            units: dict[str, str] = {}
            while first:
                table = _assemble(str(path), chain([header, first], islice(filled, rows - 1)), separator=separator)
                units = units or table.units
                yield replace(table, units=units)
                first = next(filled, None)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _unpacked(path: Path) -> bytes:
    data = io.BytesIO()
    with _opened(path) as file:
        while data.write(file.read(_BYTES_AT_ONCE)):
            if data.tell() > MAX_BYTES:
                raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes")
    return data.getvalue()


def _opened(path: Path) -> IO[bytes] | gzip.GzipFile:
    if path.suffix.lower() != ".kmz":
        return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
    with ZipFile(path) as archive:
        documents = [name for name in archive.namelist() if name.lower().endswith(".kml")]
        if not documents:
            raise InputError(f"{path} holds no KML document")
        return archive.open(documents[0])


def _from_records(path: Path, records: list[dict[str, str]], row_word: str) -> Table:
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = chain([names], ([record.get(name, "") for name in names] for record in records))
    return _assemble(str(path), enumerate(rows), row_word=row_word)


def _from_text(path: Path, text: str, expected: set[str]) -> Table:
    rows, separator = _rows_of(path, (line[0] for line in _LINE.finditer(text)), expected)
    return _assemble(str(path), rows, separator=separator)


def _rows_of(path: Path, lines: Iterator[str], expected: set[str]) -> tuple[Iterator[Row], str]:
    """The header and the rows below it, and their separator."""
    top = list(islice(lines, _HEADER_WITHIN_ROWS))
    headers = {separator: _best_header(_sample(top, separator), expected) for separator in _SEPARATORS}
    separator = max(headers, key=lambda each: headers[each][0])
    above = headers[separator][1]
    return _parse(chain(top[above:], lines), separator, above, path), separator


def _sample(lines: list[str], separator: str) -> Iterator[Row]:
    with suppress(csv.Error):  # The true separator's errors are reported when the whole file is parsed.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        above = 0
        for cells in reader:
            yield above + 1, cells
            above = reader.line_num


def _parse(lines: Iterable[str], separator: str, above: int, path: Path) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for cells in reader:
            yield number, cells
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {number}: check the quotation marks ({error})") from None


def _from_workbook(path: Path, expected: set[str]) -> Table:
    sheets = _read_sheets(path)
    headers = {
        name: _best_header(enumerate(sheet.head(_HEADER_WITHIN_ROWS).iter_rows(), 1), expected)
        for name, sheet in sheets.items()
    }
    name = max(headers, key=lambda each: headers[each][0][0] + (headers[each][0][1] > 0))
    rows = islice(enumerate(sheets[name].iter_rows(), 1), headers[name][1], None)
    return _assemble(f"{path}, sheet {name!r}" if len(sheets) > 1 else str(path), rows)


def _best_header(rows: Iterable[Row], expected: set[str]) -> tuple[tuple[int, int], int]:
    """How like a header the best row is, and how many rows lie above it."""
    scores = ((_score(cells, expected), number - 1) for number, cells in rows)
    return max(scores, key=lambda score: score[0], default=((0, 0), 0))


def _score(cells: Sequence[str], expected: set[str]) -> tuple[int, int]:
    """A row's expected names and filled cells. OpenCelliD's rows count as full, so that its first one wins."""
    filled = len(_OPENCELLID_HEADER) + 1 if _is_opencellid_row(cells) else sum(bool(cell.strip()) for cell in cells)
    return len(expected & set(map(normalized_name, cells))), filled


def _assemble(source: str, rows: Iterator[Row], separator: str = "", row_word: str = "row") -> Table:
    """Gather the header and the rows below it into columns, a batch at a time to spare memory."""
    first = next(rows, (0, []))
    if _is_opencellid_row(first[1]):
        first, rows = (0, _OPENCELLID_HEADER), chain([first], rows)
    names = _stripped(first[1]).to_list()
    numbers, columns = [], [pl.Series(dtype=pl.String) for _ in names]
    filled = (row for row in rows if "".join(row[1]).strip())
    while names and (batch := list(islice(filled, _ROWS_AT_ONCE))):
        for number, cells in batch:
            if len(cells) > len(names) and "".join(cells[len(names) :]).strip():
                raise InputError(
                    f"{source}, row {number} has {len(cells)} cells under {len(names)} column names: "
                    f"put a value that holds {separator!r} in quotation marks"
                )
        numbers.append(np.array([number for number, _ in batch]))
        transposed = zip_longest(names, *(cells for _, cells in batch), fillvalue="")
        for column, cells in zip(columns, transposed, strict=False):
            column.append(pl.Series(cells[1:], dtype=pl.String))
        if len(columns[0]) * len(names) > MAX_CELLS:
            raise InputError(f"{source} has more cells than the limit of {MAX_CELLS:,}")
    if not numbers:
        raise InputError(f"{source} has no rows of data")
    kept = [(name, _stripped(cells)) for name, cells in zip(names, columns, strict=True)]
    kept = [(name, cells) for name, cells in kept if name or (cells != "").any()]
    names, columns = [name for name, _ in kept], [cells for _, cells in kept]
    return _with_units(Table(source, names, columns, np.concatenate(numbers), separator, row_word))


def _with_units(table: Table) -> Table:
    """Move the first row out of the data if it holds only units, and at least one of them stands above a number."""
    first = [cells[0] for cells in table.cells]
    is_over_number = (cells[0] and cells[1:2].str.contains(r"^-?\d").any() for cells in table.cells)
    if not (all(map(_UNIT.fullmatch, first)) and any(is_over_number)):
        return table
    return replace(table.gather(np.arange(1, len(table))), units=dict(zip(table.names, first, strict=True)))


def _stripped(cells: Sequence[str] | pl.Series) -> pl.Series:
    text = pl.first().str.strip_chars("\0").str.strip_chars().str.normalize("NFC").str.replace(_GUARDED, "$1")
    return pl.Series(cells, dtype=pl.String).rechunk().to_frame().select(text).to_series()


def _read_sheets(path: Path) -> dict[str, pl.DataFrame]:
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


def _is_opencellid_row(cells: Sequence[str]) -> bool:
    if len(cells) < len(_OPENCELLID_HEADER) or "".join(cells[len(_OPENCELLID_HEADER) :]).strip():
        return False
    has_dates = all(_UNIX_TIME.fullmatch(cell.strip()) for cell in cells[11:13])
    return (has_dates or cells[0].strip().upper() in _RADIOS) and bool(_COUNTRY_CODE.fullmatch(cells[1].strip()))
