"""The local backend: one host with every station, in this process."""

import time

from bs_agent.host.host import Host
from bs_agent.host.state import State, gather, merge
from bs_agent.host.trace import in_order
from bsemu.backends.backend import Snapshot
from bsemu.backends.job import Health, Job, Sample, Side
from bsemu.world import build_host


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
