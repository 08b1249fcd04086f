"""The accuracy experiment of Combes et al. (2013): how soon a gradient estimate at zero weights points uphill."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bs_agent.flows.policies.local_pg.policy import LocalPgSettings
from bs_agent.flows.policies.local_pg.softmax import SoftmaxSettings
from controller.flows.bench import Bench, World, on_all_cores
from controller.flows.global_pg import GlobalPgSettings
from controller.flows.gradient import exact_gradient
from simclock.arrays import Array
from simclock.settings import LONGEST_US, SECOND_US, format_duration

BETA = 0.999  # per step
# Each estimator's policy, and the most steps that it is given.
ESTIMATORS: dict[str, tuple[type[SoftmaxSettings], dict[str, str], int]] = {
    "global": (GlobalPgSettings, {"name": "global-pg"}, 8_192_000),
    "local": (LocalPgSettings, {"name": "local-pg", "estimator": "slides"}, 1_024_000),
    "critic": (LocalPgSettings, {"name": "local-pg"}, 64_000),
}
_FEWEST_STEPS = 500


@dataclass(frozen=True)
class Accuracy:
    steps: Array  # of the uniformised chain, rising by factors of √2
    right: Array  # the share of estimates whose dot product with the exact gradient is positive
    cosine: float  # between the exact gradient and the mean of the longest estimates

    def steps_to(self, share: float = 0.95) -> float | None:
        """From how many steps on this share is right, interpolated; None if that is more than were run."""
        short = np.flatnonzero(self.right < share)
        if len(short) == 0:
            return float(self.steps[0])
        if short[-1] == len(self.steps) - 1:
            return None
        around = slice(short[-1], short[-1] + 2)
        return float(np.exp(np.interp(share, self.right[around], np.log(self.steps[around]))))


def accuracy(world: World, estimates: int = 500, most_steps: int | None = None) -> dict[str, Accuracy]:
    """By estimator. Each estimate is a run of its own from an empty network, read at every number of steps."""
    bench, truth = Bench(world), exact_gradient(world)
    arrivals = bench.arrivals_per_second()
    departures = bench.table.peak_mbps.max(axis=1).sum() / bench.traffic.file_mb
    step_us = SECOND_US / (arrivals[:, 0].sum() + arrivals[:, 1:].sum() / 2 + departures)
    held = {
        "init": "zero",
        "step": 0,
        "period": format_duration(LONGEST_US),
        "memory": format_duration(round(step_us / (1 - BETA))),
    }
    results = {}
    for name, (settings, keys, longest) in ESTIMATORS.items():
        points = 1 + int(2 * np.log2(max(min(longest, most_steps or longest) / _FEWEST_STEPS, 1)))
        steps = np.round(_FEWEST_STEPS * 2 ** (np.arange(points) / 2)).astype(int)
        run = partial(_estimate, bench, settings.model_validate(keys | held), steps * step_us, truth)
        dots, longest_sums = zip(*on_all_cores(run, range(bench.setup.seed, bench.setup.seed + estimates)), strict=True)
        mean = np.mean(longest_sums, axis=0)
        cosine = np.vdot(mean, truth) / (np.linalg.norm(mean) * np.linalg.norm(truth))
        results[name] = Accuracy(steps, (np.array(dots) > 0).mean(axis=0), float(cosine))
    return results


def _estimate(
    bench: Bench, policy: SoftmaxSettings, times_us: Array, truth: Array, seed: int
) -> tuple[list[float], Array]:
    """One run's dot products with the truth at each time, and its last estimate; all up to a positive factor."""
    host, dots = bench.host(policy, seed), []
    sums = host.model.agent.memory.private["gradient_sums"]
    for time_us in times_us:
        host.run(int(time_us))
        dots.append(float(np.vdot(sums[bench.rows], truth)))
    return dots, sums[bench.rows]
