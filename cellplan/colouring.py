"""Proper colourings of the interference graph."""

import numpy as np

from cellplan.graph import Graph
from cellplan.hexagonal import reuse_classes
from simclock.arrays import Array
from simclock.jit.kernel import kernel

_STATIONS_AT_ONCE = 4096
_RECOLOURINGS = 8


def is_proper(colours: Array, interference: Graph) -> bool:
    """Whether no two interferers share a colour."""
    sizes = interference.sizes()
    for first in range(0, len(colours), _STATIONS_AT_ONCE):
        last = min(first + _STATIONS_AT_ONCE, len(colours))
        others = interference.members[interference.starts[first] : interference.starts[last]]
        if (np.repeat(colours[first:last], sizes[first:last]) == colours[others]).any():
            return False
    return True


def lattice_colours(axial: Array, reuse_distance: int) -> Array:
    return np.unique(reuse_classes(axial, reuse_distance), return_inverse=True)[1].astype(np.int32)


def greedy_colours(interference: Graph) -> Array:
    """Colour crowded stations first, and then again by falling colour, which never needs more colours."""
    sizes = rank = interference.sizes()
    for _ in range(_RECOLOURINGS + 1):
        colours = np.full(len(sizes), -1, np.int32)
        _first_fit(interference, np.argsort(-rank, kind="stable"), colours, np.full(sizes.max() + 2, -1))
        rank = colours
    return colours


@kernel
def _first_fit(interference: Graph, order: Array, colours: Array, barred_at: Array) -> None:
    """Give each station in turn the lowest colour that no interferer has."""
    for station in order:
        for entry in range(interference.starts[station], interference.starts[station + 1]):
            barred_at[colours[interference.members[entry]]] = station
        colour = 0
        while barred_at[colour] == station:
            colour += 1
        colours[station] = colour
