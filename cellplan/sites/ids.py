"""The IDs of a site list: which column holds them, how they are sorted, and which rows are one site."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from cellplan.names import ID_NAMES
from cellplan.tables.numbers import is_gap
from cellplan.tables.table import Table, normalized_name, quote
from simclock.arrays import Array

LONGEST_ID = 100
MIN_FILLED_SHARE = 0.9
_ID_WORDS = re.compile(
    "(site|station|standort|sitio|sito|tower|mast|antenna|bts|bs|node|[eg]nodeb|[eg]nb|e?cell|sector|eci|nci|e?cgi|cid"
    "|id|identifier|code|codigo|código|codice|ref|no|nr|num|number|nummer|name|nom|nombre|nome|label|de|du|del){1,4}"
)
_DIGITS = 20


class Grouping(NamedTuple):
    """Sites are numbered in the order of their first rows."""

    site: Array  # per row
    first_row: Array  # per site


def group_by(keys: Array) -> Grouping:
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    first_row, site = np.unique(first[group], return_inverse=True)
    return Grouping(site, first_row)


def group_places(coordinates: Array, points: Array, within_m: float) -> Grouping:
    """Each row joins the first site within the distance, so a chain of near rows is not one site."""
    exact = group_by(coordinates[:, 0] + 1j * coordinates[:, 1])
    if within_m == 0:
        return exact
    places = points[exact.first_row]
    tree, leader = KDTree(places), np.arange(len(places))
    for place in np.flatnonzero(tree.query(places, [2])[0][:, 0] <= within_m):
        if leader[place] == place:
            near = tree.query_ball_point(places[place], within_m)
            leader[near] = np.minimum(leader[near], place)
    return group_by(leader[exact.site])


def check_ids(table: Table, column: int, required: bool) -> None:
    cells = table.cells[column]
    table.refuse(cells.str.len_chars() > LONGEST_ID, column, f"is longer than an ID's {LONGEST_ID} characters")
    if required:
        table.refuse(cells == "", column, "is not an ID")


def refuse_scattered(table: Table, column: int, grouping: Grouping) -> None:
    """Refuse an ID that is used at two places."""
    by_id = group_by(table.cells[column].rank("dense").to_numpy())
    first = by_id.first_row[by_id.site]
    for row in np.flatnonzero(grouping.site != grouping.site[first])[:1]:
        cause = (
            f"is also the ID of {table.row_word} {table.rows[first[row]]}, at another place: "
            "correct one, or raise network.merge_within_m if they are one site"
        )
        raise table.error(row, column, cause)


def name_sites(labels: pl.Series, grouping: Grouping, notes: list[str]) -> Array:
    """Each site takes its first row's label. A repeated or empty one gets "#" and a count after it."""
    names = labels.gather(grouping.first_row).to_list()
    taken, seen, changed = set(names), Counter({"": 1}), []
    for site, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}#{seen[name]}" in taken:
                seen[name] += 1
            names[site] = f"{name}#{seen[name]}"
            changed.append(names[site])
    if changed:
        notes.append(
            f"Sites whose ID is empty or used at another place are numbered: {quote(changed[0])} is the "
            f"first of {len(changed):,}. network.columns.id names another column; network.merge_within_m "
            "joins near sectors."
        )
    return np.array(names)


def name_sectors(labels: pl.Series, grouping: Grouping, ids: Array) -> dict[str, int]:
    """The site that each other row's label names. One that names another site, too, gets "#" and a count."""
    rows = np.setdiff1d(np.arange(len(labels)), grouping.first_row, assume_unique=True)
    names, sites = labels.gather(rows), grouping.site[rows]
    aliases = dict(zip(names, sites.tolist(), strict=True))
    known = aliases | dict(zip(ids.tolist(), range(len(ids)), strict=True)) if aliases else {}
    is_own = ((names != labels.gather(grouping.first_row[sites])) & (names != "")).to_numpy()
    counts: dict[str, int] = {}
    for name, site in dict.fromkeys(zip(names.filter(is_own), sites[is_own].tolist(), strict=True)):
        numbered = name
        while known.setdefault(numbered, site) != site:
            counts[name] = counts.get(name, 1) + 1
            numbered = f"{name}#{counts[name]}"
        if numbered != name:
            aliases[numbered] = site
    return aliases


def find_id_column(table: Table, sites: int) -> int | None:
    """The likeliest column that is filled in and tells most sites apart, or else the one that names the most."""
    worded = [column for column, name in enumerate(table.names) if _ID_WORDS.fullmatch(normalized_name(name))]
    usual = table.find(ID_NAMES)
    likely = sorted(
        usual + worded, key=lambda column: bool(re.search("name|nom|label", normalized_name(table.names[column])))
    )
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


def natural_keys(ids: pl.Series) -> list[pl.Series]:
    """Keys that sort "S2" before "S10", and empty IDs last."""
    padded = ids.str.normalize("NFKC").str.to_lowercase().str.replace_all("([0-9]+)", "0" * _DIGITS + "${1}")
    return [ids == "", padded.str.replace_all(f"0*([0-9]{{{_DIGITS},}})", "${1}"), ids]


def sorted_by(keys: list[pl.Series]) -> Array:
    frame = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()


def row_order(table: Table, id_column: int | None, coordinates: Array) -> Array:
    """Sort rows by ID, from south to north, from west to east, and then by all their cells to break any tie."""
    by_id = [] if id_column is None else natural_keys(table.cells[id_column])
    return sorted_by([*by_id, pl.Series(coordinates[:, 1]), pl.Series(coordinates[:, 0]), *table.cells])
