"""The report on a search for the fewest channels or the most load."""

from bsemu.pages.charts import Curve, curves_figure
from bsemu.pages.page import Page, Section, provenance
from bsemu.results.measure import shown_metrics
from bsemu.results.sizing import Sizing
from bsemu.results.text import NO_VALUE, TextTable, key_label, labelled
from bsemu.world import World

_METHOD = (
    "Every policy met the same traffic. The answer is the last value tried at which the mean over the seeds meets the "
    "target. Its interval is where the target lies within the 95% interval of that mean."
)


def sizing_page(sizing: Sizing, world: World) -> Page:
    metric, curves = sizing.targeted(), []
    for case in sizing.cases:
        points = [point for point in case.curve if point.measured.mean] or case.curve
        means, margins = zip(*((point.measured.mean, point.measured.margin) for point in points), strict=True)
        curves.append(Curve(case.policy, [point.value for point in points], means, margins))
    label = metric.label + " at the worst station" * sizing.worst_station
    figure = curves_figure(
        f"size-{metric.name}",
        f"{label}, with 95% intervals. Points far from the target have fewer seeds.",
        curves,
        x_label=key_label(sizing.find),
        y_label=label,
        unit=metric.unit,
        levels={"Target": sizing.target},
        log_y=True,
    )
    return Page(
        ", ".join(case.policy for case in sizing.cases),
        f"A bsemu sizing for {world.service.name} on {world.plan.stations:,} stations.",
        [sizing.answer()],
        [
            Section("Results", [_METHOD], [sizing.table()], [figure]),
            Section("Every metric", tables=[_all_metrics(sizing)]),
            provenance(sizing.scenario, sizing.versions, world.notes),
        ],
    )


def _all_metrics(sizing: Sizing) -> TextTable:
    rows = [
        [labelled(metric.label, metric.unit)]
        + [case.metrics[metric.name].text(metric.unit) if case.metrics else NO_VALUE for case in sizing.cases]
        for metric in shown_metrics(sizing.scenario)
    ]
    filled = [row for row in rows if set(row[1:]) != {NO_VALUE}]
    return TextTable("Each policy at its own answer", ["", *(case.policy for case in sizing.cases)], filled)
