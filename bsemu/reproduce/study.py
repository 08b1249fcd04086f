"""What every experiment is made of: runs that are made once and shared, findings, and figures."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from bs_agent.metrics import Metric
from bsemu.api.comparing import compare
from bsemu.api.options import SEEDS
from bsemu.pages.charts import Curve, curves_figure
from bsemu.pages.comparison import learning_figure
from bsemu.pages.figure import Figure
from bsemu.results.comparison import Case, Estimate, mean_and_margin
from bsemu.results.reproduction import Experiment, Finding
from bsemu.results.text import TextTable, labelled, scale_of, setting_text
from bsemu.scenario.load import load_scenario
from bsemu.scenario.services import service_named
from bsemu.world import World
from simclock.arrays import Array


@dataclass(frozen=True)
class Effort:
    seeds: int = SEEDS
    erlangs: tuple[float, ...] = (5, 6, 7, 8, 9, 10)
    mbps: tuple[float, ...] = (20, 40, 60, 80, 100, 110, 120)
    estimates: int = 100  # of the gradient, at each number of steps
    max_steps: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)  # for every run


FULL = Effort()
QUICK = Effort(seeds=4, erlangs=(6, 8, 10), mbps=(60, 100), estimates=20, max_steps=512_000)


@dataclass(frozen=True)
class Axis:
    """A swept key."""

    key: str
    label: str
    values: Sequence[float]


@dataclass(frozen=True)
class Rerun:
    """Some policies' results under one setting, by their labels: a case for each value of the axis, if any."""

    cases: dict[str, list[Case]]
    axis: Axis | None
    command: str

    def estimate(self, label: str, metric: str, at: float | None = None) -> Estimate:
        place = self.axis.values.index(at) if self.axis and at is not None else 0
        return self.cases[label][place].metrics[metric]

    def curve(self, label: str, metric: str, less: str | None = None) -> tuple[Array, Array]:
        """The means and margins along the axis; with `less`, of the paired differences from that policy."""
        estimates = [case.metrics[metric] for case in self.cases[label]]
        if less:
            estimates = [each - base.metrics[metric] for each, base in zip(estimates, self.cases[less], strict=True)]
        return mean_and_margin(np.array([each.values for each in estimates], float).T)

    def metric(self, name: str) -> Metric:
        service = service_named(next(iter(self.cases.values()))[0].scenario.service)
        return next(metric for metric in service.metrics if metric.name == name)

    def table(self, title: str, *metrics: str) -> TextTable:
        """A row for each policy; a column for each metric, or for each value of the axis."""
        columns = [(self.metric(name), at) for name in metrics for at in (self.axis.values if self.axis else [None])]
        header = [labelled(metric.label, metric.unit) if at is None else f"{at:g}" for metric, at in columns]
        rows = [
            [label, *(self.estimate(label, metric.name, at).text(metric.unit) for metric, at in columns)]
            for label in self.cases
        ]
        return TextTable(title, [self.axis.label if self.axis else "", *header], rows)

    def over_time(self, name: str, metric: str, so_far: bool = True) -> Figure:
        cases = [cases[0].model_copy(update={"policy": label}) for label, cases in self.cases.items()]
        return learning_figure(name, cases, self.metric(metric), so_far)

    def over_axis(self, name: str, metric_name: str) -> Figure:
        assert self.axis
        metric = self.metric(metric_name)
        curves = [Curve(label, self.axis.values, *self.curve(label, metric_name)) for label in self.cases]
        caption = f"{metric.label}, with 95% intervals over the seeds."
        return curves_figure(name, caption, curves, x_label=self.axis.label, y_label=metric.label, unit=metric.unit)


class Lab:
    """Runs each policy once under each setting, however many experiments ask for it."""

    def __init__(self, effort: Effort, progress: bool) -> None:
        self.effort, self.progress = effort, progress
        self._done: dict[tuple[str, str], list[Case]] = {}

    def rerun(
        self,
        scenario: str,
        policies: Mapping[str, str],
        overrides: Mapping[str, Any] | None = None,
        axis: Axis | None = None,
    ) -> Rerun:
        """`policies` maps labels to policies as `--policy` takes them."""
        overrides, seeds = {**(overrides or {}), **self.effort.overrides}, self.effort.seeds
        options = [f"--set {shlex.quote(f'{key}={setting_text(value)}')}" for key, value in overrides.items()]
        options += [f"--sweep {axis.key}={','.join(map(str, axis.values))}"] if axis else []
        setting = " ".join(["bsemu compare", scenario, f"--seeds {seeds}", *options])
        if missing := [policy for policy in policies.values() if (setting, policy) not in self._done]:
            sweep = {axis.key: axis.values} if axis else {}
            found = compare(
                scenario, policies=missing, seeds=seeds, sweep=sweep, overrides=overrides, progress=self.progress
            )
            for case in found.cases:
                self._done.setdefault((setting, case.policy), []).append(case)
        command = " \\\n  --policy ".join([setting, *policies.values()])
        return Rerun({label: self._done[setting, policy] for label, policy in policies.items()}, axis, command)


@cache
def world_named(scenario: str) -> World:
    return World(load_scenario(scenario))


@dataclass(frozen=True)
class Study:
    """One experiment's results, and what the report shows of it."""

    title: str
    text: Sequence[str]
    reruns: Sequence[Rerun]
    findings: Sequence[Finding]
    tables: Sequence[TextTable] = ()
    draw: Callable[[], list[Figure]] = list  # This is called only for a report.
    summary: str = ""  # a result that no published number stands for, for the top of the report

    def experiment(self) -> Experiment:
        commands = [rerun.command for rerun in self.reruns]
        return Experiment(title=self.title, findings=list(self.findings), commands=commands)


def finding(
    label: str,
    published: float | None,
    measured: Estimate | None,
    unit: str,
    tolerance: float,
    difference: bool = False,
) -> Finding:
    """The published number and the tolerance are as the source prints them: probabilities in per cent."""
    factor = scale_of(unit)[0]
    return Finding(
        label=label,
        unit=unit,
        published=None if published is None else round(published / factor, 9),
        tolerance=tolerance / factor,
        measured=measured,
        difference=difference,
    )
