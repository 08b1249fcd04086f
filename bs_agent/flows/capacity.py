"""Overload that follows from the inputs, whatever the policy."""

import logging
from functools import lru_cache

import numpy as np

from bs_agent.flows.zones import CENTRE, ZoneTable
from bs_agent.host.state import State
from bs_agent.service import Outlook
from cellplan.graph import Graph
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.settings import SECOND_US

OVERLOADED_FROM = "overloaded_from_s"  # the name of each station's row in the inputs

MAX_FLOWS, MAX_FLOWS_PER_STATION = 10_000_000, 100
_MAX_STATIONS = 2000  # in the linear program; any part of a network gives a valid bound


log = logging.getLogger("bsemu")


def max_flows(stations: int) -> int:
    """How many flows a host may have in progress. Only an overload brings more, and it would fill the memory."""
    return MAX_FLOWS + MAX_FLOWS_PER_STATION * stations


def known_overload(table: ZoneTable, plan: CellPlan, outlook: Outlook, file_mb: float) -> State:
    """From when each station counts as overloaded. Where traffic varies, that is known only of the whole run."""
    stations, load = bottleneck(table, plan.adjacency, outlook.load, outlook.is_down)
    from_s = np.full(plan.stations, np.inf)
    from_s[stations] = 0 if outlook.is_steady else outlook.end_us / SECOND_US
    if len(stations):
        more = f" and {len(stations) - 1:,} more are" if len(stations) > 1 else " is"
        fault = f"station {str(plan.ids[stations[0]])!r}{more} overloaded under any policy, at a load of {load:,.0%}"
        unserved = outlook.load[stations].sum() * (1 - 1 / load) * outlook.end_us / SECOND_US / file_mb
        if unserved > max_flows(plan.stations):
            raise InputError(
                f"traffic: {fault}, and about {unserved:,.0f} flows would pile up: lower it or the duration"
            )
        _warn(fault)
    return State({OVERLOADED_FROM: from_s})


@lru_cache(maxsize=1)
def _warn(text: str) -> None:
    """Once for all the runs of a comparison."""
    log.warning("%s", text)


def bottleneck(table: ZoneTable, adjacency: Graph, mbps: Array, ignored: Array) -> tuple[Array, float]:
    """Stations that cannot carry their traffic however the zones are split, and their load; or none, and 0.

    `mbps` is each station's traffic. The `ignored` stations are taken to carry any amount.
    """
    totals = table.shares.sum(axis=1, keepdims=True)
    offered = table.shares / np.where(totals > 0, totals, 1) * mbps[:, None]
    # Each shared zone stands here twice, once with the traffic from each side.
    near, column = np.nonzero(np.arange(offered.shape[1] - 1) < adjacency.sizes()[:, None])
    ends = np.stack([near, adjacency.members])
    airtimes = offered[near, column + 1] / np.stack([rates[near, column + 1] for rates in table[1:]])
    own = np.where(ignored, 0, offered[:, CENTRE] / table.peak_mbps[:, CENTRE])
    airtimes[ignored[ends]] = 0
    least = airtimes.min(axis=0, initial=np.inf)
    faster = airtimes == least
    loads = own + np.bincount(ends.ravel(), (faster * least / faster.sum(axis=0)).ravel(), len(own))
    if loads.max() < 1:
        return np.empty(0, np.int64), 0.0
    if len(own) > _MAX_STATIONS and loads.mean() >= 1:
        return np.flatnonzero(~ignored), float(loads.mean())
    busiest = np.argsort(-loads, kind="stable")[:_MAX_STATIONS]
    place = np.full(len(own), -1)
    place[busiest] = np.arange(len(busiest))
    inner = (place[ends] >= 0).all(axis=0)
    load, is_limiting = least_highest_load(own[busiest], place[ends[:, inner]], airtimes[:, inner])
    return (np.sort(busiest[is_limiting]), load) if load >= 1 - 1e-9 else (np.empty(0, np.int64), 0.0)


def least_highest_load(own: Array, ends: Array, airtimes: Array) -> tuple[float, Array]:
    """Split each zone so that the highest load is least. Return that load, and which stations decide it.

    `own` is each station's fixed load. A zone brings `airtimes[side]` to the station `ends[side]` if all goes there.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array, hstack

    zones = ends.shape[1]
    moved = coo_array(
        ((airtimes * [[1], [-1]]).ravel(), (ends.ravel(), np.tile(np.arange(zones), 2))), (len(own), zones)
    )
    solution = linprog(
        np.append(np.zeros(zones), 1),
        hstack([moved, -np.ones((len(own), 1))]),
        -own - np.bincount(ends[1], airtimes[1], len(own)),
        bounds=[(0, 1)] * zones + [(0, None)],
    )
    return float(solution.fun), solution.ineqlin.marginals < -1e-9
