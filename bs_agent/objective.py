"""What the user wants stations to minimise."""

from pydantic import Field

from simclock.settings import Settings


class ObjectiveSettings(Settings):
    """What each outcome costs, where a blocked new call costs 1."""

    handoff: float = Field(1, ge=0, le=1000)
    """The cost of a call that is blocked at a hand-off, or dropped."""
    move: float = Field(0, ge=0, le=1000)
    """The cost of moving a call to another channel."""
