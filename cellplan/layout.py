"""What each layout gives: stations and adjacency, before any channel is dealt."""

from typing import TYPE_CHECKING, NamedTuple

from cellplan.graph import Graph
from cellplan.limits import MAX_STATIONS
from simclock.arrays import Array
from simclock.errors import InputError

if TYPE_CHECKING:  # It needs Polars, which a lattice does not.
    from cellplan.sites.rows import SiteRows


class Layout(NamedTuple):
    ids: Array
    positions: Array
    adjacency: Graph
    rows: "SiteRows | None"
    aliases: dict[str, int]
    axial: Array | None = None  # int64 (stations, 2), where stations are cells of a hexagonal grid
    notes: tuple[str, ...] = ()


def check_size(stations: int, source: str) -> None:
    if stations > MAX_STATIONS:
        raise InputError(f"{source}: {stations:,} stations are more than the limit of {MAX_STATIONS:,}")
