"""The unit that a column's name gives its numbers."""

import re
from typing import NamedTuple

from cellplan.tables.table import Table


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


def columns_in(table: Table, base: str) -> list[int]:
    """The columns whose names have this unit, or a multiple of it."""
    units = (unit_of(table.heading(column)) for column in range(len(table.names)))
    return [column for column, unit in enumerate(units) if unit and unit.base == base]
