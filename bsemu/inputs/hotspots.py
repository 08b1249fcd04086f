"""Hot spots: more traffic around some stations, always or for a part of each period."""

from collections.abc import Sequence

import numpy as np

from bsemu.inputs.limits import check_levels
from cellplan.graph import Graph
from cellplan.names import stations_named
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.settings import format_duration
from simclock.traffic import HotSpot


def with_hot_spots(demand: Demand, spots: Sequence[HotSpot], plan: CellPlan) -> Demand:
    """Where hot spots overlap, their factors multiply."""
    if not spots:
        return demand
    named = stations_named(plan, [name for spot in spots for name in spot.stations], "traffic.hotspot.stations")
    alone = [name for spot in spots if spot.hops == 0 for name in spot.stations]
    stations_named(plan, alone, "traffic.hotspot.stations", whole=True)  # The factor acts on all of a site's load.
    centres = np.split(named, np.cumsum([len(spot.stations) for spot in spots])[:-1])
    for spot, centre in zip(spots, centres, strict=True):
        members = _around(plan.adjacency, centre, spot.hops)
        if spot.start == 0 and spot.end is None:
            demand = demand._replace(load=np.where(members, demand.load * spot.factor, demand.load))
        else:
            demand = _with_timed(demand, spot, members)
    return demand


def _around(adjacency: Graph, centre: Array, hops: int) -> Array:
    """Whether each station is within `hops` of the centre."""
    reached = np.zeros(len(adjacency.starts) - 1, bool)
    reached[centre], ring = True, centre
    while hops and len(ring):
        adjacent = np.unique(adjacency.members[adjacency.entries(ring)])
        ring, hops = adjacent[~reached[adjacent]], hops - 1
        reached[ring] = True
    return reached


def _with_timed(demand: Demand, spot: HotSpot, members: Array) -> Demand:
    """Members get copies of their curves, which are raised from the start to the end."""
    start_us, end_us = spot.start, demand.period_us if spot.end is None else spot.end
    if start_us >= demand.period_us or end_us > demand.period_us:
        raise InputError(
            f"traffic.hotspot: start and end must lie within {format_duration(demand.period_us)}, "
            "which is traffic.period or the length of the series"
        )
    starts_us = np.union1d(demand.starts_us, [start_us, end_us % demand.period_us])
    kinds, curve = np.unique(2 * demand.curve + members, return_inverse=True)
    check_levels(len(kinds), len(starts_us), "traffic.hotspot")
    levels = demand.levels[np.ix_(kinds // 2, np.searchsorted(demand.starts_us, starts_us, side="right") - 1)]
    is_on = (starts_us >= start_us) ^ (starts_us >= end_us) ^ (end_us < start_us)
    levels[np.ix_(kinds % 2 == 1, is_on)] *= spot.factor
    return demand._replace(curve=curve, levels=levels, starts_us=starts_us)
