"""A crew is all the hosts of one run, wherever they are."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from bs_agent.measures import Tally
from bs_agent.state import State
from bsemu.backends.job import Cut, Health, Side
from simclock.arrays import Array

# Gives the stations' state as it was. Most snapshots are never used, so the work waits for this call.
Snapshot = Callable[[], dict[Side, State]]

_MOST_NAMED = 3


def listed(names: list[str], separator: str = ", ") -> str:
    rest = [f"and {len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
    return separator.join(names[:_MOST_NAMED] + rest)


class HostLost(Exception):
    """Hosts died or froze, and the crew must be started again."""

    def __init__(self, fates: Mapping[str, str]) -> None:
        super().__init__(listed([f"{host} {fate}" for host, fate in fates.items()], "; "))
        self.fates = fates


class Collator:
    """Puts hosts' tallies in station order. It does what `gather` does, in the time that every cut can afford."""

    def __init__(self, stations: Sequence[Array]) -> None:
        self.stations = stations
        self._order = np.argsort(np.concatenate(stations))

    def __call__(self, parts: Sequence[Tally]) -> Tally:
        if len(parts) == 1:
            return {name: rows.take(self._order, axis=0) for name, rows in parts[0].items()}
        return self([{name: np.concatenate([part[name] for part in parts]) for name in parts[0]}])


class Crew(Protocol):
    """Any method may raise `HostLost`."""

    @property
    def health(self) -> Health: ...

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        """Build every host anew, from the states if there are any."""

    def run(self, until_us: int) -> None:
        """Run one window."""

    def cut(self) -> Cut: ...

    def snapshot(self) -> Snapshot: ...

    def rest(self, seconds: float) -> None: ...
