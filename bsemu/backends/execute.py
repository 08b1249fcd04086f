"""Run a job on its backend."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from bsemu.backends.backend import Backend
from bsemu.backends.driver import Driver
from bsemu.backends.job import Health, Job, Observer, Outcome
from bsemu.backends.local import LocalBackend
from simclock.errors import InputError

MAX_HOSTS = 4096


def execute(job: Job, observers: Sequence[Observer] = ()) -> Outcome:
    """Run the job to its end. Ctrl-C and SIGTERM raise `Interrupted`, which is a `KeyboardInterrupt`."""
    check_hosts(job)
    driver = Driver(job, observers)
    with driver.interruptible(), _backend(job, driver.tell_health) as backend:
        return driver.drive(backend)


def _backend(job: Job, tell: Callable[[Health], None]) -> AbstractContextManager[Backend]:
    if job.backend == "local":
        return nullcontext(LocalBackend(job))
    if job.backend == "ray":
        from bsemu.backends.ray_backend import actors

        return actors(job, tell)
    from bsemu.backends.zmq_backend import daemons, processes

    return daemons(job, job.rendezvous, tell) if job.rendezvous else processes(job, tell)


def check_hosts(job: Job) -> None:
    if job.hosts is None or job.hosts == 1:
        return
    stations, policy = job.world.plan.stations, job.world.scenario.policy
    if job.backend == "local":
        raise InputError(f"--hosts {job.hosts} needs --backend zmq or ray: the local backend is one host")
    if policy.centralized:
        raise InputError(f"--hosts {job.hosts}: {policy.name} sees the whole network, and so runs on one host")
    if not 1 <= job.hosts <= min(stations, MAX_HOSTS):
        raise InputError(f"--hosts {job.hosts}: give from 1 to {min(stations, MAX_HOSTS):,} for {stations:,} stations")
