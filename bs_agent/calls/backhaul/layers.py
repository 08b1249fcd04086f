"""Calls over an imperfect backhaul: the layers that a host adds, and what a scenario may not combine."""

from typing import cast

import numpy as np

from bs_agent.backhaul.layer import StaleLayer
from bs_agent.backhaul.links import Links, Rounds, links_of, rounds_of
from bs_agent.backhaul.stale_views import stale_views_of
from bs_agent.calls.backhaul.claims import ClaimingStations
from bs_agent.calls.backhaul.leases import REVIEWS_PER_LEASE, leases_of
from bs_agent.calls.backhaul.remote import RemoteStations, Unreached
from bs_agent.calls.backhaul.setups import SetupsLayer
from bs_agent.calls.policy import CallPolicy
from bs_agent.calls.stations import CallStations
from bs_agent.host.model import Layer, Memory
from bs_agent.host.partition import Partition
from bs_agent.metrics import Counters
from bs_agent.service import Setup
from simclock.errors import InputError
from simclock.settings import format_duration

_ANSWER_BYTES = 12  # the claim's number, the channel and the verdict


def rounds_for(setup: Setup) -> Rounds:
    asks = setup.policy.centralized or setup.backhaul.protocol == "claims"
    return rounds_of(setup.backhaul) if setup.imperfect and asks else Rounds()


def review_us(setup: Setup) -> int:
    """How often stations look at their leases; never, if they borrow nothing."""
    return setup.backhaul.lease // REVIEWS_PER_LEASE if rounds_for(setup).last and not setup.policy.centralized else 0


def check_backhaul(setup: Setup) -> None:
    backhaul = setup.backhaul
    if setup.policy.max_moves():
        raise InputError(
            f"policy: as set, {setup.policy.name} moves calls at other stations, which cannot be made safe with "
            "backhaul delay, loss or cuts"
        )
    shortest_us = max(10 * (backhaul.delay + backhaul.refresh), 3 * backhaul.setup_limit)
    if review_us(setup) and backhaul.lease < shortest_us:
        raise InputError(
            f"backhaul.lease must be at least {format_duration(shortest_us)}: ten times delay plus refresh, and "
            "three times setup_limit"
        )


def backhaul_layers(setup: Setup, partition: Partition, memory: Memory) -> list[Layer]:
    """`memory` is that of the stations and their policy."""
    links = links_of(setup, partition)
    if setup.policy.centralized:
        return [_RemoteLayer(setup, partition, links)]
    claims = _ClaimsLayer(setup, partition, links, memory)
    return [claims, claims.stale]


class _RemoteLayer(SetupsLayer):
    def __init__(self, setup: Setup, partition: Partition, links: Links) -> None:
        super().__init__(rounds_for(setup), partition.owned)
        self._links = links

    def wrap(self, inner: CallStations) -> RemoteStations:
        alone = inner._replace(policy=cast(CallPolicy, Unreached(inner.policy)))
        return RemoteStations(inner, alone, self._links, self.setups)

    def count(self, counters: Counters, time_us: int) -> None:
        super().count(counters, time_us)
        counters["reports"] = self.setups.stats["messages"].copy()


class _ClaimsLayer(SetupsLayer):
    def __init__(self, setup: Setup, partition: Partition, links: Links, memory: Memory) -> None:
        super().__init__(rounds_for(setup), partition.owned)
        self._leases, self._interferers = leases_of(links, setup.backhaul), partition.interferers
        self._asks = setup.backhaul.protocol == "claims"
        held = memory.reported["held"]
        self._own = Memory(
            reported={"claimed": np.zeros_like(held), "repeats": np.zeros(len(held), np.uint32)},
            private={"refused": np.zeros_like(held[: partition.owned])},
        )
        sent = Memory({"held": held}) | self._own | memory
        del sent.reported["live"]  # It belongs to the caller, and is never lost.
        self.stale = StaleLayer(stale_views_of(links, partition, sent, self.setups.rounds.period_us), _ANSWER_BYTES)

    def wrap(self, inner: CallStations) -> ClaimingStations:
        arrays = self._own.reported | self._own.private | {"taken": np.zeros(1, np.int64)}
        return ClaimingStations(
            inner, self.stale.views, self.setups, self._leases, self._interferers, self._asks, **arrays
        )

    def memory(self) -> Memory:
        return super().memory() | self._own

    def count(self, counters: Counters, time_us: int) -> None:
        super().count(counters, time_us)
        counters["questions"] = self.setups.stats["messages"]
