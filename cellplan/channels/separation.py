"""Separations: how far apart channels must be at one station, at one site and at adjacent stations."""

import numpy as np

from cellplan.graph import Graph
from cellplan.plan import CellPlan
from cellplan.settings import NetworkSettings
from cellplan.topology import Topology
from simclock.arrays import Array, spans
from simclock.jit.kernel import kernel


def gaps_between(adjacency: Graph, site: Array, at_site: int, adjacent: int) -> Array:
    """The separation for each entry of the adjacency. The sectors of a site are always adjacent."""
    first, second = adjacency.pairs()
    is_mate = site[first] == site[np.minimum(second, len(site) - 1)]
    return np.where(is_mate, max(at_site, adjacent), adjacent).astype(np.int64)


def conflict_gaps(plan: CellPlan, settings: NetworkSettings) -> Array:
    """The separation for each entry of the plan's interferers, whose rows begin with the adjacent stations."""
    gaps = np.ones(len(plan.interferers.members), np.uint8)
    if max(settings.site_separation, settings.adjacent_separation) > 1:
        adjacent = spans(plan.interferers.starts[:-1].astype(np.int64), plan.adjacency.sizes())
        gaps[adjacent] = gaps_between(plan.adjacency, plan.site, settings.site_separation, settings.adjacent_separation)
    return gaps


def separated_channels(topology: Topology, site: Array, colours: Array, settings: NetworkSettings) -> Array:
    """Nominal channels that keep the separations. Stations take turns, by colour, at the lowest one left."""
    gaps = gaps_between(topology.adjacency, site, settings.site_separation, settings.adjacent_separation)
    barred, order = np.zeros((len(site), settings.channels), bool), np.argsort(colours, kind="stable")
    nominal = np.zeros((len(site), -(-settings.channels // 64)), np.uint64)
    _deal(topology.interferers(), topology.adjacency, gaps, settings.station_separation, order, barred, nominal)
    return nominal


@kernel
def _deal(
    interferers: Graph, adjacency: Graph, gaps: Array, own_gap: int, order: Array, barred: Array, nominal: Array
) -> None:
    channels, is_dealing = barred.shape[1], True
    while is_dealing:
        is_dealing = False
        for station in order:
            channel = 0
            while channel < channels and barred[station, channel]:
                channel += 1
            if channel == channels:
                continue
            is_dealing = True
            nominal[station, channel >> 6] |= np.uint64(1) << np.uint64(channel & 63)
            barred[station, max(channel - own_gap + 1, 0) : channel + own_gap] = True
            for entry in range(interferers.starts[station], interferers.starts[station + 1]):
                barred[interferers.members[entry], channel] = True
            for entry in range(adjacency.starts[station], adjacency.starts[station + 1]):
                if gaps[entry] > 1:
                    barred[adjacency.members[entry], max(channel - gaps[entry] + 1, 0) : channel + gaps[entry]] = True
