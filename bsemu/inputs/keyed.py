"""Tables whose rows belong to stations."""

from collections.abc import Collection

import numpy as np

from cellplan.names import ID_NAMES, UNKNOWN, look_up
from cellplan.plan import CellPlan
from cellplan.tables.numbers import is_numeric
from cellplan.tables.table import Table, brief
from simclock.arrays import Array
from simclock.errors import InputError

LOAD_NAMES = ("load", "erlangs", "erlang", "mbps", "traffic", "demand", "value", "weight")
ZERO_HINT = 'set traffic.missing = "zero" if that means no traffic'


def id_column_of(table: Table, plan: CellPlan) -> int | None:
    """The column with the stations' IDs. A name that the site list used counts as a usual one."""
    usual = table.find(ID_NAMES)
    suffixed = [column for column, name in enumerate(table.names) if name.lower().endswith(("_id", " id"))]
    columns = list(dict.fromkeys(usual + suffixed))
    firsts = look_up(plan.ids, plan.aliases, [table.cells[column][0] for column in columns])
    known = [column for column, station in zip(columns, firsts, strict=True) if station != UNKNOWN]
    return next(iter(known + usual), None)


def value_column_of(table: Table, taken: Collection[int], named: str | None, key: str) -> int:
    """The column that the setting `key` names, or else the only one that can be meant."""
    if named is not None:
        return table.column(named)
    others = [column for column in range(len(table.names)) if column not in taken]
    numeric = [column for column in others if is_numeric(table.cells[column].head(1000))]
    for candidates in (others, table.find(LOAD_NAMES), numeric):
        if len(candidates) == 1:
            return candidates[0]
    choices = [table.names[column] for column in numeric or others]
    raise InputError(f"{table.source}: set {key} to the column with the traffic, out of {brief(choices)}")


def owners_of(table: Table, column: int, plan: CellPlan) -> tuple[Array, Array]:
    """Number the distinct IDs of a column: each row's number, and each number's station or `LEFT_OUT`."""
    cells = table.cells[column]
    _, first, number = np.unique(cells.rank("dense").to_numpy(), return_index=True, return_inverse=True)
    stations = look_up(plan.ids, plan.aliases, cells.gather(first))
    table.refuse(stations[number] == UNKNOWN, column, f"is not a station; IDs look like {brief(str(plan.ids[0]))}")
    return number, stations


def refuse_repeats(table: Table, column: int, keys: Array) -> None:
    """Stop at the first row whose key an earlier row has."""
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    for row in np.flatnonzero(first[group] != np.arange(len(keys)))[:1]:
        raise table.error(row, column, f"repeats {table.row_word} {table.rows[first[group[row]]]}")


def refuse_absent(table: Table, stations: Array, plan: CellPlan) -> None:
    """Stop if any station of the plan is not among `stations`."""
    absent = np.setdiff1d(np.arange(plan.stations), stations)
    if len(absent):
        more = f" and {len(absent) - 1:,} more" * (len(absent) > 1)
        raise InputError(f"{table.source} lacks station {brief(str(plan.ids[absent[0]]))}{more}: {ZERO_HINT}")
