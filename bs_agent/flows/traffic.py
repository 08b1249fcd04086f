"""Flows: each arrives in a zone with a file to download, and leaves when it has it."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.backhaul.links import NEVER
from bs_agent.flows.zones import (
    CENTRE,
    Rate,
    ZoneSettings,
    ZoneTable,
    amend,
    even_zones,
    owns,
    scale_rates,
    zone_between,
)
from bs_agent.host.partition import Partition
from bs_agent.reselection import Reselection
from bs_agent.service import IdleRule, ServiceTraffic, Setup
from cellplan.graph import OUTSIDE
from cellplan.plan import CellPlan
from simclock.arrays import Array, Record
from simclock.events import Event, PendingEvents, event_key
from simclock.jit.kernel import inline, jit_methods
from simclock.jit.maths import exp
from simclock.sources.poisson import FIRST_FREE_DRAW
from simclock.sources.recorded import UNKNOWN
from simclock.streams import Key, derive, exponential, one_of, uniform

# The kinds of event. A flow in a centre has one. A flow in a shared zone has three: the other station reports its
# load, the zone's owner decides, and at that same instant the other station admits the flow if it was chosen.
ARRIVE, REPORT, DECIDE, ADMIT = range(4)

_MAX_EVENTS = 3
_ZONE, _SIZE, _NEXT_BEST = range(FIRST_FREE_DRAW, FIRST_FREE_DRAW + 3)
_SIZES = ("exponential", "fixed", "pareto")
_EXPONENTIAL, _FIXED, _PARETO = range(3)

DEFAULT_MBPS = 100.0


class FlowTraffic(ServiceTraffic):
    unit: ClassVar[str] = "Mbps"
    load_key: ClassVar[str] = "mbps"

    mbps: float | None = Field(None, ge=0)
    """The whole network's traffic; by default 100, or what a file gives. If set, files are scaled to it."""
    file_mb: float = Field(10, ge=1e-6, le=1e9)
    """The mean size of a flow, in megabits."""
    sizes: Literal["exponential", "fixed", "pareto"] = "exponential"
    """The distribution of sizes."""
    pareto_index: float = Field(2.5, ge=1.2, le=100)
    """The tail index of Pareto sizes. The lower, the heavier the tail."""
    centre_share: float = Field(0.5, ge=0, le=1)
    """The part of a station's traffic that only it can serve. The rest is spread evenly over its shared zones."""
    centre_mbps: Rate = 10
    """The peak rate in a centre."""
    shared_mbps: Rate = 5
    """The peak rate in a shared zone, at either station."""
    peak_column: str | None = None
    """A column of the site list with each station's own `centre_mbps`. Its shared zones are scaled alike."""
    target_mbps: Rate = 1
    """A user who is served at this rate or less is in outage."""
    zone: tuple[ZoneSettings, ...] = Field(default=(), max_length=100_000)
    """Zones with other rates or traffic, such as [{ stations = ["9", "4"], peak_mbps = [8, 2], factor = 3 }]."""

    def idle_rules(self, setup: Setup, plan: CellPlan) -> Iterator[IdleRule]:
        yield "sizes pareto_index", self.is_recorded, "beside traffic.log_file"
        yield "pareto_index", self.sizes != "pareto", 'unless traffic.sizes = "pareto"'
        yield "shared_mbps", self.centre_share == 1, "with traffic.centre_share = 1"
        yield "network.channels network.reuse_distance backhaul.lease", True, "on flows"
        yield "network.station_separation network.site_separation network.adjacent_separation", True, "on flows"
        yield "network.plan_file network.first_channel network.deal", True, "on flows"
        yield "radio.rule radio.pair_share radio.pair_margin_db radio.interference_file", True, "on flows"
        is_radio = plan.coverage is not None
        yield (
            "centre_share centre_mbps shared_mbps zone peak_column",
            is_radio,
            "under radio, where signals set the zones",
        )
        yield "backhaul.refresh", setup.policy.centralized, "on a centralized agent"
        asks = setup.policy.centralized or (setup.policy.reads_load and setup.backhaul.protocol == "claims")
        yield "objective.handoff objective.move", True, "on flows, whose learners take policy.cost"
        yield "backhaul.retry backhaul.setup_limit", not asks, "where no flow waits for an answer"

    def even_load(self, stations: int) -> float:
        return (DEFAULT_MBPS if self.mbps is None else self.mbps) / stations

    def arrivals_per_second(self) -> float:
        return 1 / self.file_mb

    def radio_reach(self, setup: Setup, plan: CellPlan) -> tuple[int, bool]:
        """A zone's owner works out the rates of its neighbour's users too."""
        return 2, False

    def load_factors(self, plan: CellPlan) -> Array | float:
        return self.zones(plan).shares.sum(axis=1) if any(zone.factor != 1 for zone in self.zone) else 1.0

    def zones(self, plan: CellPlan) -> ZoneTable:
        table = even_zones(plan, self.centre_share, self.centre_mbps, self.shared_mbps)
        if self.peak_column:
            scale_rates(table, plan, self.peak_column, self.centre_mbps)
        amend(table, self.zone, plan)
        return table

    def flows(self, partition: Partition, table: ZoneTable, reselection: Reselection) -> "Flows":
        limits = table.shares.cumsum(axis=1)
        limits = np.divide(limits[:, :-1], limits[:, -1:], out=np.ones_like(limits[:, 1:]), where=limits[:, -1:] > 0)
        scale_mb = self.file_mb * (1 - 1 / self.pareto_index if self.sizes == "pareto" else 1)
        sizes = _SIZES.index(self.sizes)
        return Flows(
            _MAX_EVENTS,
            0,
            partition.index,
            limits,
            partition.coverage.counts,
            np.ascontiguousarray(partition.coverage.points["zone"]),
            sizes,
            float(scale_mb),
            1 / self.pareto_index,
            AtOnce(0),
            reselection,
        )


@jit_methods
class AtOnce(NamedTuple):
    """The other station of a zone answers at the instant of the flow's arrival."""

    rounds: int

    def timing(self, owner: Any, other: Any, time_us: Any) -> tuple[Any, Any, Any]:
        """How many rounds the owner asks, when the other station reports (or NEVER), and when the owner decides."""
        return self.rounds, time_us, time_us


@jit_methods
class Flows(NamedTuple):
    max_events: int
    longest_us: int
    numbers: Array
    limits: Array  # per station and zone: the chance of this zone or an earlier one
    point_counts: Array  # empty without radio
    zones: Array  # per station and point
    sizes: int
    scale_mb: float
    tail: float
    questions: Any  # has `timing`, as `AtOnce` does
    reselection: Reselection

    def unfold(self, pending: PendingEvents, origin: int, call: int, time_us: int, key: Key) -> None:
        zone, point = self.place_in(origin, key)
        if self.has_no_server(origin, zone, time_us):  # It then counts as a flow of the zone with its next best one.
            zone = self.reselection.next_best(origin, point, time_us, derive(key, _NEXT_BEST)) or zone
        self.arrive(pending, origin, zone, call, time_us, self.size_mb(key))

    def replay(self, pending: PendingEvents, leg: Record, rows: Array, key: Key) -> None:
        """Under radio a flow needs a point, which then decides its zone."""
        origin, other = rows[leg["station"]], rows[leg["after"]]
        zone = CENTRE if other == OUTSIDE else zone_between(self.reselection.adjacency, origin, other)
        if leg["after"] == UNKNOWN or len(self.zones):
            zone = self.place_in(origin, key)[0]
        self.arrive(pending, origin, zone, leg["call"], leg["start_us"], leg["size"])

    def waits_us(self) -> int:
        return self.longest_us

    def place_in(self, origin: int, key: Key) -> tuple[Any, Any]:
        """A flow's zone and, under radio, its point."""
        if len(self.zones):
            point = point_among(self.point_counts[origin], key)
            return np.int64(self.zones[origin, point]), point
        drawn, zone = uniform(key, _ZONE), CENTRE
        for column in range(self.limits.shape[1]):
            zone += self.limits[origin, column] < drawn
        return zone, 0

    def arrive(self, pending: PendingEvents, origin: int, zone: Any, call: int, time_us: int, size_mb: Any) -> None:
        if zone == CENTRE:
            pending.add(time_us, call, ARRIVE, origin, origin)["size"] = size_mb
            return
        adjacent = self.reselection.adjacent(origin, zone)
        if adjacent == OUTSIDE:
            return
        owner = origin if owns(self.numbers[origin], self.numbers[adjacent]) else adjacent
        other = origin + adjacent - owner
        rounds, report_us, decision_us = self.questions.timing(owner, other, time_us)
        if report_us != NEVER:
            pending.add(report_us, call, REPORT, other, owner)["round"] = rounds
        decision = pending.add(decision_us, call, DECIDE, owner, other)
        decision["size"], decision["round"] = size_mb, rounds
        admission = pending.add(decision_us, call, ADMIT, other, owner)
        admission["size"], admission["round"] = size_mb, rounds

    def has_no_server(self, origin: int, zone: Any, time_us: int) -> bool:
        users = self.reselection
        return users.is_down(origin, time_us) and (
            zone == CENTRE or users.is_down(users.adjacent(origin, zone), time_us)
        )

    def size_mb(self, key: Key) -> Any:
        if self.sizes == _FIXED:
            return self.scale_mb
        drawn = exponential(key, _SIZE)
        return self.scale_mb * (drawn if self.sizes == _EXPONENTIAL else exp(drawn * self.tail))


@inline
def point_among(count: Any, key: Key) -> Any:
    """Under radio, which of its station's points a flow with this key is at."""
    return one_of(count, key, _ZONE)


@inline
def key_of(event: Event, key: Key) -> Key:
    """The key of a policy's draws at this event."""
    return event_key(event, key, event["kind"])
