"""GeoJSON points, as records: longitude, latitude, the feature's ID and its properties."""

import json
from typing import Any

from cellplan.tables.table import plain
from simclock.errors import InputError

LONGITUDE, LATITUDE = "geometry.longitude", "geometry.latitude"


def read_features(text: str, source: object) -> list[dict[str, str]]:
    try:
        document = json.loads(text, parse_float=str, parse_int=str)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None
    match document:
        case {"features": list(features)}:
            return [_record(feature, f"{source}, feature {number}") for number, feature in enumerate(features, 1)]
        case {"geometry": _}:
            return [_record(document, str(source))]
    raise InputError(f"{source} is not a GeoJSON FeatureCollection")


def _record(feature: Any, place: str) -> dict[str, str]:
    match feature:
        case {"geometry": {"coordinates": [str(east), str(north), *_]}} | {
            "geometry": {"type": "MultiPoint", "coordinates": [[str(east), str(north), *_]]}
        }:
            record = {LONGITUDE: east, LATITUDE: north}
        case {"geometry": None | {"coordinates": []}}:
            record = {LONGITUDE: "", LATITUDE: ""}
        case _:
            raise InputError(f"{place}: the geometry is not a point with a longitude and a latitude")
    record |= feature["properties"] if isinstance(feature.get("properties"), dict) else {}
    if "id" in feature and "id" not in map(plain, record):
        record["id"] = feature["id"]
    return {_text(name): _text(value) for name, value in record.items()}


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
    return "" if value is None else json.dumps(value)
