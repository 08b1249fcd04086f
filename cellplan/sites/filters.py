"""The rows of a site list that a scenario keeps."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from cellplan.settings import Area, Wanted
from cellplan.tables.table import Table, brief
from simclock.arrays import Array
from simclock.errors import InputError


def matching(table: Table, where: Mapping[str, Wanted]) -> Array:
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
                f"network.where.{name} = {brief(wanted)} leaves no row of {table.source}; "
                f"the column has {brief(present)}"
            )
        keep &= matches
    return keep


def inside(coordinates: Array, area: Area, source: str) -> Array:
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
