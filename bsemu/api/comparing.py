"""`bsemu.compare`: each policy at each point of the sweep, over many seeds."""

import itertools
import logging
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from bsemu.api.options import SEEDS, BackendName, Pathlike, RunOptions, optional_path
from bsemu.api.outputs import check_folder
from bsemu.api.progress import Meter
from bsemu.api.scoring import Trial, run_trial
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.spread import map_runs
from bsemu.idle import refuse_idle_keys
from bsemu.results import folder
from bsemu.results.bound import bound_for
from bsemu.results.comparison import Case, Comparison, Point, Pooled, point_text
from bsemu.results.measure import headlines, shown_metrics
from bsemu.results.run import Score
from bsemu.results.text import setting_text
from bsemu.scenario.load import Draft, Source, policy_changes, read_draft
from bsemu.scenario.model import Scenario
from bsemu.scenario.objects import Policy, as_text, label_of
from bsemu.scenario.overrides import ROLES, Overrides, TomlTable, as_mapping
from bsemu.scenario.services import service_named
from bsemu.world import World
from simclock.arrays import Array
from simclock.errors import InputError

MAX_RUNS, MAX_JOBS = 100_000, 4096
_NOT_SWEPT = {"seed": "--seeds", "policy": "--policy", "policy.name": "--policy", "service": "two comparisons"}


log = logging.getLogger("bsemu")


@dataclass(frozen=True)
class Planned:
    policy: str
    point: Point
    scenario: Scenario  # with the first seed

    @property
    def label(self) -> str:
        return f"{self.policy} {point_text(self.point)}".strip()


def default_policies(draft: Draft, changes: TomlTable) -> list[str]:
    """The service's default policies, after the one that the scenario names, if that is not among them."""
    named = changes.get("policy.name", draft.written_policy())
    plain = replace(draft, table={key: value for key, value in draft.table.items() if key not in ROLES})
    scenario = plain.resolve({key: value for key, value in changes.items() if key.partition(".")[0] not in ROLES})
    service, rule = service_named(scenario.service), scenario.radio and scenario.has_radio and scenario.radio.rule
    defaults = list(service.compared_under.get(str(rule), service.compared))
    return list(dict.fromkeys([str(named), *defaults])) if named else defaults


def named_policies(policies: Sequence[Policy] | Policy, draft: Draft, changes: TomlTable) -> list[str]:
    given = policies if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
    return [*map(as_text, given)] or default_policies(draft, changes)


def plan_cases(
    draft: Draft, changes: TomlTable, policies: Sequence[str], sweep: Mapping[str, Sequence[Any]], seeds: int
) -> list[Planned]:
    """Every case is checked here, before any is run."""
    _check_size(policies, sweep, seeds)
    points = [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
    own = {policy: policy_changes("policy", policy) for policy in policies}
    service = draft.service(changes)
    taken = {policy: draft.keys_of(own[policy]["policy.name"], service) for policy in policies}
    foreign = _foreign_keys(taken, [*changes, *sweep])
    for policy, keys in own.items():
        if clash := set(keys) & set(sweep):
            raise InputError(f"{clash.pop()} is both swept and set in --policy {policy}")
    drafts = {policy: draft.for_policies(own[policy] | {"service": service}) for policy in policies}
    cases = []
    for point, policy in itertools.product(points, policies):
        shared = {key: value for key, value in (changes | point).items() if key not in foreign[policy]}
        cases.append(Planned(label_of(policy), point, drafts[policy].resolve(shared | own[policy])))
    if cases[0].scenario.controller:
        log.info("a comparison leaves out the scenario's controller: name it with --policy to compare it")
    return [Planned(each.policy, each.point, each.scenario.model_copy(update={"controller": None})) for each in cases]


def _foreign_keys(taken: Mapping[str, set[str]], keys: Sequence[str]) -> dict[str, set[str]]:
    """For each policy, the shared `policy.*` keys that only others take. A key that none takes is left to fail."""
    lacking = {
        policy: {key for key in keys if key.startswith("policy.") and key.split(".")[1] not in parameters}
        for policy, parameters in taken.items()
    }
    unknown = set.intersection(*lacking.values())
    return {policy: missing - unknown for policy, missing in lacking.items()}


def _check_size(policies: Sequence[str], sweep: Mapping[str, Sequence[Any]], seeds: int) -> None:
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {seeds}")
    if len(set(map(label_of, policies))) < len(policies):
        raise InputError(
            "a policy is named twice; to compare two settings of one, write NAME,KEY=VALUE, or give as_policy a name"
        )
    for key, values in sweep.items():
        if key in _NOT_SWEPT:
            raise InputError(f"{key} cannot be swept: use {_NOT_SWEPT[key]}")
        texts = set(map(setting_text, values))
        if not values or "" in texts or len(texts) < len(values):
            raise InputError(f"the sweep of {key} needs one or more values, all different, as in {key}=V1,V2")
    runs = len(policies) * seeds * math.prod(map(len, sweep.values()))
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}: use fewer seeds or values")


def compare(
    scenario: Source = "thesis",
    *,
    policies: Sequence[Policy] = (),
    seeds: int = SEEDS,
    seed: int | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    overrides: Overrides = (),
    backend: BackendName = "local",
    jobs: int | None = None,
    out: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = False,
) -> Comparison:
    """Run each policy on the same traffic, for `seeds` seeds from `seed` up, at each point of the sweep.

    A policy may carry parameters, as in "local-pg,init=zero". Differences are taken from the first policy.
    `sweep` maps dotted keys to their values, and every combination is run. `jobs` is how many runs go on at once.
    """
    RunOptions(backend=backend)  # This refuses an unknown backend.
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS:,}, not {jobs}")
    draft, out = read_draft(scenario), optional_path(out)
    changes = as_mapping(overrides) | ({} if seed is None else {"seed": seed})
    named = named_policies(policies, draft, changes)
    swept = to_jsonable_python({key: [*values] for key, values in (sweep or {}).items()}, fallback=np.generic.item)
    planned = plan_cases(draft, changes, named, swept, seeds)
    check_folder(out, overwrite, scenario, [case.scenario for case in planned])
    facts: list[dict[str, Any]] = []
    with Interrupts().caught():
        world = checked_world(planned, lambda world: facts.append(_facts_of(world, facts, len(named))))
    seed_list = list(range(world.scenario.seed, world.scenario.seed + seeds))
    mapped = planned[-len(named) :] if out else []
    with Interrupts().caught(), folder.reserved(out, overwrite):
        pooled, maps = _run_all(planned, mapped, seed_list, backend, jobs, progress)
        cases = _paired(planned, pooled, facts, len(named))
        comparison = Comparison(policies=[*map(label_of, named)], seeds=seed_list, sweep=swept, cases=cases)
        if out:
            from bsemu.results.saving import save_comparison

            with folder.renewing(out) as place:
                save_comparison(place, comparison, world, maps)
                if report:
                    from bsemu.pages.comparison import comparison_page
                    from bsemu.pages.page import write_page

                    write_page(place, comparison_page(comparison, world, maps))
    return comparison


def _facts_of(world: World, earlier: Sequence[dict[str, Any]], policies: int) -> dict[str, Any]:
    """What is known of a case before it is run. The policies at one point share it."""
    return earlier[-1] if len(earlier) % policies else {"busy_hour": world.busy_hour, "bound": bound_for(world)}


def checked_world(planned: Sequence[Planned], visit: Callable[[World], None] = lambda world: None) -> World:
    """Read every case's files now, so that none fails after hours. Returns the last case's world."""
    world = World(planned[0].scenario)
    notes = world.notes

    def worlds() -> Iterator[World]:
        nonlocal world
        for case in planned:
            visit(world := world.under(case.scenario))
            yield world

    refuse_idle_keys(worlds())
    if world.plan.by_sinr and any(getattr(case.scenario.policy, "nominal_only", False) for case in planned):
        notes.append(
            "Under the rule sinr, fixed still keeps to a plan that is dealt for pairs, so it is a weak baseline. "
            "A higher radio.pair_share gives it more channels, and lowest-channel is the stronger rival."
        )
    for note in notes:
        log.warning("%s", note)
    return world


def _run_all(
    planned: Sequence[Planned],
    mapped: Sequence[Planned],
    seeds: list[int],
    backend: BackendName,
    jobs: int | None,
    progress: bool,
) -> tuple[list[Pooled], dict[str, Array]]:
    """Each case's pooled runs, and for the mapped cases the mean headline metric at each station."""
    texts = [case.scenario.model_dump_json() for case in planned]
    to_map = {case.policy: case.scenario.model_dump_json() for case in mapped}
    # A policy that a swept key does not concern is the same at every point, and runs once.
    labels = {text: case.label for text, case in zip(texts, planned, strict=True)}
    lead = headlines(shown_metrics(*(case.scenario for case in planned)))[0].name
    comparison_id = uuid.uuid4().hex
    trials = [
        Trial(comparison_id, label, text, seed, lead * (text in to_map.values()))
        for text, label in labels.items()
        for seed in seeds
    ]
    # Each case's first run comes early, so that the cores compile different policies instead of waiting for one.
    trials.sort(key=lambda trial: trial.seed != seeds[0])
    waiting: dict[str, dict[int, tuple[Score, Array]]] = {text: {} for text in labels}
    pooled: dict[str, Pooled] = {}
    means: dict[str, Array] = {}
    with Meter(len(trials), progress) as meter, closing(map_runs(run_trial, trials, backend, jobs)) as answers:
        for done, (index, answer) in enumerate(answers, start=1):
            text = trials[index].scenario
            waiting[text][trials[index].seed] = answer
            if len(waiting[text]) == len(seeds):  # Pooling at once keeps few runs' series in memory.
                scores, values = zip(*map(waiting.pop(text).__getitem__, seeds), strict=True)
                pooled[text] = Pooled.of(scores)
                means[text] = np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)
            meter.update(done, lambda done: f"{done} of {len(trials)} runs")
    return [pooled[text] for text in texts], {policy: means[text] for policy, text in to_map.items()}


def _paired(
    planned: Sequence[Planned], pooled: Sequence[Pooled], facts: Sequence[dict[str, Any]], policies: int
) -> list[Case]:
    names = [*dict.fromkeys(name for runs in pooled for name in runs.metrics)]
    cases, pooled = [], [runs.with_metrics(names) for runs in pooled]
    for place, (case, runs) in enumerate(zip(planned, pooled, strict=True)):
        first = pooled[place - place % policies].metrics
        differences = {name: runs.metrics[name] - first[name] for name in first} if place % policies else {}
        cases.append(Case(**dict(runs), **vars(case), **facts[place], differences=differences))
    return cases
