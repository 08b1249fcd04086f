"""The result of one run."""

import platform
from collections.abc import Callable
from importlib import metadata
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from bs_agent.metrics import Metric
from bsemu import __version__
from bsemu.results.measure import Value, shown_metrics
from bsemu.scenario.model import Scenario
from simclock.moments import ClockTime, parse_moment

if TYPE_CHECKING:
    import polars as pl


def versions() -> dict[str, str]:
    """The versions of everything that a digest could depend on."""
    return {
        "bsemu": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": metadata.version("numba"),
    }


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Series(Record):
    """The whole network's metrics at each sample time."""

    time_s: list[float]
    each: dict[str, list[float | None]]  # over the interval that ends at that time
    so_far: dict[str, list[float | None]]  # since the warm-up's end


class Score(Record):
    """What one policy achieved."""

    policy: str
    digest: str
    events: int  # in the whole run, the warm-up included
    metrics: dict[str, Value]  # after the warm-up
    series: Series = Field(repr=False)


class RunResult(Score):
    version: Literal[1] = 1
    kind: Literal["run"] = "run"
    stations: int
    hosts: int
    start: str | None = None  # the clock time at which the run starts, if the scenario has clock times
    busy_hour: str | None = None  # by the clock, if the traffic varies
    simulated_seconds: float
    run_seconds: float
    controller: Score | None = None
    scenario: Scenario = Field(repr=False)
    versions: dict[str, str] = Field(default_factory=versions, repr=False)

    # The table is made when it is first asked for. Most runs never need it, and it takes seconds for a large one.
    _station_table: "pl.DataFrame | Callable[[], pl.DataFrame]"

    def scores(self) -> dict[str, Score]:
        """The score of each side."""
        return {"stations": self} | ({"controller": self.controller} if self.controller else {})

    def shown_metrics(self) -> list[Metric]:
        return shown_metrics(self.scenario, taken=self.metrics)

    def start_time(self) -> ClockTime | None:
        moment = parse_moment(self.start) if self.start else None
        return moment if isinstance(moment, ClockTime) else None

    def station_table(self) -> "pl.DataFrame":
        """A row for each side and station: its place, headline metrics and readings after the warm-up."""
        if callable(self._station_table):
            self._station_table = self._station_table()
        return self._station_table

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: all but the time series."""
        without: Any = {"series": True, "controller": {"series"} if self.controller else True}
        return self.model_dump(mode="json", exclude=without)
