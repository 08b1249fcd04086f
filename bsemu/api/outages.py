"""`bsemu.outages`: rank stations by what their failure would cost.

A failure is felt only nearby. So stations that are far apart fail in the same run, and each is charged with the change
in its own *region*. The number of runs then depends on how dense the network is, and not on how large.
"""

import uuid
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from bs_agent.backhaul.outages import OutageSettings
from bs_agent.metrics import Metric
from bsemu.api.comparing import MAX_RUNS
from bsemu.api.options import OUTAGE_SEEDS, BackendName, Pathlike, RunOptions, optional_path
from bsemu.api.outputs import check_folder
from bsemu.api.progress import Meter
from bsemu.api.scoring import Trial, measured
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.spread import map_runs
from bsemu.idle import build_world
from bsemu.results import folder
from bsemu.results.comparison import Estimate
from bsemu.results.measure import by_station
from bsemu.results.outages import Failure, OutageRanking
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.objects import Policy
from bsemu.scenario.overrides import Overrides
from bsemu.world import World
from cellplan.channels.even import greedy_colours
from cellplan.graph import Graph, from_sizes
from cellplan.plan import CellPlan
from cellplan.sites.labels import site_labels
from simclock.arrays import Array
from simclock.errors import InputError

MAX_STATIONS = 100_000
_NONE_DOWN = -1


def outages(
    scenario: Source = "thesis",
    *,
    policy: Policy | None = None,
    sites: bool = False,
    seeds: int = OUTAGE_SEEDS,
    seed: int | None = None,
    overrides: Overrides = (),
    backend: BackendName = "local",
    out: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = False,
) -> OutageRanking:
    """Let each station be down for a whole run, and measure what that adds. With `sites`, whole sites fail."""
    RunOptions(backend=backend)  # This refuses an unknown backend.
    loaded, out = load_scenario(scenario, policy=policy, seed=seed, overrides=overrides), optional_path(out)
    loaded = loaded.model_copy(update={"controller": None})
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {seeds}")
    check_folder(out, overwrite, scenario, [loaded])
    with Interrupts().caught():
        world = build_world(loaded, foreseen={"traffic.reselect"})
    if world.plan.stations > MAX_STATIONS:
        raise InputError(f"{world.plan.stations:,} stations are more than the {MAX_STATIONS:,} that can be ranked")
    units = world.plan.site if sites else np.arange(world.plan.stations)
    regions, groups = _regions(world.plan, units)
    seed_list = list(range(loaded.seed, loaded.seed + seeds))
    if (runs := (int(groups.max()) + 2) * seeds) > MAX_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}: use fewer seeds")
    with Interrupts().caught(), folder.reserved(out, overwrite):
        rises = np.zeros((len(groups), len(_costs(world)), seeds))
        trials = dict(_trials(world, groups[units], seed_list))
        keys = list(trials)
        with Meter(runs, progress) as meter, closing(map_runs(run_failure, [*trials.values()], backend)) as answers:
            for done, (index, costs) in enumerate(answers, start=1):
                group, column = keys[index]
                if group == _NONE_DOWN and np.isnan(costs).any():
                    raise InputError("traffic: the network is unstable with no station down; lower it to rank failures")
                charged = np.flatnonzero((groups == group) | (group == _NONE_DOWN))
                rises[charged, :, column] += regions[charged] @ costs * (-1 if group == _NONE_DOWN else 1)
                meter.update(done, lambda done: f"{done} of {runs} runs")
        ranking = OutageRanking(
            by_site=sites,
            busy_hour=world.busy_hour,
            seeds=seed_list,
            runs=runs,
            failures=_ranked(world, units, site_labels(world.plan) if sites else world.plan.ids, rises),
            scenario=loaded,
        )
        if out:
            from bsemu.results.saving import save_outages

            with folder.renewing(out) as place:
                save_outages(place, ranking, world)
                if report:
                    from bsemu.pages.outages import outages_page
                    from bsemu.pages.page import write_page

                    write_page(place, outages_page(ranking, world))
    return ranking


def _regions(plan: CellPlan, units: Array) -> tuple[Any, Array]:
    """A sparse matrix with each unit's region, and groups of units whose regions do not overlap.

    A region has the stations that take the unit's users, and their interferers.
    """
    from scipy.sparse import csr_array

    from cellplan.traversal import as_matrix

    regions = csr_array((np.ones(plan.stations, bool), (units, np.arange(plan.stations))))
    for graph in (plan.adjacency, *[plan.topology.links] * max(plan.topology.ring_hops, 1)):
        regions = regions + regions @ as_matrix(graph).astype(bool)
    overlaps = (regions @ regions.T).tocsr()
    return regions.astype(float), greedy_colours(from_sizes(np.diff(overlaps.indptr), overlaps.indices))


def _costs(world: World) -> list[Metric]:
    return [cost for cost in world.service.outage_costs if world.scenario.traffic_varies or not cost.in_busy_hour]


def _trials(world: World, groups: Array, seeds: list[int]) -> Iterator[tuple[tuple[int, int], Trial]]:
    """By group and the seed's place. `groups` has each station's."""
    scenario, work_id = world.scenario, uuid.uuid4().hex
    for group in range(_NONE_DOWN, int(groups.max()) + 1):
        down = tuple(world.plan.ids[groups == group].tolist())
        failures = (*scenario.outage, OutageSettings(kind="down", stations=down)) if down else scenario.outage
        text = scenario.model_copy(update={"outage": failures, "sample": scenario.duration}).model_dump_json()
        for place, seed in enumerate(seeds):
            yield (group, place), Trial(work_id, f"with {down[0]!r} down" if down else "with none down", text, seed)


def run_failure(trial: Trial) -> Array:
    """A row of costs for each station."""
    world, span = measured(trial)
    return np.column_stack([*by_station(_costs(world), span).values()])


def _ranked(world: World, units: Array, names: Array, rises: Array) -> list[Failure]:
    members: Graph = from_sizes(np.bincount(units), np.argsort(units, kind="stable"))
    offered = np.bincount(units, world.demand.mean_load(world.scenario.warmup, world.scenario.duration))
    means = np.nan_to_num(rises.mean(axis=2), nan=np.inf).round(6)
    return [
        Failure(
            name=str(names[unit]),
            stations=world.plan.ids[members.of(unit)].tolist(),
            offered=offered[unit],
            costs={cost.name: Estimate.of(values) for cost, values in zip(_costs(world), rises[unit], strict=True)},
        )
        for unit in np.lexsort(-means.T[::-1]).tolist()
    ]
