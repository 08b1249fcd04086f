"""What each layout gives: stations and adjacency, before any channel is dealt."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cellplan.graph import Graph
from cellplan.limits import MAX_STATIONS
from simclock.arrays import Array
from simclock.errors import InputError

if TYPE_CHECKING:  # It needs Polars, which a lattice does not.
    from cellplan.sites.rows import SiteRows


@dataclass(frozen=True)
class Layout:
    """The fields that a `CellPlan` has too are explained there."""

    ids: Array
    positions: Array
    adjacency: Graph
    axial: Array | None = None  # int64 (stations, 2), where stations are cells of a hexagonal grid
    rows: "SiteRows | None" = None
    aliases: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    idle_keys: dict[str, str] = field(default_factory=dict)


def check_size(stations: int, source: str) -> None:
    if stations > MAX_STATIONS:
        raise InputError(f"{source}: {stations:,} stations are more than the limit of {MAX_STATIONS:,}")
