"""A station's estimate of the policy gradient of the cost around it.

This is the distributed estimator of Combes et al. (2013, equations 15 and 16), with a baseline and a potential.
docs/policies.md has the equations.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.costs import COST_UNIT, Costs, costs_of
from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.host.sets import StationSets
from bs_agent.objective import ObjectiveSettings
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import count_bits, exp
from simclock.jit.simd import Vector, below, put, row16, row64
from simclock.settings import MINUTE_US

# A station with e eligible channels has the potential −sum(_SCARCITY[e:]) / COST_UNIT.
_SCARCITY = (400, 220, 140, 90, 60, 40, 20, 15, 15)
_BASELINE_US = 30 * MINUTE_US
TINY = np.float32(1e-15)  # Keeps idle lanes from decaying to subnormal numbers, which are slow.

HISTORY = np.dtype(
    [
        ("last_us", np.int64),
        ("steps", np.int64),  # the station's events so far
        ("blocked", np.int64),
        ("surcharge", np.int64),
        ("scarcity", np.int64),
        ("reward_per_us", np.float64),
        # These two are for `ContentionEstimate`, and lie here to be read in the same line of the processor's cache.
        ("reviewed_us", np.int64),
        ("arrivals", np.int64),
    ]
)


@jit_methods
class Gradient(NamedTuple):
    """A trace or a sum has a row of 16 for the channels' features and, in training, a second one for the options."""

    forgetting_per_us: float
    costs: Costs
    traces: Array
    sums: Array
    fisher: Array  # per station, the sum of each score's outer product with itself
    score: Array
    history: Array

    def credit(self, station: Any, score: Vector, of_options: Vector, rows: int) -> None:
        """Add a choice's ∇log π to the trace."""
        put(self.score, 0, score)
        put(self.score, 1, of_options)
        for row in range(rows):
            put(self.traces, (station, row), row16(self.traces, (station, row)) + row16(self.score, row))
        for lane in range(np.uint64(self.fisher.shape[1])):
            for row in range(rows):
                product = row16(self.score, row) * self.score[lane >> np.uint64(4), lane & np.uint64(15)]
                put(self.fisher, (station, lane, row), row16(self.fisher, (station, lane, row)) + product)

    def advantage(self, spectrum: Spectrum, around: StationSets, station: Any, time_us: Any) -> float:
        """The reward since the station's last event, less its usual rate, plus the change in the potential."""
        history = self.history[station]
        elapsed_us = time_us - history["last_us"]
        reward, scarcity = self.costs.reward(spectrum, around, station, history), scarcity_in(spectrum, around, station)
        surprise, relief = reward - history["reward_per_us"] * elapsed_us, history["scarcity"] - scarcity
        history["reward_per_us"] += surprise / (min(time_us, _BASELINE_US) + elapsed_us + 1)
        history["scarcity"] = scarcity
        return surprise + relief * (1 / COST_UNIT)

    def add(self, station: Any, time_us: Any, advantage: float, rows: int) -> None:
        """Credit the earlier choices with the advantage."""
        history = self.history[station]
        kept = np.float32(exp((history["last_us"] - time_us) * self.forgetting_per_us))
        history["last_us"] = time_us
        history["steps"] += 1
        for row in range(rows):
            trace = row16(self.traces, (station, row))
            put(self.sums, (station, row), row16(self.sums, (station, row)) + trace * np.float32(advantage))
            put(self.traces, (station, row), trace * kept + TINY)


@inline
def scarcity_in(spectrum: Spectrum, sets: StationSets, station: Any) -> Any:
    """How short of channels the stations in a station's set are."""
    scarcity = np.int64(0)
    for part in sets.parts_of(station):
        eligible, near = row64(spectrum.eligible, sets.blocks[part]), sets.masks[part, 0]
        for channels in range(len(_SCARCITY)):
            scarcity += _SCARCITY[channels] * count_bits(below(eligible, channels + 1) & near)
    return scarcity


def new_gradient(
    partition: Partition, objective: ObjectiveSettings, memory_us: float, rows: int, prefix: str
) -> tuple[Gradient, Memory]:
    """With no `rows`, nothing is estimated. The sums and the Fisher matrix are kept under names with the prefix."""
    owned, (costs, of_costs) = partition.owned, costs_of(partition, objective if rows else ObjectiveSettings())
    gradient = Gradient(
        forgetting_per_us=1 / memory_us,
        costs=costs,
        traces=aligned_zeros((owned, rows, 16), np.float32),
        sums=aligned_zeros((owned, rows, 16), np.float32),
        fisher=aligned_zeros((owned, 16 * rows, rows, 16), np.float32),
        score=aligned_zeros((2, 16), np.float32),
        history=np.zeros(owned, HISTORY),
    )
    private = {"traces": gradient.traces, prefix + "gradient": gradient.sums, prefix + "fisher": gradient.fisher}
    return gradient, Memory(of_costs.reported, private if rows else {}) | Memory.of_fields(gradient.history, "learner.")
