"""The layout of a site list, of a list of adjacent pairs, or of both."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cellplan.graph import from_pairs
from cellplan.hexagonal import centres, grid_adjacency
from cellplan.layout import Layout, Masts, SiteRows, check_size
from cellplan.names import ID_NAMES, LEFT_OUT
from cellplan.radio.masts import keeps_adjacency, plain_antennas
from cellplan.radio.settings import RadioSettings
from cellplan.settings import NetworkSettings
from cellplan.sites.coordinates import AXIAL, COORDINATE_NAMES, DEGREES, METRES, System
from cellplan.sites.ids import (
    Grouping,
    check_ids,
    find_id_column,
    first_id_column,
    group_by,
    group_places,
    name_sectors,
    name_sites,
    refuse_scattered,
    row_order,
)
from cellplan.sites.pairs import estimated_positions, ids_in, join_pairs, read_pairs
from cellplan.sites.places import Places, read_places
from cellplan.sites.points import POINT_NAMES
from cellplan.sites.regions import describe_regions
from cellplan.sites.sectors import group_sectors, merged, read_antennas, with_azimuths
from cellplan.sites.sphere import flatten, to_space
from cellplan.sites.triangulation import triangulate
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, quote, without_totals
from simclock.arrays import Array
from simclock.errors import InputError


class Stations(NamedTuple):
    ids: Array
    system: System | None  # None if the stations have no coordinates
    points: Array  # in the system's own units, but degrees become metres in space
    rows: SiteRows | None
    aliases: dict[str, int]
    notes: list[str]
    masts: Masts | None = None


def site_list(settings: NetworkSettings, radio: RadioSettings | None = None) -> Layout:
    """With `radio`, sites in degrees or metres are split into their sectors."""
    pairs = read_pairs(settings.adjacent_file) if settings.adjacent_file else None
    if settings.file is not None:
        ids, system, points, rows, aliases, notes, masts = _read_stations(settings.file, settings, radio is not None)
    else:
        assert pairs is not None
        ids, system, points, rows, aliases, notes, masts = Stations(
            ids_in(pairs, settings), None, np.empty(0), None, {}, []
        )
    axial = points.astype(np.int64) if system is AXIAL else None
    by_radio = radio is not None and masts is not None and not keeps_adjacency(settings, radio, masts)
    if pairs is not None:
        adjacency = join_pairs(pairs, ids, aliases)
    elif by_radio:
        adjacency = from_pairs(len(ids), np.empty(0), np.empty(0))
    else:
        adjacency = triangulate(points, settings.max_edge_m) if axial is None else grid_adjacency(axial)
    if axial is not None:
        positions = centres(axial)
    else:
        positions = estimated_positions(adjacency) if system is None else flatten(points)

    in_metres = system in (DEGREES, METRES)
    notes += [] if by_radio else describe_regions(adjacency, ids, points if in_metres else None)
    needs = {
        "columns": (settings.file is not None, "network.file"),
        "where": (settings.file is not None, "network.file"),
        "area": (system is not None, "coordinates"),
        "merge_within_m": (in_metres or not settings.merge_within_m, "coordinates in degrees or metres"),
        "max_edge_m": (
            in_metres and pairs is None and not by_radio,
            "degrees or metres, and neither a list of pairs nor radio",
        ),
    }
    idle_keys = {key: f"here, because it needs {need}" for key, (is_met, need) in needs.items() if not is_met}
    axial = axial if pairs is None else None
    return Layout(ids, positions, adjacency, axial, rows, aliases, tuple(notes), idle_keys, None, masts, in_metres)


def _read_stations(path: Path, settings: NetworkSettings, with_radio: bool) -> Stations:
    named, notes = settings.columns, list[str]()
    whole = read_table(
        path,
        [
            *COORDINATE_NAMES,
            *POINT_NAMES,
            *ID_NAMES,
            *(name for name in vars(named).values() if name and isinstance(name, str)),
        ],
    )
    whole = whole if settings.read_as_version_1 else without_totals(whole)
    places = read_places(whole, settings, notes)
    rows, points, grouping = _sites(whole, places, None, settings)
    antennas = plain_antennas(0)
    if with_radio := with_radio and places.system in (DEGREES, METRES):
        antennas = plain_antennas(len(whole))
        antennas[places.kept] = read_antennas(whole.gather(places.kept), named, notes)
        grouping = group_sectors(grouping, antennas["azimuth_deg"][rows])
    find = first_id_column if settings.read_as_version_1 else find_id_column
    id_column = whole.column(named.id) if named.id else find(whole.gather(places.kept), len(grouping.first_row))
    if places.system is None and (settings.adjacent_file is None or id_column is None):
        raise InputError(
            f"{whole.source} needs the columns lat and lon, x and y, or q and r, or a column of points; it has "
            f"{quote(whole.names)}. Name them in network.columns, such as network.columns.lat"
        )
    rows, points, grouping = _sites(whole, places, id_column, settings)
    if id_column is not None:
        check_ids(whole.gather(rows), id_column, required=bool(named.id) or places.system is None)
        if named.id:
            refuse_scattered(whole.gather(rows), id_column, grouping)
    sites, masts = grouping, None
    if with_radio:
        grouping = group_sectors(sites, antennas["azimuth_deg"][rows])
        site = sites.site[grouping.first_row]
        masts = Masts(points[sites.first_row], site, merged(antennas[rows], grouping), np.zeros((1, 2)))
    check_size(len(grouping.first_row), whole.source)
    degrees = places.coordinates[np.searchsorted(places.kept, rows)] if places.system is DEGREES else None
    site_rows = SiteRows(whole.gather(rows), grouping.site, id_column, whole.gather(places.unplaced), degrees)
    notes.insert(0, _summary(whole, places, len(grouping.first_row), id_column, settings))
    notes += _check_unplaced(site_rows.unplaced, site_rows.table, id_column)

    if id_column is None and settings.order == "id":
        labels, left_out = pl.Series(grouping.site + 1).cast(str), []
    else:
        every = pl.Series(np.arange(1, len(whole) + 1)).cast(str) if id_column is None else whole.cells[id_column]
        labels, left_out = every.gather(rows), every.gather(np.setdiff1d(np.arange(len(whole)), rows)).to_list()
    if len(grouping.first_row) > len(sites.first_row):
        labels = with_azimuths(labels, sites, grouping, antennas["azimuth_deg"][rows])
    ids = name_sites(labels, grouping, notes)
    aliases = dict.fromkeys(left_out, LEFT_OUT) | name_sectors(labels, grouping, ids)
    return Stations(ids, places.system, points[grouping.first_row], site_rows, aliases, notes, masts)


def _sites(
    whole: Table, places: Places, id_column: int | None, settings: NetworkSettings
) -> tuple[Array, Array, Grouping]:
    """The kept rows in their final order, the point of each, and which of them are one site."""
    rows, coordinates = places.kept, places.coordinates
    if settings.order == "id":
        order = row_order(whole.gather(rows), id_column, coordinates)
        rows, coordinates = rows[order], coordinates[order]
    points = to_space(*coordinates.T) if places.system is DEGREES else coordinates
    if places.system is None:
        keys = rows if id_column is None else whole.cells[id_column].rank("dense").to_numpy()[rows]
        return rows, points, group_by(keys)
    return rows, points, group_places(coordinates, points, 0 if places.system is AXIAL else settings.merge_within_m)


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
    return [f"Left out for having no coordinates: {first}, {quote(unplaced.cells[id_column][0])}{more}."]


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
        source = f"are from {quote(table.names[id_column])}"
    elif settings.order == "id":
        source = f'count the stations from 1, south to north (network.order = "file" counts the {table.row_word}s)'
    else:
        source = f"count the {table.row_word}s from 1"
    return "; ".join([*parts, f"IDs {source}."])
