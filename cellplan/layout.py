"""What each layout gives: stations and adjacency, before any channel is dealt."""

from collections.abc import Sequence
from typing import NamedTuple

from cellplan.graph import Graph
from cellplan.limits import MOST_STATIONS
from simclock.arrays import Array
from simclock.errors import InputError


class Layout(NamedTuple):
    ids: Array
    positions: Array
    adjacency: Graph
    columns: dict[str, Array]
    aliases: dict[str, int]
    axial: Array | None = None  # int64 (stations, 2), where stations are cells of a hexagonal grid
    notes: tuple[str, ...] = ()


def check_size(stations: int, source: str) -> None:
    if stations > MOST_STATIONS:
        raise InputError(f"{source}: {stations:,} stations are more than the limit of {MOST_STATIONS:,}")


def refuse_columns(columns: Sequence[str]) -> None:
    if columns:
        raise InputError(f"there is no site list with the column {columns[0]!r}: set network.file or traffic.load_file")
