"""OpenCelliD's exports for one country, which have no header."""

import re
from collections.abc import Sequence

HEADER = (
    *("radio", "mcc", "net", "area", "cell", "unit", "lon", "lat"),
    *("range", "samples", "changeable", "created", "updated", "averageSignal"),
)
_RADIOS = ("GSM", "UMTS", "CDMA", "LTE", "NR")
_COUNTRY_CODE = re.compile(r"\d{3}(\.0)?")
_UNIX_TIME = re.compile(r"\d{10}")


def is_opencellid_row(cells: Sequence[str]) -> bool:
    if len(cells) < len(HEADER) or "".join(cells[len(HEADER) :]).strip():
        return False
    has_dates = all(_UNIX_TIME.fullmatch(cell.strip()) for cell in cells[11:13])
    return (has_dates or cells[0].strip().upper() in _RADIOS) and bool(_COUNTRY_CODE.fullmatch(cells[1].strip()))
