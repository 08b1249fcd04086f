"""What a layout function returns: the stations and their adjacency, before any channel is assigned."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.errors import InputError

if TYPE_CHECKING:  # It needs Polars, which a lattice does not.
    from cellplan.tables.table import Table

MAX_STATIONS = 2_000_000


class SiteRows(NamedTuple):
    """The rows of a site list that became stations, for whoever needs another of their columns."""

    table: "Table"
    station: Array  # per row
    id_column: int | None
    unplaced: "Table"  # the rows that were left out for having no coordinates
    degrees: Array | None  # each row's longitude and latitude, if the list has those


class Masts(NamedTuple):
    """What radio needs to know of the stations."""

    points: Array  # per site, in metres: in a plane, or from the Earth's centre
    site: Array  # per station
    antennas: Array  # per station, a `cellplan.radio.propagation.ANTENNA`
    shifts: Array  # to each copy of a network that wraps around; the first is zero
    radius_m: float = 0.0  # of a grid's cell


@dataclass(frozen=True)
class Layout:
    """The fields that a `CellPlan` has too are explained there."""

    ids: Array
    positions: Array
    adjacency: Graph
    axial: Array | None = None  # int64 (stations, 2), where stations are cells of a hexagonal grid
    rows: SiteRows | None = None
    aliases: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    idle_keys: dict[str, str] = field(default_factory=dict)
    interferers: Graph | None = None  # in place of those that the reuse distance gives
    masts: Masts | None = None  # under radio
    in_metres: bool = False


def check_size(stations: int, source: str) -> None:
    if stations > MAX_STATIONS:
        raise InputError(f"{source}: {stations:,} stations are more than the limit of {MAX_STATIONS:,}")
