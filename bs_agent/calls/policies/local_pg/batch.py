"""In training, stations keep their weights for a whole run, and add up the gradient of the cost around them.

One day's gradient is mostly noise, so a trace that is long enough to see a choice's effect is of use only here.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policies.local_pg.gradient import BASELINE_US, HISTORY, TINY, scarcity_in
from bs_agent.calls.spectrum import Spectrum
from bs_agent.calls.traffic import is_handoff
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.host.sets import BLOCK, NO_SET, StationSets, block_of, blocks_for, group, lane_of
from bs_agent.service import Setup
from simclock.arrays import Array, aligned_zeros
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import exp
from simclock.jit.simd import Vector, put, row16, row64, total, where

_UNIT = 1000  # Costs are whole numbers of so many parts of a blocked call, as scarcity is.
_MEMORY_CALLS = 1 / 3  # in mean call durations
_RINGS = 2


@jit_methods
class BatchGradient(NamedTuple):
    """A trace, a gradient or a score is two rows of 16: for the channels' features, and for the options."""

    forgetting_per_us: float
    handoff_cost: int
    move_cost: int
    around: StationSets
    costs: Array  # reported, (blocks, 64): each station's so far, which wrap at 32 bits
    traces: Array
    gradients: Array
    fisher: Array  # per station, the sum of each score's outer product with itself
    score: Array
    history: Array

    def is_on(self) -> bool:
        return True

    def norms(self) -> Array:
        return np.linalg.norm(self.gradients, axis=(1, 2))

    def credit(self, station: Any, score: Vector, of_options: Vector) -> None:
        put(self.score, 0, score)
        put(self.score, 1, of_options)
        for half in range(2):
            put(self.traces, (station, half), row16(self.traces, (station, half)) + row16(self.score, half))
        for row in range(32):
            size = self.score[row >> 4, row & 15]
            for half in range(2 if size != 0 else 0):
                product = row16(self.score, half) * size
                put(self.fisher, (station, row, half), row16(self.fisher, (station, row, half)) + product)

    def pay(self, event: Event, blocked: bool, moved: bool) -> None:
        cost = blocked * (self.handoff_cost if is_handoff(event) else _UNIT) + moved * self.move_cost
        self.costs[block_of(event["station"]), lane_of(event["station"])] += np.uint32(cost)

    def climb(self, spectrum: Spectrum, station: Any, time_us: Any, drawn: float) -> None:
        history, cost = self.history[station], np.int64(0)
        for part in self.around.parts_of(station):
            cost += np.int64(total(where(self.around.masks[part, 0], row64(self.costs, self.around.blocks[part]), 0)))
        elapsed_us, scarcity = time_us - history["last_us"], scarcity_in(spectrum, self.around, station)
        surprise = np.int32(history["blocked"] - cost) - history["reward_per_us"] * elapsed_us
        advantage = np.float32((surprise + history["scarcity"] - scarcity) / _UNIT)
        history["reward_per_us"] += surprise / (min(time_us, BASELINE_US) + elapsed_us + 1)
        history["last_us"], history["blocked"], history["scarcity"] = time_us, cost, scarcity
        kept = np.float32(exp(-elapsed_us * self.forgetting_per_us))
        for half in range(2):
            trace = row16(self.traces, (station, half))
            put(self.gradients, (station, half), row16(self.gradients, (station, half)) + trace * advantage)
            put(self.traces, (station, half), trace * kept + TINY)


def batch_gradient(setup: Setup, partition: Partition) -> tuple[BatchGradient, Memory]:
    neighbours, owned = partition.neighbours, partition.owned
    kinds = np.where(neighbours.in_rings(_RINGS), np.uint8(0), np.uint8(NO_SET))
    gradient = BatchGradient(
        forgetting_per_us=1 / (_MEMORY_CALLS * setup.traffic.call_duration),
        handoff_cost=round(setup.objective.handoff * _UNIT),
        move_cost=round(setup.objective.move * _UNIT),
        around=group(neighbours.graph, owned, kinds, sets=1, itself=0),
        costs=aligned_zeros((blocks_for(partition.with_halo), BLOCK), np.uint32),
        traces=aligned_zeros((owned, 2, 16), np.float32),
        gradients=aligned_zeros((owned, 2, 16), np.float32),
        fisher=aligned_zeros((owned, 32, 2, 16), np.float32),
        score=aligned_zeros((2, 16), np.float32),
        history=np.zeros(owned, HISTORY),
    )
    return gradient, Memory(
        reported={"costs": gradient.costs.reshape(-1)[: partition.with_halo]},
        private={
            "traces": gradient.traces,
            "training.gradient": gradient.gradients,
            "training.fisher": gradient.fisher,
        },
    )
