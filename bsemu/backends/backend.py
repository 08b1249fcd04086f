"""A backend is all the hosts of one run, wherever they are."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bsemu.backends.job import Health, Sample, Side
from simclock.arrays import Array

# Gives the stations' state as it was. Most snapshots are never used, so the work waits for this call.
Snapshot = Callable[[], dict[Side, State]]

_MAX_NAMED = 3


def join_few(names: list[str], separator: str = ", ") -> str:
    rest = [f"and {len(names) - _MAX_NAMED} more"] if len(names) > _MAX_NAMED else []
    return separator.join(names[:_MAX_NAMED] + rest)


class HostLost(Exception):
    """Hosts died or froze, and the backend must be started again."""

    def __init__(self, fates: Mapping[str, str]) -> None:
        super().__init__(join_few([f"{host} {fate}" for host, fate in fates.items()], "; "))
        self.fates = fates


class Collator:
    """Puts hosts' counters in station order. It does what `gather` does, in the time that every sample can afford."""

    def __init__(self, stations: Sequence[Array]) -> None:
        self.stations = stations
        self._order = np.argsort(np.concatenate(stations))

    def __call__(self, parts: Sequence[Counters]) -> Counters:
        if len(parts) == 1:
            return {name: rows.take(self._order, axis=0) for name, rows in parts[0].items()}
        return self([{name: np.concatenate([part[name] for part in parts]) for name in parts[0]}])


class Backend(Protocol):
    """Any method may raise `HostLost`."""

    @property
    def health(self) -> Health: ...

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        """Build every host anew, from the states if there are any."""

    def run(self, until_us: int) -> None:
        """Run one window."""

    def sample(self) -> Sample: ...

    def snapshot(self) -> Snapshot: ...

    def rest(self, seconds: float) -> None: ...
