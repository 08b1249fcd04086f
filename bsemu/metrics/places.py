"""The places that get series of their own: each station or, on a large network, tiles of near stations."""

import math
from dataclasses import dataclass

import numpy as np

from cellplan.plan import CellPlan
from simclock.arrays import Array

MAX_PLACES = 256


@dataclass(frozen=True)
class Places:
    names: list[str]
    of_station: Array
    sizes: Array  # stations in each place

    def sums(self, values: Array) -> Array:
        return np.bincount(self.of_station, values)

    def means(self, values: Array) -> Array:
        return self.sums(values) / self.sizes


def places_of(plan: CellPlan) -> Places:
    if plan.stations <= MAX_PLACES:
        return Places(plan.ids.tolist(), np.arange(plan.stations), np.ones(plan.stations))
    # Equal counts, not equal areas: one far site would otherwise squeeze a whole city into one tile.
    side = math.isqrt(MAX_PLACES)
    east, north = plan.positions.T
    tiles = np.empty(plan.stations, np.intp)
    for column, strip in enumerate(np.array_split(east.argsort(kind="stable"), side)):
        for row, members in enumerate(np.array_split(strip[north[strip].argsort(kind="stable")], side)):
            tiles[members] = column * side + row
    names = [f"tile {column},{row}" for column in range(side) for row in range(side)]
    return Places(names, tiles, np.bincount(tiles))
