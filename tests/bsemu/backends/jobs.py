"""Small jobs, and an observer that keeps all that it is shown."""

from dataclasses import replace

import numpy as np

from bs_agent.host.trace import combine
from bsemu.backends.execute import execute
from bsemu.backends.job import Job, Observer
from tests.hosts import world_of

SMALL = {"duration": "20min", "sample": "2min", "network": {"rows": 2, "cols": 3}}


def small_job(controller=None, **keys):
    beside = world_of(controller, **SMALL | keys) if controller else None
    return Job(world_of(**SMALL | keys), beside, trace=True)


class Witness(Observer):
    """Keeps the trace and the counters at each sample. `act` is called with each sample's time."""

    name = "witness"

    def __init__(self, job, act=lambda time_us: None):
        self.sample_us, self.act = job.world.sample_us, act
        self.kept, self.health = {}, []

    def on_sample(self, sample):
        new = {"trace": sample.trace} if sample.trace is not None else {}
        if sample.time_us % self.sample_us == 0:
            for side, counters in sample.counters.items():
                new |= {f"{side}.{name}": rows[np.newaxis] for name, rows in counters.items()}
        for name, rows in new.items():
            self.kept[name] = np.concatenate([self.kept.get(name, rows[:0]), rows])
        self.act(sample.time_us)

    def on_health(self, health):
        self.health.append(health)

    def mark(self):
        return dict(self.kept)

    def rewind(self, mark):
        self.kept = {name: rows for name, rows in mark.items() if name != "time_us"}


def witnessed(job, act=lambda time_us: None, **changes):
    """Run the job, and check that all that was seen is what an undisturbed local run shows."""
    expected, seen = Witness(job), Witness(job, act)
    plain = execute(job, [expected])
    outcome = execute(replace(job, **changes), [seen])
    assert digests(outcome) == digests(plain)
    assert seen.kept.keys() == expected.kept.keys()
    for name, rows in expected.kept.items():
        np.testing.assert_array_equal(seen.kept[name], rows, err_msg=name)
    return outcome, seen


def digests(outcome):
    return {side: combine(counters["digest"]) for side, counters in outcome.final.counters.items()}


def once_at(when_us, deed):
    """An `act` that does the deed the first time that the run gets this far."""
    deeds = [deed]
    return lambda time_us: deeds.pop()() if deeds and time_us >= when_us else None
