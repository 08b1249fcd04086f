"""A cell plan as tables that bsemu reads back."""

from pathlib import Path

import numpy as np
import polars as pl

from bsemu.results import folder
from bsemu.results.sheets import write_sheet
from bsemu.results.stations import places_frame, write_stations
from bsemu.world import World
from cellplan.channels.sets import as_flags
from cellplan.graph import Graph
from cellplan.plan import CellPlan


def write_plan_tables(place: Path, world: World) -> None:
    cells, ids = world.plan, pl.Series("station", world.plan.ids)
    write_stations(place / folder.STATIONS, _site_list(world))
    write_sheet(place / folder.NEIGHBOURS, _pairs(cells.adjacency, ids))
    if cells.rows:
        table, order = cells.rows.table, np.argsort(cells.rows.table.rows)
        given = {} if cells.rows.id_column is None else {"id": table.cells[cells.rows.id_column].gather(order)}
        rows = {table.row_word: table.rows[order], **given, "station": ids.gather(cells.rows.station[order])}
        write_sheet(place / folder.ROWS, pl.DataFrame(rows))
    if world.setup.traffic.has_channels:
        write_sheet(place / folder.INTERFERERS, _pairs(cells.interferers, ids))
        write_sheet(place / folder.PLAN, _nominal(cells, ids, world.scenario.network.first_channel))


def _site_list(world: World) -> pl.DataFrame:
    """One system of coordinates, the antennas' values that the user gave, and the peak load."""
    cells, frame = world.plan, places_frame(world.plan)
    if cells.degrees is not None or not cells.in_metres:
        frame = frame.drop("x", "y")
    columns = {} if cells.axial is None else {"q": cells.axial[:, 0], "r": cells.axial[:, 1]}
    if cells.antennas is not None:
        columns |= {name: cells.antennas[name] for name in cells.antennas.dtype.names or ()}
    columns = {name: values for name, values in columns.items() if not np.isnan(values).all()}
    return frame.hstack(pl.DataFrame(columns | {world.scenario.traffic.load_key: world.peak_load}, nan_to_null=True))


def _pairs(graph: Graph, ids: pl.Series) -> pl.DataFrame:
    first, second = graph.pairs()
    return pl.DataFrame({"from": ids.gather(first[first < second]), "to": ids.gather(second[first < second])})


def _nominal(cells: CellPlan, ids: pl.Series, first_channel: int) -> pl.DataFrame:
    """A station without channels has one row with none."""
    flags = as_flags(cells.nominal, cells.channels)
    stations, channels = np.column_stack([flags, ~flags.any(axis=1)]).nonzero()
    numbers = pl.Series(channels + first_channel).set(pl.Series(channels == cells.channels), None)
    return pl.DataFrame({"station": ids.gather(stations), "channel": numbers})
