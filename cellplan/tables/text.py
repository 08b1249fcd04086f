"""From bytes to text, in the encodings that editors and spreadsheets write."""

from pathlib import Path
from typing import Any

from simclock.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # By preference: nearly any bytes are also valid Windows-1252.


def decode(data: bytes, source: object) -> str:
    """The text, without its byte-order mark. `source` names the file in a message."""
    return str(_match(data, source))


def encoding_of(start: bytes, source: object, is_whole: bool) -> str:
    """From a file's first bytes. If there are more, these may end inside a character."""
    is_cut = not is_whole and b"\0" not in start
    return _match(start.rpartition(b"\n")[0] or start if is_cut else start, source).encoding.replace(
        "utf_8", "utf_8_sig"
    )


def _match(data: bytes, source: object) -> Any:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
    return match


def read_text(path: Path) -> str:
    return decode(path.read_bytes(), path)
