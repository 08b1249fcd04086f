"""Whether a network is overloaded, judged from its inputs before a run, and from what happened in it afterwards.

The tests of a run ask whether stations were given more work than they had time for, by more than chance explains.
A sum of independent terms exceeds its mean by z of its standard deviations with a chance of about exp(−z²/2) at most.
"""

import logging
import math
from functools import lru_cache
from typing import Any

import numpy as np

from bs_agent.flows.zones import CENTRE, ZoneTable
from bs_agent.host.state import State
from bs_agent.metrics import Span
from bs_agent.service import Outlook
from cellplan.graph import Graph
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import OverloadedInput
from simclock.jit.kernel import inline
from simclock.settings import SECOND_US

OVERLOADED_FROM = "overloaded_from_s"  # the name of each station's row in the inputs

MAX_FLOWS, MAX_FLOWS_PER_STATION = 10_000_000, 100
_MAX_STATIONS = 2000  # in the linear program; any part of a network gives a valid bound


_LOG_ODDS = math.log(1000)  # against a false alarm in a network that is just at its capacity
# After n flows, a station that is just at its capacity has had 0.75 √n users on average, and rarely under 0.2 √n.
_SHORT_QUEUE = 0.2

log = logging.getLogger("bsemu.overload")


def alarm_level(stations: int) -> float:
    """The z² that one of so many stations passes by chance once in a thousand runs."""
    return 2 * (_LOG_ODDS + math.log(stations))


@inline
def is_falling_behind(backlog_s: Any, spell_squares: Any, alarm_level: float) -> Any:
    """Whether a station has more left to do than chance could have brought since it was last idle.

    One huge file counts as much on the right as on the left, and so raises no alarm.
    """
    return backlog_s * backlog_s > alarm_level * spell_squares


def is_unstable(span: Span) -> bool | None:
    """True or False where the span shows which, and None where it is too short to tell."""
    if is_overloaded(span):
        return True
    return False if _all_keep_up(span) else None


def is_overloaded(span: Span) -> bool:
    """Whether one station is falling behind or was when it went down, or any set of them had too much work.

    Load balancing spreads a small overload so thinly that no single station shows it. The k stations with the most
    excess are therefore tested together, with allowance for the number of such sets.
    """
    if span.total("overloaded", "overloads_dropped"):
        return True
    if span.total("airtime_seconds", "down_seconds") <= span.seconds:  # This is quick, and settles most lone stations.
        return False
    readings = span.readings
    # Counting each flow at the mean size takes the luck of the sizes out, however heavy their tail.
    work_s = np.minimum(readings["airtime_seconds"], readings["expected_airtime_seconds"])
    excess_s = np.where(work_s > 0, work_s + readings["down_seconds"] - span.seconds, 0)
    worst = np.argsort(-excess_s)[: np.count_nonzero(excess_s > 0)]
    sizes = np.arange(1, len(worst) + 1)
    log_sets = np.log((len(excess_s) + 1 - sizes) / sizes).cumsum()
    variances = readings["expected_airtime_square_seconds"][worst].cumsum()
    return bool((excess_s[worst].cumsum() ** 2 > 2 * (_LOG_ODDS + log_sets) * variances).any())


def _all_keep_up(span: Span) -> bool:
    """Whether every queue was short for the flows that passed through it, or is short now and had time to spare."""
    readings, up_s = span.readings, span.seconds - span.readings["down_seconds"]
    short = _SHORT_QUEUE * np.sqrt(readings["flows_admitted"])
    stayed_short = readings["user_seconds"] <= short * np.maximum(up_s, 0)
    if stayed_short.all():
        return True
    idle_s = up_s - readings["busy_seconds"]
    had_time = idle_s**2 > alarm_level(1) * readings["expected_airtime_square_seconds"]
    return bool((stayed_short | (had_time & (readings["users"] + readings["flows_dropped"] <= short))).all())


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
            raise OverloadedInput(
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
