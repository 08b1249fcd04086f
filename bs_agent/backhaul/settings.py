"""The keys of [backhaul]."""

from typing import Literal

from pydantic import Field

from simclock.settings import Duration, PositiveDuration, Settings, duration


class BackhaulSettings(Settings):
    delay: Duration = duration("0ms")
    """One way, between any two stations or a station and the controller."""
    loss: float = Field(0.0, ge=0, le=1)
    """The chance that a message is lost, drawn for each link separately."""
    retry: PositiveDuration = duration("50ms")
    """How often an unanswered claim or question is repeated; each round trip, if that is longer."""
    setup_limit: PositiveDuration = duration("1s")
    """How long a call may wait for its channel, or a flow for its station. At most 200 retries may fit in it."""
    refresh: PositiveDuration = duration("2s")
    """How often a station repeats its latest report."""
    lease: PositiveDuration = duration("15min")
    """How long a station may keep a borrowed channel while it is out of touch with an interferer.
    It must be at least ten times the sum of `delay` and `refresh`, and three times `setup_limit`."""
    protocol: Literal["claims", "optimistic"] = "claims"
    """"optimistic" acts on stale reports without asking: nothing waits, and collisions are `reuse_violations`."""

    @property
    def one_way_us(self) -> int:
        """An imperfect link takes some time, so that no message arrives at the instant that it was sent."""
        return max(self.delay, 1)
