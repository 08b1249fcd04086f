"""Run a job on its backend."""

from collections.abc import Sequence

from bsemu.backends.driver import Driver
from bsemu.backends.job import Job, Observer, Outcome
from bsemu.backends.local import LocalCrew
from simclock.errors import InputError


def execute(job: Job, observers: Sequence[Observer] = ()) -> Outcome:
    """Run the job to its end. Ctrl-C and SIGTERM raise `Interrupted`, which is a `KeyboardInterrupt`."""
    _check_hosts(job)
    driver = Driver(job, observers)
    return driver.drive(LocalCrew(job))


def _check_hosts(job: Job) -> None:
    if job.hosts in (None, 1):
        return
    if job.backend == "local":
        raise InputError(f"--hosts {job.hosts} needs --backend zmq or ray: the local backend is one host.")
