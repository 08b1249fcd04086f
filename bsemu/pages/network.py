"""A scenario's network and load, drawn."""

import numpy as np

from bsemu.pages.charts import Curve, curves_chart, time_axis
from bsemu.pages.figure import Chart, Figure
from bsemu.pages.frame import Frame
from bsemu.pages.maps import colour_scale, discs, value_map
from bsemu.pages.page import Page, Section, provenance
from bsemu.results.plan import Plan
from bsemu.results.run import versions
from bsemu.world import World
from simclock.arrays import Array
from simclock.settings import SECOND_US

PLAN_FIGURE = "plan"
_LOAD_POINTS = 1000
_MAX_LINES = 40_000


def plan_page(facts: Plan, world: World) -> Page:
    return Page(
        f"{facts.stations:,} stations at {facts.sites:,} sites",
        f"A bsemu plan for {world.service.name}.",
        [],
        [
            Section("The network", world.notes, [facts.table()], [plan_figure(world)]),
            provenance(world.scenario, versions()),
        ],
    )


def plan_figure(world: World, frame: Frame | None = None) -> Figure:
    plan, unit, frame = world.plan, world.scenario.traffic.unit, frame or Frame(world.plan)
    charts = [
        _cells(frame, world.scenario.network.wrap),
        _blue_map(frame, "Peak load per station", world.peak_load, unit),
    ]
    if plan.coverage:
        from bsemu.pages.coverage import coverage_maps

        charts += coverage_maps(frame, plan.coverage)
    if world.demand.levels.shape[1] > 1:
        charts.append(_load_in_time(world))
    return Figure(PLAN_FIGURE, "The cell plan and its load.", charts, frame.stations)


def _blue_map(frame: Frame, title: str, values: Array, label: str) -> Chart:
    return value_map(frame, title, values.astype(float), label, colour_scale(values, "blues"))


def _cells(frame: Frame, is_wrapped: bool) -> Chart:
    plan = frame.plan
    if frame.is_tiled:
        return _blue_map(frame, "Adjacency", plan.adjacency.sizes(), "Adjacent stations")
    pairs = plan.adjacency.pairs()
    ends = plan.positions[pairs[:, pairs[0] < pairs[1]].T]
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    if is_wrapped:  # Lines across the whole map would hide the rest.
        ends = ends[lengths < max(1.5, 0.4 * frame.extent * bool(plan.coverage))]
    layers = [frame.lines(ends)] if len(ends) <= _MAX_LINES else []
    if plan.coverage and plan.has_sectors:  # A line from its mast shows which way a sector points.
        layers.append(frame.lines(np.stack([plan.coverage.origins_m, plan.positions], axis=1)))
        layers[-1]["mark"] |= {"strokeWidth": 2.5, "opacity": 1}
    colour = {"field": "value", "type": "nominal", "scale": {"scheme": "tableau20"}, "legend": None}
    layers += discs(frame, "Reuse colour", colour, fill=0.66)
    title = "Adjacency and reuse colours" + ", wrapped around" * is_wrapped
    return frame.chart(title, layers, plan.colours.tolist(), label="Reuse colour", draws_stations=True)


def _load_in_time(world: World) -> Chart:
    demand, times_us = world.demand, np.linspace(0, world.scenario.duration, _LOAD_POINTS, endpoint=False)
    steps = np.searchsorted(demand.starts_us, times_us % demand.period_us, side="right") - 1
    x, label = time_axis((times_us / SECOND_US).tolist(), world.start)
    curve, y_label = Curve("Whole network", x, demand.totals()[steps]), f"Offered load ({world.scenario.traffic.unit})"
    return curves_chart([curve], x_label=label, y_label=y_label, from_zero=True, start=world.start)
