"""The rows of a site list that became stations, for whoever needs another of their columns."""

from typing import NamedTuple

from cellplan.tables.table import Table
from simclock.arrays import Array


class SiteRows(NamedTuple):
    table: Table
    station: Array  # per row
    id_column: int | None
    unplaced: Table  # the rows that were left out for having no coordinates
