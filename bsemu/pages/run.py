"""The report on one run."""

import polars as pl

from bs_agent.metrics import Metric
from bsemu.pages.charts import Curve, curves_figure, is_mean, time_axis, worth_drawing
from bsemu.pages.figure import Figure
from bsemu.pages.frame import Frame
from bsemu.pages.maps import map_figure
from bsemu.pages.network import plan_figure
from bsemu.pages.page import Page, Section, provenance
from bsemu.results.answers import run_answer
from bsemu.results.measure import headlines
from bsemu.results.run import RunResult
from bsemu.results.tables import closing_lines, run_table, side_labels
from bsemu.results.text import TextTable, value_text
from bsemu.world import World

_STATIONS_LISTED = 10


def run_page(result: RunResult, world: World) -> Page:
    table = run_table(result)
    metrics = sorted(result.shown_metrics(), key=lambda metric: not metric.headline)
    curves = [figure for metric in metrics if (figure := _over_time(result, metric))]
    frame = Frame(world.plan)
    maps = [figure for metric in headlines(metrics) if (figure := _map(result, frame, metric))]
    return Page(
        " and ".join(side_labels(result).values()),
        f"A bsemu run of {world.service.name}: {table.title}.",
        run_answer(result),
        [
            Section("Results", tables=[table]),
            Section("Over time", figures=curves),
            Section(
                "By station",
                tables=[_highest(result, side, headlines(metrics)) for side in result.scores()],
                figures=maps,
            ),
            Section("The network", world.notes, figures=[plan_figure(world, frame)]),
            provenance(result.scenario, result.versions, closing_lines(result)),
        ],
    )


def _over_time(result: RunResult, metric: Metric) -> Figure | None:
    start = result.start_time()
    x, x_label = time_axis(result.series.time_s, start)
    settles = is_mean(metric)
    curves = []
    for look, (label, score) in enumerate(zip(side_labels(result).values(), result.scores().values(), strict=True)):
        curves.append(Curve(label, x, score.series.each[metric.name], look=look, faint=settles))
        if settles:
            curves.append(Curve(label, x, score.series.so_far[metric.name], look=look))
    if metric.unit == "flag" or metric.in_busy_hour or not worth_drawing(*(curve.y for curve in curves)):
        return None
    caption = f"{metric.label}: {'so far (bold) and in each interval (faint)' if settles else 'in each interval'}."
    return curves_figure(
        f"time-{metric.name}", caption, curves, x_label=x_label, y_label=metric.label, unit=metric.unit, start=start
    )


def _map(result: RunResult, frame: Frame, metric: Metric) -> Figure | None:
    table = result.station_table()
    panels = {
        label: table.filter(side=side)[metric.name].cast(pl.Float64).to_numpy()
        for side, label in side_labels(result).items()
    }
    if not worth_drawing(*panels.values()):
        return None
    caption = f"{metric.label}: at each station."
    return map_figure(f"map-{metric.name}", caption, frame, panels, label=metric.label, unit=metric.unit)


def _highest(result: RunResult, side: str, metrics: list[Metric]) -> TextTable:
    table = result.station_table().filter(pl.col(metrics[0].name) > 0, side=side)
    highest = table.sort(metrics[0].name, descending=True, maintain_order=True).head(_STATIONS_LISTED)
    rows = [
        [row["station"], *(value_text(row[metric.name], metric.unit) for metric in metrics), f"{row['events']:,}"]
        for row in highest.iter_rows(named=True)
    ]
    header = ["Station", *(metric.label for metric in metrics), "Events"]
    return TextTable(f"{metrics[0].label}: the highest stations under {side_labels(result)[side]}", header, rows)
