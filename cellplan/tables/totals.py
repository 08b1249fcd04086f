"""The row of totals that reports put under their data."""

import numpy as np
import polars as pl

from cellplan.tables.table import Table

TOTAL_LABEL = r"(?i)^((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|somme|suma) ?:?$"


def without_totals(table: Table) -> Table:
    """A site may be called Total, so the row must also hold the sum of some column."""
    labelled = np.flatnonzero(np.any([cells.str.contains(TOTAL_LABEL).to_numpy() for cells in table.cells[:3]], axis=0))
    if len(labelled) != 1 or len(table) < 3:
        return table
    for cells in table.cells:
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        total = values[int(labelled[0])]
        if total and abs(values.sum() - 2 * total) <= 1e-3 * abs(total):
            return table.take(np.arange(len(table)) != labelled[0])
    return table
