"""The stations' own learner beside the best published agent, from light load to heavy."""

from typing import Any

import numpy as np

from bsemu.pages.charts import Curve, curves_chart
from bsemu.pages.figure import Figure
from bsemu.reproduce.study import Lab, Rerun, Study, finding, world_named
from bsemu.reproduce.thesis import TOTAL, WITHOUT_HANDOFFS, load_axis
from bsemu.results.bound import least_blocking
from bsemu.results.text import number_text

POLICIES = ("local-pg", "local-pg,borrow=all", "aa-vnet", "aa-vnet,exploration=nominal", "nominal-first", "fixed")
_BOUND = "Lower bound"
_BASE = "aa-vnet"
_LEAST_ERLANGS = 6  # Below this, the good policies block a call or two in all their runs.


def headline(lab: Lab) -> Study:
    axis = load_axis([erlangs for erlangs in lab.effort.erlangs if erlangs >= _LEAST_ERLANGS])
    rerun = lab.rerun("thesis", dict(zip(POLICIES, POLICIES, strict=True)), WITHOUT_HANDOFFS, axis)
    bounds = [least_blocking(world_named("thesis").plan, erlangs) for erlangs in axis.values]
    table = rerun.table("Calls blocked (%)", TOTAL)
    table.rows.append([_BOUND, *(number_text(bound, "fraction") for bound in bounds)])
    most = max(axis.values)
    findings = [
        finding(f"{policy} at {most:g} Erlangs", None, rerun.estimate(policy, TOTAL, most), "fraction", 0)
        for policy in POLICIES
    ]
    text = (
        "On the thesis's benchmark without hand-offs, local-pg keeps to its rule of one move per departure, as "
        "aa-vnet and nominal-first do. With borrow=all it goes beyond that rule: rather than block a call, a station "
        "asks its interferers to move theirs. No policy can pass the lower bound in the steady state."
    )
    tables = [table, rerun.table("Moves per call", "moves_per_call")]
    return Study("Beyond the thesis", [text], [rerun], findings, tables, lambda: [_figure(rerun, bounds)])


def _figure(rerun: Rerun, bounds: list[float]) -> Figure:
    """Blocking, and beside it the same as a share of AA-VNet's, since light loads are lost near zero."""
    assert rerun.axis
    loads, base = rerun.axis.values, rerun.curve(_BASE, TOTAL)[0]
    plain = [Curve(policy, loads, *rerun.curve(policy, TOTAL)) for policy in POLICIES] + [Curve(_BOUND, loads, bounds)]
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = [
            Curve(each.label, loads, each.y / base, rerun.curve(each.label, TOTAL, less=_BASE)[1] / base, look)
            for look, each in enumerate(plain[: POLICIES.index("fixed")])
        ]
        relative.append(Curve(_BOUND, loads, bounds / base, look=len(POLICIES)))
    shared: dict[str, Any] = {"x_label": rerun.axis.label, "unit": "fraction", "from_zero": True}
    charts = [
        curves_chart(plain, y_label="Calls blocked", **shared),
        curves_chart(relative, y_label=f"Calls blocked, as a share of {_BASE}'s", **shared),
    ]
    return Figure("headline", "Calls blocked against load, with 95% intervals over the seeds.", charts)
