"""Results as tables for people."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bs_agent.metrics import Metric
from bs_agent.service import PolicySettings
from bsemu.results.comparison import Comparison, Estimate, point_text
from bsemu.results.measure import headlines
from bsemu.results.run import RunResult
from bsemu.results.text import NO_VALUE, TextTable, labelled, setting_text, unit_of_difference, value_text
from simclock.settings import format_duration

UNSTABLE = (
    "An unstable network is given more work than it can do. Its transfer times would grow with the length of the run, "
    "so none is shown."
)


def policy_text(policy: PolicySettings) -> str:
    """As `--policy` takes it, with the parameters that are not at their defaults. Files lose their folders."""
    given = policy.model_dump(exclude_defaults=True, exclude={"name"})
    texts = policy.model_dump(mode="json", include=set(given))
    values = {key: value.name if isinstance(value, Path) else setting_text(texts[key]) for key, value in given.items()}
    return ",".join([policy.name.rpartition("/")[2], *(f"{key}={value}" for key, value in values.items())])


def side_labels(result: RunResult) -> dict[str, str]:
    policy, controller = result.scenario.policy, result.scenario.controller
    beside = {"controller": f"{policy_text(controller)} (controller)"} if controller and result.controller else {}
    return {"stations": policy_text(policy)} | beside


def _note(busy_hours: Iterable[str | None], is_unstable: bool) -> str:
    """What a reader needs to know besides the numbers."""
    hours = [*dict.fromkeys(filter(None, busy_hours))]
    parts = [f"The busy hour is {' or '.join(hours)}."] if hours else []
    return " ".join(parts + [UNSTABLE] * is_unstable)


def run_table(result: RunResult) -> TextTable:
    scenario, scores = result.scenario, result.scores().values()
    rows = [
        [metric.label, *(value_text(score.metrics[metric.name], metric.unit) for score in scores)]
        for metric in result.shown_metrics()
        if metric.headline or any(score.metrics[metric.name] is not None for score in scores)
    ]
    rows.append(["Events", *(f"{score.events:,}" for score in scores)])
    start = f" from {result.start}" if result.start else ""
    title = f"{result.stations:,} stations, {format_duration(scenario.duration)}{start}, seed {scenario.seed}"
    if scenario.warmup:
        title += f", measured after {format_duration(scenario.warmup)}"
    note = _note([result.busy_hour], any(score.metrics.get("unstable") for score in scores))
    return TextTable(title, ["", *side_labels(result).values()], rows, note=note)


def closing_lines(result: RunResult) -> list[str]:
    hosts = "1 host" if result.hosts == 1 else f"{result.hosts} hosts"
    beside = [f"Controller's digest: {result.controller.digest}"] if result.controller else []
    return [f"Digest: {result.digest}", *beside, f"Ran in {result.run_seconds:,.2f} s on {hosts}."]


def seeds_text(comparison: Comparison) -> str:
    first, last = comparison.seeds[0], comparison.seeds[-1]
    return f"seed {first}" if first == last else f"seeds {first} to {last}"


def with_values(comparison: Comparison, zeros_count: bool) -> list[Metric]:
    """The metrics that have a value in some run, the headlines first."""
    nothing = {None} if zeros_count else {None, 0}
    metrics = comparison.shown_metrics()
    return [
        metric
        for metric in sorted(metrics, key=lambda metric: not metric.headline)
        if any(set(case.metrics[metric.name].values) - nothing for case in comparison.cases)
    ]


def headline_tables(comparison: Comparison) -> list[TextTable]:
    """The headline metrics, and the paired differences of those that are not always zero."""
    shown = headlines(comparison.shown_metrics())
    kind = "Means and 95% intervals" if len(comparison.seeds) > 1 else "Results"
    varying = [metric for metric in with_values(comparison, zeros_count=False) if metric.headline]
    paired = f"Paired differences from {comparison.policies[0]}, on the same traffic"
    is_unstable = any(1 in case.metrics["unstable"].values for case in comparison.cases if "unstable" in case.metrics)
    note = f"{_note((case.busy_hour for case in comparison.cases), is_unstable)} {_bounds_note(comparison)}".strip()
    return [
        replace(cases_table(f"{kind}, {seeds_text(comparison)}", comparison, shown), note=note),
        cases_table(paired, comparison, varying, paired=True),
    ]


def _bounds_note(comparison: Comparison) -> str:
    firsts = [cases[0] for cases in comparison.by_point() if cases[0].bound]
    bounds = [
        value_text(case.bound, "fraction") + f" at {point_text(case.point)}" * bool(case.point) for case in firsts
    ]
    return f"In the steady state, no policy can block less than {'; '.join(bounds)}." if bounds else ""


def pairs_table(comparison: Comparison, metric: Metric) -> TextTable:
    unit, keys = unit_of_difference(metric.unit), [*comparison.sweep, "Lower", "Higher"]
    rows = [
        [*map(setting_text, better.point.values()), better.policy, worse.policy, lead.text(unit), significance(lead)]
        for better, worse, lead in comparison.pairs(metric.name)
    ]
    header = [*keys, labelled("Difference", unit), "Significant"]
    note = "Each pair is tested alone at the 95% level, so one in twenty equal pairs would seem to differ."
    return TextTable(f"{metric.label}: every pair, on the same traffic", header, rows, len(keys), note)


def significance(difference: Estimate) -> str:
    return NO_VALUE if difference.margin is None else "yes" if difference.is_clear() else "no"


def cases_table(title: str, comparison: Comparison, metrics: Sequence[Metric], paired: bool = False) -> TextTable:
    """A row for each case, with its means or with its differences from the first policy."""
    keys, rows = [*comparison.sweep, "Policy"], []
    for case in comparison.cases:
        if metrics and (estimates := case.differences if paired else case.metrics):
            cells = [estimates[metric.name].text(metric.unit, "+" if paired else "") for metric in metrics]
            rows.append([*map(setting_text, case.point.values()), case.policy, *cells])
    header = [labelled(each.label, unit_of_difference(each.unit) if paired else each.unit) for each in metrics]
    return TextTable(title, [*keys, *header], rows, len(keys))
