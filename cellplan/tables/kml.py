"""KML placemarks, as records: longitude, latitude, the name and the extended data."""

from typing import IO
from xml.etree import ElementTree

from cellplan.tables.geojson import LATITUDE, LONGITUDE
from simclock.errors import InputError


def read_placemarks(file: IO[bytes], source: object) -> list[dict[str, str]]:
    """A placemark that is not a point, such as a drawn link, has no coordinates."""
    try:
        return [_record(placemark) for placemark in ElementTree.parse(file).iterfind(".//{*}Placemark")]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source} is not valid KML: {error}") from None


def _record(placemark: ElementTree.Element) -> dict[str, str]:
    east, north, *_ = *placemark.findtext(".//{*}Point/{*}coordinates", "").split(","), ""
    record = {LONGITUDE: east, LATITUDE: north, "name": placemark.findtext("{*}name", "")}
    record |= {data.get("name", ""): data.findtext("{*}value", "") for data in placemark.iterfind(".//{*}Data")}
    return record | {data.get("name", ""): data.text or "" for data in placemark.iterfind(".//{*}SimpleData")}
