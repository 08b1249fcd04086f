"""The result of `bsemu size`: the fewest channels, or the most load, with which each policy meets a target."""

from typing import Any, Literal

from pydantic import Field

from bs_agent.metrics import Metric
from bsemu.results.comparison import Estimate
from bsemu.results.run import Record, versions
from bsemu.results.text import NO_VALUE, TextTable, key_label, labelled, listed, scale_of
from bsemu.scenario.model import Scenario
from bsemu.scenario.services import service_named
from simclock.settings import SECOND_US

CHANNELS = "network.channels"
UNITS = {CHANNELS: "channels", "traffic.erlangs": "Erlangs per station", "traffic.mbps": "Mbps"}


_WARM_CALLS, _LONG_CALLS = 3, 40  # in mean call durations
_COLD_START = "These runs are short and start from an empty network, so that is too hopeful: set a warmup."


class SizePoint(Record):
    value: int | float
    measured: Estimate  # the target's metric; a point far from the answer has fewer seeds


class SizedCase(Record):
    policy: str
    value: int | float | None  # None if the search reached its limit
    # The values between which the 95% interval of the metric holds the target; None where that is not known.
    low: int | float | None
    high: int | float | None
    is_always_met: bool = False  # why there is no value, if there is none
    station: str | None = None  # the worst one, if the target is for that
    metrics: dict[str, Estimate]  # at the value
    curve: list[SizePoint] = Field(repr=False)


class Sizing(Record):
    version: Literal[1] = 1
    kind: Literal["sizing"] = "sizing"
    find: str
    metric: str
    target: float
    worst_station: bool
    present: float  # the scenario's own value of the key
    busy_hour: str | None
    seeds: list[int]
    cases: list[SizedCase]
    scenario: Scenario = Field(repr=False)  # the first policy's, where the search began
    versions: dict[str, str] = Field(default_factory=versions, repr=False)

    def case(self, policy: str) -> SizedCase:
        return {case.policy: case for case in self.cases}[policy]

    def targeted(self) -> Metric:
        return next(each for each in service_named(self.scenario.service).metrics if each.name == self.metric)

    def table(self) -> TextTable:
        metric, rows = self.targeted(), []
        for case in self.cases:
            there = [point.measured.text(metric.unit) for point in case.curve if point.value == case.value]
            interval = f"{_number(case.low)} to {_number(case.high)}" if case.low or case.high else NO_VALUE
            rows.append([case.policy, _number(case.value), interval, *(there or [NO_VALUE])])
            rows[-1] += [case.station or NO_VALUE] * self.worst_station
        header = ["Policy", key_label(self.find), "95% interval", labelled(metric.label, metric.unit)]
        title = f"{'The fewest channels' if self.find == CHANNELS else 'The most load'}, on {len(self.seeds)} seeds"
        note = f"The busy hour is {self.busy_hour}." if self.busy_hour and metric.in_busy_hour else ""
        return TextTable(title, header + ["Worst station"] * self.worst_station, rows, note=note)

    def answer(self) -> str:
        metric, is_channels = self.targeted(), self.find == CHANNELS
        factor, symbol = scale_of(metric.unit)
        where = " at every station" * self.worst_station
        goal = f"“{metric.label}” at or under {self.target * factor:g} {symbol}".strip() + where
        found = sorted(
            (case for case in self.cases if case.value), key=lambda case: case.value or 0, reverse=not is_channels
        )
        sentences = []
        if found:
            best, *others = found
            first = (
                f"{best.policy} {'needs' if is_channels else 'can be offered'} {_number(best.value)} {UNITS[self.find]}"
            )
            needs = [first, *(f"{case.policy} {_number(case.value)}" for case in others)]
            sentences.append(f"To keep {goal}, {listed(needs)}.")
            if not is_channels:
                growth = [f"{100 * ((case.value or 0) / self.present - 1):+.0f}%" for case in found]
                peak = " in the busiest hour" * self.scenario.traffic_varies
                sentences.append(f"The scenario has {self.present:.4g}{peak}, so that is {listed(growth)}.")
            if leads := [self._lead(best, other) for other in others if other.value != best.value]:
                sentences.append(f"So {best.policy} {'saves' if is_channels else 'takes'} {listed(leads)}.")
        for case in self.cases:
            if not case.value:
                tried = f"from {_number(case.curve[0].value)} to {_number(case.curve[-1].value)} {UNITS[self.find]}"
                outcome = f"keeps {goal} everywhere" if case.is_always_met else f"does not keep {goal} anywhere"
                sentences.append(f"{case.policy} {outcome} {tried}.")
        return " ".join(sentences + [_COLD_START] * self._is_mostly_start())

    def _is_mostly_start(self) -> bool:
        traffic: Any = self.scenario.traffic
        call_us = traffic.in_progress(1) / traffic.arrivals_per_second() * SECOND_US
        return self.scenario.warmup < _WARM_CALLS * call_us and self.scenario.duration < _LONG_CALLS * call_us

    def _lead(self, best: SizedCase, other: SizedCase) -> str:
        share = 100 * abs((best.value or 0) / (other.value or 1) - 1)
        first, second = (best, other) if self.find == CHANNELS else (other, best)
        is_clear = first.high is not None and second.low is not None and first.high < second.low
        doubt = "" if is_clear else " (which may be chance)"
        return (
            f"{share:.{int(share < 10)}f}% {'against' if self.find == CHANNELS else 'more than'} {other.policy}{doubt}"
        )

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json") | {"answer": self.answer()}


def _number(value: float | None) -> str:
    return "?" if value is None else f"{value:,g}"
