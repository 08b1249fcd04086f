"""A backend is all the hosts of one run, wherever they are."""

from collections.abc import Callable, Mapping
from typing import Protocol

from bs_agent.host.state import State
from bsemu.backends.job import Health, Sample, Side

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
