"""The value network of Sørnes (2018, algorithms 2 to 4), which values the state after each choice.

SB-VNet and AA-VNet are two of its settings. docs/baselines.md has the others.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policies.sarsa.choosing import Chooser
from bs_agent.calls.policy import call_policy
from bs_agent.calls.spectrum import Spectrum
from controller.calls.linear import LinearValue, Shift
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import inline
from simclock.jit.maths import exp
from simclock.settings import MINUTE_US

AVERAGE, MDP, SMDP = range(3)
SEMI, RESIDUAL, TDC = range(3)
# The tide is the mean of the calls over ten events per call: about five call durations, on any network.
_TIDE_EVENTS_PER_CALL = 10
_EBB_DEVIATIONS = 4
_NO_STEPS = (0.0, 0.0, 0.0, 0.0)
_LEAST_STEP = 1e-30  # Keeps the steps from decaying to subnormal numbers, which are slow.

# `average` is ρ, and the steps are α, αᴬ and αᴳ.
PROGRESS = np.dtype(
    [("last_us", np.int64)]
    + [
        (name, np.float64)
        for name in ("calls", "tide", "high_tide", "average", "error", "step", "average_step", "correction_step")
    ]
)


@call_policy
class Vnet(NamedTuple):
    value: LinearValue
    chooser: Chooser
    returns: int
    gradient: int
    discount: float  # γ, per event; 1 for average reward
    discount_per_us: float  # β
    decays: tuple[float, float, float]  # of the three steps, per event
    max_gains: tuple[float, float]  # how much of its own error one step of θ, and one of v, may remove
    learns_from_us: int
    pauses: bool
    progress: Array  # one PROGRESS

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.chooser.take(self.value, spectrum, event, count)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        return self.chooser.release(self.value, self.value, 1.0, spectrum, event, count)

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.follow(spectrum, event, channel, change, event["time_us"] >= self.learns_from_us)

    def track(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        self.follow(spectrum, event, channel, change, False)

    def follow(self, spectrum: Spectrum, event: Event, channel: Any, change: int, learning: bool) -> None:
        progress = self.progress[0]
        progress["calls"] += change
        learning &= not (self.pauses and self.is_ebbing())
        reward, discount = self.reward_and_discount(event)
        shift = self.value.measure(spectrum, event["station"], channel, change)
        error = progress["error"] = reward + discount * shift.weights - (1 - discount) * self.value.sums[0]["value"]
        steps = self.steps(error, discount, shift) if learning else _NO_STEPS
        self.value.update(spectrum, event["station"], channel, change, shift, steps)
        progress["average"] += progress["average_step"] * error if self.returns == AVERAGE else 0.0
        progress["step"] = max(progress["step"] * self.decays[0], _LEAST_STEP)
        progress["average_step"] = max(progress["average_step"] * self.decays[1], _LEAST_STEP)
        progress["correction_step"] = max(progress["correction_step"] * self.decays[2], _LEAST_STEP)

    def is_ebbing(self) -> bool:
        """Whether the network carries fewer calls than it once did, by more than chance would explain.

        Steps taken as it drains make eligible channels look like a loss, which later ones cannot undo.
        """
        progress = self.progress[0]
        progress["tide"] += (progress["calls"] - progress["tide"]) / (_TIDE_EVENTS_PER_CALL * progress["tide"] + 1)
        progress["high_tide"] = max(progress["high_tide"], progress["tide"])
        shortfall = progress["high_tide"] - progress["calls"]
        return shortfall > 0 and shortfall**2 > _EBB_DEVIATIONS**2 * progress["high_tide"]

    def reward_and_discount(self, event: Event) -> tuple[Any, Any]:
        """Equations 5.1 and 5.2, from the calls in progress. The sojourn is the one that this event ends."""
        progress = self.progress[0]
        if self.returns != SMDP:
            return progress["calls"] - progress["average"], self.discount
        discount = exp((progress["last_us"] - event["time_us"]) * self.discount_per_us)
        progress["last_us"] = event["time_us"]
        return progress["calls"] * (1 - discount) / (self.discount_per_us * MINUTE_US), discount

    def steps(self, error: Any, discount: Any, shift: Shift) -> tuple[Any, Any, Any, Any]:
        """Equations 4.6, 4.8, and 5.6 to 5.9, as the multiples of x, x′ and 1 for θ, and of x for v."""
        progress, sums = self.progress[0], self.value.sums[0]
        # x·(x − γx′), or for a residual gradient (x − γx′)²: by how much a step of 1 changes the error.
        gain = (1 - discount) * sums["square"] - discount * shift.features
        if self.gradient == RESIDUAL:
            gain = (1 - discount) * (gain - discount * shift.features) + discount**2 * shift.itself
        step = _capped(2 * progress["step"], abs(gain), self.max_gains[0])
        if self.gradient != TDC:
            return step * error, -step * discount * error if self.gradient == RESIDUAL else 0.0, 0.0, 0.0
        expected = sums["correction_by_features"]
        correction = _capped(progress["correction_step"], sums["square"], self.max_gains[1]) * (error - expected)
        return step * error, -step * discount * expected, step * progress["average"], correction


@inline
def _capped(step: Any, gain: Any, most: float) -> Any:
    return most / gain if step * gain > most else step
