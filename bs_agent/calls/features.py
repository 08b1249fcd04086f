"""What `local-pg` sees of a channel at a station, counted as if the station did not hold it."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.spectrum import Spectrum, as_flags
from bs_agent.piece import Piece
from bs_agent.sets import BLOCK, NO_SET, StationSets, blocks_for, group
from simclock.arrays import Array, aligned_zeros
from simclock.kernel import compiled
from simclock.lanes import below, bit_counts, equal, put, row8, row16, row64, where

# A loser is an interferer that could use the channel, and would lose it. A user holds it just out of range.
_TABLE = {
    "losers_with_1": -4.0,
    "losers_with_2": -3.0,
    "losers_with_3": -2.4,
    "losers_with_4": -2.0,
    "losers_with_5": -1.6,
    "losers_with_more": -1.2,
    "losers_of_nominal": -0.6,
    "unused": 0.0,
    "users_same_colour": 2.4,
    "users_aside": 0.4,
    "users_in_line": -0.6,
    "users_further": -0.4,
    "nominal": 0.0,
    "nominal_rank": 0.0,
}
FEATURES, STARTING_WEIGHTS = tuple(_TABLE), tuple(_TABLE.values())
_SAME_COLOUR, _ASIDE, _IN_LINE, _FURTHER, _ITSELF, _INTERFERERS = range(6)
_MORE, _OF_NOMINAL, _RANK = 5, 6, 13


@compiled
class Features(NamedTuple):
    around: StationSets
    nominal_at: Array  # (blocks, channels): the mask of the stations where the channel is nominal
    ranks: Array  # per own station and channel: 255 for its first nominal channel, falling to 0
    values: Array  # 16 lanes for each candidate

    def describe(self, spectrum: Spectrum, station: Any, count: int, holding: int) -> None:
        """Fill in `values`. `holding` is 1 if the station holds the candidates, else 0."""
        earlier = 0
        for part in self.around.parts_of(station):
            block, sets = self.around.blocks[part], row8(self.around.masks, part)
            eligible = row64(spectrum.eligible, block)
            scarce = where(1 << _MORE, ~below(eligible, _MORE + 1 - holding), sets & 0)
            for lane in range(_MORE):
                scarce = where(1 << lane, equal(eligible, lane + 1 - holding), scarce)
            for place in range(count):
                channel = spectrum.candidates[place]
                nominal = self.nominal_at[block, channel]
                losers = spectrum.clear[holding, block, channel] & self.around.masks[part, _INTERFERERS]
                users = where(1 << _ITSELF, sets & nominal, sets & spectrum.holders[block, channel])
                counts = bit_counts(where(1 << _OF_NOMINAL, nominal, scarce) & losers, users)
                counts += where(earlier, row16(self.values, place), 0)
                put(
                    self.values,
                    place,
                    where(1 << _RANK, self.ranks[station, channel] * np.float32(1 / 255), counts),
                )
            earlier = -1


def features_for(piece: Piece) -> Features:
    graph, hops, paths = piece.neighbourhoods
    colours = piece.colours[: piece.heard].astype(np.uint16)
    set_of = np.where(paths > 1, np.uint8(_ASIDE), np.uint8(_IN_LINE))
    set_of[np.repeat(colours, graph.sizes()) == colours[graph.members]] = _SAME_COLOUR
    set_of[hops > piece.reuse_distance] = _FURTHER
    set_of[hops < piece.reuse_distance] = _INTERFERERS
    set_of[hops > 2 * (piece.reuse_distance - 1)] = NO_SET

    nominal = np.zeros((blocks_for(piece.heard) * BLOCK, piece.channels), np.uint8)
    nominal[: piece.heard] = as_flags(piece.nominal[: piece.heard], piece.channels)
    by_block = np.ascontiguousarray(nominal.reshape(-1, BLOCK, piece.channels).transpose(0, 2, 1))
    own = nominal[: piece.own]
    later = np.cumsum(own[:, ::-1], axis=1, dtype=np.uint32)[:, ::-1]
    return Features(
        around=group(graph, piece.own, set_of, sets=8, itself=_ITSELF),
        nominal_at=np.packbits(by_block, axis=2, bitorder="little")
        .view(np.int64)
        .reshape(-1, piece.channels),
        ranks=(own * later * 255 // np.maximum(later[:, :1], 1)).astype(np.uint8),
        values=aligned_zeros((piece.channels, 16), np.float32),
    )
