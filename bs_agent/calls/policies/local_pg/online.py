"""Learning during a run: natural-gradient steps, averaged between neighbours, and followed as far as the evidence goes.

A station's *estimate* is its starting weights plus a moving average of the natural gradient over a temperature. Its
weights leave their start only by as much as the estimate does beyond its own noise. docs/policies.md has the equations.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policies.local_pg.gradient import TINY, Gradient
from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.learning.optimiser import beyond, solve16, toward
from cellplan.graph import Graph
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import jit_methods
from simclock.jit.simd import Vector, put, root, row16, total, zeros16

TEMPERATURE = 0.003  # the cost that is worth one unit of entropy
_EVENTS_PER_STEP = 64
_SHARE_PER_STEP = 1 / 60  # at a lone station, for each unit of the key `step`
_HALVING_STEPS, _LEAST_STEP = 7, 0.1  # Steps shrink, but not to nothing, so that a change is still followed.
_MOST_POOLED, _AMPLE_AVERAGING = 500, 0.2  # So much averaging reaches about so many stations in an hour.
_FISHER_KEPT = np.float32(0.75)  # at each step
_DAMPING, _LEAST_CURVATURE = 0.06, 0.001  # as a share of the Fisher matrix's mean diagonal, and for each event
_LEAST_SCORE = 1e-3  # squared. Most choices are all but certain, teach nothing, and need not touch the Fisher matrix.
_FIT_WEIGHT = 0.005
_LONGEST_LEAP = 8  # of an advantage, in its usual sizes
# The trace misses slow effects, so near good weights the gradient is off by about so much, in units of a weight.
_BIAS = 1.0
_START, _NOISE = range(2)

STATISTICS = np.dtype(
    [
        ("load", np.int64),  # the calls in progress around the station, plus those blocked so far
        ("covariance", np.float64),  # of the advantage with the load's change
        ("variance", np.float64),  # of that change
        ("mean_square", np.float64),  # of the advantage
        ("fisher_events", np.float32),
        ("gradient_norm", np.float32),
    ]
)


@jit_methods
class OnlineLearner(NamedTuple):
    gradient: Gradient
    share: float  # how far the first step goes; a negative one reverses the gradient
    evidence: float  # in standard errors
    pooled: float  # how many stations' steps an estimate averages
    averaging: float
    interferers: Graph
    estimates: Array  # reported
    weights: Array
    anchors: Array  # per owned station: its starting weights, and the variance that its own steps give its estimate
    statistics: Array
    work: Array

    def is_on(self) -> bool:
        return self.share != 0

    def norms(self) -> Array:
        return self.statistics["gradient_norm"].copy()

    def credit(self, station: Any, score: Vector, of_options: Vector) -> None:
        """The weights of the options are learned only in training."""
        if self.is_on() and total(score * score) > _LEAST_SCORE:
            self.gradient.credit(station, score, of_options, 1)

    def learn(self, spectrum: Spectrum, station: Any, time_us: Any, drawn: float) -> None:
        """The uniform draw picks whom to average with."""
        advantage = self.gradient.advantage(spectrum, spectrum.near, station, time_us)
        advantage = self.tamed(station, advantage - self.luck(spectrum, station, time_us, advantage))
        self.gradient.add(station, time_us, advantage, 1)
        neighbour = row16(self.estimates, self.any_interferer(station, drawn))
        put(self.estimates, station, toward(row16(self.estimates, station), neighbour, np.float32(self.averaging)))
        if self.gradient.history[station]["steps"] % _EVENTS_PER_STEP == 0:
            self.take_step(station, self.gradient.history[station]["steps"] // _EVENTS_PER_STEP)

    def luck(self, spectrum: Spectrum, station: Any, time_us: Any, advantage: float) -> float:
        """The part of the advantage that comes from how many calls arrived and ended, which no choice affects."""
        history, fit = self.gradient.history[station], self.statistics[station]
        load = history["blocked"] + spectrum.near.sum_of(spectrum.calls, station)
        change = np.int32(load - fit["load"]) + history["reward_per_us"] * (time_us - history["last_us"])
        luck = change * fit["covariance"] / (fit["variance"] + 1e-9)
        fit["load"] = load
        fit["covariance"] = toward(fit["covariance"], change * advantage, _FIT_WEIGHT)
        fit["variance"] = toward(fit["variance"], change * change, _FIT_WEIGHT)
        return luck

    def tamed(self, station: Any, advantage: float) -> float:
        """Reports that come after a cut tell of hours at once. Such a leap must not pass for evidence."""
        statistics = self.statistics[station]
        limit = 1 + _LONGEST_LEAP * np.sqrt(statistics["mean_square"])
        advantage = min(max(advantage, -limit), limit)
        statistics["mean_square"] = toward(statistics["mean_square"], advantage * advantage, _FIT_WEIGHT)
        return advantage

    def take_step(self, station: Any, steps: Any) -> None:
        estimate = row16(self.estimates, station)
        start, noise = row16(self.anchors, (station, _START)), row16(self.anchors, (station, _NOISE))
        # This comes before the step, which is mostly noise until it has been averaged with the neighbours'.
        error = root(noise * np.float32(1 / self.pooled) + np.float32(_BIAS * _BIAS))
        put(self.weights, station, start + beyond(estimate - start, error * np.float32(self.evidence)))

        share = np.float32(min(abs(self.share) * max(1 / (1 + steps / _HALVING_STEPS), _LEAST_STEP), 1.0))
        gain = self.natural_gradient(station) * np.float32(np.sign(self.share) / TEMPERATURE)
        put(self.estimates, station, toward(estimate, start + gain, share))
        kept, added = np.float32(1) - share, gain * share
        put(self.anchors, (station, _NOISE), noise * kept * kept + added * added + TINY)

    def natural_gradient(self, station: Any) -> Vector:
        """Of the events since the last step. This empties their sums."""
        fisher, work, statistics = self.gradient.fisher, self.work, self.statistics[station]
        gradient = row16(self.gradient.sums, (station, 0)) * np.float32(1 / _EVENTS_PER_STEP)
        put(self.gradient.sums, (station, 0), zeros16())
        statistics["gradient_norm"] = root(total(gradient * gradient))
        statistics["fisher_events"] = statistics["fisher_events"] * _FISHER_KEPT + np.float32(_EVENTS_PER_STEP)
        curvature = np.float32(0)
        for lane in range(work.shape[1]):
            summed = row16(fisher, (station, lane, 0))
            put(work, lane, summed * (np.float32(1) / statistics["fisher_events"]))
            put(fisher, (station, lane, 0), summed * _FISHER_KEPT + TINY)
            curvature += work[lane, lane]
        for lane in range(work.shape[1]):
            work[lane, lane] += curvature * np.float32(_DAMPING / 16) + np.float32(_LEAST_CURVATURE)
        put(work, 16, gradient)
        return solve16(work)

    def any_interferer(self, station: Any, drawn: float) -> Any:
        first = np.int64(self.interferers.starts[station])
        count = self.interferers.starts[np.int64(station) + 1] - first
        return self.interferers.members[first + np.int64(drawn * count)] if count else station


def online_learner(
    gradient: Gradient, partition: Partition, weights: Array, step: float, evidence: float, averaging: float
) -> tuple[OnlineLearner, Memory]:
    """`weights` are those that the stations act on, and at first their start."""
    pooled = 1 + (min(partition.stations, _MOST_POOLED) - 1) * min(averaging / _AMPLE_AVERAGING, 1)
    learner = OnlineLearner(
        gradient=gradient,
        # More stations have more evidence, and can take longer steps. The rounding hides differences between machines.
        share=step * _SHARE_PER_STEP * round(pooled ** (1 / 3), 2),
        evidence=float(evidence),
        pooled=float(pooled),
        averaging=float(averaging),
        interferers=partition.interferers,
        estimates=aligned_zeros(weights.shape, np.float32),
        weights=weights,
        anchors=aligned_zeros((partition.owned, 2, 16), np.float32),
        statistics=np.zeros(partition.owned, STATISTICS),
        work=aligned_zeros((17, 16), np.float32),
    )
    learner.estimates[:], learner.anchors[:, _START] = weights, weights[: partition.owned]
    private = {"learner.start": learner.anchors[:, _START], "learner.noise": learner.anchors[:, _NOISE]}
    return learner, Memory({"estimates": learner.estimates}, private) | Memory.of_fields(learner.statistics, "learner.")
