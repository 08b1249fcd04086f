"""Building a cell plan from the [network] table."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from cellplan.channels.even import greedy_colours, is_proper, lattice_colours
from cellplan.graph import reached_from, renumbered
from cellplan.idle import idle_keys
from cellplan.layout import Layout
from cellplan.plan import CellPlan
from cellplan.radio.build import with_radio
from cellplan.radio.coverage import Coverage
from cellplan.radio.masts import on_grid
from cellplan.radio.neighbours import heard_graph
from cellplan.radio.settings import RadioSettings
from cellplan.settings import LAYOUTS, NetworkSettings
from cellplan.topology import Topology
from simclock.arrays import Array
from simclock.errors import InputError, RunError

MAX_ADJACENT = 250


def plan_space(settings: NetworkSettings, radio: RadioSettings | None = None, adjacent_share: float = 0.0) -> CellPlan:
    """A plan that has no channels yet; `with_channels` adds them.

    Under radio, two stations are adjacent if one is second best at more than that share of the other's points.
    """
    layout, coverage = _laid_out(settings, radio if radio and radio.model != "none" else None, adjacent_share)
    axial = layout.axial
    if radio and radio.interference_file:
        from cellplan.sites.interference import read_interferers

        interferers = read_interferers(radio.interference_file, layout.ids, layout.aliases, radio.pair_share)
        added = len(Topology.with_interferers(layout.adjacency, interferers).links.members) - len(interferers.members)
        note = (
            f"{radio.interference_file} gives {len(interferers.members) // 2:,} interfering pairs, and none for "
            f"{(interferers.sizes() == 0).sum():,} stations. {added // 2:,} more interfere as adjacent ones."
        )
        layout = replace(layout, interferers=interferers, axial=None, notes=(*layout.notes, note))
    sizes = layout.adjacency.sizes()
    if sizes.max() > MAX_ADJACENT:
        raise InputError(
            f"station {str(layout.ids[sizes.argmax()])!r} is adjacent to {sizes.max():,} others, "
            f"more than the limit of {MAX_ADJACENT}"
        )
    topology = Topology(layout.adjacency, links=layout.adjacency, ring_hops=settings.reuse_distance - 1)
    if layout.interferers is not None:
        topology = Topology.with_interferers(layout.adjacency, layout.interferers)
    colours, order = _on_lattice(layout, topology, settings) or _greedily(layout, topology)
    return CellPlan(
        ids=layout.ids,
        positions=layout.positions,
        topology=topology._replace(heard=heard_graph(coverage, topology.links)) if coverage else topology,
        by_sinr=radio is not None and radio.rule == "sinr",
        channels=0,
        colours=colours,
        nominal=np.zeros((len(layout.ids), 0), np.uint64),
        order=order,
        site=layout.masts.site if layout.masts else np.arange(len(layout.ids)),
        in_metres=layout.in_metres or coverage is not None,
        axial=None if coverage else axial,
        antennas=layout.masts.antennas if layout.masts else None,
        coverage=coverage,
        masts=layout.masts if coverage else None,
        rows=layout.rows,
        aliases=layout.aliases,
        notes=layout.notes,
        idle_keys=layout.idle_keys | idle_keys(layout, radio),
    )


def _laid_out(settings: NetworkSettings, radio: RadioSettings | None, share: float) -> tuple[Layout, Coverage | None]:
    layout: Layout = resolve_name(LAYOUTS[settings.layout].builder)(settings, radio)
    if radio is None or (radio.model == "auto" and layout.masts is None and radio.rule != "sinr"):
        return layout, None
    if layout.masts is None and layout.axial is None:
        raise InputError(
            'radio needs the stations\' coordinates: give them in network.file, or set radio.model = "none"'
        )
    layout = layout if layout.masts else on_grid(layout, settings, radio)
    return with_radio(layout, settings, radio, share)


def _on_lattice(layout: Layout, topology: Topology, settings: NetworkSettings) -> tuple[Array, Array] | None:
    """The colours of the classic reuse pattern, where that is valid. It needs no order of the stations."""
    if layout.axial is None:
        return None
    colours = lattice_colours(layout.axial, settings.reuse_distance)
    if not is_proper(colours, topology.interferers()):
        return None
    return colours, np.empty(0, np.int64)


def _greedily(layout: Layout, topology: Topology) -> tuple[Array, Array]:
    """The colours, and the order in which the stations were taken."""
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
    return colours[number], order
