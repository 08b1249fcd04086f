"""The result of running several policies on the same traffic: means over seeds, with 95% intervals by Student's t."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
from pydantic import Field

from bs_agent.metrics import Metric
from bsemu.results.measure import Value, as_list, shown_metrics
from bsemu.results.run import Record, Score, versions
from bsemu.results.text import NO_VALUE, UNDECIDED, number_text, setting_text
from bsemu.scenario.model import Scenario
from simclock.arrays import Array

CONFIDENCE = 0.95

Point = dict[str, Any]  # the value of each swept key


def mean_and_margin(values: Array) -> tuple[Array, Array]:
    """Seeds are the first axis. If one seed has no value there is no mean, since the rest are a biased sample."""
    from scipy.special import stdtrit

    seeds, mean = len(values), values.mean(axis=0)
    if seeds == 1:
        return mean, np.full_like(mean, np.nan)
    quantile = stdtrit(seeds - 1, (1 + CONFIDENCE) / 2)
    return mean, quantile * values.std(axis=0, ddof=1) / np.sqrt(seeds)


class Estimate(Record):
    """`mean` ± `margin`. There is no margin for one seed, and no mean if a seed has no value."""

    mean: float | None
    margin: float | None
    values: list[float | None]  # by seed

    @classmethod
    def of(cls, values: Sequence[Value] | Array) -> "Estimate":
        numbers = np.array(values, float)
        mean, margin = as_list(np.array(mean_and_margin(numbers)))
        return cls(mean=mean, margin=margin, values=as_list(numbers))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference, seed by seed."""
        return Estimate.of(np.array(self.values, float) - np.array(other.values, float))

    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.mean is not None and self.margin is not None and abs(self.mean) > self.margin

    def text(self, unit: str, sign: str = "") -> str:
        """Such as "12.48 ± 0.05", in the metric's shown unit; the mean alone if the seeds do not differ."""
        if unit == "flag" and not sign:
            counts = {"": self.values.count(1), f"{UNDECIDED} in ": self.values.count(None)}
            return "; ".join(f"{what}{count} of {len(self.values)}" for what, count in counts.items() if count) or "no"
        if self.mean is None:
            missing = self.values.count(None)
            return NO_VALUE if missing == len(self.values) else f"none in {missing} of {len(self.values)}"
        mean = number_text(self.mean, unit, sign)
        return f"{mean} ± {number_text(self.margin, unit, like=self.mean)}" if self.margin else mean


class Band(Record):
    """An estimate at each sample time."""

    mean: list[float | None]
    margin: list[float | None]

    @classmethod
    def of(cls, series_by_seed: Sequence[Sequence[float | None]]) -> "Band":
        mean, margin = mean_and_margin(np.array(series_by_seed, float))
        return cls(mean=as_list(mean), margin=as_list(margin))


def point_text(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={setting_text(value)}" for key, value in point.items())


class Bands(Record):
    """A `Series`, averaged over the seeds."""

    time_s: list[float]
    each: dict[str, Band]
    so_far: dict[str, Band]


class Pooled(Record):
    """One scenario's runs, over all seeds."""

    digests: list[str]
    metrics: dict[str, Estimate]
    series: Bands = Field(repr=False)

    @staticmethod
    def of(scores: Sequence[Score]) -> "Pooled":
        names = list(scores[0].metrics)
        return Pooled(
            digests=[score.digest for score in scores],
            metrics={name: Estimate.of([score.metrics[name] for score in scores]) for name in names},
            series=Bands(
                time_s=scores[0].series.time_s,
                each={name: Band.of([score.series.each[name] for score in scores]) for name in names},
                so_far={name: Band.of([score.series.so_far[name] for score in scores]) for name in names},
            ),
        )

    def with_metrics(self, names: Sequence[str]) -> "Pooled":
        """With these metrics. One that only another policy logs has no values."""
        nothing, series = Estimate.of([None] * len(self.digests)), self.series
        blank = Band.of([[None] * len(series.time_s)])
        each, so_far = ({name: part.get(name, blank) for name in names} for part in (series.each, series.so_far))
        metrics = {name: self.metrics.get(name, nothing) for name in names}
        return Pooled(
            digests=self.digests, metrics=metrics, series=Bands(time_s=series.time_s, each=each, so_far=so_far)
        )


class Case(Pooled):
    """One policy at one point of the sweep."""

    policy: str  # as it was asked for, with its parameters
    point: Point
    busy_hour: str | None = None  # by the clock, if the traffic varies
    bound: float | None = None  # the least `blocking_total` of any policy in the steady state, where one is known
    differences: dict[str, Estimate]  # paired: this policy less the first; empty for the first
    scenario: Scenario = Field(repr=False)  # with the first seed


def ranked(cases: Sequence[Case], metric: str) -> list[Case]:
    """The lowest mean first, and those without one last."""
    return sorted(cases, key=lambda case: (case.metrics[metric].mean is None, case.metrics[metric].mean))


class Comparison(Record):
    version: Literal[1] = 1
    kind: Literal["comparison"] = "comparison"
    policies: list[str]
    seeds: list[int]
    sweep: dict[str, list[Any]]
    cases: list[Case]  # by point, then by policy
    versions: dict[str, str] = Field(default_factory=versions, repr=False)

    def case(self, policy: str, point: Mapping[str, Any] | None = None) -> Case:
        """For example `case("fixed")`, or in a sweep `case("fixed", {"traffic.erlangs": 8})`."""
        for case in self.cases:
            if case.policy == policy and case.point == (point or {}):
                return case
        raise KeyError(f"no case {policy!r} at {point}: the policies are {self.policies}, the sweep {self.sweep}")

    def shown_metrics(self) -> list[Metric]:
        return shown_metrics(*(case.scenario for case in self.cases), taken=self.cases[0].metrics)

    def by_point(self) -> list[list[Case]]:
        width = len(self.policies)
        return [self.cases[first : first + width] for first in range(0, len(self.cases), width)]

    def pairs(self, metric: str) -> list[tuple[Case, Case, Estimate]]:
        """Every two policies at each point, the better one first, and by how much it is lower, seed by seed."""
        return [
            (better, worse, worse.metrics[metric] - better.metrics[metric])
            for cases in self.by_point()
            for better, worse in combinations(ranked(cases, metric), 2)
        ]

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: all but the time series."""
        return self.model_dump(mode="json", exclude={"cases": {"__all__": {"series"}}})
