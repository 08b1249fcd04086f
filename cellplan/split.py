"""Which host runs which stations, and in what order. Neither changes a result."""

import numpy as np

from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError

# Every 30°: along the three axes of a hexagonal grid, and across them.
_DIRECTIONS = np.array([(0, 2), (2, 0), (3**0.5, -1), (3**0.5, 1), (1, 3**0.5), (1, -(3**0.5))])
_SMALL_TILE, _LARGE_TILE = 16, 64
_IDLE_SHARE = 0.02  # A station without traffic still costs memory and timers.


def locality_order(plan: CellPlan) -> Array:
    """The leaves of a k-d tree: each run of 16 or 64 stations is a compact tile, near those beside it."""
    # Sheared a little, so that a cut through a level row of a grid leaves both its parts in one piece.
    positions = np.ascontiguousarray((plan.positions + 1e-6 * plan.positions[:, ::-1]).T)
    order = np.arange(plan.stations)
    pending = [(0, plan.stations)]
    while pending:
        first, end = pending.pop()
        if end - first > _SMALL_TILE:
            tile = _LARGE_TILE if end - first > _LARGE_TILE else _SMALL_TILE
            half = (end - first + tile - 1) // tile // 2 * tile
            part = positions[:, first:end]
            halves = part[(part.max(axis=1) - part.min(axis=1)).argmax()].argpartition(half)
            part[:], order[first:end] = part[:, halves], order[first:end][halves]
            pending += [(first, first + half), (first + half, end)]
    return order


def split(plan: CellPlan, weights: Array, hosts: int) -> Array:
    """The host of each station. Hosts get equal weights, as nearly as stations allow, and short borders."""
    if not 1 <= hosts <= plan.stations:
        raise InputError(f"hosts must be from 1 to the number of stations, {plan.stations:,}, not {hosts}")
    if hosts == 1:
        return np.zeros(plan.stations, np.int32)
    if hosts == plan.stations:
        return np.arange(hosts, dtype=np.int32)
    first = np.repeat(np.arange(plan.stations, dtype=np.uint32), plan.adjacency.sizes())
    edges = np.stack([first, plan.adjacency.members])[:, first < plan.adjacency.members]
    weights = np.maximum(weights, _IDLE_SHARE * np.mean(weights) or 1.0)
    return _bisect(plan.positions, weights, edges, hosts)


def _bisect(positions: Array, weights: Array, edges: Array, hosts: int) -> Array:
    """Cut in two along the straight line that crosses fewest edges, and then cut each side."""
    owners = np.zeros(len(weights), np.int32)
    if hosts == 1:
        return owners
    half = hosts // 2
    cuts = (_near_side(positions, direction, weights, half, hosts) for direction in _DIRECTIONS)
    near = min(cuts, key=lambda side: np.count_nonzero(side[edges[0]] != side[edges[1]]))
    for side, first_host, count in ((near, 0, half), (~near, half, hosts - half)):
        inner = edges[:, side[edges[0]] & side[edges[1]]]
        renumbered = (np.cumsum(side, dtype=np.int32) - 1)[inner]
        owners[side] = first_host + _bisect(positions[side], weights[side], renumbered, count)
    return owners


def _near_side(positions: Array, direction: Array, weights: Array, half: int, hosts: int) -> Array:
    """Flag the stations that come first in this direction, until they have the weight that `half` hosts should get."""
    # Rounded, so that a row of a grid is level and is cut in one place.
    depth = np.round(positions[:, 0] * direction[0] + positions[:, 1] * direction[1], 6)
    order = np.argsort(depth, kind="stable")
    running = np.cumsum(weights[order])
    count = np.abs(running - running[-1] * half / hosts).argmin() + 1
    near = np.zeros(len(order), bool)
    near[order[: np.clip(count, half, len(order) - (hosts - half))]] = True
    return near
