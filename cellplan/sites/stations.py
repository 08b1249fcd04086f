"""From the rows of a site list to stations."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cellplan.layout import check_size
from cellplan.names import ID_NAMES, LEFT_OUT
from cellplan.settings import NetworkSettings
from cellplan.sites.coordinates import AXIAL, COORDINATE_NAMES, DEGREES, System
from cellplan.sites.id_column import find_id_column, first_id_column
from cellplan.sites.identity import (
    Grouping,
    check_ids,
    group_by,
    group_places,
    name_sectors,
    name_sites,
    refuse_scattered,
)
from cellplan.sites.order import row_order
from cellplan.sites.places import Places, read_places
from cellplan.sites.points import POINT_NAMES
from cellplan.sites.rows import SiteRows
from cellplan.sites.sphere import to_space
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, brief
from cellplan.tables.totals import without_totals
from simclock.arrays import Array
from simclock.errors import InputError


class Stations(NamedTuple):
    ids: Array
    system: System | None  # None if the stations have no coordinates
    points: Array  # in the system's own units, but degrees become metres in space
    rows: SiteRows | None
    aliases: dict[str, int]
    notes: list[str]


class _Sites(NamedTuple):
    """The kept rows in their final order, and the site of each."""

    rows: Array
    points: Array
    grouping: Grouping


def read_stations(path: Path, settings: NetworkSettings) -> Stations:
    named, notes = settings.columns, list[str]()
    whole = read_table(path, [*COORDINATE_NAMES, *POINT_NAMES, *ID_NAMES, *filter(None, vars(named).values())])
    whole = whole if settings.read_as_version_1 else without_totals(whole)
    places = read_places(whole, settings, notes)
    sites = _gather_sites(whole, places, None, settings)
    find = first_id_column if settings.read_as_version_1 else find_id_column
    id_column = whole.column(named.id) if named.id else find(whole.gather(places.kept), len(sites.grouping.first_row))
    if places.system is None and (settings.adjacent_file is None or id_column is None):
        raise InputError(
            f"{whole.source} needs the columns lat and lon, x and y, or q and r, or a column of points; it has "
            f"{brief(whole.names)}. Name them in network.columns, such as network.columns.lat"
        )
    if id_column is not None:
        sites = _gather_sites(whole, places, id_column, settings)
    table, grouping = whole.gather(sites.rows), sites.grouping
    check_size(len(grouping.first_row), table.source)

    if id_column is not None:
        check_ids(table, id_column, required=bool(named.id) or places.system is None)
        if named.id:
            refuse_scattered(table, id_column, grouping)
    labels, left_out = _labels(whole, sites, id_column, settings)
    notes.insert(0, _summary(whole, places, len(grouping.first_row), id_column, settings))
    unplaced = whole.gather(places.unplaced)
    notes += _check_unplaced(unplaced, table, id_column)
    ids = name_sites(labels, grouping, notes)
    aliases = dict.fromkeys(left_out, LEFT_OUT) | name_sectors(labels, grouping, ids)
    rows = SiteRows(table, grouping.site, id_column, unplaced)
    return Stations(ids, places.system, sites.points[grouping.first_row], rows, aliases, notes)


def _gather_sites(whole: Table, places: Places, id_column: int | None, settings: NetworkSettings) -> _Sites:
    rows, coordinates = places.kept, places.coordinates
    if settings.order == "id":
        order = row_order(whole.gather(rows), id_column, coordinates)
        rows, coordinates = rows[order], coordinates[order]
    points = to_space(*coordinates.T) if places.system is DEGREES else coordinates
    if places.system is None:
        keys = rows if id_column is None else whole.cells[id_column].rank("dense").to_numpy()[rows]
        return _Sites(rows, points, group_by(keys))
    within_m = 0 if places.system is AXIAL else settings.merge_within_m
    return _Sites(rows, points, group_places(coordinates, points, within_m))


def _labels(
    whole: Table, sites: _Sites, id_column: int | None, settings: NetworkSettings
) -> tuple[pl.Series, list[str]]:
    """What each kept row is called, and what the other rows are called."""
    if id_column is None and settings.order == "id":
        return pl.Series(sites.grouping.site + 1).cast(str), []
    labels = pl.Series(np.arange(1, len(whole) + 1)).cast(str) if id_column is None else whole.cells[id_column]
    others = np.setdiff1d(np.arange(len(whole)), sites.rows, assume_unique=True)
    return labels.gather(sites.rows), labels.gather(others).to_list()


def _check_unplaced(unplaced: Table, placed: Table, id_column: int | None) -> list[str]:
    """A row without coordinates may be left out only if it is a site of its own, and not a sector of another."""
    if not len(unplaced):
        return []
    first = f"{unplaced.row_word} {unplaced.rows[0]}"
    cure = "fill them in, also where cells are merged, or remove the row"
    if id_column is None:
        raise InputError(f"{unplaced.source}, {first} has neither an ID nor coordinates: {cure}")
    for column in [id_column, *placed.find(ID_NAMES)[:1]]:
        names, others = unplaced.cells[column], placed.cells[column]
        if column == id_column or (others != "").all():
            unplaced.refuse(names == "", column, f"leaves this row with neither an ID nor coordinates: {cure}")
            cause = f"has coordinates in another {unplaced.row_word} but none here: repeat them, or remove this one"
            unplaced.refuse(names.is_in(others.implode()), column, cause)
    more = f", and {len(unplaced) - 1:,} more" if len(unplaced) > 1 else ""
    return [f"Left out for having no coordinates: {first}, {brief(unplaced.cells[id_column][0])}{more}."]


def _summary(table: Table, places: Places, stations: int, id_column: int | None, settings: NetworkSettings) -> str:
    kept = len(places.kept)
    parts = [f"{table.source}: {stations:,} of {len(table):,} {table.row_word}s became stations"]
    if filtered := len(table) - kept - len(places.unplaced):
        parts.append(f"filters left out {filtered:,}")
    if stations < kept:
        is_near = settings.merge_within_m and places.system not in (None, AXIAL)
        where = f"within {settings.merge_within_m:g} m (network.merge_within_m)" if is_near else "at the same place"
        parts.append(f"{kept - stations:,} joined another {where}")
    if id_column is not None:
        source = f"are from {brief(table.names[id_column])}"
    elif settings.order == "id":
        source = f'count the stations from 1, south to north (network.order = "file" counts the {table.row_word}s)'
    else:
        source = f"count the {table.row_word}s from 1"
    return "; ".join([*parts, f"IDs {source}."])
