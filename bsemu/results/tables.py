"""Results as tables for people."""

from collections.abc import Sequence

from bs_agent.metrics import Metric
from bsemu.results.comparison import Comparison
from bsemu.results.measure import headlines
from bsemu.results.run import RunResult
from bsemu.results.text import TextTable, labelled, setting_text, value_text
from simclock.settings import format_duration


def side_labels(result: RunResult) -> dict[str, str]:
    """A name for each side. A user's policy loses its folder."""
    labels = {side: score.policy.rpartition("/")[2] for side, score in result.scores().items()}
    return {side: label if side == "stations" else f"{label} (controller)" for side, label in labels.items()}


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
    return TextTable(title, ["", *side_labels(result).values()], rows)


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
    return [
        cases_table(f"{kind}, {seeds_text(comparison)}", comparison, shown),
        cases_table(paired, comparison, varying, paired=True),
    ]


def cases_table(title: str, comparison: Comparison, metrics: Sequence[Metric], paired: bool = False) -> TextTable:
    """A row for each case, with its means or with its differences from the first policy."""
    keys, rows = [*comparison.sweep, "Policy"], []
    for case in comparison.cases:
        if metrics and (estimates := case.differences if paired else case.metrics):
            cells = [estimates[metric.name].text(metric.unit, "+" if paired else "") for metric in metrics]
            rows.append([*map(setting_text, case.point.values()), case.policy, *cells])
    return TextTable(title, [*keys, *(labelled(metric.label, metric.unit) for metric in metrics)], rows, len(keys))
