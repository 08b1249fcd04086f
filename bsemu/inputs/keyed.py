"""Tables whose rows belong to stations."""

from collections.abc import Collection, Iterable

import numpy as np

from bsemu.inputs.remarks import Remarks
from bsemu.inputs.units import columns_in
from cellplan.names import ID_NAMES, UNKNOWN, look_up
from cellplan.plan import CellPlan
from cellplan.tables.numbers import is_numeric
from cellplan.tables.table import Table, brief
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.traffic import TrafficSettings

LOAD_NAMES = ("load", "erlangs", "erlang", "mbps", "traffic", "demand", "value", "weight")
ZERO_HINT = 'set traffic.missing = "zero" if that means no traffic'


def expected_names(plan: CellPlan, *named: str | None) -> list[str]:
    """The names by which a traffic file's header is known."""
    return [*_id_names(plan), *LOAD_NAMES, "erl", *filter(None, named)]


def _id_names(plan: CellPlan) -> list[str]:
    rows = plan.rows
    return [*ID_NAMES] if rows is None or rows.id_column is None else [*ID_NAMES, rows.table.names[rows.id_column]]


def id_column_of(table: Table, plan: CellPlan) -> int | None:
    """The column with the stations' IDs. A name that the site list used counts as a usual one."""
    usual = table.find(_id_names(plan))
    suffixed = [column for column, name in enumerate(table.names) if name.lower().endswith(("_id", " id"))]
    columns = list(dict.fromkeys(usual + suffixed))
    firsts = look_up(plan.ids, plan.aliases, [table.cells[column][0] for column in columns])
    known = [column for column, station in zip(columns, firsts, strict=True) if station != UNKNOWN]
    return next(iter(known + usual), None)


def value_column_of(table: Table, taken: Collection[int], key: str, traffic: TrafficSettings, remarks: Remarks) -> int:
    """The column that the setting `key` names, or else the only one that can be meant."""
    if (named := getattr(traffic, key)) is not None:
        return table.column(named)
    others = [column for column in range(len(table.names)) if column not in taken]
    if not others:
        raise InputError(f"{table.source} has no column for the traffic; it has {brief(table.names)}")
    numeric = [column for column in others if is_numeric(table.cells[column].head(1000))]
    in_unit = [column for column in columns_in(table, traffic.unit) if column in numeric]
    choices = [table.names[column] for column in numeric or others]
    question = f"{table.source}: set traffic.{key} to the column with the traffic, out of {brief(choices)}"
    for candidates in (others, table.find(LOAD_NAMES), numeric, in_unit):
        if len(candidates) == 1:
            if in_unit and candidates[0] not in in_unit:
                remarks.questions.append(question)
            return candidates[0]
    raise InputError(question)


def as_listed(plan: CellPlan, names: Iterable[str]) -> list[str]:
    """IDs in the letter case that the network has for them, so that two spellings of one count as one."""
    known = dict.fromkeys([*plan.aliases, *plan.ids.tolist()])
    folded = {name.casefold(): name for name in known}
    return [name if name in known else folded.get(name.casefold(), name) for name in names]


def owners_of(table: Table, column: int, plan: CellPlan) -> tuple[Array, Array]:
    """Number the distinct IDs of a column: each row's number, and each number's station or `LEFT_OUT`."""
    cells = table.cells[column]
    _, first, spelling = np.unique(cells.rank("dense").to_numpy(), return_index=True, return_inverse=True)
    stations = look_up(plan.ids, plan.aliases, cells.gather(first))
    table.refuse(stations[spelling] == UNKNOWN, column, f"is not a station; IDs look like {brief(str(plan.ids[0]))}")
    _, distinct, number = np.unique(as_listed(plan, cells.gather(first)), return_index=True, return_inverse=True)
    return number[spelling], stations[distinct]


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
