"""The result of `bsemu outages`: what the failure of each station or site would cost."""

from typing import Any, Literal

from pydantic import Field

from bs_agent.metrics import Metric
from bsemu.results.comparison import Estimate
from bsemu.results.run import Record, versions
from bsemu.results.tables import policy_text
from bsemu.results.text import TextTable, labelled
from bsemu.scenario.model import Scenario
from bsemu.scenario.services import service_named


class Failure(Record):
    name: str  # of the station or the site
    stations: list[str]
    offered: float  # their mean load, in Erlangs or Mbps
    costs: dict[str, Estimate]  # paired: with the failure, less without


class OutageRanking(Record):
    version: Literal[1] = 1
    kind: Literal["outages"] = "outages"
    by_site: bool
    busy_hour: str | None
    seeds: list[int]
    runs: int
    failures: list[Failure]  # the costliest first
    scenario: Scenario = Field(repr=False)
    versions: dict[str, str] = Field(default_factory=versions, repr=False)

    def costs(self) -> list[Metric]:
        return [
            each for each in service_named(self.scenario.service).outage_costs if each.name in self.failures[0].costs
        ]

    def table(self, most: int) -> TextTable:
        costs, what = self.costs(), "site" if self.by_site else "station"
        rows = [
            [each.name, f"{each.offered:,.3g}", *(each.costs[cost.name].text(cost.unit, "+") for cost in costs)]
            for each in self.failures[:most]
        ]
        header = [what.capitalize(), f"Offered ({self.scenario.traffic.unit})"]
        header += [labelled(cost.label, cost.unit) for cost in costs]
        among = f"{len(rows):,} of {len(self.failures):,} {what}s"
        title = f"What a failure adds under {policy_text(self.scenario.policy)}, for the costliest {among}"
        notes = (
            [f"The busy hour is {self.busy_hour}."]
            if self.busy_hour and any(each.in_busy_hour for each in costs)
            else []
        )
        if any(None in estimate.values for each in self.failures[:most] for estimate in each.costs.values()):
            notes.append("Waiting has no value where a station is overloaded, since it would grow with the run.")
        return TextTable(title, header, rows, note=" ".join(notes))

    def answer(self) -> str:
        first, what = self.failures[0], "site" if self.by_site else "station"
        rising = [cost for cost in self.costs() if (first.costs[cost.name].mean or 0) > 0]
        if not rising:
            return f"No {what}'s failure has a cost that can be measured."
        cost = rising[0]
        rise = f"“{labelled(cost.label, cost.unit)}” rises by {first.costs[cost.name].text(cost.unit)}"
        sentence = f"The failure of {what} {first.name} would cost most: {rise}."
        if not first.costs[cost.name].is_clear():
            return f"{sentence} That rise is not significant: use more seeds, or a longer run."
        if len(self.failures) > 1 and not (first.costs[cost.name] - self.failures[1].costs[cost.name]).is_clear():
            sentence += f" Its lead over {self.failures[1].name} is not significant."
        return sentence

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json") | {"answer": self.answer()}
