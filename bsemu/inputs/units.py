"""The unit that a column's name gives its numbers, and whether they are the load itself or only its proportions."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from simclock.traffic import TrafficSettings


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)  # how they were understood
    questions: list[str] = field(default_factory=list)  # what must be settled before a new run


class Unit(NamedTuple):
    base: str  # the unit of a service: "Erlangs" or "Mbps"
    size: float  # in that unit


_PREFIXES = {"": 1e-6, "k": 1e-3, "m": 1.0, "g": 1e3}
_UNITS = {
    r"erl(angs?)?": Unit("Erlangs", 1.0),
    r"(m|milli)erl(angs?)?": Unit("Erlangs", 1e-3),
    **{rf"{prefix}(bps|(b|bits?) ?(/|per| ) ?s(ec)?)": Unit("Mbps", size) for prefix, size in _PREFIXES.items()},
}
_BYTES = re.compile(r"(?<![A-Za-z])[kKMG]?B(ps|/s)")


def words_of(name: str) -> str:
    """A name such as "busyHour_Erl" or "Traffic (Erl)" as words in lower case."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|/", parted.casefold()))


def unit_of(name: str) -> Unit | None:
    words = words_of(name)
    unit = next((unit for pattern, unit in _UNITS.items() if re.search(rf"\b{pattern}\b", words)), None)
    return unit._replace(size=8 * unit.size) if unit and _BYTES.search(name) else unit


def names_total(name: str) -> bool:
    """Whether a column's name says that it holds a sum over the stations."""
    return bool(re.search(r"\b(total[es]?|totaal|sum|summe|somme|suma|gesamt\w*|overall|network)\b", words_of(name)))


def conversion_factor(
    source: str, unit: Unit | None, key: str, traffic: TrafficSettings, remarks: Remarks
) -> float | None:
    """What 1 in the file is in the service's unit, or None if the file is to be scaled.

    The setting `key` decides if it is given. Otherwise a load that the user set does, and then the file's unit.
    """
    relative, size = getattr(traffic, key), unit.size if unit and unit.base == traffic.unit else None
    if relative is False:
        if size not in (None, 1):
            remarks.questions.append(
                f"{source} is not in {traffic.unit}, as traffic.{key} = false says: leave that out to have it converted"
            )
        return 1.0
    if relative or traffic.has_peak:
        return None
    if size is None:
        fault = f"is a load in {unit.base}, not {traffic.unit}" if unit else "names no unit"
        remarks.questions.append(
            f"{source} {fault}: set traffic.{traffic.load_key} to the peak that it is scaled to, "
            f"or traffic.{key} = false if its numbers are {traffic.unit}"
        )
    return size


def describe_scaling(size: float | None, traffic: TrafficSettings) -> str:
    if size is None:
        return f"is scaled to traffic.{traffic.load_key} = {traffic.even_load(1):g}"
    return f"is taken as it is, in {traffic.unit}" if size == 1 else f"is converted to {traffic.unit}"


def describe_total(total: float, stations: int, traffic: TrafficSettings) -> str:
    return f"{total:,.6g} {traffic.unit} in all, or {total / stations:,.4g} per station"
