"""The local backend: one host with every station, in this process."""

import time

from bs_agent.host import Host
from bs_agent.state import State, gather, merge
from bs_agent.trace import in_order
from bsemu.backends.job import Cut, Health, Job, Side
from bsemu.world import build_host
from simclock.arrays import Array


class LocalCrew:
    health = Health(hosts=1, hosts_up=1)

    def __init__(self, job: Job) -> None:
        self._job = job
        self._hosts: dict[Side, Host] = {}
        self._stations: dict[Side, list[Array]] = {}

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        for side, world in self._job.worlds.items():
            piece = world.piece(world.owners(1), 0)
            self._stations[side] = [piece.index]
            self._hosts[side] = build_host(world.scenario, piece, self._job.trace and side == "stations")
            if states:
                self._hosts[side].restore(time_us, states[side].take(piece.index))

    def run(self, until_us: int) -> None:
        for host in self._hosts.values():
            host.run(until_us)

    def cut(self) -> Cut:
        tallies = {side: gather(self._stations[side], [host.tally()]) for side, host in self._hosts.items()}
        host = self._hosts["stations"]
        return Cut(host.time_us, tallies, in_order([host.take_trace()]) if self._job.trace else None)

    def snapshot(self) -> dict[Side, State]:
        return {side: merge(self._stations[side], [host.snapshot()]) for side, host in self._hosts.items()}

    def rest(self, seconds: float) -> None:
        time.sleep(seconds)
