"""Named arrays that do not depend on placement: a checkpoint's contents, or inputs read from the user's files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from simclock.arrays import Array


@dataclass(frozen=True)
class State:
    rows: dict[str, Array] = field(default_factory=dict)  # one row per station
    whole: dict[str, Array] = field(default_factory=dict)  # the same for every station, or a controller's own

    def take(self, stations: Array) -> "State":
        """The rows of some stations only, in the order given."""
        return State({name: rows[stations] for name, rows in self.rows.items()}, self.whole)

    def __or__(self, other: "State") -> "State":
        return State(self.rows | other.rows, self.whole | other.whole)


def gather(stations: Sequence[Array], parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """Put hosts' rows in station order. A second axis that grew on some hosts only is padded with zeros."""
    gathered = {}
    for name, sample in parts[0].items():
        widths = np.max([part[name].shape[1:] for part in parts], axis=0).astype(int)
        gathered[name] = rows = np.zeros((sum(map(len, stations)), *widths), sample.dtype)
        for index, part in zip(stations, parts, strict=True):
            rows[(index, *map(slice, part[name].shape[1:]))] = part[name]
    return gathered


def merge(stations: Sequence[Array], states: Sequence[State]) -> State:
    """The whole network's state, from each host's own stations and their state."""
    return State(gather(stations, [state.rows for state in states]), states[0].whole)
