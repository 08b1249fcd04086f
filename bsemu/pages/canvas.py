"""What all figures share: their look, and how they become SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

# Okabe and Ito's colours, which stay apart for colour-blind readers, less the yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
DASHES = ("-", "--", ":", "-.")
MARKERS = "osD^vPX"
GREY = "#c8ccd0"

_STYLE: Any = {
    "svg.fonttype": "none",  # Text stays text, for editing and for the reader's own fonts.
    "svg.hashsalt": "bsemu",  # The same figure gives the same bytes.
    "text.parse_math": False,  # A station may be called $x$.
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e8ea",
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Figure:
    name: str  # of its file, without the suffix
    caption: str
    svg: str


def colour_of(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


@contextmanager
def drawing(width_in: float = 5.6, height_in: float = 3.4) -> Iterator[Canvas]:
    """A blank figure in the report's style. Call `finish` inside the block."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The reader's fonts draw the text, not ours.
        yield Canvas((width_in, height_in), layout="constrained")


def finish(canvas: Canvas, name: str, caption: str) -> Figure:
    svg = io.StringIO()
    canvas.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": creator(name)})
    return Figure(name, caption, svg.getvalue())


def creator(name: str) -> str:
    """What a figure's metadata says of its origin."""
    return f"bsemu: {name}"


def set_scale(axes: Axes, log_x: bool = False, log_y: bool = False) -> None:
    """Logarithmic axes with plain numbers, since the usual labels are written in TeX."""
    for wanted, scale, axis in ((log_x, axes.set_xscale, axes.xaxis), (log_y, axes.set_yscale, axes.yaxis)):
        if wanted:
            scale("log")
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
