"""The user's own nominal plan: reading it, and checking it against the interference rule and the separations."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from cellplan.channels.separation import conflict_gaps
from cellplan.channels.sets import sets_of
from cellplan.names import ID_NAMES, UNKNOWN, look_up
from cellplan.plan import CellPlan
from cellplan.settings import NetworkSettings
from cellplan.tables.numbers import is_gap
from cellplan.tables.read import read_table
from cellplan.tables.table import Table, normalized_name, quote
from simclock.arrays import Array
from simclock.errors import InputError

MAX_CONFLICTS_NAMED = 1000
_KINDS = ("channel", "channels", "ch", "arfcn", "arfcns", "bcch", "tch", "trx", "carrier", "carriers", "frequency")
_CHANNELS = re.compile(rf"({'|'.join(_KINDS)}|frequencies|freq|ma|mal|hopping)+(list|no|number|numbers)?\d*")
_RANGE = r"^(\d{1,6})(?:\.0+)?(?:[-–](\d{1,6}))?$"


def read_plan(path: Path, plan: CellPlan, settings: NetworkSettings) -> tuple[Array, str]:
    """The plan, and a note on how it was read. A station may have several rows, columns and channels in a cell."""
    table = read_table(path, [*ID_NAMES, *_KINDS])
    columns = [column for column, name in enumerate(table.names) if _CHANNELS.fullmatch(normalized_name(name))]
    others = [column for column in range(len(table.names)) if column not in columns]
    if not (columns and others):
        raise InputError(f'{table.source} needs the columns "station" and "channel"; it has {quote(table.names)}')
    # A site's ID may be that of its first sector too, so the column that tells most stations apart is taken.
    named = {
        column: look_up(plan.ids, plan.aliases, table.cells[column]) for column in [*table.find(ID_NAMES), *others]
    }
    id_column = max(named, key=lambda column: len(np.unique(named[column][named[column] >= 0])))
    stations = named[id_column]
    table.refuse(stations == UNKNOWN, id_column, f"is not a station; IDs look like {quote(str(plan.ids[0]))}")
    if len(absent := np.setdiff1d(np.arange(plan.stations), stations)):
        raise InputError(
            f"{table.source} has no row for {len(absent):,} of the stations, such as {quote(str(plan.ids[absent[0]]))}."
            " For a station without channels, leave the channel empty"
        )
    rows, channels = np.hstack([_channels_in(table, column, settings) for column in columns])
    rows, channels = rows[stations[rows] >= 0], channels[stations[rows] >= 0]
    nominal = sets_of(stations[rows], channels, (plan.stations, settings.channels))
    found = _conflicts(nominal, plan, settings)
    if lines := list(islice(found, MAX_CONFLICTS_NAMED + 1)):
        count = f"over {MAX_CONFLICTS_NAMED:,}" if len(lines) > MAX_CONFLICTS_NAMED else f"{len(lines):,}"
        raise InputError(
            "\n  ".join([f"{table.source} has conflicts ({count}):", *lines[:MAX_CONFLICTS_NAMED]])
            + "\nChange those channels or, if the plan is in use and sound, change who interferes: by "
            "radio.interference_file, radio.pair_share or network.reuse_distance"
        )
    unused = [table.names[column] for column in others if column != id_column]
    used = quote([table.names[column] for column in columns])
    note = f"{table.source} gives {len(channels):,} nominal channels, from {used}."
    return nominal, note + f" These columns are not read: {quote(unused)}." * bool(unused)


def _channels_in(table: Table, column: int, settings: NetworkSettings) -> Array:
    """Two rows: each channel's row of the table, and its number from 0."""
    cells = table.cells[column]
    parts = cells.str.replace_all(r"\s*([-–])\s*", "$1").str.extract_all(r"[^\s,;|/\[\]]+")
    listed = pl.DataFrame({"row": np.arange(len(table)), "part": parts}).filter(~is_gap(cells)).explode("part")
    listed = listed.drop_nulls()
    rows, low = listed["row"].to_numpy(), listed["part"].str.extract(_RANGE, 1).cast(pl.Int64)
    high = listed["part"].str.extract(_RANGE, 2).cast(pl.Int64).fill_null(low)

    def refuse(wrong: pl.Series, cause: str) -> None:
        table.refuse(np.isin(np.arange(len(table)), rows[wrong.to_numpy()]), column, cause)

    refuse(low.is_null() | (high < low), 'is not a channel\'s number, a list such as "1 5 9", or a range such as "1-4"')
    first, last = settings.first_channel, settings.first_channel + settings.channels - 1
    refuse(
        (low < first) | (high > last),
        f"lies outside the channels {first} to {last}: set network.channels, or network.first_channel",
    )
    ranges = pl.DataFrame({"row": rows, "channel": pl.int_ranges(low - first, high - first + 1, eager=True)})
    return ranges.explode("channel").drop_nulls().to_numpy().T.astype(np.int64)


def _conflicts(nominal: Array, plan: CellPlan, settings: NetworkSettings) -> Iterator[str]:
    names, every = plan.ids.tolist(), np.arange(plan.stations)
    stations, others = (np.append(every, ends) for ends in plan.interferers.pairs())
    gaps = np.append(np.full(plan.stations, settings.station_separation), conflict_gaps(plan, settings))
    sets = [int.from_bytes(row.tobytes(), "little") for row in nominal]
    for distance in range(gaps.max()):
        pairs = (gaps > distance) & ((stations < others) | (distance > 0))
        for station, other, gap in zip(*(each[pairs].tolist() for each in (stations, others, gaps)), strict=True):
            both = sets[station] & sets[other] >> distance
            while both:
                channel, both = settings.first_channel + (both & -both).bit_length() - 1, both & both - 1
                one, two = quote(names[station]), quote(names[other])
                yield (
                    f"channel {channel} at {one} and channel {channel + distance} at {two} must be {gap} apart"
                    if distance
                    else f"{one} and {two} interfere, and both have channel {channel}"
                )
