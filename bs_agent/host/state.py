"""Named arrays that do not depend on placement: a checkpoint's contents, or inputs read from the user's files."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simclock.arrays import Array, spans


@dataclass(frozen=True)
class State:
    """A name "COUNT/FIELD" in `whole` holds a list for each station, end to end; `rows["COUNT"]` has their lengths."""

    rows: dict[str, Array] = field(default_factory=dict)  # one row per station
    whole: dict[str, Array] = field(default_factory=dict)  # the same for every station, or a controller's own

    def take(self, stations: Array) -> "State":
        """The rows of some stations only, in the order given."""
        lists = {name: self.whole[name][entries(self.rows[count], stations)] for name, count in self.lists().items()}
        return State({name: rows[stations] for name, rows in self.rows.items()}, self.whole | lists)

    def lists(self) -> dict[str, str]:
        """The name of each list, and of its lengths."""
        return {name: name.partition("/")[0] for name in self.whole if "/" in name}

    def __or__(self, other: "State") -> "State":
        return State(self.rows | other.rows, self.whole | other.whole)


def gather(stations: Sequence[Array], parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """Put hosts' rows in station order. A second axis that grew on some hosts only is padded with zeros."""
    if len(parts) == 1:  # This is several times as fast, which shows in every sample of a small network.
        order = np.empty(len(stations[0]), np.intp)
        order[stations[0]] = np.arange(len(order))
        return {name: rows.take(order, axis=0) for name, rows in parts[0].items()}
    gathered = {}
    for name, sample in parts[0].items():
        widths = map(max, zip(*(part[name].shape[1:] for part in parts), strict=True))
        gathered[name] = rows = np.zeros((sum(map(len, stations)), *widths), sample.dtype)
        for index, part in zip(stations, parts, strict=True):
            place: Any = (index, *map(slice, part[name].shape[1:]))
            rows[place] = part[name]
    return gathered


def merge(stations: Sequence[Array], states: Sequence[State]) -> State:
    """A copy of the whole network's state, from each host's owned stations and their state."""
    lists = {}
    for name, count in states[0].lists().items():
        in_order = entries(
            np.concatenate([state.rows[count] for state in states]), np.argsort(np.concatenate(stations))
        )
        lists[name] = np.concatenate([state.whole[name] for state in states])[in_order]
    return State(gather(stations, [state.rows for state in states]), deepcopy(states[0].whole | lists))


def entries(lengths: Array, stations: Array) -> Array:
    """Where these stations' lists lie, among lists of these lengths laid end to end."""
    return spans((np.cumsum(lengths) - lengths)[stations], lengths[stations])
