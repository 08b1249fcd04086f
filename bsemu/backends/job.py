"""What a backend is asked to do, the methods that it has, and what it tells the run's observers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bsemu.world import World
from simclock.arrays import Array

BackendName = Literal["local", "zmq", "ray"]
Side = Literal["stations", "controller"]

# Gives the stations' state as it was. Most snapshots are never used, so the work waits for this call.
Snapshot = Callable[[], dict[Side, State]]

_MAX_NAMED = 3


@dataclass(frozen=True)
class Rendezvous:
    """Where the clock waits for stations and a controller that someone else starts."""

    address: str  # HOST:PORT to listen on
    key_file: Path  # made if it is missing
    deadline_s: float  # how long a missing host is waited for
    health_file: Path | None = None  # touched every second or so


@dataclass(frozen=True)
class Job:
    world: World
    controller: World | None = None  # the same network and traffic under a centralized agent
    backend: BackendName = "local"
    hosts: int | None = None  # None: the backend's default
    speed: float | None = None  # simulated seconds per wall second; None: as fast as possible
    window_us: int | None = None  # None: the clock chooses
    trace: bool = False
    checkpoints: Path | None = None  # the folder that they are written to
    resume: bool = False  # go on from the checkpoint in that folder
    keep_state: bool = False  # return the final state, for its learned weights
    rendezvous: Rendezvous | None = None  # with "zmq": start no process, and wait for daemons instead

    @property
    def worlds(self) -> dict[Side, World]:
        if self.controller is None:
            return {"stations": self.world}
        return {"stations": self.world, "controller": self.controller}


@dataclass(frozen=True)
class Health:
    """How the emulator itself is doing. None of this is part of the result, and no counter steps back."""

    hosts: int
    hosts_up: int
    recoveries: int = 0
    waiting_seconds: float = 0.0  # on peers, summed over hosts
    messages_sent: int = 0  # between hosts
    bytes_sent: int = 0


@dataclass(frozen=True)
class Sample:
    """The network at a window's end. Windows end with the warm-up, around the busy hour and at each sample time."""

    time_us: int
    counters: dict[Side, Counters]
    trace: Array | None  # the rows of `bs_agent.host.trace.TRACE` since the last sample, in event order


class Observer:
    """Watches a run. The backend calls it from one thread; each method does nothing unless overridden."""

    name = ""  # under which its mark is kept in a checkpoint

    def on_sample(self, sample: Sample) -> None:
        """Called for time zero, at every sample time, and at the end of other windows when that costs little.

        After `rewind`, it is called again for the times that follow the mark.
        """

    def on_health(self, health: Health) -> None:
        """Called with every sample, and when a host comes or goes."""

    def mark(self) -> dict[str, Array]:
        """Flush, and return what `rewind` needs to come back to the latest sample, in another process too.

        The first mark is made before the sample at time zero.
        """
        return {}

    def rewind(self, mark: dict[str, Array]) -> None:
        """Forget all that came after the mark, to which its `time_us` has been added. A resumed run begins here."""


@dataclass(frozen=True)
class Outcome:
    hosts: int
    run_seconds: float  # wall time from the first window to the last
    final: Sample
    states: dict[Side, State] = field(default_factory=dict)  # with `keep_state`


def join_few(names: list[str], separator: str = ", ") -> str:
    rest = [f"and {len(names) - _MAX_NAMED} more"] if len(names) > _MAX_NAMED else []
    return separator.join(names[:_MAX_NAMED] + rest)


class HostLost(Exception):
    """Hosts died or froze, and the backend must be started again."""

    def __init__(self, fates: Mapping[str, str]) -> None:
        super().__init__(join_few([f"{host} {fate}" for host, fate in fates.items()], "; "))
        self.fates = fates


class Backend(Protocol):
    """All the hosts of one run, wherever they are. Any method may raise `HostLost`."""

    @property
    def health(self) -> Health: ...

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        """Build every host anew, from the states if there are any."""

    def run(self, until_us: int) -> None:
        """Run one window."""

    def sample(self) -> Sample: ...

    def snapshot(self) -> Snapshot: ...

    def rest(self, seconds: float) -> None: ...
