"""A load per station, from a file of its own."""

from pathlib import Path

import numpy as np

from bsemu.inputs.keyed import (
    LOAD_NAMES,
    ZERO_HINT,
    id_column_of,
    owners_of,
    refuse_absent,
    refuse_repeats,
    value_column_of,
)
from cellplan.names import ID_NAMES
from cellplan.plan import CellPlan
from cellplan.tables.numbers import amounts
from cellplan.tables.read import read_table
from cellplan.tables.table import brief
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.traffic import TrafficSettings


def read_loads(path: Path, traffic: TrafficSettings, plan: CellPlan) -> Array:
    """The sectors of a site add up, and rows that the network's filters left out are passed over."""
    table = read_table(path, [*ID_NAMES, *LOAD_NAMES, *filter(None, [traffic.load_column])])
    id_column = id_column_of(table, plan)
    if id_column is None:
        raise InputError(f'{table.source} needs a column of IDs named "station"; it has {brief(table.names)}')
    value_column = value_column_of(table, [id_column], traffic.load_column, "traffic.load_column")
    number, stations = owners_of(table, id_column, plan)
    refuse_repeats(table, id_column, number)
    is_kept = stations[number] >= 0
    table, owners = table.take(is_kept), stations[number][is_kept]
    loads = amounts(table, value_column, gaps=True)
    if traffic.missing != "zero":
        refuse_absent(table, owners, plan)
        table.refuse(np.isnan(loads), value_column, f"is not a load: {ZERO_HINT}")
    return np.bincount(owners, np.nan_to_num(loads), minlength=plan.stations).astype(np.float64)
