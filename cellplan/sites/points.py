"""A whole point in one cell: WKT, WKB, GeoJSON, or two coordinates."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from cellplan.settings import SiteColumns
from cellplan.tables.table import Table, normalized_name, quote
from simclock.errors import InputError

POINT_NAMES = (
    *("wkt", "geom", "geometry", "the geom", "shape", "geo shape", "geo point 2d", "geo point", "point"),
    *("location", "position", "coordinates", "coords", "gps", "lat lon", "lat lng", "lat long", "lon lat", "lng lat"),
)
MAX_GEOMETRY_CHARACTERS = 1000
_WKT = r"(?i)^(?:SRID=\d+; *)?((?:MULTI)?POINT *Z?M? *(?:\(.*|EMPTY))$"
_WKB = r"^((?:0101000|00[028A]0000001)[0-9A-Fa-f]{32,})$"
_GEOJSON = r'(?s)^(\{.*"(?:Multi)?Point".*\})$'
_DECIMAL = r"[+−-]?\d+\.\d+"
_PAIRS = (
    rf"^[(\[]? *({_DECIMAL})[,;/\s]+({_DECIMAL})(?:[,;/\s]+-?[\d.]+)? *[)\]]?$",
    r"^[(\[]? *([+−-]?\d+,\d+)(?: *[;/] *|,? +)([+−-]?\d+,\d+) *[)\]]?$",
    r"^(\d[^A-Z]*[NS]|[NS] *\d[^A-Z]*?|\d+[NS]\d[^A-Z ]*?)[,;/\s]+(\d[^A-Z]*[EW]|[EW] *\d[^A-Z]*|\d+[EW]\d[^A-Z]*)$",
)
_LOOSE_PAIR = r"^[(\[]? *([+−-]?[\d.]+)[,;/\s]+([+−-]?[\d.]+) *[)\]]?$"  # Used only beside a surer pair.


def split_points(table: Table, named: str | None, notes: list[str]) -> tuple[Table, SiteColumns]:
    """The table with two more columns for the coordinates of its points, if it has points, and their names."""
    columns = [table.column(named)] if named else [*table.find(POINT_NAMES), *range(len(table.names))]
    for read in (_from_geometries, _from_pairs):
        for column in dict.fromkeys(columns):
            if (found := read(table, column, notes)) is None:
                continue
            sizes = found[1].cast(pl.Float64, strict=False).abs().drop_nulls()
            keys = ("x", "y") if 2 * (sizes > 360).sum() > len(sizes) else ("lon", "lat")
            names = {key: f"{table.names[column]} ({key})" for key in keys}
            # A cell that is no point stays as it is, to be refused only if the filters keep its row.
            cells = [part.fill_null(table.cells[column]) for part in found]
            wider = replace(table, names=[*table.names, *names.values()], cells=[*table.cells, *cells])
            return wider, SiteColumns(**names)
    if named:
        raise table.error(0, columns[0], 'is not a point such as "48.1, 11.5" or "POINT(11.5 48.1)"')
    return table, SiteColumns()


def _from_geometries(table: Table, column: int, notes: list[str]) -> tuple[pl.Series, pl.Series] | None:
    cells = table.cells[column].str.head(MAX_GEOMETRY_CHARACTERS)
    for pattern, reader in ((_WKT, "from_wkt"), (_GEOJSON, "from_geojson"), (_WKB, "from_wkb")):
        texts = cells.str.extract(pattern)
        if texts.is_not_null().any():
            import shapely

            shapes = getattr(shapely, reader)(texts.to_numpy(), on_invalid="ignore")
            points = np.where(shapely.get_num_coordinates(shapes) == 1, shapely.get_geometry(shapes, 0), None)
            east, north = (
                pl.Series(get(points), nan_to_null=True).cast(pl.String).set(pl.Series(shapely.is_empty(shapes)), "")
                for get in (shapely.get_x, shapely.get_y)
            )
            return east, north
    return None


def _from_pairs(table: Table, column: int, notes: list[str]) -> tuple[pl.Series, pl.Series] | None:
    cells = table.cells[column]
    if not cells.str.contains("|".join(_PAIRS)).any():
        return None
    first, second = cells.to_frame().select(
        pl.coalesce(pl.first().str.extract(pattern, group) for pattern in (*_PAIRS, _LOOSE_PAIR)).alias(str(group))
        for group in (1, 2)
    )
    is_east_first = _is_east_first(table, column, first, second)
    order = "east and then north" if is_east_first else "latitude and then longitude"
    notes.append(f"The column {quote(table.names[column])} is read as {order}.")
    return (first, second) if is_east_first else (second, first)


def _is_east_first(table: Table, column: int, first: pl.Series, second: pl.Series) -> bool:
    """Decide by the hemispheres, the header or the values. If none of them tells, the latitude comes first."""
    cells, name = table.cells[column], normalized_name(table.names[column])
    if cells.str.contains(_PAIRS[2]).any() or re.search("lat.*(lon|lng)|yx$", name):
        return False
    if re.search("(lon|lng).*lat|xy$", name):
        return True
    for is_east_first, part in ((True, first), (False, second)):
        is_no_latitude = part.str.replace(",", ".").cast(pl.Float64, strict=False).abs().drop_nulls() > 90
        if 2 * is_no_latitude.sum() > len(is_no_latitude):
            return is_east_first
    if cells.str.contains(r"^\[|\.\d+,[^,]+\.\d+,[^,]+$").any():  # GeoJSON and KML start with the longitude.
        raise InputError(
            f"{table.source}: the column {quote(table.names[column])} may start with the latitude or with the "
            'longitude: rename it "lat_lon" or "lon_lat"'
        )
    return False
