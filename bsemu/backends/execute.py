"""Run a job on its backend. The local one is here: a single host with every station, in this process."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from bs_agent.host.host import Host
from bs_agent.host.state import State, gather, merge
from bs_agent.host.trace import in_order
from bsemu.backends.driver import Driver
from bsemu.backends.job import Backend, Health, Job, Observer, Outcome, Sample, Side, Snapshot
from bsemu.world import build_host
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
    if policy.needs_one_host():
        raise InputError(f"--hosts {job.hosts}: {policy.name} decides for the whole network, and so runs on one host")
    if not 1 <= job.hosts <= min(stations, MAX_HOSTS):
        raise InputError(f"--hosts {job.hosts}: give from 1 to {min(stations, MAX_HOSTS):,} for {stations:,} stations")


class LocalBackend:
    health = Health(hosts=1, hosts_up=1)

    def __init__(self, job: Job) -> None:
        self._job = job
        self._hosts: dict[Side, Host] = {}

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        for side, world in self._job.worlds.items():
            partition = world.partition(world.owners(1), 0)
            self._hosts[side] = build_host(world.scenario, partition, self._job.trace and side == "stations")
            if states:
                self._hosts[side].restore(time_us, states[side].take(partition.index))

    def run(self, until_us: int) -> None:
        for host in self._hosts.values():
            host.run(until_us)

    def sample(self) -> Sample:
        counters = {side: gather([host.partition.index], [host.counters()]) for side, host in self._hosts.items()}
        host = self._hosts["stations"]
        return Sample(host.time_us, counters, in_order([host.take_trace()]) if self._job.trace else None)

    def snapshot(self) -> Snapshot:
        states = {side: merge([host.partition.index], [host.snapshot()]) for side, host in self._hosts.items()}
        return lambda: states

    def rest(self, seconds: float) -> None:
        time.sleep(seconds)
