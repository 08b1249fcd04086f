"""Calls: they arrive, last a while, and may be handed off to an adjacent station. Outages move them on too."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bs_agent.backhaul.links import Rounds
from bs_agent.reselection import Reselection
from bs_agent.service import IdleRule, ServiceTraffic, Setup
from cellplan.channels.by_load import StationLoads
from cellplan.graph import OUTSIDE, Graph
from cellplan.plan import CellPlan
from cellplan.radio.coverage import FULL, NO_ZONE
from cellplan.radio.propagation import from_decibels
from simclock.arrays import Array, Record
from simclock.events import Event, PendingEvents, event_key
from simclock.jit.kernel import inline, jit_methods
from simclock.settings import HOUR_US, SECOND_US, Duration, PositiveDuration, duration
from simclock.sources.poisson import FIRST_FREE_DRAW
from simclock.sources.recorded import NOWHERE
from simclock.sources.stays import calls_in
from simclock.streams import LONGEST_EXPONENTIAL, Key, derive, exponential, one_of, uniform

# The kinds of event. A call arrives at a station, and later either leaves it for another or ends there. Over an
# imperfect backhaul, each further round of its set-up is an arrival too.
ARRIVE, LEAVE, END, OFFER, DECIDE = range(5)  # The last two are for `bs_agent.calls.sharing`.
# A shared call's legs are numbered from one of these, by the station that serves it.
AT_FIRST, AT_SECOND = 1 << 14, 1 << 15

_LENGTH, _IS_HANDED_OFF, _TARGET, _SECOND_LENGTH, _POINT, _SECOND_POINT, _BORDER = range(
    FIRST_FREE_DRAW, FIRST_FREE_DRAW + 7
)

_OUTAGES = 1 << 20  # The keys from this number down serve a call's draws in outages, and those above it its legs.
_SHARING = 1 << 21  # the key of its draws for a second station
PING_PONG = 256  # is added to the point of an arrival that is one

MAX_HOPS = 3  # Without `dwell`, a call goes to so many other stations at most: by its own hand-off, and for outages.
# A host must know the network as far as a call can come from, so under `dwell` this share of hand-offs is left out.
_HANDOFFS_LEFT_OUT, _MAX_DWELLS = 0.001, 100
DEFAULT_ERLANGS = 10.0


class CallTraffic(ServiceTraffic):
    unit: ClassVar[str] = "Erlangs"
    load_key: ClassVar[str] = "erlangs"
    has_channels: ClassVar[bool] = True
    has_leases: ClassVar[bool] = True
    adjacent_share: ClassVar[float] = 0.03  # Adjacent stations always interfere, so a rare second best must not count.

    erlangs: float | None = Field(None, ge=0)
    """The load offered to each station; by default 10, or what a file gives. If set, files are scaled to it."""
    call_duration: PositiveDuration = duration("3min")
    """The mean; durations are exponential."""
    handoff_probability: float = Field(0.15, ge=0, le=1)
    """The share of calls that move to a random adjacent station when they end."""
    handoff_duration: PositiveDuration = duration("1min")
    """How long they last there, on average."""
    dwell: PositiveDuration | None = None
    """The mean time in a cell. With it, a call is handed on for as long as it lasts, in place of the last two keys."""
    shared_share: float = Field(0, ge=0, le=1)
    """The share of new calls that an adjacent station could serve too. Under radio, of those that hear one well."""
    shared_margin_db: float = Field(6, ge=0, le=100)
    """Under radio: by how much that station may be weaker than the best."""
    tracks_file: Path | None = None
    """Users' recorded positions: a table of IDs, times and coordinates, or SUMO's FCD output."""
    calls_per_hour: float = Field(1, gt=0, le=3600)
    """How many calls each of those users places."""
    hysteresis_db: float = Field(3, ge=0, le=100)
    """Under radio: by how much another station must be stronger for a user to be handed to it."""
    time_to_trigger: Duration = duration("320ms")
    """And for how long."""
    range_m: float = Field(5000, gt=0)
    """A user who is further than this from every site has left the area."""
    ping_pong: Duration = duration("5s")
    """In tracks or a log, a call that is handed back within this time counts as a ping-pong."""

    @model_validator(mode="after")
    def _one_way_to_move(self) -> Self:
        if len(ways := [key for key in ("dwell", "tracks_file", "log_file") if getattr(self, key)]) > 1:
            raise ValueError(f"traffic.{ways[0]} cannot be combined with traffic.{ways[1]}")
        if self.shared_share and self.is_recorded:
            raise ValueError("traffic.shared_share needs drawn calls, and not tracks or a log")
        if self.dwell and self.call_duration > _MAX_DWELLS * self.dwell:
            raise ValueError(f"traffic.call_duration may be {_MAX_DWELLS} times traffic.dwell at most")
        return self

    @property
    def is_recorded(self) -> bool:
        return bool(self.log_file or self.tracks_file)

    @property
    def moves_users(self) -> bool:
        return bool(self.dwell) or self.is_recorded

    def handoffs_per_call(self) -> float:
        """If none is blocked. It is only a guess for recorded traffic."""
        return self.call_duration / self.dwell if self.dwell else self.handoff_probability

    def max_hops(self) -> int:
        goes_on = self.handoffs_per_call() / (1 + self.handoffs_per_call())
        return MAX_HOPS + (math.ceil(math.log(_HANDOFFS_LEFT_OUT) / math.log(goes_on)) if self.dwell else 0)

    def calls_in(self, stays: Array, seed: int) -> Array:
        return calls_in(stays, seed, HOUR_US / self.calls_per_hour, self.call_duration, self.ping_pong)

    def idle_rules(self, setup: Setup, plan: CellPlan) -> Iterator[IdleRule]:
        yield "handoff_probability handoff_duration", self.moves_users, "beside traffic.dwell, tracks or a log"
        yield "policy.server_rule controller.server_rule", not self.shared_share, "without traffic.shared_share"
        yield "shared_margin_db", not (self.shared_share and plan.coverage), "without radio and traffic.shared_share"
        yield "dwell shared_share", not len(plan.adjacency.members), "where no stations are adjacent"
        yield (
            "calls_per_hour hysteresis_db time_to_trigger range_m",
            not self.tracks_file,
            "without traffic.tracks_file",
        )
        yield "hysteresis_db time_to_trigger", not plan.coverage, "without radio, where users go to the nearest site"
        yield "ping_pong", not self.is_recorded, "without tracks or a log"
        yield "handoff_duration", not self.has_handoffs(plan), "without hand-offs"
        yield "network.first_channel", not setup.network.plan_file, "without network.plan_file"
        yield (
            "network.deal",
            bool(setup.network.plan_file) and setup.network.deal == "worst",
            "beside network.plan_file",
        )
        is_uncut = not (self.has_handoffs(plan) or setup.outages or setup.backhaul.loss)
        yield "objective.handoff", is_uncut, "where no call is handed off or dropped"
        yield "backhaul.refresh backhaul.lease backhaul.protocol", setup.policy.centralized, "on a centralized agent"
        yield "backhaul.protocol", plan.by_sinr, 'under radio.rule = "sinr", which is always optimistic'
        yield "radio.bandwidth_mhz", not setup.radio.noise, "on calls without noise"
        never_waits = setup.backhaul.protocol == "optimistic" and not setup.policy.centralized
        yield "backhaul.retry backhaul.setup_limit backhaul.lease", never_waits, "under the optimistic protocol"

    def has_handoffs(self, plan: CellPlan) -> bool:
        return (self.moves_users or self.handoff_probability > 0) and len(plan.adjacency.members) > 0

    def even_load(self, stations: int) -> float:
        return DEFAULT_ERLANGS if self.erlangs is None else self.erlangs

    def arrivals_per_second(self) -> float:
        return SECOND_US / self.call_duration

    def in_progress(self, load: float) -> float:
        return load

    def radio_reach(self, setup: Setup, plan: CellPlan) -> tuple[int, bool]:
        """Under "sinr", a station is barred by its neighbours' calls, whose slack depends on their own neighbours."""
        if setup.radio.rule == "sinr":
            return setup.policy.rings_heard(plan) + 1, True
        movers = setup.network.reuse_distance - 1 if setup.radio.rule == "hops" else 1  # of a heard station's calls
        return 1 + movers * (setup.policy.max_moves() > 0), False

    def margin_hops(self, setup: Setup) -> int:
        """A user who looks for another station depends on which of those around it are down."""
        return (self.max_hops() + 1 if setup.reselects or self.dwell else 1) + (self.shared_share > 0)

    def channel_loads(self, plan: CellPlan, load: Array) -> StationLoads:
        """A station carries its own calls, and those that are handed in."""
        (stations, targets), odds = plan.adjacency.pairs(), np.ones(len(plan.adjacency.members))
        if plan.coverage:
            zones = plan.coverage.points["zone"] * plan.coverage.in_use()
            entries = plan.adjacency.starts[zones.nonzero()[0]].astype(np.int64) + zones[zones != NO_ZONE] - 1
            odds = np.bincount(entries, minlength=len(odds)).astype(float)
        shares = odds / np.maximum(np.bincount(stations, odds, plan.stations), 1)[stations]
        if self.dwell:
            goes_on, visits, arriving = self.handoffs_per_call() / (1 + self.handoffs_per_call()), 0 * load, load
            for _ in range(self.max_hops()):
                visits = visits + arriving
                arriving = np.bincount(targets, arriving[stations] * shares, plan.stations) * goes_on
            stays = np.where(plan.adjacency.sizes() > 0, 1 - goes_on, 1)
            return StationLoads(visits * stays, visits)
        handed_in = np.bincount(targets, load[stations] * shares, plan.stations) * self.handoff_probability
        return StationLoads(load + handed_in * (self.handoff_duration / self.call_duration), load + handed_in)

    def calls(self, reselection: Reselection, rounds: Rounds) -> "Calls":
        legs = self.max_hops() + 1 if len(reselection.spans_us) or self.dwell else 2
        return Calls(
            max_events=legs * (2 + rounds.last) * (1 + (self.shared_share > 0)) + 2,
            longest_us=LONGEST_EXPONENTIAL * (self.call_duration + self.handoff_duration)
            + rounds.after_us(rounds.last),
            adjacency=reselection.adjacency,
            point_counts=reselection.coverage.counts,
            zones=np.ascontiguousarray(reselection.coverage.points["zone"]),
            mean_us=self.call_duration,
            handoff_probability=self.handoff_probability,
            handoff_mean_us=self.handoff_duration,
            shared_share=float(self.shared_share),
            least_gain=float(FULL * from_decibels(-self.shared_margin_db)),
            dwell_us=self.dwell or 0,
            max_hops=self.max_hops(),
            rounds=rounds,
            reselection=reselection,
        )


@jit_methods
class Calls(NamedTuple):
    max_events: int
    longest_us: int
    adjacency: Graph
    point_counts: Array  # empty without radio
    zones: Array  # per station and point
    mean_us: int
    handoff_probability: float
    handoff_mean_us: int
    shared_share: float
    least_gain: float  # of a second station, as `Coverage.gains` has it
    dwell_us: int  # 0 for a call that is handed off once at most
    max_hops: int
    rounds: Rounds
    reselection: Reselection

    def unfold(self, pending: PendingEvents, origin: int, call: int, time_us: int, key: Key) -> None:
        station, point, hops = np.int64(origin), self.point(origin, key, _POINT), 0
        if self.reselection.is_down(origin, time_us):
            zone = self.reselection.next_best(origin, point, time_us, derive(key, _OUTAGES))
            if zone != NO_ZONE:
                station, hops = self.reselection.adjacent(origin, zone), 1
                point = self.point_toward(station, origin, derive(key, _OUTAGES - 1))
        second = self.second_station(station, point, key) if self.shared_share and not hops else station
        if second == station:
            self.follow(pending, call, time_us, key, station, point, hops, 0)
            return
        second_point = self.point_toward(second, station, derive(key, _SHARING + 1))
        pending.add(time_us, call, OFFER, second, station)["size"] = second_point
        pending.add(time_us, call, DECIDE, station, second)["size"] = point
        for start, at, first_leg in ((station, point, AT_FIRST), (second, second_point, AT_SECOND)):
            self.follow(pending, call, time_us, key, start, at, 0, first_leg)

    def second_station(self, station: Any, point: Any, key: Key) -> Any:
        """The other station that could serve a new call; or else its own."""
        own_key = derive(key, _SHARING)
        if uniform(own_key, 0) >= self.shared_share:
            return station
        zone = np.int64(self.zones[station, point]) if len(self.zones) else self.zone_to_leave_by(station, own_key)
        other = station if zone == NO_ZONE else self.reselection.adjacent(station, zone)
        is_weak = len(self.zones) > 0 and self.reselection.usable_gain(station, point, other) < max(
            self.least_gain, 1.0
        )
        return station if is_weak else other

    def follow(
        self,
        pending: PendingEvents,
        call: int,
        time_us: int,
        key: Key,
        station: Any,
        point: Any,
        hops: int,
        first_leg: int,
    ) -> None:
        """Follow the call from station to station. Each stay is a leg."""
        end_us = time_us + 1 + np.int64(exponential(key, _LENGTH) * self.mean_us)
        before, moves_on = station, uniform(key, _IS_HANDED_OFF) < self.handoff_probability
        for leg in range(self.max_hops + 1):
            if station == OUTSIDE:
                return
            self.arrive(pending, time_us, call, first_leg + leg, station, before, point)
            own_key, leave_us = key, end_us
            if self.dwell_us:
                own_key = derive(key, _OUTAGES + 1 + leg)
                leave_us = min(end_us, time_us + 1 + np.int64(exponential(own_key, _LENGTH) * self.dwell_us))
                moves_on = leave_us < end_us
            down_us, drawn = self.reselection.down_from_us(station, time_us), derive(key, _OUTAGES - 2 - leg)
            is_cut_short = time_us < down_us < leave_us
            time_us, zone = int(down_us if is_cut_short else leave_us), NO_ZONE
            if hops < self.max_hops and (is_cut_short or moves_on):
                wanted = NO_ZONE if is_cut_short else self.zone_to_leave_by(station, own_key)
                if is_cut_short or wanted != NO_ZONE:
                    zone = self.unless_down(wanted, station, point, time_us, drawn)
            if zone == NO_ZONE:  # If its station goes down first, it is dropped.
                pending.add(end_us, call, END, station, station)["leg"] = first_leg + leg
                return
            before, station, hops = station, self.reselection.adjacent(station, zone), hops + 1
            pending.add(time_us, call, LEAVE, before, station)["leg"] = first_leg + leg
            if is_cut_short:
                point = self.point_toward(station, before, drawn)
                continue
            point = self.point(station, own_key, _SECOND_POINT)
            if not self.dwell_us:
                end_us, moves_on = end_us + 1 + np.int64(exponential(key, _SECOND_LENGTH) * self.handoff_mean_us), False

    def replay(self, pending: PendingEvents, leg: Record, rows: Array, key: Key) -> None:
        station, number, call = rows[leg["station"]], leg["leg"], leg["call"]
        point = self.point(station, derive(key, number), _POINT) + PING_PONG * np.int64(leg["size"])
        self.arrive(pending, leg["start_us"], call, number, station, rows[leg["before"]] if number else station, point)
        kind, other = (END, station) if leg["after"] == NOWHERE else (LEAVE, rows[leg["after"]])
        pending.add(leg["end_us"], call, kind, station, other)["leg"] = number

    def waits_us(self) -> int:
        """How long after an arrival its last round can be."""
        return self.rounds.after_us(self.rounds.last)

    def unless_down(self, zone: Any, station: Any, point: Any, time_us: int, key: Key) -> Any:
        """The zone that a call leaves by. Unless that station is up, it is that of its next best server, if any."""
        if zone != NO_ZONE and not self.reselection.is_down(self.reselection.adjacent(station, zone), time_us):
            return zone
        return self.reselection.next_best(station, point, time_us, key) or zone

    def point(self, station: Any, key: Key, draw: int) -> Any:
        return one_of(self.point_counts[station], key, draw) if station < len(self.point_counts) else 0

    def point_toward(self, station: Any, other: Any, key: Key) -> Any:
        """For a user who comes from a station that is down: a point where that one is second best, if any is."""
        point = 0
        for draw in range(4 * self.zones.shape[1] * (station < len(self.zones))):
            point = self.point(station, key, draw)
            zone = np.int64(self.zones[station, point])
            if zone != NO_ZONE and self.reselection.adjacent(station, zone) == other:
                break
        return point

    def zone_to_leave_by(self, station: Any, key: Key) -> Any:
        """An adjacent station's place, from 1. Under radio, each is as likely as it is second best at a point."""
        if len(self.zones) == 0:
            adjacent = np.int64(self.adjacency.starts[station + 1]) - np.int64(self.adjacency.starts[station])
            return 1 + one_of(adjacent, key, _TARGET) if adjacent else NO_ZONE
        for draw in range(_BORDER, _BORDER + self.zones.shape[1]):
            zone = np.int64(self.zones[station, self.point(station, key, draw)])
            if zone != NO_ZONE:
                return zone
        return NO_ZONE

    def arrive(
        self, pending: PendingEvents, time_us: Any, call: Any, leg: int, station: Any, other: Any, point: Any
    ) -> None:
        for number in range(self.rounds.last + 1):
            event = pending.add(time_us + self.rounds.after_us(number), call, ARRIVE, station, other)
            event["leg"], event["round"], event["size"] = leg, number, point


@inline
def is_handoff(event: Event) -> bool:
    return is_later_leg(event["leg"])


@inline
def is_later_leg(leg: Any) -> Any:
    return np.int64(leg) % AT_FIRST > 0


@inline
def call_of(event: Event) -> Any:
    """The call's number. A shared call has another at its second station, so that no void event can end it."""
    return event["call"] ^ (np.int64(event["leg"]) // AT_SECOND << 62)


@inline
def point_of(arrival: Event) -> Any:
    """Under radio, the call's place among its station's points."""
    return np.uint8(np.int32(arrival["size"]) % PING_PONG)


@inline
def is_departure(event: Event) -> bool:
    return event["kind"] > ARRIVE


@inline
def round_of(event: Event) -> Any:
    """Which round of a set-up the event is; the arrival itself is round 0."""
    return np.int64(event["round"])


@inline
def key_of(event: Event, key: Key) -> Key:
    """The key of a policy's draws at this event. Other numbers here would change the digest of every run."""
    number = 1001 * np.int64(event["leg"]) + 1000 * np.int64(event["kind"]) + round_of(event)
    return event_key(event, key, 2001 if event["kind"] == END and event["leg"] < 2 else number)
