"""Maps: a value at each station."""

from collections.abc import Mapping

import numpy as np

from bsemu.pages.figure import INK, Chart, Figure, from_columns, number_field, numbers
from bsemu.pages.frame import PIXELS_PER_UNIT, Frame
from bsemu.results.text import labelled, printable, scale_of
from simclock.arrays import Array

MAX_NAMED = 64  # stations, up to which each shows its ID
RINGED = 5
_NO_VALUE = "#a8adb3"


def map_figure(
    name: str, caption: str, frame: Frame, panels: Mapping[str, Array], *, label: str, unit: str = "number"
) -> Figure:
    """A map for each panel's values, all on one scale, with rings around the worst: in decibels, the lowest."""
    shown = {title: values * scale_of(unit)[0] for title, values in panels.items()}
    drawn = np.concatenate([tile_means(frame, each)[1] if frame.is_tiled else each for each in shown.values()])
    scale = colour_scale(drawn, "yelloworangered")
    worst = {
        title: worst_of(-values if unit == "decibels" else np.where(values > 0, values, np.nan))
        for title, values in shown.items()
    }
    charts = [
        value_map(frame, title, values, labelled(label, unit), scale, worst[title]) for title, values in shown.items()
    ]
    caption += " Rings mark the worst stations." + " Each tile shows the mean of its stations." * frame.is_tiled
    return Figure(name, caption + " Grey means no value." * bool(np.isnan(drawn).any()), charts, frame.stations)


def worst_of(values: Array) -> Array:
    """The few stations with the highest values, and no more than half of all."""
    stations = np.argsort(-values, kind="stable")[: min(RINGED, len(values) // 2)]
    return stations[~np.isnan(values[stations])]


def colour_scale(values: Array, scheme: str) -> Chart:
    """It takes in zero, so that a small spread looks small."""
    with_zero = np.append(values, 0)
    return {"scheme": scheme, "domain": [float(np.nanmin(with_zero)), float(np.nanmax(with_zero)) or 1], "clamp": True}


def value_map(frame: Frame, title: str, values: Array, label: str, scale: Chart, ringed: Array | None = None) -> Chart:
    legend = {"orient": "bottom", "gradientLength": 220, "offset": 8}
    colour = number_field("value", title=label, scale=scale, legend=legend)
    colour |= {"condition": {"test": "!isValid(datum.value)", "value": _NO_VALUE}}
    layers = [_tiles(frame, values, label, colour)] if frame.is_tiled else discs(frame, label, colour)
    if ringed is not None and len(ringed):
        layers += _rings(frame, ringed, values, label)
    sought = numbers(values, 4) if frame.stations else None
    return frame.chart(title, layers, sought, label=label, draws_stations=not frame.is_tiled)


def _diameter(frame: Frame, fill: float) -> str:
    """In pixels. As the map is zoomed, discs grow only so far, so that close ones come apart."""
    width = float(np.ptp(frame.corners[:, 0]))
    return f"{fill} * min(datum.across * {PIXELS_PER_UNIT}, max(datum.across * width / {width}, 16))"


def discs(frame: Frame, label: str, colour: Chart, fill: float = 0.96) -> list[Chart]:
    """Each takes up `fill` of the way to the nearest neighbour. Their values are the map's `values`."""
    numbered = [{"window": [{"op": "row_number", "as": "row"}]}, {"calculate": "values[datum.row - 1]", "as": "value"}]
    data = {"data": {"name": "stations"}, "transform": [{"flatten": ["id", "x", "y", "across"]}, *numbered]}
    across, is_named = _diameter(frame, fill), frame.plan.stations <= MAX_NAMED
    disc = {"type": "circle", "size": {"expr": f"pow({across}, 2)"}, "opacity": 1, "clip": True, "invalid": "show"}
    disc |= {"stroke": "#777", "strokeWidth": 0.5 if frame.plan.stations <= 500 else 0.2}
    told = {"tooltip": [{"field": "id", "title": "Station"}, {"field": "value", "title": label}]}
    layers = [data | {"mark": disc, "encoding": frame.place() | told | {"color": colour}}]
    if is_named:
        is_dark = "isValid(datum.value) && luminance(scale('color', datum.value)) < 0.25"
        is_inside = f"{across} >= 6 * length(datum.id)"
        name = {"type": "text", "fontSize": 10, "clip": True, "limit": 70}
        name |= {"fill": {"expr": f"{is_inside} ? {is_dark} ? 'white' : 'black' : '{INK}'"}}
        name |= {"dy": {"expr": f"{is_inside} ? 0 : 6 + {across} / 2"}}
        layers.append(data | {"mark": name, "encoding": frame.place() | told | {"text": {"field": "id"}}})
    return layers


def _rings(frame: Frame, stations: Array, values: Array, label: str) -> list[Chart]:
    x, y = map(frame.rounded, frame.plan.positions[stations].T)
    across = frame.rounded(frame.spacings[0 * stations if frame.is_tiled else stations])
    ids = [*map(printable, frame.plan.ids[stations].tolist())]
    data = from_columns({"id": ids, "x": x, "y": y, "across": across, "value": numbers(values[stations], 4)})
    size = f"max({_diameter(frame, 0.96)} + 3, 14)"
    ring = {"type": "point", "size": {"expr": f"pow({size}, 2)"}, "color": INK, "opacity": 1, "clip": True}
    told = {"tooltip": [{"field": "id", "title": "Station"}, {"field": "value", "title": label}]}
    layers = [data | {"mark": ring | {"strokeWidth": 2}, "encoding": frame.place() | told}]
    if frame.plan.stations > MAX_NAMED:
        name = {"type": "text", "fontWeight": "bold", "dy": {"expr": f"-8 - {size} / 2"}, "clip": True, "limit": 120}
        first = {"values": [{"x": x[0], "y": y[0], "across": across[0]}]}  # More names would lie on each other.
        layers.append({"data": first, "mark": name | {"text": ids[0]}, "encoding": frame.place()})
    return layers


def tile_means(frame: Frame, values: Array) -> tuple[Array, Array, Array]:
    """For each tile with stations: its south-west corner, their mean, and the one with the highest value."""
    side, origin, stations = frame.spacings[0], frame.corners[0], np.flatnonzero(frame.in_view)
    stations = stations[np.argsort(-np.nan_to_num(values[stations], nan=-np.inf), kind="stable")]
    places = (frame.plan.positions[stations] - origin) // side
    _, first, tile = np.unique(places @ [1, 1j], return_index=True, return_inverse=True)
    sums, counts = (
        np.bincount(tile, each) for each in (np.nan_to_num(values[stations]), np.isfinite(values[stations]))
    )
    return origin + side * places[first], np.where(counts > 0, sums / np.maximum(counts, 1), np.nan), stations[first]


def _tiles(frame: Frame, values: Array, label: str, colour: Chart) -> Chart:
    corners, means, highest = tile_means(frame, values)
    x, y = map(frame.rounded, corners.T)
    data = from_columns({"x": x, "y": y, "value": numbers(means, 3), "id": frame.plan.ids[highest].tolist()})
    data["transform"] += [
        {"calculate": f"datum.{axis} + {1.04 * frame.spacings[0]}", "as": f"{axis}2"} for axis in "xy"
    ]
    told = [{"field": "value", "title": f"{label}, mean"}, {"field": "id", "title": "Highest station"}]
    encoding = frame.place() | {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "color": colour, "tooltip": told}
    return data | {"mark": {"type": "rect", "clip": True, "invalid": "show"}, "encoding": encoding}
