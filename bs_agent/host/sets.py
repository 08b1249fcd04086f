"""Sets of stations as bit masks.

A host numbers its stations so that neighbours are close, and cuts them into *blocks* of 64. A neighbourhood then
lies in a few blocks, and counting its members that have some property takes a few instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from cellplan.graph import Graph
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import inline, jit_methods, kernel
from simclock.jit.maths import bit
from simclock.jit.simd import row64, total, where

BLOCK = 64
NO_SET = 255


@jit_methods
class StationSets(NamedTuple):
    """For each station, the parts of its sets: one part for each block that any of them touches."""

    starts: Array
    blocks: Array  # per part
    masks: Array  # per part and set

    def parts_of(self, station: Any) -> Any:
        return range(self.starts[station], self.starts[np.int64(station) + 1])

    def part_with(self, station: Any, member: Any) -> Any:
        """The station's part for the block of a member of one of its sets."""
        part = np.int64(self.starts[station])
        while self.blocks[part] != block_of(member):
            part += 1
        return part

    def sum_of(self, counts: Array, station: Any) -> Any:
        """Over a station's first set, of 32-bit counts in rows of 64."""
        summed = np.int64(0)
        for part in self.parts_of(station):
            summed += np.int64(total(where(self.masks[part, 0], row64(counts, self.blocks[part]), 0)))
        # Counts wrap at 32 bits, and where they do must not depend on how the host has formed its blocks.
        return summed & 0xFFFFFFFF


@inline
def block_of(station: Any) -> Any:
    return np.int64(station) >> 6


@inline
def lane_of(station: Any) -> Any:
    return np.int64(station) & 63


def blocks_for(stations: int) -> int:
    return -(-stations // BLOCK)


def all_in_one(stations: int) -> StationSets:
    """Station 0 has a set of every station."""
    blocks = np.arange(blocks_for(stations), dtype=np.uint32)
    return StationSets(np.array([0, len(blocks)], np.uint32), blocks, np.full((len(blocks), 1), -1))


def group(
    graph: Graph, stations: int, set_of: Array, sets: int, itself: int = NO_SET, block: int = BLOCK
) -> StationSets:
    """Sort the neighbours of the first `stations` stations into sets.

    `set_of` gives the set of each entry of the graph, and `itself` that of the station; either may be NO_SET.
    """
    starts = np.zeros(stations + 1, np.uint32)
    part_of = np.empty(len(graph.starts) // block + 1, np.int64)
    parts = 0
    for _ in ("count", "fill"):
        grouped = StationSets(starts, np.zeros(parts, np.uint32), aligned_zeros((parts, sets), np.int64))
        part_of[:] = -1
        parts = _group(graph, set_of, itself, block.bit_length() - 1, grouped, part_of)
    return grouped


@kernel
def _group(graph: Graph, set_of: Array, itself: int, shift: int, grouped: StationSets, part_of: Array) -> int:
    parts = 0
    for station in range(len(grouped.starts) - 1):
        first, end = parts, np.int64(graph.starts[station + 1])
        for entry in range(np.int64(graph.starts[station]), end + 1):
            member = np.int64(graph.members[entry]) if entry < end else station
            kind = np.int64(set_of[entry]) if entry < end else itself
            block = member >> shift
            if kind != NO_SET and part_of[block] < first:
                part_of[block] = parts
                parts += 1
            if kind != NO_SET and len(grouped.blocks):
                grouped.blocks[part_of[block]] = block
                grouped.masks[part_of[block], kind] |= bit(member - (block << shift))
        grouped.starts[station + 1] = parts
    return parts
