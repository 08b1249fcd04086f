"""Many short runs of one network, for the offline tools."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal, Protocol, TypeVar

import numpy as np

from bs_agent.flows.policies.local_pg.policy import LocalPgSettings
from bs_agent.flows.policies.local_pg.softmax import FEATURES, WEIGHTS, SoftmaxSettings
from bs_agent.flows.service import FLOWS
from bs_agent.flows.traffic import FlowTraffic
from bs_agent.flows.zones import ZoneTable, owned_zones
from bs_agent.host.host import Host
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.service import Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.settings import SECOND_US, parse_duration

Item = TypeVar("Item")
Result = TypeVar("Result")
Cost = Literal["users", "outage"]
# Which weights move together: none, each station's in all its zones, all stations', or those with equal labels.
Tie = Literal["none", "station", "all"] | Sequence[int] | Array

UNUSED = -1
FROZEN = LocalPgSettings(name="local-pg", frozen=True, init="zero")


class World(Protocol):
    """The part of `bsemu.world.World` that is needed here."""

    setup: Setup
    plan: CellPlan

    def owners(self, hosts: int) -> Array: ...

    def partition(self, owners: Array, host: int) -> Partition: ...


class Bench:
    """Arrays here are in the plan's order of stations. A host has an order of its own, `partition.index`."""

    def __init__(self, world: World) -> None:
        if not isinstance(world.setup.traffic, FlowTraffic):
            raise InputError('service: this tool needs service = "flows"')
        if world.setup.imperfect:
            raise InputError("backhaul: this tool needs a perfect backhaul")
        self.setup, self.plan, self.traffic = world.setup, world.plan, world.setup.traffic
        partition = world.partition(world.owners(1), 0)
        self.partition = replace(
            partition, given=State({name: rows for name, rows in partition.given.rows.items() if name != "weights"})
        )
        self.rows = np.argsort(partition.index)  # each station's row on a host
        self.table = ZoneTable(*(rows[self.rows] for rows in ZoneTable.of(partition)))
        self.owned = owned_zones(partition)[self.rows]
        adjacent = np.arange(self.owned.shape[1]) < self.plan.adjacency.sizes()[:, None]
        self.others = np.full(self.owned.shape, UNUSED)
        self.others[adjacent] = self.plan.adjacency.members

    def host(self, policy: SoftmaxSettings, seed: int, weights: Array | None = None) -> Host:
        partition = self.partition
        if weights is not None:
            partition = replace(partition, given=partition.given | State({"weights": weights[partition.index]}))
        return Host(FLOWS, replace(self.setup, policy=policy, seed=seed), partition)

    def mean_cost(self, weights: Array, seed: int, duration: str, cost: Cost) -> float:
        """The whole network's mean cost under fixed weights, from an empty start."""
        host = self.host(FROZEN, seed, weights)
        host.run(parse_duration(duration))
        total = host.counters()["slow_user_seconds" if cost == "outage" else "user_seconds"].sum()
        return float(total) / (host.time_us / SECOND_US)

    def starting_weights(self, init: str) -> Array:
        policy = LocalPgSettings.model_validate({"name": "local-pg", "init": init})
        return policy.starting_weights(self.setup, self.partition)[self.rows] * self.owned[..., None]

    def groups(self, tie: Tie) -> Array:
        """For each weight, the number of the group that it moves with, or UNUSED."""
        stations = np.arange(self.plan.stations)
        if isinstance(tie, str) and tie == "none":
            sides = np.arange(2 * self.owned.size).reshape(-1, self.owned.shape[1], 2)
        else:
            named = {"station": stations, "all": np.zeros_like(stations)}
            labels = np.asarray(named.get(tie, ()) if isinstance(tie, str) else tie)
            if labels.shape != stations.shape:
                raise InputError('tie: give "none", "station", "all", or a label for each station')
            sides = np.stack(np.broadcast_arrays(labels[:, None], labels[self.others]), axis=2)
        numbers = np.unique(sides[self.owned], return_inverse=True)[1].reshape(-1, 2, 1)
        groups = np.full((*self.owned.shape, WEIGHTS), UNUSED)
        groups[self.owned] = (len(FEATURES) * numbers + np.arange(len(FEATURES))).reshape(-1, WEIGHTS)
        return groups

    def arrivals_per_second(self) -> Array:
        """In each station's zones, a shared one's from both sides; for the tools that need a Markov chain."""
        demand = self.partition.demand
        if self.traffic.sizes != "exponential" or np.ptp(demand.levels, axis=1).any() or self.setup.outages:
            raise InputError("traffic: this tool needs exponential sizes, steady traffic and no outage")
        totals = self.table.shares.sum(axis=1, keepdims=True)
        loads = (demand.load * demand.levels[demand.curve, 0])[self.rows, None]
        rates = self.table.shares / np.where(totals > 0, totals, 1) * loads / self.traffic.file_mb
        rates[:, 1:] += self.from_other_side(rates[:, 1:])
        return rates

    def from_other_side(self, values: Array) -> Array:
        """Given something per station and shared zone, the same for each zone's other station."""
        stations, columns = np.nonzero(self.others != UNUSED)
        # Zones are listed by station and then neighbour, so listing them by neighbour pairs each with its twin.
        twins = np.lexsort((stations, self.others[stations, columns]))
        mirrored = np.zeros_like(values)
        mirrored[stations, columns] = values[stations[twins], columns[twins]]
        return mirrored


def on_all_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Threads suffice, since compiled code holds no lock."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))
