"""The points of GeoJSON and KML files, as records of a longitude, a latitude and their other properties."""

import json
from typing import IO, Any
from xml.etree import ElementTree

from cellplan.tables.table import normalized_name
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
    if "id" in feature and "id" not in map(normalized_name, record):
        record["id"] = feature["id"]
    return {_text(name): _text(value) for name, value in record.items()}


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
    return "" if value is None else json.dumps(value)


def read_placemarks(file: IO[bytes], source: object) -> list[dict[str, str]]:
    """A placemark that is not a point, such as a drawn link, has no coordinates."""
    try:
        return [_placemark_record(placemark) for placemark in ElementTree.parse(file).iterfind(".//{*}Placemark")]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source} is not valid KML: {error}") from None


def _placemark_record(placemark: ElementTree.Element) -> dict[str, str]:
    east, north, *_ = *placemark.findtext(".//{*}Point/{*}coordinates", "").split(","), ""
    record = {LONGITUDE: east, LATITUDE: north, "name": placemark.findtext("{*}name", "")}
    record |= {data.get("name", ""): data.findtext("{*}value", "") for data in placemark.iterfind(".//{*}Data")}
    return record | {data.get("name", ""): data.text or "" for data in placemark.iterfind(".//{*}SimpleData")}
