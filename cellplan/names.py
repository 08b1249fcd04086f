"""Finding the stations that a user's IDs name."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError

LEFT_OUT = -1  # The ID is in the site list, in a row that a filter removed or that has no coordinates.
UNKNOWN = -2

ID_NAMES = (
    *("site id", "station id", "station", "site", "site code", "bs id", "base station", "base station id"),
    *("enodeb id", "enodeb", "enb id", "gnodeb id", "gnb id", "id", "cell id", "cell"),
    *("site name", "station name", "cell name", "name"),
)


def normalized_id(name: str) -> str:
    """An ID without its letter case, its kind of space or digit, and the ".0" that programs put after a number."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", name).casefold())


def look_up(ids: Array, aliases: Mapping[str, int], wanted: Iterable[str]) -> Array:
    """The station with each wanted ID, or `LEFT_OUT`, or `UNKNOWN`.

    Letter case matters only if the IDs of two stations differ in nothing else.
    """
    known, names = {**aliases, **dict(zip(ids.tolist(), range(len(ids)), strict=True))}, list(wanted)
    loose: dict[str, int] = {}
    if not all(name in known for name in names):
        for name, station in known.items():
            key = normalized_id(name)
            loose[key] = station if loose.get(key, station) == station else UNKNOWN
    found = (known[name] if name in known else loose.get(normalized_id(name), UNKNOWN) for name in names)
    return np.fromiter(found, np.int64)


def stations_named(plan: CellPlan, wanted: Sequence[str], key: str, *, whole: bool = False) -> Array:
    """The stations with these IDs, which the setting `key` lists.

    A setting that acts on the `whole` of a station must list all the sectors that were merged into it.
    """
    stations = look_up(plan.ids, plan.aliases, wanted)
    for name, station in zip(wanted, stations, strict=True):
        if station == LEFT_OUT:
            raise InputError(
                f"{key}: station {name!r} is left out by network.where or network.area, or has no coordinates"
            )
        if station == UNKNOWN:
            raise InputError(f"{key}: there is no station {name!r}; IDs look like {str(plan.ids[0])!r}")
    if whole and plan.aliases:
        _refuse_part_of_a_site(plan, wanted, stations.tolist(), key)
    return stations


def _refuse_part_of_a_site(plan: CellPlan, wanted: Sequence[str], stations: list[int], key: str) -> None:
    sectors = {station: [str(plan.ids[station])] for station in stations}
    ids = set(plan.ids.tolist())
    for name, station in plan.aliases.items():
        if name and station in sectors and name not in ids:
            sectors[station].append(name)
    listed = {(station, normalized_id(name)) for name, station in zip(wanted, stations, strict=True)}
    for station, name in dict(zip(stations, wanted, strict=True)).items():
        if others := [other for other in sectors[station] if (station, normalized_id(other)) not in listed]:
            if plan.has_sectors:
                raise InputError(
                    f"{key}: {name!r} points the same way as {', '.join(map(repr, others))}, and they are one station. "
                    f"List them all: {json.dumps(sectors[station], ensure_ascii=False)}"
                )
            raise InputError(
                f"{key}: {name!r} is one sector of a site that also has {', '.join(map(repr, others))}, and a site "
                f"is simulated as one station. To mean the whole site, list all its sectors: "
                f"{json.dumps(sectors[station], ensure_ascii=False)}"
            )
