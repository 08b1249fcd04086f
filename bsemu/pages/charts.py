"""Curves with bands, estimates with their intervals, and the time axis that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bsemu.pages.canvas import COLOURS, DASHES, MARKERS, Figure, colour_of, drawing, finish, set_scale
from bsemu.results.comparison import Estimate
from bsemu.results.text import labelled, printable, scale_of
from simclock.arrays import Array
from simclock.moments import ClockTime, clock_after, time_of_day_us
from simclock.settings import DAY_US, MINUTE_US, SECOND_US, parse_duration

Numbers = Sequence[float | None] | Array
MAX_POINTS = 1000
_FEW_POINTS = 20  # up to which each gets a marker
_LEGEND_WIDTH = 76  # characters

MAX_TICKS = 7
_STEPS = "1s 5s 15s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1d 2d 7d 14d 30d 90d 180d 365d 730d"


@dataclass(frozen=True)
class Curve:
    label: str
    x: Sequence[float] | Sequence[str] | Array  # Texts are spaced evenly.
    y: Numbers
    margin: Numbers | None = None
    look: int | None = None  # which colour and marker; by default the curve's place in its figure
    faint: bool = False  # a thin line, to go behind the curve of the same look


def curves_figure(
    name: str,
    caption: str,
    curves: Sequence[Curve],
    *,
    x_label: str,
    y_label: str,
    unit: str = "number",
    levels: Mapping[str, float] | None = None,
    log_x: bool = False,
    log_y: bool = False,
    start: ClockTime | None = None,
) -> Figure:
    """Values are in a metric's `unit`. `levels` are horizontal lines, such as a bound, by label or "".

    With a `start`, x is in seconds after it, and is marked with clock times.
    """
    factor = scale_of(unit)[0]
    labels = {*(curve.label for curve in curves), *(levels or {})}
    columns = max(_LEGEND_WIDTH // (8 + max(len(label) for label in labels)), 1)
    with drawing(height_in=3.1 + 0.2 * -(-len(labels) // columns)) as canvas:
        axes = canvas.subplots()
        legend: dict[str, Line2D] = {}
        for place, curve in enumerate(curves):
            line = _draw_curve(axes, curve, place if curve.look is None else curve.look, factor)
            legend |= {} if curve.faint else {curve.label: line}
        for label, level in (levels or {}).items():
            legend[label] = axes.axhline(level * factor, color="#555", linewidth=0.8, linestyle="--")
        legend.pop("", None)
        set_scale(axes, log_x, log_y)
        mark_clock(axes, start)
        axes.set(xlabel=printable(x_label), ylabel=labelled(y_label, unit))
        axes.grid(True)
        canvas.legend(legend.values(), map(printable, legend), loc="outside upper center", ncols=columns)
        return finish(canvas, name, caption)


def _draw_curve(axes: Axes, curve: Curve, look: int, factor: float) -> Line2D:
    kept = np.unique(np.linspace(0, len(curve.x) - 1, MAX_POINTS).round().astype(int))
    x = np.array([printable(each) if isinstance(each, str) else each for each in curve.x])[kept]
    y = np.array(curve.y, float)[kept] * factor
    colour = colour_of(look)
    if curve.faint:
        return axes.plot(x, y, color=colour, linewidth=0.7, alpha=0.35)[0]
    if curve.margin is not None:
        margin = np.array(curve.margin, float)[kept] * factor
        if len(x) <= _FEW_POINTS:
            axes.vlines(x, y - margin, y + margin, color=colour, linewidth=1)
        axes.fill_between(x, y - margin, y + margin, color=colour, alpha=0.18, linewidth=0)
    marker = MARKERS[look % len(MARKERS)] if len(x) <= _FEW_POINTS else ""
    dashes = DASHES[look // len(COLOURS) % len(DASHES)]
    return axes.plot(x, y, color=colour, linestyle=dashes, linewidth=1.6, marker=marker, markersize=4)[0]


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
    """A row for each estimate: its mean and interval, over a small dot for each seed."""
    factor = scale_of(unit)[0]
    with drawing(height_in=0.9 + 0.38 * len(estimates)) as canvas:
        axes = canvas.subplots()
        for row, estimate in enumerate(estimates.values()):
            colour = colour_of(first_look + row)
            values = np.array(estimate.values[:MAX_POINTS], float) * factor
            axes.plot(values, np.full(len(values), row + 0.22), ".", color=colour, alpha=0.4, markersize=4)
            if estimate.mean is not None:
                margin = (estimate.margin or 0) * factor
                axes.errorbar(estimate.mean * factor, row, xerr=margin, fmt="o", color=colour, capsize=3, markersize=5)
        if zero_line:
            axes.axvline(0, color="#555", linewidth=0.8)
        axes.set_yticks(range(len(estimates)), [printable(label) for label in estimates])
        axes.set(xlabel=labelled(printable(x_label), unit), ylim=(len(estimates) - 0.4, -0.5))
        axes.grid(True, axis="x")
        return finish(canvas, name, caption)


def worth_drawing(*series: Numbers) -> bool:
    """Whether there is anything but zeros and gaps."""
    return any(np.nan_to_num(np.array(values, float)).any() for values in series)


def time_axis(time_s: Sequence[float], start: ClockTime | None = None) -> tuple[Array, str]:
    """Sample times in a unit that suits their span, and the axis's label. For `mark_clock` they stay seconds."""
    if start is not None:
        return np.array(time_s), f"Time ({start.tzname()})" if start.tzinfo else "Time"
    units = (("days", 86_400, 4), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 0))
    name, seconds = next((name, size) for name, size, least in units if time_s[-1] >= least * size)
    return np.array(time_s) / seconds, f"Simulated time ({name})"


def mark_clock(axes: Axes, start: ClockTime | None) -> None:
    """Mark an axis of seconds after `start` at round clock times, with the day wherever it changes."""
    if start is None:
        return
    end_us, into_day_us = int(axes.get_xlim()[1] * SECOND_US), time_of_day_us(start)
    step_us = next(step_us for step_us in map(parse_duration, _STEPS.split()) if step_us * MAX_TICKS > end_us)
    ticks_us = range(-into_day_us % min(step_us, DAY_US), end_us, step_us)
    labels, last_day = [], None if isinstance(start, datetime) or end_us > DAY_US else 0
    for tick_us in ticks_us:
        clock, day = clock_after(start, tick_us), (into_day_us + tick_us) // DAY_US
        date = f"{clock:%Y-%m-%d}" if isinstance(clock, datetime) else f"day {day + 1}"
        labels.append(clock.strftime("%H:%M:%S" if step_us < MINUTE_US else "%H:%M") + f"\n{date}" * (day != last_day))
        last_day = day
    axes.set_xticks([tick_us / SECOND_US for tick_us in ticks_us], labels)
