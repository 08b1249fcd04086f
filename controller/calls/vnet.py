"""AA-VNet (Sørnes 2018, algorithms 2 to 4): a linear afterstate value, learned for average reward by TDC."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum
from bs_agent.calls.traffic import LEAVE
from bs_agent.measures import Tally
from bs_agent.model import Agent, Memory
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.state import State
from bs_agent.weights import LearnerSettings
from cellplan.plan import CellPlan
from controller.calls.linear import LinearValue, dense_weights, linear_value
from simclock.arrays import Array
from simclock.errors import RunError
from simclock.events import Event
from simclock.maths import lowest_bit

RATES = np.dtype(
    [(name, np.float64) for name in ("calls", "average", "error", "step", "average_step", "correction_step")]
)


@call_policy
class Vnet(NamedTuple):
    value: LinearValue
    rates: Array  # one RATES
    decays: tuple[float, float, float]  # of the three steps, per event
    look_ahead: bool
    frozen: bool

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        chosen, best = spectrum.candidates[0], -np.inf
        for place in range(count if count > 1 else 0):
            worth = self.value.worth(spectrum, event["station"], spectrum.candidates[place], 0)
            chosen, best = (spectrum.candidates[place], worth) if worth > best else (chosen, best)
        return chosen

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        """The channel worth least; before a hand-off, the one that makes the best pair with the target's choice."""
        station, target = event["station"], event["other"]
        ahead = self.look_ahead and event["step"] == LEAVE
        otherwise = self.best_eligible(spectrum, target) if ahead else 0.0
        chosen, best, admits = NO_CHANNEL, -np.inf, False
        for place in range(count):
            channel = np.int64(spectrum.candidates[place])
            gain, arrival = -self.value.worth(spectrum, station, channel, 1), otherwise
            if ahead and spectrum.users_near(target, channel) == 1:
                spectrum.count_use(station, channel, -1)
                if spectrum.users_near(target, channel) == 0:
                    arrival = max(arrival, self.value.worth(spectrum, target, channel, 0))
                spectrum.count_use(station, channel, 1)
            admitted = arrival > -np.inf
            gain += arrival if admitted else 0.0
            if admitted > admits or (
                admitted == admits and (gain > best or (gain == best and channel < chosen))
            ):
                chosen, best, admits = channel, gain, admitted
        return freed if chosen == NO_CHANNEL else chosen

    def best_eligible(self, spectrum: Spectrum, station: Any) -> Any:
        best = -np.inf
        for word in range(spectrum.held.shape[1]):
            channels = spectrum.eligible_word(station, word)
            while channels:
                best = max(best, self.value.worth(spectrum, station, 64 * word + lowest_bit(channels), 0))
                channels &= channels - 1
        return best

    def learn(self, spectrum: Spectrum, event: Event, channel: Any, change: int) -> None:
        """Equations 5.2, 5.3, 5.8 and 5.9. The reward is the number of calls in progress."""
        rates = self.rates[0]
        rates["calls"] += change
        shift = self.value.measure(spectrum, event["station"], channel, change)
        error = rates["error"] = rates["calls"] - rates["average"] + shift.weights
        expected = self.value.sums[0]["correction_by_features"]
        step = 0.0 if self.frozen else 2 * rates["step"]
        steps = (
            step * error,
            -step * expected,
            step * rates["average"],
            rates["correction_step"] * (error - expected),
        )
        self.value.update(spectrum, event["station"], channel, change, shift, steps)
        rates["average"] += rates["average_step"] * error
        rates["step"] = max(rates["step"] * self.decays[0], 1e-30)
        rates["average_step"] = max(rates["average_step"] * self.decays[1], 1e-30)
        rates["correction_step"] = max(rates["correction_step"] * self.decays[2], 1e-30)


class _VnetAgent(Agent):
    def readings(self) -> Tally:
        rates, sums = self.policy.rates[0], self.policy.value.sums[0]
        norms = np.linalg.norm(dense_weights(State(self.memory.private, self.memory.whole)), axis=1)
        if not np.isfinite(norms).all():
            raise RunError("the value network has diverged: a weight is not finite. Lower policy.step.")
        return {
            "local_reward": np.full(len(norms), rates["average"] / len(norms)),
            "weight_norm": norms,
            "gradient_norm": np.full(len(norms), abs(rates["error"]) * np.sqrt(sums["square"] / len(norms))),
        }


class AaVnetSettings(CallPolicySettings, LearnerSettings):
    """The thesis's best agent: a linear value network over the whole network, with hand-off look-ahead."""

    centralized: ClassVar[bool] = True

    def reach(self, reuse_distance: int) -> int:
        return 2 * (reuse_distance - 1)

    def learned(self, state: State) -> Array:
        return dense_weights(state)

    def weight_shape(self, plan: CellPlan) -> tuple[int, ...]:
        return (plan.channels + 1,)

    def build(self, setup: Setup, piece: Piece) -> Agent:
        value, memory = linear_value(piece)
        # The thesis's steps are for 49 stations and 70 channels, and diverge on more.
        scale = 49 / piece.own
        rates = np.array([(0, 0, 0, 2.52e-6 * scale, 0.06, 5e-6 * scale * (70 / piece.channels) ** 2)], RATES)
        first, second, third = (
            float(np.power(decay, scale)) for decay in (0.78**1e-4, 1 - 4.75e-5, 1 - 9e-4)
        )
        policy = Vnet(value, rates, (first, second, third), True, self.frozen)
        return _VnetAgent(policy, memory | Memory(whole={name: rates[name] for name in RATES.names or ()}))
