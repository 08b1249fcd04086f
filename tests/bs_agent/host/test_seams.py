"""What a new policy or source of events can rely on."""

from typing import NamedTuple

import numpy as np
import pytest

from bs_agent.calls.policies.fixed import FixedSettings
from bs_agent.calls.policies.local_pg.policy import LocalPgSettings
from bs_agent.calls.policy import call_policy
from bs_agent.calls.traffic import ARRIVE, END
from bs_agent.flows.policies.shortest_queue import ShortestQueueSettings
from bs_agent.flows.policy import KEEP, flow_policy
from bs_agent.host.model import ASK, Agent, Memory
from bs_agent.service import Setup
from simclock.settings import MINUTE_US, SECOND_US
from tests.hosts import run_hosts, world_of


@call_policy
class TimedCalls(NamedTuple):
    woken_us: np.ndarray

    def choose_take(self, spectrum, event, count):
        return spectrum.candidates[0]

    def on_timer(self, spectrum, event):
        self.woken_us[event["station"]] += event["time_us"]


@flow_policy
class TimedFlows(NamedTuple):
    woken_us: np.ndarray

    def choose(self, loads, zones, event, zone):
        return KEEP

    def on_timer(self, loads, zones, event):
        self.woken_us[event["station"]] += event["time_us"]


@pytest.mark.parametrize(
    ("service", "name", "settings", "policy"),
    [("calls", "fixed", FixedSettings, TimedCalls), ("flows", "shortest-queue", ShortestQueueSettings, TimedFlows)],
)
def test_timers_reach_the_policy_once_each_across_hosts_and_a_restore(service, name, settings, policy, monkeypatch):
    def build(self, setup, partition):
        woken_us = np.zeros(partition.owned, np.int64)
        return Agent(policy(woken_us), Memory(private={"woken_us": woken_us}))

    monkeypatch.setattr(settings, "build", build)
    monkeypatch.setattr(settings, "timer_us", lambda *_: MINUTE_US)
    world = world_of(name, service=service, duration="5min")
    saved = run_hosts(world, world.owners(3), [2 * MINUTE_US]).state
    ran = run_hosts(world, world.owners(2), start=(2 * MINUTE_US, saved))
    assert ran.state.rows["woken_us"].tolist() == [(1 + 2 + 3 + 4) * MINUTE_US] * 49


class OneCall:
    """A source with one recorded call."""

    def __init__(self):
        self.events = [(SECOND_US, ARRIVE), (5 * SECOND_US, END)]

    def seek(self, time_us):
        return 0

    def fill(self, pending, end_us):
        while self.events:
            time_us, kind = self.events.pop()
            pending.add(time_us, 1, kind, 0, 0)
        return True


def test_a_host_runs_the_events_of_any_source(monkeypatch):
    monkeypatch.setattr(Setup, "sources", lambda *_: [OneCall()])
    assert run_hosts(world_of("fixed", duration="1min"), trace=True).trace["time_us"].tolist() == [10**6, 5 * 10**6]


@call_policy
class Hesitant(NamedTuple):
    """Leaves the loop once before each choice of the policy inside."""

    inner: object
    has_asked: np.ndarray

    def hesitates(self):
        self.has_asked[0] = not self.has_asked[0]
        return self.has_asked[0]

    def choose_take(self, spectrum, event, count):
        return ASK if self.hesitates() else np.int64(spectrum.candidates[0])

    def choose_release(self, spectrum, event, count, freed):
        return ASK if self.hesitates() else freed

    def move_before(self, spectrum, event):
        return self.inner.move_before(spectrum, event)

    def move_after(self, spectrum, event):
        return self.inner.move_after(spectrum, event)


def test_a_policy_that_moves_calls_can_leave_the_loop_for_a_decision(monkeypatch):
    def build(self, setup, partition):
        return Agent(Hesitant(borrowing(self, setup, partition).policy, np.zeros(1, bool)))

    borrowing = LocalPgSettings.build
    world = world_of({"name": "local-pg", "borrow": "all"}, duration="15min")
    offered = run_hosts(world).total("new_calls")
    monkeypatch.setattr(LocalPgSettings, "build", build)
    monkeypatch.setattr(Agent, "answer", lambda _: True)
    ran = run_hosts(world)
    assert (ran.total("new_calls"), ran.total("reuse_violations")) == (offered, 0)
    assert ran.total("moves") > 100
