"""A figure is one or more Vega-Lite charts. The page draws them in the browser, and vl-convert draws them as a file."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import vl_convert

from bsemu.results.text import printable
from simclock.arrays import Array

Chart = dict[str, Any]

# Okabe and Ito's colours, which stay apart for colour-blind readers. Grey stands for their black, for dark pages.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#808080")
INK = "currentColor"
WIDTH = 480  # pixels, in a file. A page gives each chart the width that it has.
LINE_CHARACTERS = 38  # so that a label fits a phone

_SVG = "http://www.w3.org/2000/svg"
_GAP = 24
_LABELS = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"}
CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "aria": False,  # The caption describes the figure.
    "background": "transparent",
    "lineBreak": "\n",
    "view": {"stroke": None},
    "axis": _LABELS | {"domainColor": INK, "tickColor": INK, "gridColor": INK, "gridOpacity": 0.12},
    "legend": _LABELS | {"labelLimit": 0, "titleLimit": 0},
    "title": {"color": INK, "fontSize": 13, "anchor": "start", "frame": "group"},
    "text": {"color": INK, "fontSize": 12},
}


@dataclass(frozen=True)
class Figure:
    name: str  # of its file, without the suffix
    caption: str
    charts: Sequence[Chart]
    stations: dict[str, Any] | None = None  # the columns that its maps share with all others of the network

    def svg(self) -> str:
        """The charts, two to a row."""
        ElementTree.register_namespace("", _SVG)
        ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
        root = ElementTree.Element(f"{{{_SVG}}}svg", color="#1c2126")
        ElementTree.SubElement(root, f"{{{_SVG}}}title").text = _title(self.name)
        ElementTree.SubElement(root, f"{{{_SVG}}}rect", width="100%", height="100%", fill="white")
        panels, top, right = [self._drawn(place) for place in range(len(self.charts))], 0.0, 0.0
        for row in (panels[first : first + 2] for first in range(0, len(panels), 2)):
            left = float(_GAP / 2)
            for panel in row:
                panel.attrib |= {"x": f"{left:g}", "y": f"{top + _GAP / 2:g}"}
                left += float(panel.attrib["width"]) + _GAP
            top, right = top + max(float(panel.attrib["height"]) for panel in row) + _GAP, max(right, left - _GAP / 2)
        root.extend(panels)
        root.attrib |= {"width": f"{right:g}", "height": f"{top:g}", "viewBox": f"0 0 {right:g} {top:g}"}
        return ElementTree.tostring(root, encoding="unicode")

    def _drawn(self, place: int) -> ElementTree.Element:
        chart = self.charts[place]
        shared = {"datasets": {"stations": [self.stations]}} if chart.get("usermeta", {}).get("draws_stations") else {}
        panel = ElementTree.fromstring(
            vl_convert.vegalite_to_svg(chart | shared | {"config": CONFIG}, allowed_base_urls=[])
        )
        for element in panel.iter():  # Each chart numbers its gradients and clips from the start.
            for key, value in element.items():
                if key == "id" or value.startswith("url(#"):
                    element.set(key, f"p{place}{value}" if key == "id" else value.replace("#", f"#p{place}"))
        return panel


def _title(name: str) -> str:
    return f"bsemu: {name}"


def is_figure(path: Path, name: str) -> bool:
    """Whether the file is an earlier drawing of this figure, which a new one may replace."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _title(name).encode() in file.read(2000)


def colour_of(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def wrapped(label: str) -> str:
    """A policy's parameters are parted by commas alone, so a line may end at those too."""
    spaced = re.sub(r",(?=\S)", ",\r", printable(label))
    return textwrap.fill(spaced, LINE_CHARACTERS, break_on_hyphens=False, replace_whitespace=False).replace("\r", "")


def numbers(values: Array | Sequence[float | None], digits: int = 5) -> list[float | None]:
    """For JSON: short, and with None for a gap."""
    return [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in np.array(values, float).tolist()]


def from_columns(*tables: dict[str, Any]) -> Chart:
    """A chart's data. Lists are columns, which is shorter than a name on every number; other values repeat."""
    names = [name for name, values in tables[0].items() if isinstance(values, list)]
    return {"data": {"values": list(tables)}, "transform": [{"flatten": names}]}


def number_field(name: str, **more: Any) -> Chart:
    return {"field": name, "type": "quantitative", **more}
