"""Maps: a value at each station."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize

from bsemu.pages.canvas import GREY, Figure, drawing, finish
from bsemu.results.text import labelled, printable, scale_of
from cellplan.plan import CellPlan
from simclock.arrays import Array

MAX_NAMED = 64  # stations, up to which each shows its ID
MAX_SHAPES = 500  # up to which each is a shape of its own in the SVG
MAX_DISCS = 10_000  # beyond which stations are averaged over tiles
_TILES = 100  # along the longer side
_LONGEST_NAME = 8
_OUTLYING = 1.5  # times the size of the box that holds most stations


def map_figure(
    name: str, caption: str, plan: CellPlan, panels: Mapping[str, Array], *, label: str, unit: str = "number"
) -> Figure:
    """A map for each panel's values, all on one scale."""
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    with drawing(4.6 * columns + 1, rows * (4.4 * shape_of(plan) + 0.4)) as canvas:
        grid = canvas.subplots(rows, columns, squeeze=False)
        scale = ScalarMappable(Normalize(), mpl.colormaps["YlOrRd"].with_extremes(bad=GREY))
        shown = {title: drawn_values(plan, values * scale_of(unit)[0]) for title, values in panels.items()}
        scale.norm.autoscale(np.ma.masked_invalid(np.concatenate([each.ravel() for each in shown.values()])))
        canvas.colorbar(scale, ax=grid, label=labelled(label, unit), shrink=0.9 / rows)
        for axes in grid.flat:
            axes.set_axis_off()
        for axes, (title, values) in zip(grid.flat, shown.items(), strict=False):
            axes.set_title(printable(title), fontsize=10)
            draw_stations(axes, plan, scale.to_rgba(np.ma.masked_invalid(values)))
        tiled = " Each tile shows the mean of its stations." if plan.stations > MAX_DISCS else ""
        gaps = plan.stations <= MAX_DISCS and any(np.isnan(values).any() for values in panels.values())
        return finish(canvas, name, caption + tiled + " Grey stations have no value." * gaps)


def _in_view(plan: CellPlan) -> Array:
    """The positions that a map frames. A few far outliers would shrink all the rest to a dot."""
    low, high = np.percentile(plan.positions, [5, 95], axis=0)
    slack = _OUTLYING * (high - low).max()
    return plan.positions[((plan.positions >= low - slack) & (plan.positions <= high + slack)).all(axis=1)]


def shape_of(plan: CellPlan) -> float:
    """A map's height over its width."""
    width, height = np.ptp(_in_view(plan), axis=0) + np.median(_spacings(plan))
    return float(np.clip(height / width, 0.35, 1.1))


def drawn_values(plan: CellPlan, values: Array) -> Array:
    """The values themselves or, for a large network, an image of their means by tile."""
    if plan.stations <= MAX_DISCS:
        return values
    known = np.isfinite(values)
    x, y = plan.positions[known].T
    edges = _tile_edges(plan)[::-1]
    sums, counts = (np.histogram2d(y, x, edges, weights=weights)[0] for weights in (values[known], None))
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def _tile_edges(plan: CellPlan) -> list[Array]:
    positions = _in_view(plan)
    low, size = positions.min(axis=0), np.ptp(positions, axis=0)
    side = size.max() / _TILES
    return [start + side * np.arange(length // side + 2) for start, length in zip(low, size, strict=True)]


def draw_stations(axes: Axes, plan: CellPlan, colours: Array, fill: float = 0.96) -> None:
    """Draw a colour for each of `drawn_values`. Discs take up `fill` of the way to the nearest neighbour."""
    axes.set_aspect("equal")
    positions = _in_view(plan)
    if beyond := plan.stations - len(positions):
        note = f"Far outliers beyond this map: {beyond:,}"
        axes.text(0.5, -0.02, note, transform=axes.transAxes, ha="center", va="top", fontsize=8)
    if colours.ndim == 3:
        x, y = _tile_edges(plan)
        colours[(colours == mpl.colors.to_rgba(GREY)).all(axis=2), 3] = 0
        axes.imshow(colours, origin="lower", extent=(x[0], x[-1], y[0], y[-1]), interpolation="none")
        return
    sizes = _spacings(plan) * fill
    few = plan.stations <= MAX_SHAPES
    style: dict[str, Any] = {"facecolors": colours, "edgecolors": "#666", "linewidths": 0.4 if few else 0.1}
    discs = EllipseCollection(
        sizes, sizes, 0, units="xy", offsets=plan.positions, offset_transform=axes.transData, zorder=2, **style
    )
    discs.set_rasterized(not few)
    axes.add_collection(discs, autolim=False)
    low, high = positions.min(axis=0) - 0.55 * sizes.max(), positions.max(axis=0) + 0.55 * sizes.max()
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if plan.stations <= MAX_NAMED:
        _name_stations(axes, plan, colours)


def _name_stations(axes: Axes, plan: CellPlan, colours: Array) -> None:
    for (x, y), name, colour in zip(plan.positions, plan.ids.tolist(), colours, strict=True):
        short = name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
        ink = "white" if colour[:3] @ (0.3, 0.59, 0.11) < 0.4 else "black"
        axes.text(x, y, printable(short), ha="center", va="center", fontsize=7, color=ink, clip_on=True)


def _spacings(plan: CellPlan) -> Array:
    """Each station's distance to its nearest neighbour, kept within what can be seen."""
    extent = float(np.ptp(_in_view(plan), axis=0).max()) or 1.0
    if plan.stations > MAX_DISCS:
        return np.array([extent / _TILES])
    stations = np.repeat(np.arange(plan.stations), plan.adjacency.sizes())
    lengths = np.linalg.norm(plan.positions[stations] - plan.positions[plan.adjacency.members], axis=1)
    nearest = np.full(plan.stations, extent / np.sqrt(plan.stations))
    nearest[stations] = np.inf
    np.minimum.at(nearest, stations, lengths)
    return np.maximum(np.clip(nearest, 0.7 * np.median(nearest), 1.3 * np.median(nearest)), extent / 150)
