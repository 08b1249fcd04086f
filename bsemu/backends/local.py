"""The local backend: one host with every station, in this process."""

import time

from bs_agent.host import Host
from bs_agent.state import State, merge
from bs_agent.trace import in_order
from bsemu.backends.crew import Collator, Snapshot
from bsemu.backends.job import Cut, Health, Job, Side
from bsemu.world import build_host


class LocalCrew:
    health = Health(hosts=1, hosts_up=1)

    def __init__(self, job: Job) -> None:
        self._job = job
        self._hosts: dict[Side, Host] = {}
        self._collators: dict[Side, Collator] = {}

    def start(self, time_us: int, states: dict[Side, State]) -> None:
        for side, world in self._job.worlds.items():
            piece = world.piece(world.owners(1), 0)
            self._collators[side] = Collator([piece.index])
            self._hosts[side] = build_host(world.scenario, piece, self._job.trace and side == "stations")
            if states:
                self._hosts[side].restore(time_us, states[side].take(piece.index))

    def run(self, until_us: int) -> None:
        for host in self._hosts.values():
            host.run(until_us)

    def cut(self) -> Cut:
        tallies = {side: self._collators[side]([host.tally()]) for side, host in self._hosts.items()}
        host = self._hosts["stations"]
        return Cut(host.time_us, tallies, in_order([host.take_trace()]) if self._job.trace else None)

    def snapshot(self) -> Snapshot:
        states = {side: merge([host.piece.index], [host.snapshot()]) for side, host in self._hosts.items()}
        return lambda: states

    def rest(self, seconds: float) -> None:
        time.sleep(seconds)
