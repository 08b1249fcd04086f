"""What a policy for calls is: settings that build a compiled named tuple with these methods."""

from typing import Any, ClassVar, Literal, Protocol, get_args

from pydantic import Field

from bs_agent.calls.spectrum import Spectrum
from bs_agent.service import PolicySettings
from simclock.arrays import Record
from simclock.events import Event
from simclock.jit.kernel import jit_methods_with

ServerRule = Literal["own", "best", "retry", "eligible"]
SERVER_RULES = get_args(ServerRule)


class CallPolicy(Protocol):
    """A choice is among `spectrum.candidates[:count]`, of which there is at least one; a policy may overwrite them."""

    def choose_take(self, spectrum: Spectrum, event: Event, count: Any) -> Any:
        """Which eligible channel an arriving call gets, or NO_CHANNEL to block it. Candidates are in rising order."""

    def choose_release(self, spectrum: Spectrum, event: Event, count: Any, freed: Any) -> Any:
        """Which held channel the station gives up when a call leaves `freed`. The call on it moves there."""
        return freed

    def worth(self, spectrum: Spectrum, event: Event, count: Any) -> Any:
        """For a shared call: how good the best candidate is. It goes to `choose_server` with the station's offer."""
        return 0.0

    def choose_server(self, spectrum: Spectrum, event: Event, count: Any, here: Record, there: Record) -> Any:
        """Whether a shared call goes to `event["other"]`. Both offers have `channels`, at least one, and `worth`."""
        return there["channels"] > here["channels"]

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        """Called at each arrival and departure, before any choice."""

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        """Called once the station has taken the channel (+1), given it up (−1) or blocked a call (0)."""

    def on_block(self, spectrum: Spectrum, event: Event) -> bool | None:
        """Called in place of `choose_take` where no channel may be taken. True leaves the loop, as ASK does."""

    def on_timer(self, spectrum: Spectrum, event: Event) -> bool | None:
        """Called at each station as often as its settings' `timer_us` says, from time zero. True leaves the loop."""

    def track(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        """Called instead of `learn` where the station could not reach the controller: there is nothing to learn."""


# Marks a policy's class, which gets the defaults above for the methods that it leaves out.
call_policy = jit_methods_with(
    CallPolicy, "choose_release", "worth", "choose_server", "observe", "learn", "on_block", "on_timer", "track"
)


class CallPolicySettings(PolicySettings):
    rings: ClassVar[int] = 1
    nominal_only: ClassVar[bool] = False  # whether only a station's nominal channels are candidates
    knows_sinr: ClassVar[bool] = False  # whether it works under that rule, where `Spectrum.users` counts no holders
    needs_radio: ClassVar[bool] = False

    guard: int = Field(0, ge=0)
    """Guard channels: a new call is blocked unless more than this many are eligible. Hand-offs may take them."""
    server_rule: ServerRule = "own"
    """Which station gets a shared call: the best server, the second if the best has no channel, the one with more
    eligible channels, or the policy's own choice."""

    def max_moves(self) -> int:
        """How many calls at other stations one event may move; see `bs_agent.calls.moves`."""
        return 0
