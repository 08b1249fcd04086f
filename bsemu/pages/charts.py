"""Curves with bands, estimates with their intervals, and the time axis that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from bs_agent.metrics import Metric
from bsemu.pages.figure import INK, WIDTH, Chart, Figure, colour_of, from_columns, number_field, numbers, wrapped
from bsemu.results.comparison import Estimate
from bsemu.results.text import labelled, printable, scale_of
from simclock.arrays import Array
from simclock.moments import ClockTime, time_of_day_us

Numbers = Sequence[float | None] | Array
MAX_POINTS = 1000
_FEW_POINTS = 20  # up to which each gets a marker
_SHAPES = "circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-right"
_DASHES = [1, 0], [6, 3], [2, 2], [6, 3, 2, 3]
_DAY_MS = 86_400_000
_PLAIN: dict[bool, Chart] = {True: {"format": ",~r"}, False: {}}  # numbers without powers, on a logarithmic axis
_FITTED = {"width": WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}}


@dataclass(frozen=True)
class Curve:
    label: str
    x: Sequence[float] | Sequence[str] | Array  # Texts are spaced evenly.
    y: Numbers
    margin: Numbers | None = None
    look: int | None = None  # which colour and marker; by default the curve's place in its figure
    faint: bool = False  # a thin line, to go behind the curve of the same label


def curves_figure(name: str, caption: str, curves: Sequence[Curve], **options: Any) -> Figure:
    return Figure(name, caption, [curves_chart(curves, **options)])


def curves_chart(
    curves: Sequence[Curve],
    *,
    x_label: str,
    y_label: str,
    unit: str = "number",
    levels: Mapping[str, float] | None = None,
    log_x: bool = False,
    log_y: bool = False,
    from_zero: bool = False,
    start: ClockTime | None = None,
) -> Chart:
    """Values are in a metric's `unit`. `levels` are horizontal lines, such as a bound, by label or "".

    With a `start`, x is in seconds after it, and is marked with clock times.
    """
    factor, y_title = scale_of(unit)[0], labelled(y_label, unit)
    looks = {wrapped(curve.label): place if curve.look is None else curve.look for place, curve in enumerate(curves)}
    columns = f"max(floor(width / {30 + 7 * max(len(line) for label in looks for line in label.splitlines())}), 1)"
    legend = {"orient": "top", "columns": {"expr": columns}, "symbolOpacity": 1, "symbolLimit": 0}
    legend |= {"labelExpr": "split(datum.label, '\\n')"}

    def by_curve(choose: Any) -> Chart:
        scale = {"domain": [*looks], "range": [*map(choose, looks.values())]}
        return {"field": "curve", "type": "nominal", "title": None, "scale": scale, "legend": legend}

    x = _x_channel(curves[0].x, printable(x_label), log_x, start)
    scale = {"type": "log"} if log_y else {"zero": from_zero}
    y = number_field("y", title=y_title, scale=scale, axis={"tickCount": 6, **_PLAIN[log_y]})
    plain = {"x": x, "y": y, "color": by_curve(colour_of)}
    band = plain | {"y": y | {"field": "low"}, "y2": {"field": "high"}}
    dashes = {"strokeDash": by_curve(lambda look: _DASHES[look // len(_SHAPES) % len(_DASHES)])}
    told = [
        {"field": "curve", "title": " "},
        *([] if start is not None else [{"field": "x", "title": x["title"]}]),
        {"field": "y", "title": y_title},
    ]
    marked = {"shape": by_curve(lambda look: _SHAPES[look % len(_SHAPES)]), "tooltip": told}
    tables = [_columns(curve, factor, start, log_y) for curve in curves]
    faint, bold = (
        [table for table, curve in zip(tables, curves, strict=True) if curve.faint == is_faint]
        for is_faint in (True, False)
    )
    banded, few = (
        [table for table in bold if any(table["low"])],
        [table for table in bold if len(table["x"]) <= _FEW_POINTS],
    )
    layers = [
        (faint, ["y"], {"type": "line", "strokeWidth": 0.8, "opacity": 0.4}, plain),
        (banded, ["low", "high"], {"type": "area", "opacity": 0.18}, band),
        ([table for table in few if table in banded], ["low", "high"], {"type": "rule"}, band),
        (bold, ["y"], {"type": "line", "strokeWidth": 2}, plain | dashes),
        (few, ["y"], {"type": "point", "filled": True, "size": 45, "opacity": 1}, plain | marked),
    ]
    drawn = [
        from_columns(*({name: table[name] for name in ("curve", "x", *names)} for table in shown))
        | {"mark": mark, "encoding": encoding}
        for shown, names, mark, encoding in layers
        if shown
    ]
    for label, level in (levels or {}).items():
        at = {"data": {"values": [{"y": level * factor, "label": printable(label)}]}}
        named = {"type": "text", "align": "right", "baseline": "bottom", "dy": -3, "x": "width"}
        drawn.append(at | {"mark": {"type": "rule", "color": INK, "strokeDash": [5, 4]}, "encoding": {"y": y}})
        drawn.append(at | {"mark": named, "encoding": {"y": y, "text": {"field": "label"}}})
    return _FITTED | {"height": 230, "layer": drawn}


def _columns(curve: Curve, factor: float, start: ClockTime | None, log_y: bool) -> dict[str, Any]:
    kept = np.unique(np.linspace(0, len(curve.x) - 1, MAX_POINTS).round().astype(int))
    x, y = np.array(curve.x)[kept], np.array(curve.y, float)[kept] * factor
    margin = np.array(curve.margin, float)[kept] * factor if curve.margin is not None else np.full(len(y), np.nan)
    if log_y:  # Zero has no place there.
        y, margin = np.where(y > 0, y, np.nan), np.where(margin < y, margin, np.nan)
    places = (
        [*map(printable, x.tolist())]
        if x.dtype.kind == "U"
        else (x * 1000 + _epoch_ms(start) if start is not None else x).tolist()
    )
    columns = {"x": places, "y": numbers(y), "low": numbers(y - margin), "high": numbers(y + margin)}
    return columns | {"curve": wrapped(curve.label)}


def _epoch_ms(start: ClockTime) -> float:
    """The clock's reading, as if it were in UTC. A time of day is on the first day of 1970."""
    return start.replace(tzinfo=UTC).timestamp() * 1000 if isinstance(start, datetime) else time_of_day_us(start) / 1000


def _x_channel(example: Any, title: str, is_log: bool, start: ClockTime | None) -> Chart:
    if isinstance(example[0], str):
        return {
            "field": "x",
            "type": "ordinal",
            "sort": None,
            "title": title,
            "axis": {"labelAngle": 0, "labelOverlap": True},
        }
    axis = {"tickCount": {"expr": "ceil(width / 80)"}, "labelOverlap": True}
    if start is None:
        scale = {"type": "log"} if is_log else {"zero": False, "nice": False, "padding": 8}
        return number_field("x", title=title, scale=scale, axis=axis | _PLAIN[is_log])
    day = (
        "utcFormat(datum.value, '%Y-%m-%d')"
        if isinstance(start, datetime)
        else f"'day ' + (1 + floor(datum.value / {_DAY_MS}))"
    )
    has_days = isinstance(start, datetime) or example[-1] * 1000 > _DAY_MS
    is_new_day = f"datum.index == 0 || datum.value % {_DAY_MS} == 0" if has_days else "false"
    clock = f"utcFormat(datum.value, '{'%H:%M' if example[-1] >= 600 else '%H:%M:%S'}')"
    axis |= {"labelExpr": f"[{clock}, {is_new_day} ? {day} : '']"}
    return {"field": "x", "type": "temporal", "scale": {"type": "utc"}, "title": title, "axis": axis}


def intervals_figure(
    name: str,
    caption: str,
    estimates: Mapping[str, Estimate],
    *,
    x_label: str,
    unit: str = "number",
    first_look: int = 0,
    zero_line: bool = False,
) -> Figure:
    """A row for each estimate: its mean and interval, over a small dot for each seed.

    A row's name stands above it, so that a long one takes no room from the plot.
    """
    factor, rows, seeds, bottom = scale_of(unit)[0], [], [], 0
    for place, (label, estimate) in enumerate(estimates.items()):
        top, bottom = bottom + 4, bottom + 34 + 14 * len(wrapped(label).splitlines())
        mean, margin = np.array([estimate.mean, estimate.margin or 0], float) * factor
        ends = dict(zip(("x", "low", "high"), numbers([mean, mean - margin, mean + margin]), strict=True))
        shared = {"colour": colour_of(first_look + place)}
        rows.append(
            shared | ends | {"label": wrapped(label), "top": top, "y": bottom - 20, "value": estimate.text(unit)}
        )
        seeds.append(shared | {"x": numbers(np.array(estimate.values[:MAX_POINTS], float) * factor), "y": bottom - 9})
    axis = {"tickCount": {"expr": "ceil(width / 80)"}}
    x = number_field("x", title=labelled(printable(x_label), unit), scale={"zero": zero_line, "padding": 10}, axis=axis)
    placed = {
        "x": x,
        "y": number_field("y", scale=None),
        "color": {"field": "colour", "type": "nominal", "scale": None},
    }
    named = {"y": number_field("top", scale=None), "text": {"field": "label"}}
    layers = [
        from_columns(*seeds) | {"mark": {"type": "circle", "size": 14, "opacity": 0.45}, "encoding": placed},
        {
            "mark": {"type": "rule", "strokeWidth": 2},
            "encoding": placed | {"x": x | {"field": "low"}, "x2": {"field": "high"}},
        },
        {"mark": {"type": "circle", "size": 55, "opacity": 1}, "encoding": placed | {"tooltip": {"field": "value"}}},
        {"mark": {"type": "text", "align": "left", "baseline": "top", "x": 4}, "encoding": named},
    ]
    if zero_line:
        layers.append(
            {
                "data": {"values": [{"x": 0}]},
                "mark": {"type": "rule", "color": INK, "opacity": 0.5},
                "encoding": {"x": x},
            }
        )
    return Figure(name, caption, [_FITTED | {"height": bottom, "data": {"values": rows}, "layer": layers}])


def is_mean(metric: Metric) -> bool:
    """Whether its value so far is worth a curve. A count only climbs, and a maximum falls as if by learning."""
    return metric.unit != "count" and not metric.is_extreme


def worth_drawing(*series: Numbers) -> bool:
    """Whether there is anything but zeros and gaps."""
    return any(np.nan_to_num(np.array(values, float)).any() for values in series)


def time_axis(time_s: Sequence[float], start: ClockTime | None = None) -> tuple[Array, str]:
    """Sample times in a unit that suits their span, and the axis's label. With a `start` they stay seconds."""
    if start is not None:
        return np.array(time_s), f"Time ({start.tzname()})" if start.tzinfo else "Time"
    units = (("days", 86_400, 4), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 0))
    name, seconds = next((name, size) for name, size, least in units if time_s[-1] >= least * size)
    return np.array(time_s) / seconds, f"Simulated time ({name})"
