"""GeoJSON points, as rows: longitude, latitude, the feature's ID and its properties."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cellplan.tables.table import plain
from simclock.errors import InputError

LONGITUDE, LATITUDE = "geometry.longitude", "geometry.latitude"


def read_features(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The header, and then each feature with its number."""
    try:
        document = json.loads(path.read_bytes(), parse_float=str, parse_int=str)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    match document:
        case {"features": list(features)}:
            records = [_record(feature, f"{path}, feature {number}") for number, feature in enumerate(features, 1)]
        case {"geometry": _}:
            records = [_record(document, str(path))]
        case _:
            raise InputError(f"{path} is not a GeoJSON FeatureCollection")
    names = list(dict.fromkeys(name for record in records for name in record))
    yield 0, names
    for number, record in enumerate(records, 1):
        yield number, [_text(record.get(name)) for name in names]


def _record(feature: Any, place: str) -> dict[str, Any]:
    match feature:
        case {"geometry": {"coordinates": [str(east), str(north), *_]}} | {
            "geometry": {"type": "MultiPoint", "coordinates": [[str(east), str(north), *_]]}
        }:
            properties = feature["properties"] if isinstance(feature.get("properties"), dict) else {}
            has_own_id = "id" in feature and "id" not in map(plain, properties)
            return {LONGITUDE: east, LATITUDE: north, **properties} | ({"id": feature["id"]} if has_own_id else {})
    raise InputError(f"{place}: the geometry is not a point with a longitude and a latitude")


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
    return "" if value is None else json.dumps(value)
