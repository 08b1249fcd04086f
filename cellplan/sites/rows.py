"""The rows of a site list that became stations, for whoever needs another of their columns."""

from typing import NamedTuple

import numpy as np

from cellplan.tables.numbers import amounts
from cellplan.tables.table import Table
from simclock.arrays import Array


class SiteRows(NamedTuple):
    table: Table
    station: Array  # per row
    id_column: int | None

    def sums(self, column: int) -> Array:
        """Each station's total of a column of amounts, over its rows."""
        return np.bincount(self.station, amounts(self.table, column))
