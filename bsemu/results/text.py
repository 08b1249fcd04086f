"""Numbers as people read them, and users' text kept as text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

NO_VALUE = "–"
UNDECIDED = "too short to tell"

_SCALES = {"fraction": (100.0, "%"), "points": (100.0, "points"), "seconds": (1.0, "s"), "decibels": (1.0, "dB")}
_TWO_DECIMALS = "fraction", "points", "decibels"
_KEY_LABELS = {
    "network.channels": "Channels",
    "network.reuse_distance": "Reuse distance (hops)",
    "traffic.erlangs": "Offered load (Erlangs per station)",
    "traffic.mbps": "Offered load (Mbps)",
    "traffic.handoff_probability": "Hand-off probability",
    "traffic.call_duration": "Mean call duration",
    "traffic.file_mb": "Mean flow size (Mb)",
    "backhaul.delay": "Backhaul delay",
    "backhaul.loss": "Backhaul loss probability",
    "radio.threshold_db": "SINR threshold (dB)",
    "radio.shadowing_db": "Shadowing (dB)",
    "radio.site_distance_m": "Distance between sites (m)",
    "policy.guard": "Guard channels",
    "policy.step": "Step size",
}


@dataclass(frozen=True)
class TextTable:
    """Plain text in rows, for the terminal and the report alike. The first `keys` columns name the row."""

    title: str
    header: list[str]
    rows: list[list[str]]
    keys: int = 1
    note: str = ""  # stands under it


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and XML forbids."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def setting_text(value: Any) -> str:
    """A setting's value, as it is typed after `--set KEY=`."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def scale_of(unit: str) -> tuple[float, str]:
    """The factor by which a metric's unit is shown, and its symbol."""
    return _SCALES.get(unit, (1.0, ""))


def unit_of_difference(unit: str) -> str:
    return "points" if unit == "fraction" else unit


def number_text(value: float, unit: str, sign: str = "", like: float = 0.0) -> str:
    """A number in the unit in which it is shown, without the symbol. A small one never reads as zero.

    A margin passes its mean as `like`, to get no more decimals than the mean has.
    """
    factor = scale_of(unit)[0]
    shown, size = value * factor, max(abs(value), abs(like)) * factor
    decimals = 0 if size >= 1000 else 1 if size >= 100 else 2 if unit in _TWO_DECIMALS or size >= 10 else 3
    if unit == "count" and shown == round(shown) and like == round(like):
        decimals = 0
    if 0 < abs(shown) < 10**-decimals:
        return f"{shown:{sign}.2g}"
    return f"{shown:{sign if shown else ''},.{decimals}f}"


def value_text(value: float | None, unit: str) -> str:
    if value is None:
        return UNDECIDED if unit == "flag" else NO_VALUE
    if unit == "flag":
        return "yes" if value else "no"
    return f"{number_text(value, unit)} {scale_of(unit)[1]}".strip()


def labelled(label: str, unit: str) -> str:
    symbol = scale_of(unit)[1]
    return f"{label} ({symbol})" if symbol else label


def key_label(key: str) -> str:
    """A scenario's key in words, for an axis."""
    return _KEY_LABELS.get(key) or key.replace("_", " ").replace(".", ": ").capitalize()


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def clock_text(seconds: float) -> str:
    """Simulated or wall time, as hours:minutes:seconds."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"
