"""Calls that either of two stations can serve.

At the call's arrival the second station makes an offer, and the first compares it with its own. The call then arrives
at both, and is void at the one that was not chosen. Offers go over the air, so the backhaul delays none.
"""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policy import SERVER_RULES
from bs_agent.calls.stations import CallStations
from bs_agent.calls.traffic import ARRIVE, AT_FIRST, AT_SECOND, DECIDE, OFFER
from bs_agent.host.model import ASK, Layer, Memory
from bs_agent.host.partition import Partition
from bs_agent.host.trace import Trace
from bs_agent.metrics import Counters
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods

_OWN, _BEST, _RETRY, _ELIGIBLE = range(len(SERVER_RULES))

# How many channels a new call could have, and how good the policy finds the best of them.
_OFFER = np.dtype([("channels", np.int32), ("worth", np.float32), ("passes", np.int32)])


@jit_methods
class SharingStations(NamedTuple):
    inner: Any
    calls: CallStations
    rule: int
    offers: Array  # reported: each station's latest, and whether it passed its latest shared call on
    firsts: Array  # per owned station: the first station of the call that it last made an offer for
    passed: Array  # per owned station: how many calls it has passed on

    def act(self, event: Event, trace: Trace) -> bool:
        station = event["station"]
        if event["kind"] == OFFER:
            self.firsts[station] = event["other"]
            self.make_offer(event)
        elif event["kind"] == DECIDE:
            passes = self.decide(event)
            if passes == ASK:
                return False
            self.offers[station]["passes"] = passes
            self.passed[station] += passes
        elif not self.is_served_elsewhere(event):
            return self.inner.act(event, trace)
        self.inner.skip(event)
        return True

    def hear(self, event: Event) -> Any:
        return self.inner.hear(event)

    def is_served_elsewhere(self, event: Event) -> bool:
        if event["kind"] != ARRIVE or event["round"]:
            return False
        if event["leg"] == AT_SECOND:
            return not self.offers[self.firsts[event["station"]]]["passes"]
        return event["leg"] == AT_FIRST and self.offers[event["station"]]["passes"] != 0

    def make_offer(self, event: Event) -> int:
        """Return the number of candidates."""
        calls, offer = self.calls, self.offers[event["station"]]
        count = 0 if calls.ledger[event["station"]]["outages"] else calls.list_candidates(event)
        offer["channels"] = max(count - calls.guard, 0)
        offer["worth"] = (
            calls.policy.worth(calls.spectrum, event, count) if offer["channels"] and self.rule == _OWN else 0
        )
        return count

    def decide(self, event: Event) -> Any:
        count = self.make_offer(event)
        here, there = self.offers[event["station"]], self.offers[event["other"]]
        if self.rule == _BEST or there["channels"] == 0:
            return 0
        if self.rule == _RETRY or here["channels"] == 0:
            return np.int64(here["channels"] == 0)
        if self.rule == _ELIGIBLE:
            return np.int64(there["channels"] > here["channels"])
        return np.int64(self.calls.policy.choose_server(self.calls.spectrum, event, count, here, there))


class SharingLayer(Layer):
    """It goes around all other layers."""

    def __init__(self, setup: Setup, partition: Partition, calls: CallStations) -> None:
        self._calls, self._rule = calls, SERVER_RULES.index(setup.policy.server_rule)
        self._offers = np.zeros(partition.with_halo, _OFFER)
        self._firsts, self._passed = np.zeros((2, partition.owned), np.int64)

    def wrap(self, inner: Any) -> SharingStations:
        return SharingStations(inner, self._calls, self._rule, self._offers, self._firsts, self._passed)

    def memory(self) -> Memory:
        words = self._offers.view(np.uint32).reshape(len(self._offers), -1)
        return Memory({"offers": words}, {"calls_passed": self._passed})

    def count(self, counters: Counters, time_us: int) -> None:
        counters["calls_passed"] = self._passed.copy()
