"""Which host runs which stations, and in what order. Neither changes a result."""

import numpy as np

from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError

# Every 30°: along the three axes of a hexagonal grid, and across them.
_DIRECTIONS = np.array([(0, 2), (2, 0), (3**0.5, -1), (3**0.5, 1), (1, 3**0.5), (1, -(3**0.5))])
_SPREAD = [(16, 0x0000FFFF0000FFFF), (8, 0x00FF00FF00FF00FF), (4, 0x0F0F0F0F0F0F0F0F)]
_SPREAD += [(2, 0x3333333333333333), (1, 0x5555555555555555)]
_IDLE_SHARE = 0.02  # A station without traffic still costs memory and timers.


def locality_order(plan: CellPlan) -> Array:
    """The stations along a Z-order curve, which keeps near stations near in memory."""
    offsets = plan.positions - plan.positions.min(axis=0)
    bits = (offsets / (offsets.max() or 1.0) * (2**31 - 1)).astype(np.int64)
    for shift, mask in _SPREAD:
        bits = (bits | bits << shift) & mask
    return np.argsort(bits[:, 0] | bits[:, 1] << 1, kind="stable")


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
    """The stations, first in this direction, that make up the share of `half` of the hosts."""
    # Rounded, so that a row of a grid is level and is cut in one place.
    depth = np.round(positions[:, 0] * direction[0] + positions[:, 1] * direction[1], 6)
    order = np.argsort(depth, kind="stable")
    running = np.cumsum(weights[order])
    count = np.abs(running - running[-1] * half / hosts).argmin() + 1
    near = np.zeros(len(order), bool)
    near[order[: np.clip(count, half, len(order) - (hosts - half))]] = True
    return near
