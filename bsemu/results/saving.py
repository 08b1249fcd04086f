"""What each kind of result puts in its folder. The results file comes last."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bsemu.results import folder
from bsemu.results.comparison import Comparison
from bsemu.results.files import write_whole
from bsemu.results.measure import headlines
from bsemu.results.outages import OutageRanking
from bsemu.results.run import Record, RunResult
from bsemu.results.sheets import curve_frame, pairs_frame, runs_frame, series_frame, summary_frame, write_sheet
from bsemu.results.sizing import Sizing
from bsemu.results.stations import beside_places, write_stations
from bsemu.results.tables import policy_text
from bsemu.scenario.model import Scenario
from bsemu.scenario.write import resolved_toml
from bsemu.world import World
from simclock.arrays import Array


def save_run(place: Path, result: RunResult) -> None:
    write_sheet(place / folder.SERIES, series_frame(result))
    write_stations(place / folder.STATIONS, result.station_table())
    write_whole(place / folder.RESULTS, result.model_dump_json(indent=1))


def save_comparison(place: Path, comparison: Comparison, world: World, maps: Mapping[str, Array]) -> None:
    """`maps` has each policy's first headline metric by station, in this world."""
    metric = headlines(comparison.shown_metrics())[0].name
    write_sheet(place / folder.RUNS, runs_frame(comparison))
    write_sheet(place / folder.SUMMARY, summary_frame(comparison))
    if len(comparison.policies) > 1:
        write_sheet(place / folder.PAIRS, pairs_frame(comparison))
    columns = {policy: {metric: values} for policy, values in maps.items()}
    write_stations(place / folder.STATIONS, beside_places(world, "policy", columns))
    save_record(place, comparison, comparison.cases[0].scenario)


def save_sizing(place: Path, sizing: Sizing) -> None:
    write_sheet(place / folder.SUMMARY, curve_frame(sizing))
    save_record(place, sizing, sizing.scenario)


def save_outages(place: Path, ranking: OutageRanking, world: World) -> None:
    frame = beside_places(world, "policy", {policy_text(world.scenario.policy): costs_by_station(ranking, world)})
    write_stations(place / folder.STATIONS, frame.sort("rank", maintain_order=True))
    save_record(place, ranking, ranking.scenario)


def costs_by_station(ranking: OutageRanking, world: World) -> dict[str, Array]:
    """The sectors of a site that fails as a whole all have that site's rank and costs."""
    rank_of = {station: rank for rank, failure in enumerate(ranking.failures) for station in failure.stations}
    ranks = np.array([rank_of[station] for station in world.plan.ids.tolist()])
    columns = {"rank": ranks + 1}
    for cost in ranking.costs():
        estimates = [failure.costs[cost.name] for failure in ranking.failures]
        columns[cost.name] = np.array([each.mean for each in estimates], float)[ranks]
        columns[f"{cost.name}_margin"] = np.array([each.margin for each in estimates], float)[ranks]
    return columns


def save_record(place: Path, result: Record, scenario: Scenario) -> None:
    write_whole(place / folder.SCENARIO, resolved_toml(scenario))
    write_whole(place / folder.RESULTS, result.model_dump_json())
