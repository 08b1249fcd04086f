"""Which column of a site list holds the IDs."""

import re

import polars as pl

from cellplan.names import ID_NAMES
from cellplan.tables.numbers import is_gap
from cellplan.tables.table import Table, plain

MIN_FILLED_SHARE = 0.9
_ID_WORDS = re.compile(
    "(site|station|standort|sitio|sito|tower|mast|antenna|bts|bs|node|[eg]nodeb|[eg]nb|e?cell|sector|eci|nci|e?cgi|cid"
    "|id|identifier|code|codigo|código|codice|ref|no|nr|num|number|nummer|name|nom|nombre|nome|label|de|du|del){1,4}"
)


def find_id_column(table: Table, sites: int) -> int | None:
    """The likeliest column that is filled in and tells most sites apart, or else the one that names the most."""
    worded = [column for column, name in enumerate(table.names) if _ID_WORDS.fullmatch(plain(name))]
    usual = table.find(ID_NAMES)
    likely = sorted(usual + worded, key=lambda column: bool(re.search("name|nom|label", plain(table.names[column]))))
    filled = {
        column: table.cells[column].filter(~is_gap(table.cells[column]))
        for column in [*likely, *_suffixed(table), *([0] if _holds_codes(table.cells[0]) else [])]
    }
    counts = {column: cells.n_unique() for column, cells in filled.items()}
    telling = [column for column in filled if counts[column] > sites / 2]
    complete = [column for column in telling if len(filled[column]) >= MIN_FILLED_SHARE * len(table)]
    partial = [column for column in usual + telling if counts[column]]
    return complete[0] if complete else max(partial, key=counts.__getitem__, default=None)


def first_id_column(table: Table, sites: int) -> int | None:
    """The first column with a usual name, or a "… ID" that tells most sites apart, however few cells it fills."""
    suffixed = [column for column in _suffixed(table) if table.cells[column].n_unique() > sites / 2]
    return next((column for column in table.find(ID_NAMES) + suffixed if (table.cells[column] != "").any()), None)


def _suffixed(table: Table) -> list[int]:
    return [column for column, name in enumerate(table.names) if re.search(r"[\W_]id$", name.lower())]


def _holds_codes(cells: pl.Series) -> bool:
    """Whether the cells are all different, and are words or codes rather than numbers, angles or geometries."""
    is_code = cells.str.contains(r"^\p{L}[\w ./#-]{0,39}$") & ~cells.str.contains(r"\d\.\d")
    return len(cells) > 1 and is_code.all() and cells.is_unique().all()
