"""`bsemu.compare`."""

import logging
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from bsemu.api.cases import Planned, plan_cases, usual_policies
from bsemu.api.inputs import check_spared, folder_outputs, named_files, scenario_file
from bsemu.api.options import SEEDS, BackendName, Pathlike, RunOptions, optional_path
from bsemu.api.progress import Meter
from bsemu.api.trial import Trial, run_trial
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.spread import map_runs
from bsemu.idle import refuse_idle_keys
from bsemu.results import folder
from bsemu.results.comparison import Case, Comparison, Pooled, point_text
from bsemu.results.run import Score
from bsemu.scenario.load import Source, read_draft
from bsemu.scenario.overrides import Overrides, as_mapping
from bsemu.world import World
from simclock.arrays import Array

log = logging.getLogger("bsemu")


def compare(
    scenario: Source = "thesis",
    *,
    policies: Sequence[str] = (),
    seeds: int = SEEDS,
    seed: int | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    overrides: Overrides = (),
    backend: BackendName = "local",
    out: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = False,
) -> Comparison:
    """Run each policy on the same traffic, for `seeds` seeds from `seed` up, at each point of the sweep.

    A policy may carry parameters, as in "local-pg,init=zero". Differences are taken from the first policy.
    `sweep` maps dotted keys to their values, and every combination is run.
    """
    RunOptions(backend=backend)  # This refuses an unknown backend.
    draft, out = read_draft(scenario), optional_path(out)
    changes = as_mapping(overrides) | ({} if seed is None else {"seed": seed})
    named = [policies] if isinstance(policies, str) else list(policies) or usual_policies(draft, changes)
    swept = to_jsonable_python({key: [*values] for key, values in (sweep or {}).items()}, fallback=np.generic.item)
    planned = plan_cases(draft, changes, named, swept, seeds)
    if out:
        folder.check_free(out, overwrite)
        inputs = [file for case in planned for file in named_files(case.scenario)]
        check_spared([*scenario_file(scenario), *inputs], folder_outputs(out))
    with Interrupts().caught():
        world = _checked_world(planned)
    seed_list = list(range(world.scenario.seed, world.scenario.seed + seeds))
    mapped = planned[-len(named) :] if out and report else []
    with Interrupts().caught(), folder.reserved(out, overwrite):
        pooled, maps = _run_all(planned, mapped, seed_list, backend, progress)
        cases = _paired(planned, pooled, len(named))
        comparison = Comparison(policies=named, seeds=seed_list, sweep=swept, cases=cases)
        if out:
            with folder.renewing(out) as place:
                folder.save_comparison(place, comparison)
                if report:
                    from bsemu.pages.comparison import comparison_page
                    from bsemu.pages.page import write_page

                    write_page(place, comparison_page(comparison, world, maps))
    return comparison


def _checked_world(planned: Sequence[Planned]) -> World:
    """Read every case's files now, so that none fails after hours. Returns the last case's world."""
    world = World(planned[0].scenario)
    notes = world.notes
    refuse_idle_keys(world := world.under(case.scenario) for case in planned)
    for note in notes:
        log.warning("%s", note)
    return world


def _run_all(
    planned: Sequence[Planned], mapped: Sequence[Planned], seeds: list[int], backend: BackendName, progress: bool
) -> tuple[list[Pooled], dict[str, Array]]:
    """Each case's pooled runs, and for the mapped cases the mean headline metric at each station."""
    texts = [case.scenario.model_dump_json() for case in planned]
    to_map = {case.policy: case.scenario.model_dump_json() for case in mapped}
    # A policy that a swept key does not concern is the same at every point, and runs once.
    labels = {
        text: f"{case.policy} {point_text(case.point)}".strip() for text, case in zip(texts, planned, strict=True)
    }
    comparison_id = uuid.uuid4().hex
    trials = [
        Trial(comparison_id, label, text, seed, text in to_map.values())
        for text, label in labels.items()
        for seed in seeds
    ]
    # Each case's first run comes early, so that the cores compile different policies instead of waiting for one.
    trials.sort(key=lambda trial: trial.seed != seeds[0])
    waiting: dict[str, dict[int, tuple[Score, Array]]] = {text: {} for text in labels}
    pooled: dict[str, Pooled] = {}
    means: dict[str, Array] = {}
    with Meter(len(trials), progress) as meter, closing(map_runs(run_trial, trials, backend)) as answers:
        for done, (index, answer) in enumerate(answers, start=1):
            text = trials[index].scenario
            waiting[text][trials[index].seed] = answer
            if len(waiting[text]) == len(seeds):  # Pooling at once keeps few runs' series in memory.
                scores, values = zip(*map(waiting.pop(text).__getitem__, seeds), strict=True)
                pooled[text], means[text] = (
                    Pooled.of(scores),
                    np.ma.masked_invalid(values).mean(axis=0).filled(np.nan),
                )
            meter.update(done, lambda done: f"{done} of {len(trials)} runs")
    return [pooled[text] for text in texts], {policy: means[text] for policy, text in to_map.items()}


def _paired(planned: Sequence[Planned], pooled: Sequence[Pooled], policies: int) -> list[Case]:
    cases = []
    for place, (case, runs) in enumerate(zip(planned, pooled, strict=True)):
        first = pooled[place - place % policies].metrics
        differences = {name: runs.metrics[name] - first[name] for name in first} if place % policies else {}
        cases.append(Case(**dict(runs), **vars(case), differences=differences))
    return cases
