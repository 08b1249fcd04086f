"""What the front needs to know of a service and its policies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from bs_agent.measures import Metric, Reading
from bs_agent.state import State
from cellplan.plan import CellPlan
from simclock.settings import Settings
from simclock.traffic import TrafficSettings

if TYPE_CHECKING:
    from collections.abc import Callable

    from bs_agent.backhaul.settings import BackhaulSettings
    from bs_agent.model import Model
    from bs_agent.piece import Piece


class PolicySettings(Settings):
    """A policy's name and parameters. The first line of a subclass's docstring is shown by `bsemu policies`."""

    centralized: ClassVar[bool] = False  # whether it sees the whole network, and so runs on one host

    name: str

    def reach(self, reuse_distance: int) -> int:
        """From how many hops away the policy reads reports."""
        return reuse_distance - 1

    def inputs(self, plan: CellPlan) -> State:
        """Read the user's files. This runs beside the clock; hosts find the result in `Piece.given`."""
        return State()


@dataclass(frozen=True)
class Setup:
    """The settings that a host runs by."""

    seed: int
    traffic: TrafficSettings
    policy: PolicySettings
    backhaul: "BackhaulSettings"
    trace: bool = False


@dataclass(frozen=True)
class Service:
    """Calls or flows."""

    name: str
    traffic: type[TrafficSettings]
    compared: tuple[str, ...]  # the policies that `compare` takes by default
    readings: tuple[Reading, ...]  # always with the counter "events"
    metrics: tuple[Metric, ...]
    trace_actions: tuple[str, ...]  # the names of a trace row's action codes
    reach: "Callable[[Setup, int], int]"  # hops, given the reuse distance
    build: "Callable[[Setup, Piece], Model]"
    inputs: "Callable[[Setup, CellPlan], State]"  # checks the settings against the plan, and reads files


# A policy's name, and its settings class as "module:Class", so that only the one in use is imported.
Registry = Mapping[str, str]
