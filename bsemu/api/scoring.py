"""From a finished job to its result, for a single run and for each run of a comparison."""

import logging
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bs_agent.host.trace import combine
from bs_agent.metrics import Span
from bsemu.backends.execute import execute
from bsemu.backends.job import Job, Outcome, Sample, Side
from bsemu.results.measure import by_station, measure_all
from bsemu.results.run import RunResult, Score
from bsemu.results.sampling import Recorder
from bsemu.scenario.model import Scenario
from bsemu.world import World
from simclock.arrays import Array
from simclock.errors import RunError
from simclock.moments import format_moment
from simclock.settings import SECOND_US

if TYPE_CHECKING:
    import polars as pl


def score_of(recorder: Recorder, final: Sample, side: Side) -> Score:
    world, counters = recorder.worlds[side], final.counters[side]
    return Score(
        policy=world.scenario.policy.name,
        digest=combine(counters["digest"]),
        events=int(counters["events"].sum()),
        metrics=measure_all(recorder.metrics, recorder.warm.span(final, side)),
        series=recorder.series(side),
    )


def result_of(recorder: Recorder, outcome: Outcome) -> RunResult:
    world, final = recorder.world, outcome.final
    scores = {side: score_of(recorder, final, side) for side in recorder.sides}
    result = RunResult(
        **dict(scores["stations"]),
        stations=world.plan.stations,
        hosts=outcome.hosts,
        simulated_seconds=final.time_us / SECOND_US,
        run_seconds=outcome.run_seconds,
        controller=scores.get("controller"),
        scenario=world.scenario,
        start=None if world.start is None else format_moment(world.start),
        busy_hour=world.busy_hour,
    )
    sides = {side: (recorder.warm.readings[side], recorder.warm.span(final, side)) for side in recorder.sides}
    result._station_table = partial(_station_table, world, sides)
    return result


def _station_table(world: World, sides: Any) -> "pl.DataFrame":
    from bsemu.results.stations import run_frame

    return run_frame(world, sides)


class Trial(NamedTuple):
    work_id: str  # tells one command's runs from the next, between which the user's files may change
    label: str
    scenario: str  # as JSON
    seed: int
    by_station: str = ""  # a metric that is wanted for each station


_latest: dict[str, World] = {}


def shared_world(work_id: str, scenario: Scenario) -> World:
    """The world of a run. Within one comparison or training, it shares its plan and demand with this process's last."""
    world = _latest[work_id].under(scenario) if work_id in _latest else World(scenario)
    _latest.clear()
    _latest[work_id] = world
    return world


def _recorded(trial: Trial) -> tuple[Recorder, Sample]:
    scenario = Scenario.model_validate_json(trial.scenario).model_copy(update={"seed": trial.seed})
    job = Job(shared_world(trial.work_id, scenario))
    recorder = Recorder(job)
    try:
        return recorder, execute(job, [recorder]).final
    except RunError as error:
        error.args = (f"{trial.label}, seed {trial.seed}: {error}",)
        raise


def measured(trial: Trial) -> tuple[World, Span]:
    """Run a trial that may overload the network on purpose, and give what happened after the warm-up."""
    warnings = logging.getLogger("bsemu.overload")
    warnings.disabled = True
    try:
        recorder, final = _recorded(trial)
    finally:
        warnings.disabled = False
    return recorder.world, recorder.warm.span(final, "stations")


def run_trial(trial: Trial) -> tuple[Score, Array]:
    """The run's score and, if asked for, a metric at each station."""
    recorder, final = _recorded(trial)
    wanted = [metric for metric in recorder.world.service.metrics if metric.name == trial.by_station]
    values = by_station(wanted, recorder.warm.span(final, "stations")).get(trial.by_station, np.empty(0))
    return score_of(recorder, final, "stations"), values
