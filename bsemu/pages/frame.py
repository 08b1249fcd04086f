"""What all maps of a network share: their extent, zooming, the scale, north, and the mark on a found station."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bsemu.pages.figure import INK, WIDTH, Chart, number_field, wrapped
from cellplan.plan import CellPlan
from simclock.arrays import Array

MAX_DISCS = 10_000  # beyond which stations are averaged over tiles
MAX_SOUGHT = 250_000  # up to which a page lists all stations, so that one can be found
_OUTLYING = 1.5  # times the size of the box that holds most stations
_TILES = 80  # along the longer side

PIXELS_PER_UNIT = "(width / span(domain('x')))"


@dataclass(frozen=True)
class Frame:
    plan: CellPlan

    @cached_property
    def in_view(self) -> Array:
        """Which stations the map frames. A few far outliers would shrink all the rest to a dot."""
        positions = self.plan.positions
        low, high = np.percentile(positions, [5, 95], axis=0)
        slack = _OUTLYING * (high - low).max()
        return ((positions >= low - slack) & (positions <= high + slack)).all(axis=1)

    @cached_property
    def extent(self) -> float:
        return float(np.ptp(self.plan.positions[self.in_view], axis=0).max()) or 1.0

    @property
    def is_tiled(self) -> bool:
        return self.plan.stations > MAX_DISCS

    @cached_property
    def spacings(self) -> Array:
        """Each station's distance to its nearest neighbour, kept within what can be seen; or else a tile's side."""
        plan = self.plan
        if self.is_tiled:
            return np.array([self.extent / _TILES])
        stations, others = plan.adjacency.pairs()
        nearest = np.full(plan.stations, self.extent / np.sqrt(plan.stations))
        nearest[stations] = np.inf
        np.minimum.at(nearest, stations, np.linalg.norm(plan.positions[stations] - plan.positions[others], axis=1))
        return np.maximum(np.clip(nearest, 0.7 * np.median(nearest), 1.3 * np.median(nearest)), self.extent / 120)

    @cached_property
    def corners(self) -> Array:
        """The south-west and the north-east corner. The sides keep a proportion that suits a page."""
        positions = self.plan.positions[self.in_view]
        low, high = positions.min(axis=0), positions.max(axis=0)
        size = high - low + 1.2 * self.spacings.max() + 0.12 * self.extent
        size = np.maximum(size, [size[1] / 1.1, size[0] * 0.5])
        return (low + high) / 2 + np.outer([-0.5, 0.5], size)

    def rounded(self, coordinates: Array) -> list[float]:
        return coordinates.round(max(5 - int(np.log10(self.extent)), 0)).tolist()

    @cached_property
    def stations(self) -> dict[str, Any] | None:
        """The columns that a page keeps once for all its maps."""
        if self.plan.stations > MAX_SOUGHT:
            return None
        x, y = map(self.rounded, self.plan.positions.T)
        sizes = {} if self.is_tiled else {"across": self.rounded(self.spacings)}
        return {"id": self.plan.ids.tolist(), "x": x, "y": y} | sizes

    def place(self, x: str = "x", y: str = "y") -> Chart:
        """The encoding of a position."""
        (west, south), (east, north) = self.corners.tolist()
        scales = {"x": (x, [west, east]), "y": (y, [south, north])}
        return {
            axis: number_field(name, axis=None, scale={"domain": domain, "nice": False, "zero": False})
            for axis, (name, domain) in scales.items()
        }

    def chart(self, title: str, layers: list[Chart], values: list[Any] | None = None, **about: Any) -> Chart:
        """A map of these layers. `values` has one for each station, and `about` is for the page's script."""
        width, height = (self.corners[1] - self.corners[0]).tolist()
        zoom = {"name": "zoom", "select": {"type": "interval", "encodings": ["x", "y"]}, "bind": "scales"}
        ring = {"type": "point", "size": 700, "strokeWidth": 3, "color": "#00a2ff", "opacity": 1, "clip": True}
        sought = {
            "data": {"values": [{}]},
            "transform": [{"filter": "sought"}, *({"calculate": f"sought.{axis}", "as": axis} for axis in "xy")],
            "mark": ring | {"fill": None},
            "encoding": self.place(),
            "params": [zoom],
        }
        return {
            "title": wrapped(title).splitlines(),
            "width": WIDTH,
            "height": WIDTH * height / width,
            "padding": 0,
            "view": {"stroke": INK, "strokeOpacity": 0.25},
            "params": [{"name": "values", "value": values or []}, {"name": "sought", "value": None}],
            "layer": [*layers, sought, *self._furniture()],
            "usermeta": {"is_map": True, **about},
        }

    def _furniture(self) -> list[Chart]:
        """The scale is a round length of at most a quarter of the view."""
        marks: list[Chart] = []
        if beyond := int((~self.in_view).sum()):
            marks.append(
                {"type": "text", "text": f"Far outliers beyond this map: {beyond:,}", "align": "left", "x": 8, "y": 14}
            )
        if self.plan.in_metres:
            room = "(span(domain('x')) / 4)"
            power = f"pow(10, floor(log({room}) / LN10))"
            metres = f"({power} * ({room} >= 5 * {power} ? 5 : {room} >= 2 * {power} ? 2 : 1))"
            label = f"{metres} >= 1000 ? format({metres} / 1000, ',') + ' km' : format({metres}, '~g') + ' m'"
            bar, backing = f"8 + {metres} * {PIXELS_PER_UNIT}", {"type": "rect", "color": "white", "opacity": 0.8}
            marks += [
                backing | _at(x=2, x2=f"max({bar}, 56) + 6", y="height - 30", y2="height - 2"),
                {"type": "rect", "color": "black"} | _at(x=8, x2=bar, y="height - 10", y2="height - 7"),
                {"type": "text", "color": "black", "align": "left"} | _at(text=label, x=8, y="height - 20"),
                backing | _at(x="width - 26", x2="width - 2", y=2, y2=46),
                {"type": "point", "shape": "wedge", "size": 500, "fill": "black", "stroke": None}
                | _at(x="width - 14", y=32),
                {"type": "text", "text": "N", "color": "black"} | _at(x="width - 14", y=12),
            ]
        return [{"data": {"values": [{}]}, "mark": mark, "encoding": {}} for mark in marks]

    def lines(self, ends: Array) -> Chart:
        """A layer of line segments, as one shape. `ends` has two points for each."""
        middle, half = self.corners.mean(axis=0), self.extent / 2
        points = ((ends - middle) / half * [1, -1]).round(5).reshape(-1, 4).tolist()
        path = "".join("M{:g},{:g}L{:g},{:g}".format(*each) for each in points) or "M0,0"
        size = {"expr": f"pow({2 * half} * {PIXELS_PER_UNIT}, 2)"}
        mark = {"type": "point", "shape": path, "size": size, "color": "#888", "strokeWidth": 0.6, "clip": True}
        return {
            "data": {"values": [dict(zip("xy", middle.tolist(), strict=True))]},
            "mark": mark,
            "encoding": self.place(),
        }


def _at(**expressions: float | str) -> Chart:
    return {name: {"expr": str(expression)} for name, expression in expressions.items()}
