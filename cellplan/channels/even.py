"""A nominal plan that ignores load.

The interference graph is coloured, each colour gets a share of the channels, and any that are left are handed out.
"""

import numpy as np

from cellplan.channels.sets import sets_of
from cellplan.graph import Graph
from cellplan.hexagonal import reuse_classes
from simclock.arrays import Array
from simclock.jit.kernel import inline, kernel

_STATIONS_AT_ONCE = 4096
_RECOLOURINGS = 8
_ROUNDS = 100  # Twice as many rounds lower the blocking in a city by only 0.2 percentage points.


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
    """Colour the stations with most interferers first, then recolour from the highest colour down.

    This is iterated greedy colouring, in which a further pass never needs more colours.
    """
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


def share_by_colour(colours: Array, channels: int) -> Array:
    """Give each colour a run of channels, as equal in length as can be."""
    count = int(colours.max()) + 1
    shares = channels // count + (np.arange(count) < channels % count)
    return sets_of(np.repeat(np.arange(count), shares), np.arange(channels), (count, channels))[colours]


def assign_spare_channels(nominal: Array, interference: Graph, channels: int) -> None:
    """Hand out the channels that a colouring leaves unused, until no station could have one more.

    In each round a station takes a channel that is nominal at no interferer. Failing that, it takes one from
    an interferer that has more channels and is the only one to hold it. That evens the shares, and frees channels.
    """
    every = share_by_colour(np.zeros(1, np.int32), channels)[0]
    counts = np.bitwise_count(nominal).sum(axis=1, dtype=np.int64)
    _exchange_channels(interference, every, counts, nominal)


@kernel
def _exchange_channels(interference: Graph, every: Array, counts: Array, nominal: Array) -> None:
    for turn in range(_ROUNDS + 1):
        for station in range(len(counts)):
            interferers = interference.members[interference.starts[station] : interference.starts[station + 1]]
            for word in range(len(every)):
                held = nominal[:, word]
                once, twice = _holders(interferers, held)
                spare = every[word] & ~(once | held[station])
                if turn == _ROUNDS:
                    held[station] |= spare
                elif spare:
                    held[station] |= _one_of(spare, 0)
                    counts[station] += 1
                else:
                    donor = _best_donor(station, interferers, counts, held, ~twice, turn)
                    if donor != station:
                        channel = _one_of(held[donor] & ~twice, (37 * turn + 11 * station) % 64)
                        held[donor] ^= channel
                        held[station] |= channel
                        counts[donor] -= 1
                        counts[station] += 1


@inline
def _holders(interferers: Array, held: Array) -> tuple[np.uint64, np.uint64]:
    """The channels that at least one interferer has, and those that at least two have."""
    once = twice = np.uint64(0)
    for other in interferers:
        twice |= once & held[other]
        once |= held[other]
    return once, twice


@inline
def _best_donor(station: int, interferers: Array, counts: Array, held: Array, wanted: np.uint64, turn: int) -> int:
    """The interferer with most channels among those with a wanted one, or the station if none has more than it."""
    donor, most = station, 256 * counts[station] + 255
    for other in interferers:
        # The low bits break ties differently in each round, or two stations would pass a channel to and fro.
        score = 256 * counts[other] + ((np.int64(other) + 1) * (turn + 1) * 40_503 >> 8) % 256
        if held[other] & wanted and score > most:
            donor, most = other, score
    return donor


@inline
def _one_of(channels: np.uint64, first: int) -> np.uint64:
    """The lowest channel from `first` on, or else the lowest of all."""
    later = channels >> np.uint64(first) << np.uint64(first) or channels
    return later & ~(later - np.uint64(1))
