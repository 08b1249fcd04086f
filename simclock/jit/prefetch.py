"""Fetching a station's rows from memory shortly before its event.

On a large network each event is at a station whose rows are far from the processor, and the loop would wait for one
array after another. Events are known ahead, so it can ask for them early. The arrays are found by their shape, so a
policy need do nothing; a wrong guess or an address that has gone stale costs a little time and changes no result.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from simclock.arrays import Array
from simclock.jit.kernel import jit_methods, primitive

_LINE_BYTES = 64
_MAX_ROW_BYTES = 128  # Longer rows are lists that are used from the front.
_FEWEST_STATIONS = 5_000  # Fewer stay in the processor's cache.
_EVENTS_AHEAD = 6


def _emit_fetch(context: Any, builder: Any, called: Any, address: Any) -> Any:
    number, pointer = ir.IntType(32), builder.inttoptr(address, cgutils.voidptr_t)
    declared = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
    prefetch = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
    builder.call(prefetch, [pointer, number(0), number(3), number(1)])
    return context.get_dummy_value()


@primitive(lambda address: types.none, _emit_fetch, types.Integer)
def _fetch(address: Any) -> None:
    """A hint to the processor, which ignores an address that is not valid."""


@jit_methods
class Prefetcher(NamedTuple):
    firsts: Array  # for each cache line to fetch: its address for station 0,
    strides: Array  # and how far on it is for each further station
    lists: Array  # the same for arrays with several rows per station, as (address, stride, row of `starts`)
    starts: Array  # (stations, sets): where each station's rows begin in those

    def prepare(self, events: Array, position: Any) -> None:
        if len(self.firsts) == 0 or position + 2 * _EVENTS_AHEAD >= len(events):
            return
        station = np.int64(events[position + _EVENTS_AHEAD]["station"])
        for line in range(len(self.firsts)):
            _fetch(self.firsts[line] + station * self.strides[line])
        for line in range(len(self.lists)):
            _fetch(self.lists[line, 0] + self.starts[station, self.lists[line, 2]] * self.lists[line, 1])
        later = np.int64(events[position + 2 * _EVENTS_AHEAD]["station"])
        _fetch(self.starts.ctypes.data + later * self.starts.strides[0])


def prefetcher_for(stations: Any, owned: int, with_halo: int) -> Prefetcher:
    """For the arrays in `stations` that have a row for each of so many stations, or lists with `starts`."""
    lines: dict[int, int] = {}
    lists: dict[int, tuple[int, int]] = {}
    starts: list[Array] = []
    for member in _members(stations) if with_halo >= _FEWEST_STATIONS else ():
        if isinstance(member, np.ndarray):
            if member.ndim and len(member) in (owned, with_halo):
                stride = member.strides[0]
                lines |= dict.fromkeys(_lines(member, min(stride, _MAX_ROW_BYTES)), stride)
            continue
        for rows in member[1:]:
            mean_bytes = rows.nbytes // max(len(member.starts) - 1, 1)
            lists |= dict.fromkeys(_lines(rows, min(mean_bytes, 3 * _MAX_ROW_BYTES)), (rows.strides[0], len(starts)))
        starts.append(np.resize(member.starts, with_halo))
    return Prefetcher(
        firsts=np.array([*lines], np.int64),
        strides=np.array([*lines.values()], np.int64),
        lists=np.array([(address, *rest) for address, rest in lists.items()], np.int64).reshape(-1, 3),
        starts=np.array(starts, np.uint32).T.reshape(-1, max(len(starts), 1)).copy(),
    )


def _lines(array: Array, size_bytes: int) -> range:
    return range(array.ctypes.data, array.ctypes.data + size_bytes, _LINE_BYTES)


def _members(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) or hasattr(value, "starts"):
        yield value
    elif isinstance(value, tuple):
        for member in value:
            yield from _members(member)
