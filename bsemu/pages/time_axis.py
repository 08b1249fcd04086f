"""The time axis of a figure: simulated time, or the clock's."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from matplotlib.axes import Axes

from simclock.arrays import Array
from simclock.moments import ClockTime, clock_after, time_of_day_us
from simclock.settings import DAY_US, MINUTE_US, SECOND_US, parse_duration

MAX_TICKS = 7
_STEPS = "1s 5s 15s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1d 2d 7d 14d 30d 90d 180d 365d 730d"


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
