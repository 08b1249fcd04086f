"""The rows of a site list that a scenario keeps, and where each of them lies."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from cellplan.settings import Area, NetworkSettings, Wanted
from cellplan.sites.coordinates import DEGREES, METRES, System, coordinate_columns, find_system, read_coordinates
from cellplan.sites.points import split_points
from cellplan.tables.numbers import is_gap, numbers
from cellplan.tables.table import Table, quote
from simclock.arrays import Array
from simclock.errors import InputError

MAX_DEGREES_APART = 1  # Neighbouring sites lie closer than a degree, and farther apart than a metre.


class Places(NamedTuple):
    system: System | None  # None if the list has no coordinates
    kept: Array  # the numbers of the table's rows, from 0
    coordinates: Array  # east and north, for each kept row
    unplaced: Array  # the rows that pass `where` but have no coordinates yet


def read_places(table: Table, settings: NetworkSettings, notes: list[str]) -> Places:
    """Filter the rows and read their coordinates. A row that `where` drops is not read, so it may be broken."""
    named, kept = settings.columns, np.flatnonzero(_matching(table, settings.where))
    system = None if named.point else find_system(table, named)
    if named.point or (system is None and not (settings.read_as_version_1 and settings.adjacent_file)):
        table, named = split_points(table, named.point, notes)
        system = find_system(table, named)
    if system is None:
        return Places(None, kept, np.zeros((len(kept), 2)), kept[:0])

    columns = coordinate_columns(table, system, named)
    is_unplaced = (is_gap(table.cells[columns[0]]) & is_gap(table.cells[columns[1]])).to_numpy()
    if is_unplaced[kept].all():
        raise table.error(kept[0], columns[0], "is not a coordinate, and no other row has a place either")
    # Under merged cells, the columns that `where` tests are empty too. Such a row goes the way of the one above it.
    filled = [cells.replace("", None).forward_fill().fill_null("") for cells in table.cells] if settings.where else []
    unplaced = np.flatnonzero(is_unplaced & _matching(replace(table, cells=filled), settings.where))
    kept = kept[~is_unplaced[kept]]
    table = table.gather(kept)
    if system is METRES and not (named.x or named.y):
        system = _unit_of_x_and_y(table, columns, settings.read_as_version_1, notes)
    coordinates = read_coordinates(table, system, columns)
    if settings.area is not None:
        in_area = _inside(coordinates, settings.area, table.source)
        kept, coordinates = kept[in_area], coordinates[in_area]
    return Places(system, kept, coordinates, unplaced)


def _unit_of_x_and_y(table: Table, columns: tuple[int, int], always_metres: bool, notes: list[str]) -> System:
    """Decide whether the columns x and y are metres or degrees: map programs use those names for both."""
    x, y = (table.names[column] for column in columns)
    points = np.unique(np.column_stack([numbers(table, column) for column in columns]), axis=0)
    if len(points) < 2 or (points % 1 == 0).all():
        return METRES
    east, north = np.median(np.abs(points), axis=0)
    if min(east, north) > 90 or max(east, north) > 360 or (np.abs(points) > 360).mean() > 0.1:
        return METRES
    is_dense = np.median(KDTree(points).query(points, [2])[0]) < MAX_DEGREES_APART
    if not is_dense and ((np.abs(points).max(axis=0) > 90).all() or np.abs(points).max() > 360):
        return METRES
    if always_metres:
        notes.append(
            f"{quote(x)} and {quote(y)} are read as metres. If they are degrees, "
            "name them as network.columns.lon and network.columns.lat."
        )
        return METRES
    is_off_origin = (np.abs(points).max(axis=1) > MAX_DEGREES_APART).mean() > 0.5
    if is_dense and is_off_origin and north <= 90:
        notes.append(
            f"{quote(x)} and {quote(y)} are read as longitude and latitude in degrees. If they are metres, "
            "name them as network.columns.x and network.columns.y."
        )
        return DEGREES
    raise InputError(
        f"{table.source}: {quote(x)} and {quote(y)} may be degrees or metres. Name them as network.columns.lon and "
        "network.columns.lat if they are degrees, or as network.columns.x and network.columns.y if they are metres"
    )


def _matching(table: Table, where: Mapping[str, Wanted]) -> Array:
    """Whether each row has a wanted value in every column. Letter case and leading zeros do not count."""
    keep = np.ones(len(table), bool)
    for name, wanted in where.items():
        cells = table.cells[table.column(name)]
        values = pl.Series(
            [str(value) for value in (wanted if isinstance(wanted, tuple) else [wanted])], dtype=pl.String
        )
        matches = _comparable(cells).is_in(_comparable(values).implode()).to_numpy()
        if not (keep & matches).any():
            present = cells.filter(keep).unique(maintain_order=True).head(21).to_list()
            raise InputError(
                f"network.where.{name} = {quote(wanted)} leaves no row of {table.source}; "
                f"the column has {quote(present)}"
            )
        keep &= matches
    return keep


def _inside(coordinates: Array, area: Area, source: str) -> Array:
    east, north = coordinates.T
    sides = (east >= area.west).astype(int) + (east <= area.east)
    keep = (sides >= 1 + (area.west <= area.east)) & (north >= area.south) & (north <= area.north)
    if not keep.any():
        raise InputError(
            f"network.area leaves no row of {source}, which spans west = {east.min():g}, "
            f"east = {east.max():g}, south = {north.min():g}, north = {north.max():g}"
        )
    return keep


def _comparable(cells: pl.Series) -> pl.Series:
    number = r"^(-?)0*(\d+)(?:[.,]0*|[.,](\d*[1-9])0*)?$"
    return cells.str.strip_chars().str.normalize("NFKC").str.to_lowercase().str.replace(number, "${1}${2}.${3}")
