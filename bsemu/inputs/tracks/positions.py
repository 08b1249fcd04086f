"""Reading users' positions from a table or from SUMO's floating car data, and putting them in the plan's frame."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from bsemu.inputs.instants import (
    UNIT_WORDS,
    day_order,
    has_two_way_dates,
    hashes_of,
    instants_us,
    refusing_days,
    start_of,
    with_dates,
)
from cellplan.plan import CellPlan
from cellplan.settings import SiteColumns
from cellplan.sites.coordinates import (
    AXIAL,
    COORDINATE_NAMES,
    DEGREES,
    coordinate_columns,
    find_system,
    read_coordinates,
)
from cellplan.sites.points import POINT_NAMES, split_points
from cellplan.sites.sphere import to_space
from cellplan.tables.numbers import is_gap
from cellplan.tables.read import read_pieces
from cellplan.tables.table import Table, quote, spellings
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.moments import ClockTime

MAX_POSITIONS = 20_000_000
_ROWS_AT_ONCE = 100_000
_USER = (
    *spellings("", "user ue vehicle person device subscriber track trip taxi agent", "id"),
    "uid",
    "imsi",
    "id",
    "name",
)
_TIME = (*spellings("", "time timestamp t datetime timestep", UNIT_WORDS), "timestep time", "date")
_SUMO_COLUMNS = {"vehicle_x": "x", "vehicle_y": "y"}  # as its converter to CSV names them
_EXPECTED = (*_USER, *_TIME, *COORDINATE_NAMES, *POINT_NAMES)
_SUMO_USERS = ("vehicle", "person")


class Positions(NamedTuple):
    """By user, and then by time."""

    users: Array  # the hash of each one's ID
    times_us: Array
    points: Array  # in metres, with three axes: in the plane, or from the Earth's centre
    start: ClockTime


def read_positions(path: Path, plan: CellPlan, day_first: bool | None, notes: list[str]) -> Positions:
    users, times, points, earliest, unplaced = [], [], [], [], 0
    for whole in _pieces(path):
        user, time = (_column(whole, names, word) for names, word in ((_USER, "id"), (_TIME, "time")))
        if day_first is None and has_two_way_dates(whole, time):
            day_first = day_order((piece, _column(piece, _TIME, "time")) for piece in _pieces(path))
        table, placed = _placed(whole, plan, notes)
        unplaced += len(whole) - len(table)
        if len(table):
            table.refuse(table.cells[user] == "", user, "is not an ID")
            users.append(hashes_of(table.cells[user]))
            times.append(instants_us(table, time, day_first))
            points.append(placed)
            earliest.append((int(times[-1].min()), table.cells[time][int(times[-1].argmin())]))
        if sum(map(len, users)) > MAX_POSITIONS:
            raise InputError(f"{path} has more positions than the limit of {MAX_POSITIONS:,}")
    if not earliest:
        raise InputError(f"{path} has no positions")
    notes += [f"{unplaced:,} rows of {path} have no coordinates, and are left out."] * (unplaced > 0)
    zero_us, start = start_of(*min(earliest))
    return _in_order(Positions(np.concatenate(users), np.concatenate(times) - zero_us, np.concatenate(points), start))


def _in_order(read: Positions) -> Positions:
    """Of a user's positions at one instant, only one is kept: the same, whatever the order of the rows."""
    order = np.lexsort((*read.points.T, read.times_us, read.users))
    users, times_us = read.users[order], read.times_us[order]
    kept = order[np.append(True, (users[1:] != users[:-1]) | (times_us[1:] != times_us[:-1]))]
    return Positions(read.users[kept], read.times_us[kept], read.points[kept], read.start)


def _column(table: Table, names: tuple[str, ...], word: str) -> int:
    if not (found := table.find(names)):
        raise InputError(f"{table.source} needs a column named {word!r}; it has {quote(table.names)}")
    return found[0]


def _placed(table: Table, plan: CellPlan, notes: list[str]) -> tuple[Table, Array]:
    """The rows that have coordinates, and their points. On a network in degrees, x and y are degrees too."""
    table.names[:] = [_SUMO_COLUMNS.get(name, name) for name in table.names]
    named = SiteColumns()
    if find_system(table, named) is None:
        table, named = split_points(table, None, said := list[str]())
        notes += [note for note in said if note not in notes]
    if (system := find_system(table, named)) in (None, AXIAL) or system is None:
        raise InputError(f"{table.source} needs the columns lat and lon, or x and y; it has {quote(table.names)}")
    if system is DEGREES and plan.degrees is None:
        raise InputError(f"{table.source} is in degrees, so the network must be a site list in degrees")
    columns = coordinate_columns(table, system, named)
    table = table.gather(
        np.flatnonzero(~(is_gap(table.cells[columns[0]]) & is_gap(table.cells[columns[1]])).to_numpy())
    )
    if not len(table):
        return table, np.zeros((0, 3))
    if plan.degrees is None:
        return table, np.column_stack([read_coordinates(table, system, columns), np.zeros(len(table))])
    try:
        degrees = read_coordinates(table, DEGREES, columns)
    except InputError as error:
        hint = "" if system is DEGREES else ". The site list is in degrees, which SUMO writes with --fcd-output.geo"
        raise InputError(f"{error}{hint}") from None
    has_fix = degrees.any(axis=1)  # A receiver without a fix writes zeros.
    return table.gather(np.flatnonzero(has_fix)), to_space(*degrees[has_fix].T)


def _pieces(path: Path) -> Iterator[Table]:
    is_sumo = path.name.lower().removesuffix(".gz").endswith((".xml", ".fcd"))
    tables = _sumo_pieces(path) if is_sumo else read_pieces(path, _EXPECTED, _ROWS_AT_ONCE)
    tables = refusing_days(tables, lambda table: _column(table, _TIME, "time"))
    return (with_dates(table, _column(table, _TIME, "time")) for table in tables)


def _sumo_pieces(path: Path) -> Iterator[Table]:
    rows: list[tuple[str, ...]] = []
    done = 0

    def table() -> Table:
        cells = [pl.Series(column, dtype=pl.String) for column in zip(*rows, strict=True)]
        return Table(str(path), ["id", "time", "x", "y"], cells, done + 1 + np.arange(len(rows)), row_word="position")

    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for _, step in ElementTree.iterparse(file):
                if step.tag != "timestep":
                    continue
                rows += [
                    (f"{each.tag} {each.get('id')}", step.get("time", ""), each.get("x", ""), each.get("y", ""))
                    for each in step
                    if each.tag in _SUMO_USERS
                ]
                step.clear()
                if len(rows) >= _ROWS_AT_ONCE:
                    yield table()
                    done, rows = done + len(rows), []
    except (OSError, EOFError, ElementTree.ParseError) as error:
        raise InputError(
            f"cannot read {path} as SUMO's FCD output: {getattr(error, 'strerror', None) or error}"
        ) from None
    if rows:
        yield table()
