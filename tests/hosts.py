"""Running hosts in one process, with their messages delayed and their turns shuffled."""

import random
from collections import deque
from dataclasses import dataclass

import numpy as np

from bs_agent.digest import combine
from bs_agent.outages import timers
from bs_agent.piece import Piece
from bs_agent.state import gather, merge
from bs_agent.trace import in_order
from bs_agent.walk import Status
from bsemu.scenario.model import Scenario
from bsemu.world import World, build_host
from simclock.schedule import Schedule


def world_of(policy="local-pg", **keys):
    """A world from scenario keys; the policy is a name or a table."""
    return World(Scenario.model_validate({"policy": {"name": policy} if isinstance(policy, str) else policy, **keys}))


class SlowLink:
    def __init__(self, host, queues, rng):
        self.host, self.queues, self.rng = host, queues, rng

    def send(self, peer, reports):
        self.queues[peer].setdefault(self.host, deque()).append(reports)

    def receive(self, wait):
        for peer, queue in self.queues[self.host].items():
            while queue and self.rng.random() < 0.7:
                yield peer, queue.popleft()


@dataclass
class Ran:
    tally: dict
    trace: np.ndarray
    state: object

    @property
    def digest(self):
        return combine(self.tally["digest"])

    def total(self, *names):
        return sum(self.tally[name].sum() for name in names)

    @property
    def blocking(self):
        return self.total("new_calls_blocked", "handoffs_blocked") / self.total("new_calls", "handoffs")


def run_hosts(world, owners=None, ends_us=None, start=None, trace=False, link=SlowLink):
    """Run to each end in turn, from time zero or from `start`, which is a time and a state."""
    owners = world.owners(1) if owners is None else np.asarray(owners)
    pieces = [Piece.from_state(world.piece(owners, host).to_state()) for host in range(owners.max() + 1)]
    hosts = [build_host(world.scenario, piece, trace) for piece in pieces]
    for host in hosts if start else ():
        host.restore(start[0], start[1].take(host.piece.index))
    rng, queues = random.Random(0), [{} for _ in hosts]
    links = [link(host, queues, rng) for host in range(len(hosts))]
    for end_us in ends_us or [world.scenario.duration]:
        running, idle = list(range(len(hosts))), set()
        while running:
            turn = rng.choice(running)
            status = hosts[turn].advance(end_us, links[turn])
            assert status is not Status.ASKING
            if status is Status.DONE:
                running.remove(turn)
            if status is not Status.WAITING or any(queues[turn].values()):
                idle.clear()
                continue
            idle.add(turn)
            if len(idle) == len(running):
                assert any(any(queues[host].values()) for host in running), "the hosts wait on each other"
                idle.clear()
    own = [piece.index[: piece.own] for piece in pieces]
    return Ran(
        gather(own, [host.tally() for host in hosts]),
        in_order([host.take_trace() for host in hosts]),
        merge(own, [host.snapshot() for host in hosts]),
    )


def events_of(world):
    """Every potential event of the run, with stations numbered as in the plan."""
    piece = world.piece(world.owners(1), 0)
    traffic = world.service.build(world.setup, piece).traffic
    per_second = piece.demand.load * world.setup.traffic.arrivals_per_second()
    outages = timers(piece.outages, piece.struck, piece.index)
    schedule = Schedule(traffic, world.setup.seed, piece.index, piece.heard, per_second, piece.demand, outages)
    events = schedule.next_page(world.scenario.duration)
    events["station"], events["other"] = piece.index[events["station"]], piece.index[events["other"]]
    return events
