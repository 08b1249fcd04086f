"""Results as tables for people."""

from collections.abc import Sequence

from bs_agent.measures import Metric
from bsemu.results.comparison import Case, Comparison
from bsemu.results.run import RunResult
from bsemu.results.text import Table, labelled, setting_text, value_text
from bsemu.scenario.services import service_named
from simclock.settings import format_duration


def side_labels(result: RunResult) -> dict[str, str]:
    """A name for each side. A user's policy loses its folder."""
    labels = {side: score.policy.rpartition("/")[2] for side, score in result.scores().items()}
    return {side: label if side == "stations" else f"{label} (controller)" for side, label in labels.items()}


def run_table(result: RunResult) -> Table:
    scenario, scores = result.scenario, result.scores().values()
    rows = [
        [metric.label, *(value_text(score.metrics[metric.name], metric.unit) for score in scores)]
        for metric in service_named(scenario.service).metrics
    ]
    rows += [
        ["Events", *(f"{score.events:,}" for score in scores)],
        ["Digest", *(score.digest for score in scores)],
    ]
    title = f"{result.stations:,} stations, {format_duration(scenario.duration)}, seed {scenario.seed}"
    if scenario.warmup:
        title += f", measured after {format_duration(scenario.warmup)}"
    return Table(title, ["", *side_labels(result).values()], rows)


def speed_text(result: RunResult) -> str:
    hosts = "1 host" if result.hosts == 1 else f"{result.hosts} hosts"
    return f"Ran in {result.run_seconds:,.2f} s on {hosts}."


def seeds_text(comparison: Comparison) -> str:
    first, last = comparison.seeds[0], comparison.seeds[-1]
    return f"seed {first}" if first == last else f"seeds {first} to {last}"


def means_table(comparison: Comparison, metrics: Sequence[Metric]) -> Table:
    kind = "Means and 95% intervals" if len(comparison.seeds) > 1 else "Results"
    rows = [
        [*_keys(case), *(case.metrics[metric.name].text(metric.unit) for metric in metrics)]
        for case in comparison.cases
    ]
    return _cases_table(f"{kind}, {seeds_text(comparison)}", comparison, metrics, rows)


def differences_table(comparison: Comparison, metrics: Sequence[Metric]) -> Table:
    rows = [
        [*_keys(case), *(case.differences[metric.name].text(metric.unit, "+") for metric in metrics)]
        for case in comparison.cases
        if case.differences
    ]
    title = f"Paired differences from {comparison.policies[0]}, on the same traffic"
    return _cases_table(title, comparison, metrics, rows)


def _keys(case: Case) -> list[str]:
    return [*map(setting_text, case.point.values()), case.policy]


def _cases_table(
    title: str, comparison: Comparison, metrics: Sequence[Metric], rows: list[list[str]]
) -> Table:
    keys = [*comparison.sweep, "Policy"]
    return Table(
        title, [*keys, *(labelled(metric.label, metric.unit) for metric in metrics)], rows, len(keys)
    )
