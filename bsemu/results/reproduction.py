"""The result of rerunning the two sources: each published number beside the measured one."""

from collections import Counter
from typing import Literal

from pydantic import Field, computed_field

from bsemu.results.comparison import Estimate
from bsemu.results.run import Record, versions
from bsemu.results.text import NO_VALUE, TextTable, labelled, scale_of

Verdict = Literal["agrees", "unclear", "disagrees", "quoted, not rerun", "not published"]


class Finding(Record):
    label: str
    unit: str  # a metric's; probabilities are fractions
    published: float | None
    tolerance: float  # how far off a faithful copy may be, given the source's own noise and rounding
    measured: Estimate | None  # None where the source does not say enough to rerun it
    difference: bool = False  # of two policies on the same traffic

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """It agrees if the mean is within the tolerance, and disagrees if the whole interval is outside."""
        if self.measured is None:
            return "quoted, not rerun"
        if self.published is None:
            return "not published"
        if self.measured.mean is None:
            return "unclear"
        excess = abs(self.measured.mean - self.published) - self.tolerance
        return "agrees" if excess <= 0 else "disagrees" if excess > (self.measured.margin or 0) else "unclear"

    def cells(self) -> list[str]:
        sign, published = "+" if self.difference else "", NO_VALUE
        if self.published is not None:
            published = f"{self.published * scale_of(self.unit)[0]:{sign}g}" if self.published else "0"
        measured = self.measured.text(self.unit, sign) if self.measured else NO_VALUE
        return [labelled(self.label, self.unit), published, measured]


class Experiment(Record):
    title: str
    findings: list[Finding]
    commands: list[str]  # that give its numbers

    def table(self) -> TextTable:
        rows = [[*each.cells(), "" if each.published is None else each.verdict] for each in self.findings]
        return TextTable(self.title, ["", "Published", "Measured", "Verdict"], rows)


class Reproduction(Record):
    version: Literal[1] = 1
    kind: Literal["reproduction"] = "reproduction"
    seeds: list[int]
    experiments: list[Experiment]
    versions: dict[str, str] = Field(default_factory=versions, repr=False)

    def disagreements(self) -> TextTable:
        rows = [
            [experiment.title.partition(":")[0], *finding.cells()]
            for experiment in self.experiments
            for finding in experiment.findings
            if finding.verdict == "disagrees"
        ]
        return TextTable("Where they disagree", ["Source", "", "Published", "Measured"], rows, keys=2)

    def score_text(self) -> str:
        count = Counter(each.verdict for experiment in self.experiments for each in experiment.findings)
        agree, disagree, unclear = count["agrees"], count["disagrees"], count["unclear"]
        return (
            f"Published numbers, over {len(self.seeds)} seeds: {agree} agree, {disagree} disagree, {unclear} unclear."
        )
