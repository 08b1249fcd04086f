"""Which station serves each user, and from when to when."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from bs_agent.recordings import Stays
from bsemu.inputs.instants import LoadTally
from bsemu.inputs.tracks.positions import Positions, read_positions
from bsemu.inputs.units import Remarks
from cellplan.plan import CellPlan
from cellplan.radio.handover import NO_SERVER, Follower
from cellplan.radio.settings import RadioSettings
from cellplan.radio.survey import places_of
from cellplan.sites.sphere import lengths, to_space
from simclock.arrays import Array, spans
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.moments import ClockTime, format_moment
from simclock.settings import HOUR_US, MINUTE_US
from simclock.sources.stays import STAY

MAX_LEGS = 20_000_000
_LONGEST_STEP_US = 2 * MINUTE_US  # Over a longer gap, a user waits and then jumps.
_FASTEST_M_PER_S = 150  # and so it does if it would have to go faster than this
_STRIDE_M, _SHORTEST_US = 5.0, 100_000  # How far it goes between two looks at the stations, and how soon they may be.
_LOOKS_AT_ONCE = 500_000


def read_tracks(
    traffic: Any, plan: CellPlan, radio: RadioSettings, remarks: Remarks
) -> tuple[Stays, Demand, ClockTime]:
    path, places = traffic.tracks_file, _places(plan, radio, remarks)
    positions = read_positions(path, plan, traffic.day_first, remarks.notes)
    tally = LoadTally(plan.stations, int(positions.times_us.max()) + 1, str(path))
    stays = _stays(positions, *_servers(positions, plan, places, traffic, radio))
    is_inside, lengths_us = stays["station"] != NO_SERVER, stays["end_us"] - stays["start_us"]
    if not is_inside.any():
        raise InputError(
            f"{path}: no user stays within traffic.range_m of a site. Each needs two positions or more, "
            "in the same coordinates as the network"
        )
    is_next = np.append(False, (stays["user"][1:] == stays["user"][:-1]) & is_inside[:-1]) & is_inside
    stays["goes_on"] = is_next & plan.can_hand_off(np.roll(stays["station"], 1), stays["station"])
    outside, jumps = lengths_us[~is_inside].sum() / lengths_us.sum(), int((is_next & (stays["goes_on"] == 0)).sum())
    stays = stays[is_inside]
    calls = lengths_us[is_inside].sum() / HOUR_US * traffic.calls_per_hour
    legs = calls + stays["goes_on"].sum() * traffic.calls_per_hour * traffic.call_duration / HOUR_US
    if legs > MAX_LEGS:
        raise InputError(f"{path}: its users would make {legs:,.0f} calls and hand-offs; the limit is {MAX_LEGS:,}")
    tally.add_spans(
        stays["station"], stays["start_us"], stays["end_us"], traffic.calls_per_hour * traffic.call_duration / HOUR_US
    )
    remarks.notes.append(
        f"{path} has {len(np.unique(positions.users)):,} users, who place about {calls:,.0f} calls. They change "
        f"station {int(is_next.sum()):,} times, {jumps:,} of them by a jump that would end a call, and are out of the "
        f"area for {outside:.0%} of their time. The run starts at {format_moment(positions.start)}."
    )
    return Stays(stays), tally.demand(), positions.start


def _places(plan: CellPlan, radio: RadioSettings, remarks: Remarks) -> Array:
    """Under radio, those of the sites and of their copies around a wrapped grid; otherwise those of the stations."""
    if plan.masts:
        return places_of(plan.masts)
    if plan.degrees is not None:
        return to_space(*plan.degrees.T)
    if not plan.in_metres and plan.axial is None:
        raise InputError("traffic.tracks_file needs the stations' coordinates: give them in network.file")
    if not plan.in_metres:
        remarks.notes.append(f"For the tracks, the grid's cells are taken to be {radio.site_distance_m:g} m apart.")
    scale = 1 if plan.in_metres else radio.site_distance_m
    return np.column_stack([plan.positions * scale, np.zeros(plan.stations)])


def _looks(positions: Positions) -> Iterator[tuple[Array, Array, Array, Array]]:
    """The points on the users' ways at which they look for a server: their position's row, start, end and place."""
    times_us, points = positions.times_us, positions.points
    rows = np.flatnonzero(positions.users[1:] == positions.users[:-1])
    gaps_us, ways_m = np.diff(times_us)[rows], lengths(np.diff(points, axis=0))[rows]
    goes = (gaps_us <= _LONGEST_STEP_US) & (ways_m * 1e6 <= _FASTEST_M_PER_S * gaps_us)
    counts = np.maximum(np.minimum(np.ceil(ways_m / _STRIDE_M), gaps_us // _SHORTEST_US) * goes, 1).astype(np.int64)
    ends = np.searchsorted(counts.cumsum(), np.arange(1, counts.sum() // _LOOKS_AT_ONCE + 1) * _LOOKS_AT_ONCE)
    for part in filter(len, np.split(np.arange(len(rows)), ends)):
        own, step = part.repeat(counts[part]), spans(np.zeros_like(part), counts[part])
        row, start_us, end_us = rows[own], *(gaps_us[own] * each // counts[own] for each in (step, step + 1))
        moved = (points[row + 1] - points[row]) * (step / counts[own])[:, None]
        yield row, times_us[row] + start_us, times_us[row] + end_us, points[row] + moved


def _servers(positions: Positions, plan: CellPlan, places: Array, traffic: Any, radio: RadioSettings) -> list[Array]:
    """Each change of server, a user's first among them: a row of that user's, the time, and the server."""
    tree, changes, last = KDTree(places), [np.zeros((3, 0), np.int64)], (0, NO_SERVER - 1)
    follower = plan.masts and Follower(plan, radio, traffic.hysteresis_db, traffic.time_to_trigger)
    for rows, starts_us, ends_us, points in _looks(positions):
        distances_m, nearest = tree.query(points)
        servers, users = np.where(distances_m <= traffic.range_m, nearest, NO_SERVER), positions.users[rows]
        is_first = users != np.append(np.uint64(last[0]), users[:-1])
        if follower:
            servers, starts_us = follower.follow(is_first, starts_us, ends_us, points, servers)
        is_change = is_first | (servers != np.append(last[1], servers[:-1]))
        changes.append(np.array([rows, starts_us, servers])[:, is_change])
        last = users[-1], servers[-1]
    return list(np.hstack(changes))


def _stays(positions: Positions, rows: Array, starts_us: Array, servers: Array) -> Array:
    stays, users = np.zeros(len(rows), STAY), positions.users[rows]
    stays["start_us"], stays["user"], stays["station"] = starts_us, users, servers
    last_us = positions.times_us[np.searchsorted(positions.users, users, side="right") - 1]
    stays["end_us"] = (
        np.where(np.append(users[1:] == users[:-1], False), np.roll(starts_us, -1), last_us) if len(rows) else 0
    )
    return stays[stays["end_us"] > stays["start_us"]]
