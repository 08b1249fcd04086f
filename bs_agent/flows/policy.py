"""What a policy for flows is: settings that build a compiled named tuple with these methods."""

from typing import Any, ClassVar, Protocol

from bs_agent.flows.traffic import DECIDE, key_of
from bs_agent.flows.zones import Zones
from bs_agent.service import PolicySettings
from simclock.arrays import Array
from simclock.events import TIMER, Event
from simclock.jit.kernel import inline, jit_methods_with
from simclock.streams import Key, uniform

KEEP, PASS = 0, 1  # The zone's owner serves the flow, or the other station does.
NO_VERDICT = -1


class FlowPolicy(Protocol):
    """`loads` has a `bs_agent.flows.queues.LOAD` per station. Under a slow backhaul, the other's may be old."""

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        """KEEP or PASS, for a flow in this zone of `event["station"]`. It and `event["other"]` are both up."""

    def learn(self, loads: Array, zones: Zones, event: Event, verdict: Any) -> None:
        """Called after each of a station's events, except TIMER. Only DECIDE and ADMIT have a verdict."""

    def on_timer(self, loads: Array, zones: Zones, event: Event) -> bool | None:
        """Called at each station as often as its settings' `timer_us` says, from time zero. True leaves the loop."""

    def consults(self, event: Event) -> bool:
        """Whether the policy reads neighbours' reports at this event."""
        return event["kind"] == DECIDE or event["kind"] == TIMER


# Marks a policy's class, which gets the defaults above for the methods that it leaves out.
flow_policy = jit_methods_with(FlowPolicy, "learn", "on_timer", "consults")


@inline
def cheaper(here: Any, there: Any, event: Event, key: Key) -> Any:
    """The verdict for the station with the lower cost. Ties are broken at random."""
    tossed = uniform(key_of(event, key), 0) < 0.5
    return PASS if (there < here) | ((there == here) & tossed) else KEEP


class FlowPolicySettings(PolicySettings):
    reads_load: ClassVar[bool] = True  # whether a decision needs the other station's report, and so waits for it

    def knows_radio(self) -> bool:
        """Whether it can decide for flows that each have rates of their own."""
        return True
