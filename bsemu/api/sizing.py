"""`bsemu.size`: a search for each policy, with the runs of all of them spread over the workers."""

import math
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bs_agent.metrics import Metric
from bsemu.api.comparing import Planned, checked_world, named_policies, plan_cases
from bsemu.api.options import SEEDS, BackendName, Pathlike, RunOptions, optional_path
from bsemu.api.outputs import check_folder
from bsemu.api.progress import Meter
from bsemu.api.scoring import Trial, measured
from bsemu.api.search import Probing, Scale, Search
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.spread import worker_pool
from bsemu.results import folder
from bsemu.results.comparison import Estimate
from bsemu.results.measure import Value, by_station, measure_all
from bsemu.results.sizing import CHANNELS, SizedCase, SizePoint, Sizing
from bsemu.scenario.load import Source, read_draft
from bsemu.scenario.objects import Policy, label_of
from bsemu.scenario.overrides import Overrides, as_mapping
from bsemu.scenario.services import service_named
from bsemu.world import World
from simclock.arrays import Array
from simclock.errors import InputError, Overload

_EXPECTED_ROUNDS = 9  # for the progress bar


class Probe(NamedTuple):
    metrics: dict[str, Value]  # empty if the traffic would swamp the network
    by_station: Array


def size(
    scenario: Source = "thesis",
    *,
    find: str,
    target: str | Mapping[str, float],
    policies: Sequence[Policy] = (),
    worst_station: bool = False,
    seeds: int = SEEDS,
    seed: int | None = None,
    overrides: Overrides = (),
    backend: BackendName = "local",
    out: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = False,
) -> Sizing:
    """Find the least `network.channels`, or the most `traffic.erlangs` or `traffic.mbps`, that meets a target.

    The target is such as "blocking_total=2%" or `{"blocking_total": 0.02}`: the metric's mean over the seeds must be
    at or under it. With `worst_station`, that must hold at every station.
    """
    RunOptions(backend=backend)  # This refuses an unknown backend.
    draft, out = read_draft(scenario), optional_path(out)
    changes = as_mapping(overrides) | ({} if seed is None else {"seed": seed})
    named = named_policies(policies, draft, changes)
    planned = plan_cases(draft, changes, named, {}, seeds)
    network = planned[0].scenario.network
    if worst_station and planned[0].scenario.traffic.has_channels and not network.plan_file and network.deal == "load":
        changes |= {"network.deal": "worst"}  # A plan for the total would give up its worst station.
        planned = plan_cases(draft, changes, named, {}, seeds)
    metric, limit = _target(target, planned[0])
    check_folder(out, overwrite, scenario, [case.scenario for case in planned])
    with Interrupts().caught():
        world = checked_world(planned)
    is_chosen = "duration" in world.scenario.model_fields_set or world.scenario.traffic.series_start
    if metric.in_busy_hour and world.misses_the_peak and not is_chosen:
        raise InputError(
            "the traffic's busiest hour lies outside the 24 hours that a run lasts by default, so the answer would "
            "be too low: set duration, or traffic.series_start"
        )
    scale, seed_list = _scale(find, world), list(range(world.scenario.seed, world.scenario.seed + seeds))

    def case_at(policy: str, step: int) -> Planned:
        return plan_cases(draft, changes, named, {find: [scale.value(step)]}, seeds)[named.index(policy)]

    searches = {policy: Search(scale, limit, seeds) for policy in named}
    runs = _Runs(case_at, seed_list, metric, worst_station)
    with Interrupts().caught(), folder.reserved(out, overwrite):
        runs.carry_out({policy: search.steps() for policy, search in searches.items()}, backend, progress)
        sizing = Sizing(
            find=find,
            metric=metric.name,
            target=limit,
            worst_station=worst_station,
            present=scale.start,
            busy_hour=world.busy_hour,
            seeds=seed_list,
            cases=[_case(policy, search, runs, world) for policy, search in searches.items()],
            scenario=planned[0].scenario,
        )
        if out:
            from bsemu.results.saving import save_sizing

            with folder.renewing(out) as place:
                save_sizing(place, sizing)
                if report:
                    from bsemu.pages.page import write_page
                    from bsemu.pages.sizing import sizing_page

                    write_page(place, sizing_page(sizing, world))
    return sizing


def _target(target: str | Mapping[str, float], case: Planned) -> tuple[Metric, float]:
    text = target if isinstance(target, str) else ",".join(f"{name}={value}" for name, value in target.items())
    name, _, value = (part.strip() for part in text.partition("="))
    metrics = {each.name: each for each in service_named(case.scenario.service).metrics if each.is_cost}
    if name not in metrics:
        raise InputError(f"--target {text}: write METRIC=VALUE, with one of {', '.join(metrics)}")
    metric, limit = metrics[name], math.nan
    with suppress(ValueError):
        is_percent = metric.unit == "fraction" and value.endswith("%")
        limit = float(value[:-1]) / 100 if is_percent else float(value.removesuffix("s" * (metric.unit == "seconds")))
    if metric.unit == "fraction" and not 0 < limit < 1:
        raise InputError(f"--target {text}: give a share between 0 and 1, such as 0.02 or 2%")
    if not 0 < limit < math.inf:
        raise InputError(f"--target {text}: give a number above 0")
    return metric, limit


def _scale(find: str, world: World) -> Scale:
    scenario, key = world.scenario, world.scenario.traffic.load_key
    keys = [CHANNELS] * scenario.traffic.has_channels + [f"traffic.{key}"]
    if find not in keys:
        raise InputError(f"--find {find}: for {scenario.service}, choose {' or '.join(keys)}")
    if find == CHANNELS and scenario.network.plan_file:
        raise InputError(f"--find {find}: network.plan_file is for one number of channels; leave it out")
    if world.scenario.is_recorded:
        raise InputError(f"--find {find}: recorded traffic cannot be scaled, so only network.channels can be found")
    if not world.demand.load.any():
        raise InputError("traffic: no station is offered any, so there is nothing to size")
    if find == CHANNELS:
        return Scale(scenario.network.channels, is_channels=True)
    traffic = scenario.traffic
    at_one = traffic.model_copy(update={key: 1.0}).even_load(world.plan.stations)
    return Scale(getattr(traffic, key) or float(world.demand.load.mean()) / at_one, is_channels=False)


def run_probe(trial: Trial) -> Probe:
    try:
        world, span = measured(trial)
    except Overload:
        return Probe({}, np.empty(0))
    per_station = by_station([each for each in world.service.metrics if each.name == trial.by_station], span)
    return Probe(measure_all(world.service.metrics, span), per_station.get(trial.by_station, np.empty(0)))


class _Runs:
    """Each policy runs once on each seed at each step, whichever stage of the search asks."""

    def __init__(self, case_at: Callable[[str, int], Planned], seeds: list[int], metric: Metric, worst: bool) -> None:
        self._case_at, self._seeds, self._metric, self._is_worst = case_at, seeds, metric, worst
        self._id = uuid.uuid4().hex
        self.done: dict[tuple[str, int], list[Probe]] = {}

    def carry_out(self, searches: Mapping[str, Probing], backend: BackendName, progress: bool) -> None:
        asked, rounds = {policy: next(search) for policy, search in searches.items()}, 0
        most = len(searches) * len(self._seeds)
        with Meter(100 * _EXPECTED_ROUNDS, progress) as meter, worker_pool(run_probe, most, backend) as run_all:
            while asked:
                trials, answers = dict(self._trials(asked)), {}
                for place, probe in run_all(list(trials.values())):
                    answers[place] = probe
                    done = min(rounds + len(answers) / len(trials), _EXPECTED_ROUNDS - 0.1)
                    meter.update(int(100 * done), lambda _: f"{sum(map(len, self.done.values())):,} runs")
                for place, (policy, step, _) in enumerate(trials):
                    self.done.setdefault((policy, step), []).append(answers[place])
                for policy, (steps, _) in list(asked.items()):
                    try:
                        asked[policy] = searches[policy].send([self.estimate(policy, step)[0] for step in steps])
                    except StopIteration:
                        del asked[policy]
                rounds += 1

    def _trials(self, asked: Mapping[str, tuple[list[int], int]]) -> Iterator[tuple[tuple[str, int, int], Trial]]:
        for policy, (steps, seeds) in asked.items():
            for step in steps:
                case = self._case_at(policy, step)
                text = case.scenario.model_copy(update={"sample": case.scenario.duration}).model_dump_json()
                for seed in self._seeds[len(self.done.get((policy, step), ())) : seeds]:
                    yield (
                        (policy, step, seed),
                        Trial(self._id, case.label, text, seed, self._metric.name * self._is_worst),
                    )

    def estimate(self, policy: str, step: int) -> tuple[Estimate, int | None]:
        """The target's metric, and the station that it is of. That is the worst on average, not on each seed."""
        probes = self.done[policy, step]
        whole = Estimate.of([probe.metrics.get(self._metric.name) for probe in probes])
        is_unstable = any(not probe.metrics or probe.metrics.get("unstable") for probe in probes)
        if whole.mean is None and not is_unstable and sum(each == policy for each, _ in self.done) == 1:
            raise InputError(f"--target: {self._metric.name} has no value in this scenario, under {policy}")
        if not self._is_worst or whole.mean is None:
            return whole, None
        values = np.ma.masked_invalid([probe.by_station for probe in probes])
        means = values.mean(axis=0)
        # A seed on which the station was offered nothing says nothing of it.
        return Estimate.of(values[:, means.argmax()].filled(means.max())), int(means.argmax())


def _case(policy: str, search: Search, runs: _Runs, world: World) -> SizedCase:
    step, scale, label = search.answer(), search.scale, label_of(policy)
    curve = [SizePoint(value=scale.value(each), measured=estimate) for each, estimate in search.tried.items()]
    curve.sort(key=lambda point: point.value)
    if step is None:
        is_met = search.is_always_met()
        return SizedCase(policy=label, value=None, low=None, high=None, is_always_met=is_met, metrics={}, curve=curve)
    first, last = search.interval()
    # A load lies between the steps, so the true limit may be as high as the first step that misses the target.
    ends = (first, last) if scale.is_channels else (last, None if first is None else first - 1)
    low, high = (None if end is None else scale.value(end) for end in ends)
    probes, station = runs.done[policy, step], runs.estimate(policy, step)[1]
    return SizedCase(
        policy=label,
        value=scale.value(step),
        low=low,
        high=high,
        station=None if station is None else str(world.plan.ids[station]),
        metrics={name: Estimate.of([probe.metrics[name] for probe in probes]) for name in probes[0].metrics},
        curve=curve,
    )
