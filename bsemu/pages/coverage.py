"""What the plan's users hear: who serves them, and their SINR when every station transmits."""

import base64
import io

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from bsemu.pages.figure import Chart, number_field
from bsemu.pages.frame import Frame
from cellplan.radio.coverage import Coverage
from simclock.arrays import Array

_MAX_POINTS, _PIXELS = 150_000, 480
_RANGE_DB = -5, 25
_RAMP = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])  # viridis


def coverage_maps(frame: Frame, coverage: Coverage) -> list[Chart]:
    """Each pixel shows the nearest of the stations' user points, if one is near."""
    stations, places = coverage.in_use()[:, : max(_MAX_POINTS // len(coverage.counts), 1)].nonzero()
    points = coverage.points[stations, places]
    offsets_m = np.column_stack([points["east_m"], points["north_m"]])
    (west, south), (east, north) = frame.corners
    rows = round(_PIXELS * (north - south) / (east - west))
    pixels = np.stack(np.meshgrid(np.linspace(west, east, _PIXELS), np.linspace(north, south, rows)), axis=-1)
    distances_m, nearest = KDTree(coverage.origins_m[stations] + offsets_m).query(pixels)
    counts = np.maximum(np.bincount(stations), 1)
    gaps_m = 4 * np.bincount(stations, np.linalg.norm(offsets_m, axis=1)) / counts**1.5  # between a station's points
    is_covered = distances_m <= np.maximum(gaps_m[stations[nearest]], (east - west) / _PIXELS)

    hues = stations * 0.618 % 1 * 2 * np.pi  # The golden ratio keeps stations with near numbers apart.
    servers = 165 + (50 + 12 * (stations % 3))[:, None] * np.cos(hues[:, None] + [0, 2.1, 4.2])
    levels_db, stops_db = coverage.geometry_db()[stations, places], np.linspace(*_RANGE_DB, len(_RAMP))
    sinr = np.column_stack([np.interp(levels_db, stops_db, part) for part in _RAMP.T])
    scale = {"domain": stops_db.tolist(), "range": ["#{:02x}{:02x}{:02x}".format(*each) for each in _RAMP]}
    key = number_field(
        "db", title="SINR (dB)", scale=scale, legend={"orient": "bottom", "gradientLength": 220, "offset": 8}
    )
    legend = {"data": {"values": []}, "mark": "rect", "encoding": {"color": key}}
    return [
        frame.chart("Best servers", [_picture(frame, servers[nearest], is_covered), *_masts(frame, coverage)]),
        frame.chart(
            "SINR when every station transmits",
            [_picture(frame, sinr[nearest], is_covered), *_masts(frame, coverage), legend],
        ),
    ]


def _picture(frame: Frame, colours: Array, is_shown: Array) -> Chart:
    png = io.BytesIO()
    Image.fromarray(np.dstack([colours * is_shown[..., None], 255 * is_shown]).astype(np.uint8)).save(png, "png")
    (west, south), (east, north) = frame.corners.tolist()
    address = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return {
        "data": {"values": [{"x": west, "y": south, "x2": east, "y2": north, "url": address}]},
        "mark": {"type": "image", "aspect": False, "clip": True},
        "encoding": frame.place() | {name: {"field": name} for name in ("x2", "y2", "url")},
    }


def _masts(frame: Frame, coverage: Coverage) -> list[Chart]:
    masts = [{"x": x, "y": y} for x, y in np.unique(coverage.origins_m, axis=0).round().tolist()]
    mark = {"type": "point", "shape": "triangle-up", "filled": True, "size": 16, "color": "black", "clip": True}
    return [{"data": {"values": masts}, "mark": mark, "encoding": frame.place()}] if len(masts) <= 500 else []
