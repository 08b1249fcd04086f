"""From the rows of a site list to stations."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cellplan.layout import check_size
from cellplan.names import ID_NAMES, LEFT_OUT
from cellplan.settings import NetworkSettings
from cellplan.sites.coordinates import COORDINATE_NAMES, DEGREES, System, find_system, read_coordinates
from cellplan.sites.filters import inside, matching
from cellplan.sites.identity import check_ids, find_id_column, group_by, group_places, name_sites, refuse_scattered
from cellplan.sites.rows import SiteRows
from cellplan.sites.sphere import to_space
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, brief
from simclock.arrays import Array
from simclock.errors import InputError


class Stations(NamedTuple):
    ids: Array
    system: System | None  # None if the stations have no coordinates
    points: Array  # in the system's own units, but degrees become metres in space
    rows: SiteRows | None
    aliases: dict[str, int]
    notes: list[str]


def read_stations(path: Path, settings: NetworkSettings) -> Stations:
    named = settings.columns
    whole = read_table(path, [*COORDINATE_NAMES, *ID_NAMES, *filter(None, vars(named).values())])
    system = find_system(whole, named)
    keep, coordinates = _select(whole, system, settings)
    table = whole.take(keep)
    points = to_space(*coordinates.T) if system is DEGREES else coordinates
    grouping = group_places(coordinates, points, settings.merge_within_m) if system else None
    id_column = find_id_column(table, named.id, len(grouping.first_row if grouping else table))
    if grouping is None:
        if settings.adjacent_file is None or id_column is None:
            raise InputError(
                f"{whole.source} needs the columns lat and lon, x and y, or q and r; it has "
                f"{brief(whole.names)}. Name them in network.columns, such as network.columns.lat"
            )
        grouping = group_by(table.cells[id_column].rank("dense").to_numpy())
    all_labels = pl.Series(np.arange(1, len(whole) + 1)).cast(str) if id_column is None else whole.cells[id_column]
    labels = all_labels.filter(keep)
    check_size(len(grouping.first_row), table.source)

    notes = [_summary(whole, len(table), len(grouping.first_row), id_column)]
    if id_column is not None:
        check_ids(table, id_column, required=bool(named.id) or system is None)
        if named.id:
            refuse_scattered(table, id_column, grouping)
    ids = name_sites(labels, grouping, notes)
    sectors = np.setdiff1d(np.arange(len(table)), grouping.first_row, assume_unique=True)
    aliases = dict.fromkeys(all_labels.filter(~keep), LEFT_OUT)
    aliases |= zip(labels.gather(sectors), grouping.site[sectors].tolist(), strict=True)
    rows = SiteRows(table, grouping.site, id_column)
    return Stations(ids, system, points[grouping.first_row], rows, aliases, notes)


def _select(table: Table, system: System | None, settings: NetworkSettings) -> tuple[Array, Array]:
    """Which rows pass the filters, and the coordinates of those. Rows that `where` drops may be broken."""
    keep = matching(table, settings.where)
    if system is None:
        return keep, np.zeros((keep.sum(), 2))
    coordinates = read_coordinates(table.take(keep), system, settings.columns)
    if settings.area is not None:
        in_area = inside(coordinates, settings.area, table.source)
        keep[np.flatnonzero(keep)], coordinates = in_area, coordinates[in_area]
    return keep, coordinates


def _summary(table: Table, kept: int, stations: int, id_column: int | None) -> str:
    parts = [f"{table.source}: {stations:,} of {len(table):,} {table.row_word}s became stations"]
    if kept < len(table):
        parts.append(f"filters left out {len(table) - kept:,}")
    if stations < kept:
        parts.append(f"{kept - stations:,} joined an earlier one at the same place")
    source = f"count the {table.row_word}s from 1" if id_column is None else f"are from {brief(table.names[id_column])}"
    return "; ".join([*parts, f"IDs {source}."])
