"""Which rows are one site, and what each site is called."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from cellplan.tables.table import Table, brief
from simclock.arrays import Array

LONGEST_ID = 100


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
    """Stop at an ID that stands at two places."""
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
            f"Sites whose ID is empty or used at another place are numbered: {brief(changed[0])} is the "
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
