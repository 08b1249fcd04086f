"""A crew is all the hosts of one run, wherever they are."""

from typing import Protocol

from bs_agent.state import State
from bsemu.backends.job import Cut, Health, Side


class HostLost(Exception):
    """A host died or froze, and the crew must be started again. The message names it."""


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
