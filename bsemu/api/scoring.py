"""From a finished job to its result."""

from functools import partial
from typing import TYPE_CHECKING, Any

from bs_agent.host.digest import combine
from bsemu.backends.job import Outcome, Sample, Side
from bsemu.results.measure import measure_all
from bsemu.results.run import RunResult, Score
from bsemu.results.sampling import Recorder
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
        metrics=measure_all(world.service, recorder.warm.span(final, side)),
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
    )
    sides = {side: (recorder.warm.readings[side], recorder.warm.span(final, side)) for side in recorder.sides}
    result._station_table = partial(_station_table, world.scenario, world.plan.ids, world.plan.positions, sides)
    return result


def _station_table(*parts: Any) -> "pl.DataFrame":
    from bsemu.results.frames import station_frame

    return station_frame(*parts)
