"""The gradient estimator of Combes et al. (2013): equations 7 and 8, or with a local cost 15 and 16.

    z ← βz + ∇log π        Δ ← Δ + (r·z − Δ) / (t + 1)

The slides run these at each step of a uniformised chain. Between two decisions of a zone z only decays, so those
steps are summed at once, with the cost r at its mean over them: that is all a neighbour's report tells of it.
With Λ steps a second, β = 1 − 1/(Λ·memory).
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.flows.policies.local_pg.softmax import (
    WEIGHTS,
    Gradients,
    Softmax,
    SoftmaxAgent,
    SoftmaxSettings,
    features,
    shared_index,
)
from bs_agent.flows.policy import KEEP
from bs_agent.host.model import Memory
from bs_agent.learning.optimiser import RmsProp, toward
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import exp
from simclock.settings import SECOND_US

_DEFAULT_STEP = 0.002
_SQUARE_WEIGHT = 0.1
_COST_WEIGHT = 0.02

HISTORY = np.dtype([("time_s", np.float64), ("cost", np.float64), ("mean_square", np.float64)])


@jit_methods
class Eligibility(NamedTuple):
    softmax: Softmax
    gradients: Gradients
    optimiser: RmsProp
    learn_after_s: float
    memory_s: float
    traces: Array  # z
    history: Array  # per zone, as of its last decision
    mean_cost: Array

    def choose(self, loads: Array, event: Event, zone: Any, cost: Any) -> Any:
        """Credit the zone's earlier choices with the cost, which runs from time zero; then choose."""
        station, shared, time_s = event["station"], shared_index(zone), loads[event["station"]]["time_s"]
        self.credit(station, shared, time_s, cost)
        length = self.gradients.close_period(station, shared, time_s)
        if length >= 0:
            self.descend(station, shared, length, time_s >= self.learn_after_s)
        chance, seen = self.softmax.chance_to_keep(loads, event, zone), features(loads, event)
        verdict = self.softmax.draw(event, chance)
        for place in range(WEIGHTS):
            self.traces[station, shared, place] += ((verdict == KEEP) - chance) * seen[place]
        return verdict

    def credit(self, station: Any, shared: Any, time_s: Any, cost: Any) -> None:
        history = self.history[station, shared]
        if time_s <= history["time_s"]:
            return
        mean_cost = (cost - history["cost"]) / (time_s - history["time_s"])
        decay = exp(max((history["time_s"] - time_s) / self.memory_s, -40.0))
        for place in range(WEIGHTS):
            trace = self.traces[station, shared, place]
            self.gradients.sums[station, shared, place] += mean_cost * trace * self.memory_s * (1 - decay)
            self.traces[station, shared, place] = trace * decay
        history["time_s"], history["cost"] = time_s, cost
        self.mean_cost[station] = toward(self.mean_cost[station], mean_cost, _COST_WEIGHT)

    def descend(self, station: Any, shared: Any, length: Any, is_learning: bool) -> None:
        """The slides give no step size, so the gradient is divided by its usual length."""
        history = self.history[station, shared]
        history["mean_square"] = toward(history["mean_square"], length * length, _SQUARE_WEIGHT)
        scale = self.optimiser.change(1.0, history["mean_square"], 0)
        for place in range(WEIGHTS if is_learning else 0):
            self.softmax.weights[station, shared, place] -= scale * self.gradients.sums[station, shared, place]
        self.gradients.clear(station, shared)


def add_eligibility(agent: SoftmaxAgent, settings: SoftmaxSettings) -> Eligibility:
    estimator = Eligibility(
        softmax=agent.softmax,
        gradients=agent.gradients,
        optimiser=RmsProp(_DEFAULT_STEP if settings.step is None else float(settings.step), 1.0, floor=1e-30),
        learn_after_s=settings.learn_after / SECOND_US,
        memory_s=settings.memory / SECOND_US,
        traces=np.zeros_like(agent.gradients.sums),
        history=np.zeros(agent.gradients.periods.shape, HISTORY),
        mean_cost=agent.mean_cost,
    )
    agent.memory |= Memory(private={"traces": estimator.traces}) | Memory.of_fields(estimator.history, "zone.")
    return estimator
