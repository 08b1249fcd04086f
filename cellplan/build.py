"""From settings to a cell plan."""

from pkgutil import resolve_name

from cellplan.colouring import greedy_colours, is_proper, lattice_colours
from cellplan.graph import within
from cellplan.layout import Layout
from cellplan.limits import MAX_ADJACENT
from cellplan.nominal import deal, fill_up
from cellplan.plan import CellPlan
from cellplan.settings import LAYOUTS, NetworkSettings
from cellplan.sweep import swept
from simclock.arrays import Array
from simclock.errors import InputError, RunError


def build_plan(settings: NetworkSettings) -> CellPlan:
    layout: Layout = resolve_name(LAYOUTS[settings.layout].builder)(settings)
    _check_adjacency(layout)
    colours, nominal = _on_lattice(layout, settings) or _greedily(layout, settings)
    return CellPlan(
        ids=layout.ids,
        positions=layout.positions,
        adjacency=layout.adjacency,
        reuse_distance=settings.reuse_distance,
        channels=settings.channels,
        colours=colours,
        nominal=nominal,
        rows=layout.rows,
        aliases=layout.aliases,
        notes=layout.notes,
    )


def _check_adjacency(layout: Layout) -> None:
    sizes = layout.adjacency.sizes()
    if sizes.max() > MAX_ADJACENT:
        raise InputError(
            f"station {str(layout.ids[sizes.argmax()])!r} is adjacent to {sizes.max():,} others, "
            f"more than the limit of {MAX_ADJACENT}"
        )


def _on_lattice(layout: Layout, settings: NetworkSettings) -> tuple[Array, Array] | None:
    """Colours and nominal channels from the classic reuse pattern, where that is valid."""
    if layout.axial is None:
        return None
    colours = lattice_colours(layout.axial, settings.reuse_distance)
    if not is_proper(colours, within(layout.adjacency, settings.reuse_distance - 1).graph):
        return None
    return colours, deal(colours, settings.channels)


def _greedily(layout: Layout, settings: NetworkSettings) -> tuple[Array, Array]:
    # With near stations near in memory, the many passes over a large network stay in the processor's cache.
    adjacency, number = swept(layout.adjacency)
    interference = within(adjacency, settings.reuse_distance - 1).graph
    colours = greedy_colours(interference)
    if not is_proper(colours, interference):
        raise RunError("the greedy colouring gave two interferers one colour")
    nominal = deal(colours, settings.channels)
    fill_up(nominal, interference, settings.channels)
    return colours[number], nominal[number]
