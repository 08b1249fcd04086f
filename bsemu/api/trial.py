"""One run of a comparison, in whichever process takes it."""

from typing import NamedTuple

import numpy as np

from bsemu.api.scoring import score_of
from bsemu.backends.execute import execute
from bsemu.backends.job import Job
from bsemu.results.measure import by_station, headlines, shown_metrics
from bsemu.results.run import Score
from bsemu.results.sampling import Recorder
from bsemu.scenario.model import Scenario
from bsemu.world import World
from simclock.arrays import Array
from simclock.errors import RunError


class Trial(NamedTuple):
    comparison_id: str  # tells one comparison from the next, between which the user's files may change
    label: str
    scenario: str  # as JSON
    seed: int
    by_station: bool


_latest: dict[str, World] = {}  # This process's last world, whose plan and demand the next trial can share.


def run_trial(trial: Trial) -> tuple[Score, Array]:
    """The run's score and, if asked for, the headline metric at each station."""
    scenario = Scenario.model_validate_json(trial.scenario).model_copy(update={"seed": trial.seed})
    world = _latest[trial.comparison_id].under(scenario) if trial.comparison_id in _latest else World(scenario)
    _latest.clear()
    _latest[trial.comparison_id] = world
    job = Job(world)
    recorder = Recorder(job)
    try:
        final = execute(job, [recorder]).final
    except RunError as error:
        raise RunError(f"{trial.label}, seed {trial.seed}: {error}") from error
    values = np.empty(0)
    if trial.by_station:
        (values,) = by_station(headlines(shown_metrics(scenario))[:1], recorder.warm.span(final, "stations")).values()
    return score_of(recorder, final, "stations"), values
