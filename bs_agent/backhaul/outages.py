"""Outages: stations that go down, and links that are cut."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import ConfigDict, model_validator

from cellplan.names import stations_named
from cellplan.plan import CellPlan
from cellplan.sites.labels import whole_sites
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.events import DOWN, EVENT, UP
from simclock.moments import ClockTime, Moment, elapsed_us
from simclock.settings import LONGEST_US, Settings, duration

OUTAGE = np.dtype([("start_us", np.int64), ("end_us", np.int64), ("kind", np.int64)])
STATION_DOWN, STATION_CUT, SPLIT, CONTROLLER_CUT = range(4)
MAX_STATION_OUTAGES = 200_000_000  # stations times outages
NEVER_US = 2 * LONGEST_US


class OutageSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: Literal["down", "cut"]
    """"down": the stations serve nothing. "cut": they run, and their backhaul does not."""
    stations: tuple[str, ...] | Literal["all"] = ()
    """The IDs of the stations struck, or "all"."""
    split: bool = False
    """Cut only the links between these stations and the rest. The controller is with the rest."""
    controller: bool = False
    """Cut the controller off, instead of stations."""
    start: Moment = duration("0s")
    """A time since the run's start such as "2h", a time of day such as "18:00", or a date and time."""
    end: Moment | None = None
    """Left out, the outage lasts to the end of the run."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.end == self.start or (
            isinstance(self.start, int) and isinstance(self.end, int) and self.end < self.start
        ):
            raise ValueError("end must be later than start")
        if self.controller == bool(self.stations):
            raise ValueError("give either stations or controller = true")
        if self.split and (self.kind == "down" or self.controller):
            raise ValueError('split needs kind = "cut" and the stations on one side')
        return self

    def code(self) -> int:
        if self.controller:
            return CONTROLLER_CUT
        return STATION_DOWN if self.kind == "down" else SPLIT if self.split else STATION_CUT


def span_us(outage: OutageSettings, run_start: ClockTime, key: str) -> tuple[int, int]:
    """The outage's start and end, counted from the run's start. A date may lie before that."""
    start_us = elapsed_us(outage.start, run_start, f"{key}.start")
    if outage.end is None:
        return start_us, NEVER_US
    end_us = elapsed_us(outage.end, run_start, f"{key}.end", start_us + 1)
    if end_us <= start_us and outage.start != 0:
        raise InputError(f"{key}: end must be later than start")
    return start_us, end_us


def tabulate(outages: Sequence[OutageSettings], plan: CellPlan, run_start: ClockTime) -> tuple[Array, Array]:
    """The outages as rows of OUTAGE, and for each station and outage whether it is struck."""
    if plan.stations * len(outages) > MAX_STATION_OUTAGES:
        raise InputError(f"outage: stations times outages may be {MAX_STATION_OUTAGES:,} at most")
    struck = np.zeros((plan.stations, len(outages)), bool)
    for column, outage in enumerate(outages):
        if outage.stations == "all":
            struck[:, column] = True
        elif outage.stations:
            sectors, others = whole_sites(plan, outage.stations)
            struck[[*sectors, *stations_named(plan, others, f"outage.{column}.stations")], column] = True
    rows = []
    for place, outage in enumerate(outages):
        start_us, end_us = span_us(outage, run_start, f"outage.{place}")
        times_us = (max(start_us, 0), end_us) if end_us > 0 else (NEVER_US, NEVER_US)
        rows.append((*times_us, outage.code()))
    return np.array(rows, OUTAGE), struck


def timers(outages: Array, struck: Array) -> Array:
    """The events at which stations go down and come back."""
    stations, columns = np.nonzero(struck & (outages["kind"] == STATION_DOWN))
    events = np.zeros((2, len(stations)), EVENT)
    events["station"], events["kind"] = stations, [[DOWN], [UP]]
    events["time_us"] = outages["start_us"][columns], outages["end_us"][columns]
    return events.ravel()
