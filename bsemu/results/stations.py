"""Tables with a row for each station, in the user's own coordinates and names, and the same as GeoJSON."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from bs_agent.metrics import Reading, Span
from bsemu.results.files import write_whole
from bsemu.results.measure import by_station, headlines, reading_columns, shown_metrics
from bsemu.results.sheets import write_sheet
from bsemu.world import World
from cellplan.plan import CellPlan
from cellplan.sites.labels import site_labels, site_names
from simclock.arrays import Array


def places_frame(plan: CellPlan) -> pl.DataFrame:
    """Each station's ID and place. A sector is at its mast."""
    east, north = (plan.coverage.origins_m if plan.coverage else plan.positions).T
    columns = {"station": plan.ids, "x": east, "y": north}
    if plan.degrees is not None:
        columns |= {"lat": plan.degrees[:, 1], "lon": plan.degrees[:, 0]}
    if plan.has_sectors:
        columns["site"] = site_labels(plan)[plan.site]
    if (names := site_names(plan)) is not None:
        columns["site_name"] = names
    return pl.DataFrame(columns)


def offered_frame(world: World) -> pl.DataFrame:
    """The places, and the load offered there after the warm-up, without hand-offs."""
    scenario, name = world.scenario, f"offered_{world.scenario.traffic.load_key}"
    loads = {name: world.demand.mean_load(scenario.warmup, scenario.duration)}
    if scenario.traffic_varies:
        loads[f"{name}_busy_hour"] = world.demand.mean_load(*world.busy_hour_us)
    return places_frame(world.plan).hstack(pl.DataFrame(loads))


def run_frame(world: World, sides: Mapping[str, tuple[Sequence[Reading], Span]]) -> pl.DataFrame:
    metrics = headlines(shown_metrics(world.scenario))
    columns = {side: by_station(metrics, span) | reading_columns(each, span) for side, (each, span) in sides.items()}
    return beside_places(world, "side", columns)


def beside_places(world: World, key: str, columns: Mapping[str, Mapping[str, Array]]) -> pl.DataFrame:
    """A row for each station under each side or policy, which stands in the column `key`."""
    places = offered_frame(world)
    frames = [
        places.select(pl.lit(name).alias(key), pl.all()).hstack(pl.DataFrame(dict(each), nan_to_null=True))
        for name, each in columns.items()
    ]
    return pl.concat(frames, how="diagonal_relaxed")


def write_stations(path: Path, frame: pl.DataFrame) -> None:
    """Write a CSV file and, if the places are in degrees, a GeoJSON file beside it. That has no learned weights."""
    write_sheet(path, frame)
    if "lat" in frame.columns:
        rows = frame.drop("x", "y", pl.selectors.contains("."), strict=False).fill_nan(None).iter_rows(named=True)
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": [row.pop("lon"), row.pop("lat")]},
                "properties": row,
            }
            for row in rows
        ]
        write_whole(path.with_suffix(".geojson"), json.dumps({"type": "FeatureCollection", "features": features}))
