"""What load files and series share: finding their columns, and the station of each row."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bsemu.inputs.units import Remarks, unit_of
from cellplan.names import ID_NAMES, UNKNOWN, look_up, normalized_id
from cellplan.plan import CellPlan
from cellplan.tables.numbers import is_numeric
from cellplan.tables.table import TOTAL_LABEL, Table, normalized_name, quote
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.traffic import TrafficSettings

LOAD_NAMES = ("load", "erlangs", "erlang", "mbps", "traffic", "demand", "value", "weight")
ZERO_HINT = 'set traffic.missing = "zero" if that means no traffic'
_SECTOR = re.compile(r"(e|eutran|nr|local)?(cell|sector|carrier)(id|name|no|nr|number|code)?|[en]?ci|cid|e?cgi")


class Keys(NamedTuple):
    """The columns that say whose traffic a row holds."""

    station: int
    sectors: list[int]  # These tell apart the rows of one station.


def expected_names(plan: CellPlan, *named: str | None) -> list[str]:
    """The names by which a traffic file's header is known."""
    return [*_id_names(plan), *LOAD_NAMES, "erl", *filter(None, named)]


def _id_names(plan: CellPlan) -> list[str]:
    rows = plan.rows
    return [*ID_NAMES] if rows is None or rows.id_column is None else [*ID_NAMES, rows.table.names[rows.id_column]]


def find_keys(table: Table, plan: CellPlan, taken: Collection[int], *, numeric: bool) -> Keys | None:
    """Find the column of stations by its name, or else by its values, among the columns that are not `taken`.

    Traffic can look like numeric IDs, so a column of numbers counts by its values only if `numeric` is set.
    """

    def count_known(column: int) -> int:
        names = set(table.cells[column].head(1000)) - {""}
        known = np.count_nonzero(look_up(plan.ids, plan.aliases, names) != UNKNOWN)
        return int(known) if 2 * known >= len(names) else 0

    free = [column for column in range(len(table.names)) if column not in taken]
    usual, loads = table.find(_id_names(plan)), table.find(LOAD_NAMES)
    named = usual + [column for column in free if table.names[column].lower().endswith(("_id", " id"))]
    others = [
        column
        for column in free
        if not (unit_of(table.heading(column)) or column in loads)
        and ((numeric and not usual) or not is_numeric(table.cells[column].head(1000)))
    ]
    by_values = sorted(filter(count_known, others), key=count_known, reverse=True) if len(free) > 1 else []
    station = next(iter([*filter(count_known, named), *by_values, *usual]), None)
    if station is None:
        return None
    sectors = [column for column in free if _SECTOR.fullmatch(normalized_name(table.names[column]))]
    return Keys(station, [column for column in sectors if column != station])


def without_total_rows(table: Table, plan: CellPlan, keys: Keys | None, time_columns: Sequence[int] = ()) -> Table:
    """Drop the rows that are labelled as totals in the place of a time, a station or a sector."""
    columns = [*time_columns, *([keys.station, *keys.sectors] if keys else [])]
    is_total = (table.cells[columns[0]] == "") & table.cells[0].str.contains(TOTAL_LABEL)
    for cells in (table.cells[column] for column in columns):
        labels = cells.filter(cells.str.contains(TOTAL_LABEL)).unique()
        is_total |= cells.is_in(labels.filter(look_up(plan.ids, plan.aliases, labels) == UNKNOWN).implode())
    return table if is_total.all() else table.gather(np.flatnonzero(~is_total))


def value_column_of(table: Table, taken: Collection[int], key: str, traffic: TrafficSettings, remarks: Remarks) -> int:
    """The column that the setting `key` names, or else the only one that can be meant."""
    if (named := getattr(traffic, key)) is not None:
        return table.column(named)
    others = [column for column in range(len(table.names)) if column not in taken]
    if not others:
        raise InputError(f"{table.source} has no column for the traffic; it has {quote(table.names)}")
    numeric = [column for column in others if is_numeric(table.cells[column].head(1000))]
    in_unit = [column for column in columns_in(table, traffic.unit) if column in numeric]
    choices = [table.names[column] for column in numeric or others]
    question = f"{table.source}: set traffic.{key} to the column with the traffic, out of {quote(choices)}"
    for candidates in (others, table.find(LOAD_NAMES), numeric, in_unit):
        if len(candidates) == 1:
            if in_unit and candidates[0] not in in_unit:
                remarks.questions.append(question)
            return candidates[0]
    raise InputError(question)


def sectors_of(table: Table, keys: Keys, plan: CellPlan) -> tuple[Array, Array]:
    """Each row's sector, and each sector's station or `LEFT_OUT`. The numbering does not depend on the rows' order."""
    frame = pl.DataFrame({str(column): table.cells[column] for column in [keys.station, *keys.sectors]})
    spelling = frame.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy() - 1
    distinct = frame[np.unique(spelling, return_index=True)[1]]
    stations = look_up(plan.ids, plan.aliases, distinct.to_series())
    cause = f"is not a station; IDs look like {quote(str(plan.ids[0]))}"
    cause += ". network.columns.id names the site list's column of IDs" * (plan.rows is not None)
    table.refuse(stations[spelling] == UNKNOWN, keys.station, cause)
    names = [f"{station} {[*map(normalized_id, row)]}" for station, row in zip(stations, distinct.rows(), strict=True)]
    _, first, sector = np.unique(names, return_index=True, return_inverse=True)
    return sector[spelling], stations[first]


def refuse_repeats(table: Table, column: int, keys: Array) -> None:
    """Stop at the first row whose key an earlier row has."""
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    for row in np.flatnonzero(first[group] != np.arange(len(keys)))[:1]:
        cause = f"repeats {table.row_word} {table.rows[first[group[row]]]}"
        if re.search(r"(^|[ T])0?[0-3]:\d\d", table.cells[column][int(row)]):
            cause += '. If summer time ends here, add UTC offsets, as in "02:00+02:00", or remove the repeated hour'
        raise table.error(row, column, cause)


def refuse_unplaced(table: Table, column: int, ids: pl.Series, plan: CellPlan) -> None:
    """Stop at traffic for a site that has no coordinates, because it would be lost. `ids` has each row's site."""
    if plan.rows is not None and plan.rows.id_column is not None and len(plan.rows.unplaced):
        names = plan.rows.unplaced.cells[plan.rows.id_column].str.to_lowercase()
        is_lost = ids.str.to_lowercase().is_in(names.implode()) & table.cells[column].str.contains("[1-9]")
        table.refuse(is_lost, column, f"is the load of a row without coordinates in {plan.rows.table.source}: add them")


def refuse_absent(table: Table, stations: Array, plan: CellPlan) -> None:
    """Stop if any station of the plan is not among `stations`."""
    absent = np.setdiff1d(np.arange(plan.stations), stations)
    if len(absent):
        more = f" and {len(absent) - 1:,} more" * (len(absent) > 1)
        raise InputError(f"{table.source} lacks station {quote(str(plan.ids[absent[0]]))}{more}: {ZERO_HINT}")


def columns_in(table: Table, base: str) -> list[int]:
    """The columns whose names have this unit, or a multiple of it."""
    units = (unit_of(table.heading(column)) for column in range(len(table.names)))
    return [column for column, unit in enumerate(units) if unit and unit.base == base]
