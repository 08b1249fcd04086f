"""OpenCelliD's exports for one country, which have no header."""

from collections.abc import Sequence

HEADER = (
    *("radio", "mcc", "net", "area", "cell", "unit", "lon", "lat"),
    *("range", "samples", "changeable", "created", "updated", "averageSignal"),
)
_RADIOS = ("GSM", "UMTS", "CDMA", "LTE", "NR")


def is_opencellid_row(cells: Sequence[str]) -> bool:
    if len(cells) < len(HEADER) or "".join(cells[len(HEADER) :]).strip():
        return False
    return cells[0].strip().upper() in _RADIOS and all(cell.strip().isdigit() for cell in cells[1:5])
