"""A crew is all the hosts of one run, wherever they are."""

from collections.abc import Mapping
from typing import Protocol

from bs_agent.state import State
from bsemu.backends.job import Cut, Health, Side

_MOST_NAMED = 3


def listed(names: list[str], separator: str = ", ") -> str:
    rest = [f"and {len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
    return separator.join(names[:_MOST_NAMED] + rest)


class HostLost(Exception):
    """Hosts died or froze, and the crew must be started again."""

    def __init__(self, fates: Mapping[str, str]) -> None:
        super().__init__(listed([f"{host} {fate}" for host, fate in fates.items()], "; "))
        self.fates = fates


class Crew(Protocol):
    """Any method may raise `HostLost`."""

    @property
    def health(self) -> Health: ...

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        """Build every host anew, from the states if there are any."""

    def run(self, until_us: int) -> None:
        """Run one window."""

    def cut(self) -> Cut: ...

    def snapshot(self) -> dict[Side, State]: ...

    def rest(self, seconds: float) -> None: ...
