"""Calls over an imperfect backhaul: which stations a setup gets, and what it may not combine."""

from typing import cast

import numpy as np

from bs_agent.backhaul import stale_views
from bs_agent.backhaul.links import links_of
from bs_agent.backhaul.rounds import Rounds, rounds_of
from bs_agent.calls.backhaul import setups
from bs_agent.calls.backhaul.claims import ClaimingStations
from bs_agent.calls.backhaul.leases import leases_of
from bs_agent.calls.backhaul.remote import RemoteStations, Unreached
from bs_agent.calls.model import CallModel
from bs_agent.calls.policy import CallPolicy
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.metrics import Counters
from bs_agent.service import Setup
from simclock.errors import InputError
from simclock.settings import format_duration

_ANSWER_BYTES = 12  # the claim's number, the channel and the verdict


def rounds_for(setup: Setup) -> Rounds:
    asks = setup.policy.centralized or setup.backhaul.protocol == "claims"
    return rounds_of(setup.backhaul) if setup.imperfect and asks else Rounds()


def check(setup: Setup) -> None:
    backhaul = setup.backhaul
    if setup.policy.max_moves():
        raise InputError(
            f"policy: as set, {setup.policy.name} moves calls at other stations, which cannot be made safe with "
            "backhaul delay, loss or cuts"
        )
    shortest_us = max(10 * (backhaul.delay + backhaul.refresh), 3 * backhaul.setup_limit)
    if rounds_for(setup).most and not setup.policy.centralized and backhaul.lease < shortest_us:
        raise InputError(
            f"backhaul.lease must be at least {format_duration(shortest_us)}: ten times delay plus refresh, and "
            "three times setup_limit"
        )


class RemoteModel(CallModel):
    stations: RemoteStations

    def __init__(self, setup: Setup, partition: Partition) -> None:
        super().__init__(setup, partition)
        rounds = rounds_for(setup)
        self.traffic = setup.traffic.calls(partition.adjacency, rounds, 0)
        alone = self.calls._replace(policy=cast(CallPolicy, Unreached(self.agent.policy)))
        self.stations = RemoteStations(
            self.calls, alone, links_of(setup, partition), setups.setups_of(rounds, partition.owned)
        )
        self._make_room()

    def counters(self, time_us: int) -> Counters:
        messages = self.stations.setups.stats["messages"].copy()
        sent = {"reports": messages, "report_bytes": messages * self.report_bytes}
        return super().counters(time_us) | setups.counters_of(self.stations.setups) | sent

    def resolve(self) -> bool:
        self._make_room()
        return True

    def load(self, state: State) -> None:
        self._make_room(state)
        super().load(state)

    def _make_room(self, state: State | None = None) -> None:
        self.stations = self.stations._replace(setups=setups.with_room(self.stations.setups, state))
        self.memory |= setups.memory_of(self.stations.setups)


class ClaimingModel(CallModel):
    stations: ClaimingStations

    def __init__(self, setup: Setup, partition: Partition) -> None:
        super().__init__(setup, partition)
        rounds, links, held = rounds_for(setup), links_of(setup, partition), self.calls.spectrum.held
        leases, asks = leases_of(links, setup.backhaul), setup.backhaul.protocol == "claims"
        claimed, repeats, refused = (
            np.zeros_like(held),
            np.zeros(partition.with_halo, np.uint32),
            np.zeros_like(held[: partition.owned]),
        )
        self.memory = Memory({"held": held, "claimed": claimed, "repeats": repeats}, {"refused": refused}) | self.memory
        reported = self.memory | self.agent.memory
        del reported.reported["live"]  # It belongs to the caller, and is never lost.
        self.traffic = setup.traffic.calls(partition.adjacency, rounds, leases.review_us if asks and rounds.most else 0)
        self.stations = ClaimingStations(
            calls=self.calls,
            views=stale_views.stale_views_of(links, partition, reported, rounds.period_us),
            setups=setups.setups_of(rounds, partition.owned),
            leases=leases,
            interferers=partition.interferers,
            asks=asks,
            claimed=claimed,
            repeats=repeats,
            refused=refused,
        )
        self._make_room()

    def counters(self, time_us: int) -> Counters:
        counters = super().counters(time_us) | stale_views.counters_of(self.stations.views, time_us)
        answers = self.stations.setups.stats["messages"]
        counters["reports"] += answers
        counters["report_bytes"] += answers * _ANSWER_BYTES
        return counters | setups.counters_of(self.stations.setups)

    def resolve(self) -> bool:
        if self.stations.views.is_rewound():
            return super().resolve()
        self._make_room()
        return True

    def load(self, state: State) -> None:
        self._make_room(state)
        super().load(state)

    def _make_room(self, state: State | None = None) -> None:
        stations = self.stations
        self.stations = stations = stations._replace(
            views=stale_views.with_room(stations.views, state), setups=setups.with_room(stations.setups, state)
        )
        self.memory |= stale_views.memory_of(stations.views) | setups.memory_of(stations.setups)
