"""The rows of a log, as numbers."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bsemu.inputs.instants import (
    UNIT_WORDS,
    day_order,
    has_two_way_dates,
    hashes_of,
    instants_us,
    is_time_of_day,
    lengths_us,
    refusing_days,
    with_dates,
)
from cellplan.names import ID_NAMES, LEFT_OUT, UNKNOWN, look_up
from cellplan.plan import CellPlan
from cellplan.tables.numbers import amounts, is_gap
from cellplan.tables.read import read_pieces
from cellplan.tables.table import TOTAL_LABEL, Table, quote, spellings
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.settings import DAY_US
from simclock.sources import recorded
from simclock.sources.recorded import LEG, NOWHERE
from simclock.streams import derive
from simclock.traffic import TrafficSettings

_ROWS_AT_ONCE = 100_000
_STATION = tuple(name for name in ID_NAMES if name not in ("id", "name"))
_START = spellings("call flow session", "start starttime begin arrival time timestamp datetime", UNIT_WORDS)
_END = spellings("call flow session", "end endtime stop stoptime finish release", UNIT_WORDS)
_DURATION = spellings("call holding", "duration length holdingtime", UNIT_WORDS)
_CALL = ("call", "call id", "call ref", "call reference", "session", "session id", "id")
_OTHER = ("other", "other station", "second station", "neighbour", "neighbor")
_SIZE_UNITS = "mb mbit mbits megabits kb kbit gb gbit bits bytes kbytes mbytes megabytes"
_SIZE = (*spellings("flow file", "size volume", _SIZE_UNITS), "bytes", "bits", "megabits", "octets")
_EXPECTED = (*_STATION, *_START, *_END, *_DURATION, *_CALL, *_SIZE)


class LogRows:
    """Each row becomes a LEG with the file's own times. Its `call` is the hash of its ID, or else of its values."""

    def __init__(self, path: Path, traffic: TrafficSettings, plan: CellPlan) -> None:
        self.path, self.plan, self.is_calls, self._day_first = path, plan, traffic.has_channels, traffic.day_first
        self.has_ids = False
        self.left_out = 0  # rows at stations that the network's filters removed
        self.first: tuple[int, str] | None = None  # the earliest time, and its cell
        self.last_us = 0

    def __iter__(self) -> Iterator[Array]:
        for table in refusing_days(self._pieces(), lambda piece: self._column(piece, _START, "start")):
            start = self._column(table, _START, "start")
            if self._day_first is None and has_two_way_dates(table, start):
                self._day_first = day_order((piece, self._column(piece, _START, "start")) for piece in self._pieces())
            legs = np.zeros(len(table), LEG)
            legs["start_us"] = legs["end_us"] = instants_us(table, start, self._day_first)
            legs["station"] = self._stations(table, self._column(table, _STATION, "station"))
            (self._read_calls if self.is_calls else self._read_flows)(table, legs)
            earliest = int(legs["start_us"].argmin())
            this = int(legs["start_us"][earliest]), table.cells[start][earliest]
            self.first, self.last_us = min(self.first or this, this), max(self.last_us, int(legs["end_us"].max()))
            self.left_out += int((legs["station"] == LEFT_OUT).sum())
            yield legs[legs["station"] != LEFT_OUT]

    def _pieces(self) -> Iterator[Table]:
        for table in read_pieces(self.path, _EXPECTED, _ROWS_AT_ONCE):
            start = table.cells[column := self._column(table, _START, "start")]
            is_total = table.cells[0].str.contains(TOTAL_LABEL) & ((start == "") | start.str.contains(TOTAL_LABEL))
            if not is_total.all():
                yield with_dates(
                    table.gather(np.flatnonzero(~is_total.to_numpy())) if is_total.any() else table, column
                )

    def _column(self, table: Table, names: tuple[str, ...], word: str) -> int:
        if not (found := table.find(names)):
            raise InputError(f"{table.source} needs a column named {word!r}; it has {quote(table.names)}")
        return found[0]

    def _stations(self, table: Table, column: int, may_lack: bool = False) -> Array:
        cells = table.cells[column]
        names = cells.unique()
        found = look_up(self.plan.ids, self.plan.aliases, names)
        stations = cells.replace_strict(names, found, return_dtype=pl.Int64).to_numpy()
        stations = np.where(is_gap(cells).to_numpy() & (stations == UNKNOWN) & may_lack, LEFT_OUT, stations)
        table.refuse(stations == UNKNOWN, column, f"is no station; IDs look like {str(self.plan.ids[0])!r}")
        return stations

    def _read_calls(self, table: Table, legs: Array) -> None:
        if table.find(_END):
            end = table.find(_END)[0]
            dated = with_dates(table, end, ("end date", "stop date"))
            legs["end_us"] = instants_us(dated, end, self._day_first)
            if is_time_of_day(dated, end):  # The call ends when the clock next shows that, perhaps past midnight.
                lasts_us = (legs["end_us"] - legs["start_us"]) % DAY_US
                legs["end_us"] = legs["start_us"] + np.where(lasts_us < DAY_US // 2, lasts_us, -1)
            table.refuse(legs["end_us"] < legs["start_us"], end, "is before the start")
        else:
            legs["end_us"] += lengths_us(table, self._column(table, _DURATION, "duration' or 'end"))
        hashes = _hashes_of_values(legs)
        for column in table.find(_CALL)[:1]:
            self.has_ids = True
            hashes = np.where(is_gap(table.cells[column]).to_numpy(), hashes, hashes_of(table.cells[column]))
        legs["call"] = hashes.view(np.int64)

    def _read_flows(self, table: Table, legs: Array) -> None:
        size = self._column(table, _SIZE, "size")
        legs["size"], legs["after"] = amounts(table, size) * _megabits_in(table.heading(size)), recorded.UNKNOWN
        table.refuse(legs["size"] > 1e12, size, "is too large")
        for column in table.find(_OTHER)[:1]:
            others, pairs = self._stations(table, column, may_lack=True), self.plan.adjacency.pairs().astype(np.int64)
            is_shared, count = (others >= 0) & (legs["station"] >= 0) & (others != legs["station"]), self.plan.stations
            is_adjacent = np.isin(legs["station"].astype(np.int64) * count + others, pairs[0] * count + pairs[1])
            table.refuse(is_shared & ~is_adjacent, column, "is not adjacent to the row's station")
            legs["after"] = np.where(is_shared, others, NOWHERE)
        legs["call"] = _hashes_of_values(legs).view(np.int64)


def _hashes_of_values(legs: Array) -> Array:
    hashes = legs["size"].view(np.uint32).astype(np.uint64)
    for name in ("start_us", "end_us", "station", "after"):
        hashes = derive(hashes, legs[name].astype(np.int64).view(np.uint64))
    return hashes


def _megabits_in(heading: str) -> float:
    """A capital B is a byte. A size with no unit is in megabits, as `traffic.file_mb` is."""
    unit = re.search(r"(?i)(?:(kilo|mega|giga|tera|[kmgt])(i)?)?(bits?|bytes?|octets|b)\W*$", heading)
    if not unit:
        return 1.0
    scale = (1024 if unit[2] else 1000) ** " kmgt".index((unit[1] or " ")[0].lower()) / 1e6
    return scale * (8 if unit[3] == "B" or unit[3].lower().startswith(("by", "o")) else 1)
