"""Building a cell plan from the [network] table."""

from pkgutil import resolve_name

import numpy as np

from cellplan.graph import reached_from, renumbered
from cellplan.layout import Layout
from cellplan.nominal import assign_spare_channels, greedy_colours, is_proper, lattice_colours, share_by_colour
from cellplan.plan import CellPlan
from cellplan.settings import LAYOUTS, NetworkSettings
from cellplan.topology import Topology
from simclock.arrays import Array
from simclock.errors import InputError, RunError

MAX_ADJACENT = 250


def build_plan(settings: NetworkSettings) -> CellPlan:
    layout: Layout = resolve_name(LAYOUTS[settings.layout].builder)(settings)
    sizes = layout.adjacency.sizes()
    if sizes.max() > MAX_ADJACENT:
        raise InputError(
            f"station {str(layout.ids[sizes.argmax()])!r} is adjacent to {sizes.max():,} others, "
            f"more than the limit of {MAX_ADJACENT}"
        )
    topology = Topology(layout.adjacency, links=layout.adjacency, ring_hops=settings.reuse_distance - 1)
    if layout.interferers is not None:
        topology = Topology.with_interferers(layout.adjacency, layout.interferers)
    colours, nominal = _on_lattice(layout, topology, settings) or _greedily(layout, topology, settings)
    return CellPlan(
        ids=layout.ids,
        positions=layout.positions,
        topology=topology,
        channels=settings.channels,
        colours=colours,
        nominal=nominal,
        rows=layout.rows,
        aliases=layout.aliases,
        notes=layout.notes,
        idle_keys=layout.idle_keys,
    )


def _on_lattice(layout: Layout, topology: Topology, settings: NetworkSettings) -> tuple[Array, Array] | None:
    """Colours and nominal channels from the classic reuse pattern, where that is valid."""
    if layout.axial is None:
        return None
    colours = lattice_colours(layout.axial, settings.reuse_distance)
    if not is_proper(colours, topology.interferers()):
        return None
    return colours, share_by_colour(colours, settings.channels)


def _greedily(layout: Layout, topology: Topology, settings: NetworkSettings) -> tuple[Array, Array]:
    # A lattice is usually one region, which can be searched without SciPy and its slow import.
    order = np.empty(0) if layout.axial is None else reached_from(layout.adjacency, np.array([0]), len(layout.ids))
    if len(order) < len(layout.ids):
        from cellplan.traversal import region_by_region

        order = region_by_region(layout.adjacency)
    # With near stations near in memory, the many passes over a large network stay in the processor's cache.
    links, number = renumbered(topology.links, order)
    interference = topology._replace(links=links).interferers()
    colours = greedy_colours(interference)
    if not is_proper(colours, interference):
        raise RunError("the greedy colouring gave two interferers one colour")
    nominal = share_by_colour(colours, settings.channels)
    assign_spare_channels(nominal, interference, settings.channels)
    return colours[number], nominal[number]
