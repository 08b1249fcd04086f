"""The result of `bsemu train`: a learning curve on seeds that the training never met."""

from typing import Any, Literal

from pydantic import Field

from bs_agent.metrics import LOGGED, Metric
from bsemu.results.comparison import Estimate
from bsemu.results.measure import headlines, shown_metrics
from bsemu.results.run import Record, versions
from bsemu.results.text import TextTable, labelled, unit_of_difference
from bsemu.scenario.model import Scenario


class CurvePoint(Record):
    days: float  # of training so far
    metrics: dict[str, Estimate]


class Training(Record):
    version: Literal[1] = 1
    kind: Literal["training"] = "training"
    policy: str
    metric: str  # that the training minimises
    kept_start: bool  # whether the result is the starting weights, because they were not beaten
    days: float
    seeds: list[int]  # of the curve
    curve: list[CurvePoint]  # from the starting weights to the trained ones
    gains: dict[str, Estimate]  # paired: each metric at the start, less that at the end
    scenario: Scenario = Field(repr=False)
    versions: dict[str, str] = Field(default_factory=versions, repr=False)

    def headlines(self) -> list[Metric]:
        """With whatever a user's policy has logged."""
        shown = shown_metrics(self.scenario, taken=self.gains)
        return headlines(shown) + [
            each for each in shown if each.name.startswith(LOGGED) and any(self.curve[-1].metrics[each.name].values)
        ]

    def lead(self) -> Metric:
        """The metric of the verdict. Without an objective, the first headline stands for the cost."""
        return next((each for each in self.headlines() if each.name == self.metric), self.headlines()[0])

    def table(self) -> TextTable:
        metrics = self.headlines()
        rows = [
            [f"{point.days:,.4g}", *(point.metrics[each.name].text(each.unit) for each in metrics)]
            for point in self.curve
        ]
        title = f"{self.policy}: means and 95% intervals on {len(self.seeds)} held-out seeds, from {self.seeds[0]}"
        return TextTable(title, ["Days of training", *(labelled(each.label, each.unit) for each in metrics)], rows)

    def verdict(self) -> str:
        if self.kept_start:
            return "On further seeds, training did not beat the starting weights, so those were saved instead."
        metric = self.lead()
        gain, label = self.gains[metric.name], labelled(metric.label, unit_of_difference(metric.unit))
        if gain.mean is None or gain.margin is None:
            return f"{label} has no value on some seed, so the gain over the start is not known."
        meaning = "no clear change" if abs(gain.mean) <= gain.margin else "better" if gain.mean > 0 else "worse"
        return f"Gain over the start in {label}: {gain.text(metric.unit, '+')}, which is {meaning}."

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json")
