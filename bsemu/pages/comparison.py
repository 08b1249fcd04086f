"""The report on a comparison, and its figures for other pages to use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bs_agent.metrics import Metric
from bsemu.pages.charts import Curve, curves_figure, intervals_figure, is_mean, time_axis, worth_drawing
from bsemu.pages.figure import Figure
from bsemu.pages.frame import Frame
from bsemu.pages.maps import RINGED, map_figure
from bsemu.pages.page import Page, Section, provenance
from bsemu.results.answers import comparison_answer
from bsemu.results.comparison import Case, Comparison, Estimate, point_text
from bsemu.results.measure import as_list, headlines
from bsemu.results.tables import headline_tables, pairs_table, seeds_text, with_values
from bsemu.results.text import TextTable, key_label, labelled, setting_text, unit_of_difference, value_text
from bsemu.world import World
from simclock.arrays import Array
from simclock.moments import ClockTime, format_moment
from simclock.settings import format_duration

_MAX_POINTS_IN_TIME = 6  # of a sweep, whose learning curves are drawn
_INTERVALS = "with 95% intervals over the seeds"
_FIRST_CASE = "The scenario below is the first run's. The others differ in policy, seed and any swept keys."


def comparison_page(comparison: Comparison, world: World, maps: Mapping[str, Array]) -> Page:
    """`world` and `maps`, each policy's headline metric by station, are those of the sweep's last point."""
    metrics, drawn = with_values(comparison, zeros_count=True), with_values(comparison, zeros_count=False)
    paired = [metric for metric in drawn if metric.headline and len(comparison.policies) > 1]
    others = [metric for metric in drawn if not metric.headline]
    return Page(
        ", ".join(comparison.policies),
        _subtitle(comparison, world),
        comparison_answer(comparison),
        [
            Section(
                "Results",
                tables=headline_tables(comparison),
                figures=[_estimates_figure(comparison, m) for m in drawn if m.headline],
            ),
            Section(
                "Paired differences",
                tables=[pairs_table(comparison, m) for m in paired if m is paired[0] or m.in_busy_hour],
                figures=[_estimates_figure(comparison, m, paired=True) for m in paired],
            ),
            Section("Over time", figures=_in_time(comparison, drawn, _shared_start(comparison, world))),
            Section("By station", tables=_highest(comparison, world, maps), figures=_maps(comparison, world, maps)),
            Section(
                "Every metric",
                tables=[_all_metrics(cases, metrics) for cases in comparison.by_point()],
                figures=[_estimates_figure(comparison, metric) for metric in others],
            ),
            provenance(comparison.cases[0].scenario, comparison.versions, [*world.notes, _FIRST_CASE]),
        ],
    )


def learning_figure(
    name: str, cases: Sequence[Case], metric: Metric, so_far: bool = True, start: ClockTime | None = None
) -> Figure:
    """The metric against time for the cases of one point: since the warm-up's end, or in each interval."""
    x, x_label = time_axis(cases[0].series.time_s, start)
    bands = [(case.series.so_far if so_far else case.series.each)[metric.name] for case in cases]
    curves = [Curve(case.policy, x, band.mean, band.margin) for case, band in zip(cases, bands, strict=True)]
    where = f" at {point_text(cases[0].point)}" if cases[0].point else ""
    caption = f"{metric.label}: {'so far' if so_far else 'in each interval'}{where}, {_INTERVALS}."
    return curves_figure(name, caption, curves, x_label=x_label, y_label=metric.label, unit=metric.unit, start=start)


def _estimates_figure(comparison: Comparison, metric: Metric, paired: bool = False) -> Figure:
    """Each policy's mean, or its difference from the first policy, against the first swept key if there is one."""
    unit = unit_of_difference(metric.unit) if paired else metric.unit
    if paired:
        name, label = f"difference-{metric.name}", f"{metric.label}, difference"
        caption = f"{metric.label}: difference from {comparison.policies[0]} on the same traffic, {_INTERVALS}."
        estimates = [(case, case.differences[metric.name]) for case in comparison.cases if case.differences]
    else:
        name, label, caption = f"mean-{metric.name}", metric.label, f"{metric.label}: means, {_INTERVALS}."
        estimates = [(case, case.metrics[metric.name]) for case in comparison.cases]
    if not comparison.sweep:
        rows = {case.policy: estimate for case, estimate in estimates}
        caption += " Small dots are single seeds."
        return intervals_figure(name, caption, rows, x_label=label, unit=unit, first_look=int(paired), zero_line=paired)
    key = next(iter(comparison.sweep))
    curves, levels = _sweep_curves(comparison, key, estimates), {"": 0.0} if paired else None
    return curves_figure(name, caption, curves, x_label=key_label(key), y_label=label, unit=unit, levels=levels)


def _sweep_curves(comparison: Comparison, key: str, estimates: Iterable[tuple[Case, Estimate]]) -> list[Curve]:
    """A curve along `key` for each policy and combination of the other swept keys."""

    def label_of(case: Case) -> str:
        return f"{case.policy} {point_text({k: v for k, v in case.point.items() if k != key})}".strip()

    numeric = all(type(value) in (int, float) for value in comparison.sweep[key])
    looks = list(dict.fromkeys(map(label_of, comparison.cases)))
    lines: dict[str, list[tuple[Any, float | None, float | None]]] = {}
    for case, estimate in sorted(estimates, key=lambda pair: pair[0].point[key] if numeric else 0):
        x = case.point[key] if numeric else setting_text(case.point[key])
        lines.setdefault(label_of(case), []).append((x, estimate.mean, estimate.margin))
    columns = {label: tuple(zip(*points, strict=True)) for label, points in lines.items()}
    return [Curve(label, x, y, margin, looks.index(label)) for label, (x, y, margin) in columns.items()]


def _shared_start(comparison: Comparison, world: World) -> ClockTime | None:
    """The clock time at which every case starts, unless the sweep may move it."""
    return (
        None if any(key == "traffic" or key.startswith("traffic.series") for key in comparison.sweep) else world.start
    )


def _in_time(comparison: Comparison, metrics: Sequence[Metric], start: ClockTime | None) -> list[Figure]:
    points = comparison.by_point()
    if not metrics:
        return []
    if comparison.sweep:
        spread = list(enumerate(points, start=1))[:: -(-len(points) // _MAX_POINTS_IN_TIME)]
        return [
            learning_figure(f"time-{metrics[0].name}-{place}", cases, metrics[0], start=start)
            for place, cases in spread
        ]
    by_interval = learning_figure(f"interval-{metrics[0].name}", points[0], metrics[0], so_far=False, start=start)
    timed = [metric for metric in metrics if metric.unit != "flag" and not metric.in_busy_hour]
    return [
        by_interval,
        *(learning_figure(f"time-{metric.name}", points[0], metric, is_mean(metric), start) for metric in timed),
    ]


def _maps(comparison: Comparison, world: World, maps: Mapping[str, Array]) -> list[Figure]:
    if not worth_drawing(*maps.values()):
        return []
    metric, point = headlines(comparison.shown_metrics())[0], comparison.cases[-1].point
    where = f", at {point_text(point)}" if point else ""
    caption = f"{metric.label}: at each station, averaged over the seeds{where}."
    return [map_figure(f"map-{metric.name}", caption, Frame(world.plan), maps, label=metric.label, unit=metric.unit)]


def _highest(comparison: Comparison, world: World, maps: Mapping[str, Array]) -> list[TextTable]:
    """The stations that are among the highest under any policy."""
    metric, point = headlines(comparison.shown_metrics())[0], comparison.cases[-1].point
    values = np.nan_to_num(np.array([*maps.values()]))
    stations = np.unique(np.argsort(-values, kind="stable")[:, :RINGED])
    rows = [
        [
            str(world.plan.ids[station]),
            *(value_text(as_list(each[station, None])[0], metric.unit) for each in maps.values()),
        ]
        for station in stations[np.argsort(-values[:, stations].max(axis=0), kind="stable")]
        if values[:, station].any()
    ]
    where = f", at {point_text(point)}" if point else ""
    return [TextTable(f"{metric.label}: the highest stations under each policy{where}", ["Station", *maps], rows)]


def _all_metrics(cases: Sequence[Case], metrics: Sequence[Metric]) -> TextTable:
    rows = [
        [labelled(metric.label, metric.unit), *(case.metrics[metric.name].text(metric.unit) for case in cases)]
        for metric in metrics
    ]
    return TextTable(
        point_text(cases[0].point) or "Means and 95% intervals", ["", *(case.policy for case in cases)], rows
    )


def _subtitle(comparison: Comparison, world: World) -> str:
    facts, start = [seeds_text(comparison)], _shared_start(comparison, world)
    since = "" if start is None else f" from {format_moment(start)}"
    if "duration" not in comparison.sweep:
        facts.insert(0, format_duration(world.scenario.duration) + since)
    if not any(key.startswith("network") for key in comparison.sweep):
        facts.insert(0, f"{world.plan.stations:,} stations")
    swept = f", sweeping {' and '.join(comparison.sweep)}" if comparison.sweep else ""
    return f"A bsemu comparison on the same {world.service.name}: {', '.join(facts)}{swept}."
