"""The [network] table of a scenario, and the layouts that it can name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from simclock.settings import Settings

MAX_CHANNELS = 1024
MAX_REUSE_DISTANCE = 100
MAX_SEPARATION = 32


class LayoutKind(NamedTuple):
    builder: str  # Named and not imported, so that reading a scenario loads no heavy library.
    keys: tuple[str, ...]


LAYOUTS = {
    "rhombus": LayoutKind("cellplan.hexagonal:rhombus", ("rows", "cols")),
    "hexagon": LayoutKind("cellplan.hexagonal:hexagon", ("radius", "wrap")),
    "sites": LayoutKind(
        "cellplan.sites.layout:site_list",
        (
            "file",
            "adjacent_file",
            "columns",
            "where",
            "area",
            "merge_within_m",
            "max_edge_m",
            "order",
            "read_as_version_1",
        ),
    ),
}


def for_layout(network: Mapping[str, Any], layout: str) -> dict[str, Any]:
    """The keys of a [network] table that still apply under `layout`."""
    foreign = {key for kind in LAYOUTS.values() for key in kind.keys}
    foreign -= set(LAYOUTS[layout].keys if layout in LAYOUTS else ())
    return {key: value for key, value in network.items() if key not in foreign}


class SiteColumns(Settings):
    """The names of a site list's columns, where they are not the usual ones."""

    id: str | None = None
    """Station IDs. One ID at two places is then an error."""
    lat: str | None = None
    """Degrees north."""
    lon: str | None = None
    """Degrees east."""
    x: str | None = None
    """Metres east."""
    y: str | None = None
    """Metres north."""
    q: str | None = None
    """The first axial coordinate of a hexagonal grid."""
    r: str | None = None
    """The second axial coordinate."""
    point: str | None = None
    """Both coordinates in one cell: WKT, GeoJSON, or latitude and longitude."""
    azimuth: str | None = None
    """Degrees clockwise from north."""
    height: str | None = None
    """The antenna's, in metres; in feet if the name ends in "ft"."""
    power: str | None = None
    """Over the whole band. The name must say "dBm" or end in "W"."""
    tilt: str | tuple[str, ...] | None = None
    """Degrees down. Several columns are added up."""
    beamwidth: str | None = None
    """Degrees between the half-power directions."""

    @model_validator(mode="after")
    def _point_or_coordinates(self) -> Self:
        if self.point and any((self.lat, self.lon, self.x, self.y, self.q, self.r)):
            raise ValueError("name either a point or two coordinates")
        return self


class Area(Settings):
    """A box in the site list's own coordinates. With `west` above `east`, it crosses the 180th meridian."""

    west: float
    south: float
    east: float
    north: float


Value = str | int | float | bool
Wanted = Value | tuple[Value, ...]


class NetworkSettings(Settings):
    """Where the stations are, and the spectrum that they share."""

    layout: str = Field(default="rhombus", json_schema_extra={"enum": [*LAYOUTS]})
    """How stations are placed."""
    channels: int = Field(default=70, ge=1, le=MAX_CHANNELS)
    """Channels in the whole network."""
    reuse_distance: int = Field(default=3, ge=1, le=MAX_REUSE_DISTANCE)
    """Stations fewer hops apart than this interfere."""
    station_separation: int = Field(default=1, ge=1, le=MAX_SEPARATION)
    """Channels in use at one station are at least this far apart. 1 only keeps them different."""
    site_separation: int = Field(default=1, ge=1, le=MAX_SEPARATION)
    """The same for the sectors of one site."""
    adjacent_separation: int = Field(default=1, ge=1, le=MAX_SEPARATION)
    """The same for adjacent stations."""
    plan_file: Path | None = None
    """Your own nominal plan: a table with the columns station and channel."""
    first_channel: int = Field(default=0, ge=0, le=999_999)
    """The number of the lowest channel in `plan_file`, such as 1 or 512."""
    deal: Literal["load", "worst", "even"] = "load"
    """Without that file, how nominal channels are dealt: by load, for the least blocking in all or at the worst
    station; or evenly."""

    rows: int = Field(default=7, ge=1)
    """Rows of a rhombus."""
    cols: int = Field(default=7, ge=1)
    """Columns of a rhombus. A station's ID is row * cols + col."""

    radius: int = Field(default=2, ge=0)
    """Rings of cells around a hexagon's centre, which is station 0."""
    wrap: bool = False
    """Whether a hexagon's opposite sides meet, so that it has no border."""

    file: Path | None = None
    """The site list: CSV, Excel, GeoJSON or KML."""
    adjacent_file: Path | None = None
    """A table of adjacent pairs of IDs, in place of the adjacency that the coordinates give."""
    columns: SiteColumns = Field(default_factory=SiteColumns)
    """The names of the columns for id, lat, lon, x, y, q, r, point, azimuth, height, power, tilt and beamwidth, where
    they are not the usual ones."""
    where: dict[str, Wanted] = Field(default_factory=dict)
    """Keep only the rows with these values, such as { radio = "LTE", net = [1, 2] }. Letter case and leading zeros do
    not count."""
    area: Area | None = None
    """Keep only the rows in a box of the file's own coordinates, such as
    { west = 9.1, south = 45.4, east = 9.3, north = 45.5 }."""
    merge_within_m: float = Field(default=30, ge=0)
    """Rows at most this many metres from a site are its sectors."""
    max_edge_m: float = Field(default=35_000, gt=0)
    """Sites farther apart than this many metres are never adjacent."""
    order: Literal["id", "file"] = "id"
    """The order of the stations: that of their IDs, so that the order of rows does not matter, or that of the file."""
    read_as_version_1: bool = False
    """Set for scenarios of version 1, to keep their meaning: x and y are always metres, IDs come from the first usual
    column, and a row of totals is a site."""

    @property
    def has_separations(self) -> bool:
        return max(self.station_separation, self.site_separation, self.adjacent_separation) > 1

    @field_validator("layout")
    @classmethod
    def _known_layout(cls, layout: str) -> str:
        if layout not in LAYOUTS:
            raise ValueError(f"unknown layout {layout!r}: choose from {', '.join(LAYOUTS)}")
        return layout

    @model_validator(mode="after")
    def _keys_fit_layout(self) -> Self:
        applying = for_layout(vars(self), self.layout)
        for key in sorted(self.model_fields_set - set(applying)):
            owner = next(name for name, kind in LAYOUTS.items() if key in kind.keys)
            raise ValueError(f'network.{key} needs network.layout = "{owner}", but the layout is "{self.layout}"')
        if self.layout == "sites" and self.file is None and self.adjacent_file is None:
            raise ValueError('network.layout = "sites" needs network.file')
        return self

    @model_serializer(mode="wrap")
    def _without_foreign_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return for_layout(dump(self), self.layout)
