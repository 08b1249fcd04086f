"""From a finished job to its result."""

from typing import TYPE_CHECKING, Any

from bs_agent.host.trace import combine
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
    result._station_table = _StationTable(world.scenario, world.plan.ids, world.plan.positions, sides)
    return result


class _StationTable:
    """Makes the table once it is asked for: most runs never need it, and it takes seconds for a large one."""

    def __init__(self, *parts: Any) -> None:
        self.parts = parts
        self.frame: pl.DataFrame | None = None

    def __call__(self) -> "pl.DataFrame":
        from bsemu.results.frames import station_frame

        if self.frame is None:
            self.frame = station_frame(*self.parts)
        return self.frame
