"""An offline search for the softmax's best weights, by the cross-entropy method."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bs_agent.learning.weights import save_weights
from cellplan.plan import CellPlan
from controller.flows.bench import FROZEN, Bench, Cost, Tie, World, on_all_cores
from simclock.arrays import Array

_FIRST_SPREAD = (4.0, 1.0, 1.5)  # of a bias, a weight on centre users and one on shared users
_ELITE_SHARE = 0.25
_SPREAD_KEPT = 0.7  # Without some inertia the spread collapses before the mean has arrived.


@dataclass(frozen=True)
class Found:
    plan: CellPlan
    weights: Array
    costs: list[float]  # the median candidate's, in each generation

    def save(self, path: str | Path) -> None:
        """Write a file for `policy.weights`."""
        save_weights(Path(path), FROZEN, self.plan, self.weights)


def search(
    world: World,
    *,
    tie: Tie = "station",
    generations: int = 40,
    candidates: int = 40,
    duration: str = "3h",
    init: str = "best-data-rate",
    cost: Cost = "users",
) -> Found:
    """Each generation's candidates meet the same traffic, and no two generations do, so none is fitted to it."""
    bench = Bench(world)
    start, groups = bench.starting_weights(init), bench.groups(tie)
    rng = np.random.default_rng(bench.setup.seed)
    mean, spread = np.zeros(groups.max() + 1), np.resize(_FIRST_SPREAD, groups.max() + 1)

    def weights_for(offsets: Array) -> Array:
        return start + np.append(offsets, 0.0)[groups]

    costs = []
    for _ in range(generations):
        tried = mean + spread * rng.standard_normal((candidates, len(mean)))
        measure = partial(bench.mean_cost, seed=int(rng.integers(2**62)), duration=duration, cost=cost)
        results = on_all_cores(measure, map(weights_for, tried))
        elite = tried[np.argsort(results)[: max(round(_ELITE_SHARE * candidates), 2)]]
        mean, spread = (elite.mean(axis=0), _SPREAD_KEPT * spread + (1 - _SPREAD_KEPT) * elite.std(axis=0, ddof=1))
        costs.append(float(np.median(results)))
    return Found(bench.plan, weights_for(mean), costs)
