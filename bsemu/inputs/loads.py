"""A load per station, from the site list or from a file of its own."""

import math
import re
from pathlib import Path

import numpy as np

from bsemu.inputs import keyed
from bsemu.inputs.units import Remarks, Unit, conversion_factor, describe_scaling, describe_total, unit_of, words_of
from cellplan.plan import CellPlan
from cellplan.tables.numbers import amounts, is_numeric
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, quote
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.traffic import TrafficSettings

_BARE_NAMES = ("load", "traffic", "demand")
# Site lists also give what a site or its link could carry, in the same units.
_CAPACITY = re.compile(r"\b(cap|capacity|limit|backhaul|link|bandwidth|speed|rate)\b|\b(peak|max) .*(bps|/)")


def station_loads(traffic: TrafficSettings, plan: CellPlan, remarks: Remarks) -> Array | None:
    """Each station's load, which is the sum over its sectors, or None if no file gives loads."""
    if traffic.load_file is not None:
        table, owners, column = _read_file(traffic.load_file, traffic, plan, remarks)
    elif plan.rows is None:
        raise InputError(
            f"there is no site list with the column {traffic.load_column!r}: set network.file or traffic.load_file"
        )
    elif (found := _site_column(plan.rows.table, traffic, remarks)) is None:
        return None
    else:
        table, owners, column = plan.rows.table, plan.rows.station, found
        keyed.refuse_unplaced(plan.rows.unplaced, column, plan.rows.unplaced.cells[plan.rows.id_column or 0], plan)
    values = amounts(table, column, gaps=True)
    if traffic.missing != "zero":
        table.refuse(np.isnan(values), column, f"is not a load: {keyed.ZERO_HINT}")
    order = np.argsort(values)  # A sum's last bit depends on its order, which must not be the file's.
    loads = np.bincount(owners[order], np.nan_to_num(values[order]), minlength=plan.stations).astype(np.float64)

    source = table.describe(column)
    unit = unit_of(table.heading(column)) or (Unit(traffic.unit, 1) if traffic.names_station_loads else None)
    size = conversion_factor(source, unit, "load_relative", traffic, remarks)
    if size is not None:
        loads *= size
    elif loads.any():
        loads = loads / math.fsum(loads) * (traffic.even_load(plan.stations) * plan.stations)
    else:
        raise InputError(f"{source}: every station's load is zero, so none can be scaled")
    total = describe_total(math.fsum(loads), plan.stations, traffic)
    remarks.notes.append(f"The load in {source} {describe_scaling(size, traffic)}: {total}.")
    return loads


def _site_column(table: Table, traffic: TrafficSettings, remarks: Remarks) -> int | None:
    """The column that the user named, or else the one whose name says that it holds the load."""
    if traffic.load_column is not None:
        return table.column(traffic.load_column)
    if not traffic.load_from_sites or traffic.series_relative is False:
        return None
    with_units = [column for column in range(len(table.names)) if unit_of(table.heading(column))]
    own = [
        column
        for column in keyed.columns_in(table, traffic.unit)
        if not _CAPACITY.search(words_of(table.heading(column)))
    ]
    found = [column for column in own or table.find(_BARE_NAMES) if is_numeric(table.cells[column])]
    if len(found) > 1:
        raise InputError(
            f"{table.source}: set traffic.load_column to one of {quote([table.names[column] for column in found])}, "
            "or traffic.load_from_sites = false for an even load"
        )
    if with_units and not found:
        remarks.notes.append(
            f"{table.describe(with_units[0])} is not used, because it does not look like a load in "
            f"{traffic.unit}. traffic.load_column names one."
        )
    return next(iter(found), None)


def _read_file(path: Path, traffic: TrafficSettings, plan: CellPlan, remarks: Remarks) -> tuple[Table, Array, int]:
    """The rows that the network's filters left in, the station of each, and the column of loads."""
    table = read_table(path, keyed.expected_names(plan, traffic.load_column))
    keys = keyed.find_keys(table, plan, [], numeric=True)
    if keys is None:
        raise InputError(f'{table.source} needs a column of IDs named "station"; it has {quote(table.names)}')
    table = keyed.without_total_rows(table, plan, keys)
    column = keyed.value_column_of(table, [keys.station, *keys.sectors], "load_column", traffic, remarks)
    keyed.refuse_unplaced(table, column, table.cells[keys.station], plan)
    sector, stations = keyed.sectors_of(table, keys, plan)
    kept = np.flatnonzero(stations[sector] >= 0)
    keyed.refuse_repeats(table.gather(kept), keys.station, sector[kept])
    if traffic.missing != "zero":
        keyed.refuse_absent(table, stations, plan)
    return table.gather(kept), stations[sector[kept]], column
