"""The result of running several policies on the same traffic."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from bs_agent.metrics import Metric
from bsemu.results.estimate import Band, Estimate
from bsemu.results.measure import shown_metrics
from bsemu.results.run import Record, Score, versions
from bsemu.results.text import setting_text
from bsemu.scenario.model import Scenario

Point = dict[str, Any]  # the value of each swept key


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


class Case(Pooled):
    """One policy at one point of the sweep."""

    policy: str  # as it was asked for, with its parameters
    point: Point
    differences: dict[str, Estimate]  # paired: this policy less the first; empty for the first
    scenario: Scenario = Field(repr=False)  # with the first seed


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

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: all but the time series."""
        return self.model_dump(mode="json", exclude={"cases": {"__all__": {"series"}}})
