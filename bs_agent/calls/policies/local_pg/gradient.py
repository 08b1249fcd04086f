"""How a station's weights follow the policy gradient of the blocking around it.

This is the distributed estimator of Combes et al. (2013, equations 15 and 16), with a baseline, a potential, and
weights averaged between neighbours. docs/policies.md has the equations.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.sets import StationSets
from bs_agent.learning.optimiser import RmsProp, toward
from cellplan.graph import Graph
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import count_bits, exp
from simclock.jit.simd import Vector, below, put, row16, row64
from simclock.settings import MINUTE_US

# A station with e eligible channels has the potential −sum(_SCARCITY[e:]), in thousandths of a blocked call.
_SCARCITY = (400, 220, 140, 90, 60, 40, 20, 15, 15)
BASELINE_US = 30 * MINUTE_US
_SQUARE_WEIGHT = 0.002
TINY = np.float32(1e-15)  # Keeps idle lanes from decaying to subnormal numbers, which are slow.
TRACE, SQUARE = range(2)

HISTORY = np.dtype(
    [
        ("last_us", np.int64),
        ("steps", np.int64),
        ("blocked", np.int64),
        ("scarcity", np.int64),
        ("reward_per_us", np.float64),
        # These two are for `ContentionEstimate`, and lie here to be read in the same line of the processor's cache.
        ("reviewed_us", np.int64),
        ("arrivals", np.int64),
    ]
)


@jit_methods
class Gradient(NamedTuple):
    optimiser: RmsProp
    averaging: float
    forgetting_per_us: float
    interferers: Graph
    weights: Array  # reported
    traces: Array  # per owned station: the eligibility trace z, and the mean square of the gradient
    history: Array

    def is_on(self) -> bool:
        return self.optimiser.step != 0

    def norms(self) -> Array:
        return np.sqrt(self.traces[:, SQUARE].sum(axis=1))

    def credit(self, station: Any, score: Vector, of_options: Vector) -> None:
        """Add a choice's ∇log π to the trace. The weights of the options are learned only in training."""
        put(self.traces, (station, TRACE), row16(self.traces, (station, TRACE)) + score)

    def pay(self, event: Event, blocked: bool, moved: bool) -> None:
        """The station counts its blocked calls itself."""

    def climb(self, spectrum: Spectrum, station: Any, time_us: Any, drawn: float) -> None:
        """Take a step for what has happened since the last. The uniform draw picks whom to average with."""
        history = self.history[station]
        elapsed_us = time_us - history["last_us"]
        advantage = self.advantage(spectrum, station, elapsed_us)
        history["last_us"] = time_us
        history["steps"] += 1

        trace, square = row16(self.traces, (station, TRACE)), row16(self.traces, (station, SQUARE))
        gradient = trace * np.float32(advantage)
        square = toward(square, gradient * gradient, np.float32(max(_SQUARE_WEIGHT, 1 / history["steps"])))
        weights = row16(self.weights, station) + self.optimiser.change(gradient, square, history["steps"])
        neighbour = row16(self.weights, self.any_interferer(station, drawn))
        put(self.weights, station, toward(weights, neighbour, np.float32(self.averaging)))
        kept = np.float32(exp(-elapsed_us * self.forgetting_per_us))
        put(self.traces, (station, TRACE), trace * kept + TINY)
        put(self.traces, (station, SQUARE), square)

    def advantage(self, spectrum: Spectrum, station: Any, elapsed_us: Any) -> float:
        """The reward since the last step, less its usual rate, plus the change in the potential."""
        history = self.history[station]
        blocked, scarcity = spectrum.blocked_nearby(station), scarcity_in(spectrum, spectrum.near, station)
        surprise = np.int32(history["blocked"] - blocked) - history["reward_per_us"] * elapsed_us
        relief = history["scarcity"] - scarcity
        history["reward_per_us"] += surprise / (BASELINE_US + elapsed_us)
        history["blocked"], history["scarcity"] = blocked, scarcity
        return surprise + relief * 0.001

    def any_interferer(self, station: Any, drawn: float) -> Any:
        first = np.int64(self.interferers.starts[station])
        count = self.interferers.starts[np.int64(station) + 1] - first
        return self.interferers.members[first + np.int64(drawn * count)] if count else station


@inline
def scarcity_in(spectrum: Spectrum, sets: StationSets, station: Any) -> Any:
    """How short of channels the stations in a station's set are, in thousandths of a blocked call."""
    scarcity = np.int64(0)
    for part in sets.parts_of(station):
        eligible, near = row64(spectrum.eligible, sets.blocks[part]), sets.masks[part, 0]
        for channels in range(len(_SCARCITY)):
            scarcity += _SCARCITY[channels] * count_bits(below(eligible, channels + 1) & near)
    return scarcity
