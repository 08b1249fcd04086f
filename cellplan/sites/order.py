"""An order of rows and IDs that does not depend on their order in the file."""

import polars as pl

from cellplan.tables.table import Table
from simclock.arrays import Array

_DIGITS = 20


def natural_keys(ids: pl.Series) -> list[pl.Series]:
    """Keys that sort "S2" before "S10", and empty IDs last."""
    padded = ids.str.normalize("NFKC").str.to_lowercase().str.replace_all("([0-9]+)", "0" * _DIGITS + "${1}")
    return [ids == "", padded.str.replace_all(f"0*([0-9]{{{_DIGITS},}})", "${1}"), ids]


def sorted_by(keys: list[pl.Series]) -> Array:
    frame = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()


def row_order(table: Table, id_column: int | None, coordinates: Array) -> Array:
    """By ID, from south to north, from west to east, and then by all the cells, so that sums round alike."""
    by_id = [] if id_column is None else natural_keys(table.cells[id_column])
    return sorted_by([*by_id, pl.Series(coordinates[:, 1]), pl.Series(coordinates[:, 0]), *table.cells])
