"""The result of `bsemu plan`: what was understood of a scenario's network and load."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from bsemu.inputs.steps import busiest
from bsemu.results.run import Record
from bsemu.results.text import TextTable
from bsemu.world import World
from simclock.arrays import Array
from simclock.moments import describe_time, format_moment
from simclock.settings import HOUR_US


class Spread(Record):
    """Of a number that each station has."""

    least: float
    median: float
    most: float

    @staticmethod
    def of(values: Array) -> "Spread":
        return Spread(least=values.min(), median=float(np.median(values)), most=values.max())

    def text(self) -> str:
        rest = f" to {self.most:.4g}, median {self.median:.4g}"
        return f"{self.least:.4g}" + rest * (self.least != self.most)


class Plan(Record):
    version: Literal[1] = 1
    kind: Literal["plan"] = "plan"
    stations: int
    sites: int
    stations_without_neighbours: int
    channels: int
    reuse_distance: int | None
    interferers_mean: float
    colours: int
    adjacent_stations: Spread
    interferers: Spread
    nominal_channels: Spread
    peak_load: Spread
    total_load_in_busiest_hour: float
    start: str | None = None
    busiest_hour: str | None = None  # when that begins, in all of the traffic's period or series
    busy_hour: str | None = None  # the one that a run measures
    geometry_db: dict[str, float] | None = None  # percentiles of the users' SINR when every station transmits
    notes: list[str] = Field(repr=False)

    @staticmethod
    def of(world: World) -> "Plan":
        plan, demand, more = world.plan, world.demand, dict[str, Any]()
        load, load_us = busiest(demand.totals(), demand.starts_us, demand.period_us, HOUR_US)
        if world.start is not None:
            more |= {"start": format_moment(world.start), "busiest_hour": describe_time(world.start, load_us)}
        more["busy_hour"] = world.busy_hour
        if plan.coverage:
            percentiles = np.nanpercentile(plan.coverage.geometry_db(), [5, 50, 95]).astype(float).round(2).tolist()
            more["geometry_db"] = dict(zip(("p5", "p50", "p95"), percentiles, strict=True))
        return Plan(
            stations=plan.stations,
            sites=len(np.unique(plan.site)),
            stations_without_neighbours=int((plan.adjacency.sizes() == 0).sum()),
            channels=plan.channels,
            reuse_distance=None if "reuse_distance" in plan.idle_keys else world.scenario.network.reuse_distance,
            interferers_mean=round(float(plan.interferers.sizes().mean()), 2),
            colours=len(np.unique(plan.colours)),
            adjacent_stations=Spread.of(plan.adjacency.sizes()),
            interferers=Spread.of(plan.interferers.sizes()),
            nominal_channels=Spread.of(np.bitwise_count(plan.nominal).sum(axis=1)),
            peak_load=Spread.of(world.peak_load),
            total_load_in_busiest_hour=float(f"{load:.6g}"),
            notes=world.notes,
            **more,
        )

    def table(self) -> TextTable:
        rows = []
        for name, fact in self:
            label = name.replace("_", " ").capitalize()
            label = "Busy hour of the run" if name == "busy_hour" else label
            if isinstance(fact, Spread):
                rows.append([f"{label} per station", fact.text()])
            elif isinstance(fact, dict):
                rows.append(["SINR at full load (dB)", "5%: {p5}, median {p50}, 95%: {p95}".format(**fact)])
            elif fact is not None and name not in ("version", "kind", "notes"):
                rows.append([label, fact if isinstance(fact, str) else f"{fact:,}".removesuffix(".0")])
        return TextTable("The network", ["", ""], rows, keys=2)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json", exclude={name for name, fact in self if fact is None} - {"reuse_distance"})
