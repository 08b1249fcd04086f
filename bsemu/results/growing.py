"""A CSV file that is written as a run goes on, and that a resumed run takes up only if it is still its own."""

import logging
import os
import re
import secrets
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bsemu.results.files import is_stream, write_whole, writing
from simclock.arrays import Array
from simclock.clock import Throttle
from simclock.errors import InputError, RunError
from simclock.settings import SECOND_US

_BLOCK_BYTES = 1 << 20
_MAX_PENDING_BYTES = 16 << 20
_FLUSH_INTERVAL_S, _FLUSH_SHARE = 0.05, 0.05

log = logging.getLogger("bsemu")


class GrowingFile:
    """A run that is killed has written past its checkpoint, and `rewind` cuts those rows off.

    It cuts only a file that matches the run's `receipt`, which holds the size and checksum of all that the run has
    written. Rows are never compared with what the run would write now, since a later release may write others.
    """

    def __init__(self, path: Path, receipt: Path | None = None) -> None:
        self.path = path
        self.size = 0  # with the pending bytes
        self._checksum = 0  # without them
        self._pending = bytearray()
        self._is_stream = is_stream(path)
        self._receipt = None if self._is_stream else receipt
        self._is_checked = False
        self._flushes = Throttle(_FLUSH_INTERVAL_S, _FLUSH_SHARE)  # A flush waits for the disk.
        self._file: BinaryIO | None = None

    def _opened(self) -> BinaryIO:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("ab" if self._is_stream else "a+b", buffering=0)
        return self._file

    def append(self, content: bytes | memoryview) -> None:
        self._pending += content
        self.size += len(content)
        if not self._receipt or self._flushes.due or len(self._pending) > _MAX_PENDING_BYTES:
            self._flush()

    def _flush(self) -> None:
        content, self._pending = self._pending, bytearray()
        with self._flushes.doing(), writing(self.path):
            file, rest = self._opened(), memoryview(content)
            self._write_receipt(self.size - len(content), self.size)
            while rest:
                rest = rest[file.write(rest) :]
            self._checksum = zlib.crc32(content, self._checksum)
            self._write_receipt(self.size, self.size)

    def _write_receipt(self, size: int, max_size: int) -> None:
        """`size` bytes are safely on the disk. A change that is under way may leave up to `max_size`."""
        if self._receipt:
            os.fsync(self._opened().fileno())
            write_whole(self._receipt, f"{size} {self._checksum} {max_size}")

    def mark(self) -> dict[str, Array]:
        if not self._is_checked:
            self.restart()
        self._flush()
        return {"size": np.array([self.size]), "checksum": np.array([self._checksum])}

    def restart(self) -> None:
        self.rewind({"size": np.array([0])})

    def rewind(self, mark: dict[str, Array]) -> None:
        self.size, self._pending = int(mark["size"][0]), bytearray()
        if self._is_stream:  # A pipe or a device has no past.
            self._is_checked = True
            return
        found = self.path.stat().st_size if self.path.exists() else 0
        if self.size > found:
            raise InputError(f"{self.path} is missing or shorter than at the checkpoint, so the run cannot go on")
        with writing(self.path):
            if found and not self._is_checked:
                self._check(mark, found)
            self._is_checked = True
            self._checksum = int(mark["checksum"][0]) if "checksum" in mark else self._checksum_of(self.size)
            self._write_receipt(self.size, found)
            self._opened().truncate(self.size)
            self._write_receipt(self.size, self.size)

    def _check(self, mark: dict[str, Array], found: int) -> None:
        has_receipt = self._receipt and self._receipt.exists()
        if not (has_receipt or self.size):  # Nothing can tell whose file this is.
            kept = self.path.resolve().replace(f"{self.path.resolve()}.{secrets.token_hex(4)}.old")
            log.warning("%s may not be this run's own, so what it held is kept as %s", self.path, kept)
            return
        is_own = "checksum" not in mark or mark["checksum"][0] == self._checksum_of(self.size)
        if self._receipt and has_receipt and found > self.size:
            with suppress(ValueError):
                size, checksum, max_size = map(int, self._receipt.read_bytes().split())
                if is_own and size <= found <= max_size and checksum == self._checksum_of(size):
                    return
        elif is_own and ("checksum" in mark or self._passes_time_at_mark(mark["time_us"][0] / SECOND_US)):
            return
        raise InputError(
            f"{self.path} is no longer the file that this run wrote, so it is left as it is: "
            "put the run's own file back, or start the run again"
        )

    def _checksum_of(self, size: int) -> int:
        file, checksum = self._opened(), 0
        file.seek(0)
        for start in range(0, size, _BLOCK_BYTES):
            checksum = zlib.crc32(file.read(min(_BLOCK_BYTES, size - start)), checksum)
        return checksum

    def _passes_time_at_mark(self, time_s: float) -> bool:
        """Release 0.1.0 kept only a size. In its own file, the rows pass the checkpoint's time at just that byte."""
        file = self._opened()
        start = file.seek(max(self.size - _BLOCK_BYTES, 0))
        before, after = file.read(self.size - start), file.read(_BLOCK_BYTES)
        earlier, later = (re.findall(rb"(?m)^(\d+\.\d+),", rows) for rows in (before, after))
        times_s = [*map(float, earlier[-1:]), time_s, *map(float, later[:1])]
        return before.endswith(b"\n") and times_s == sorted(times_s)

    def finish(self) -> None:
        """Make sure that the disk has all of it, before it takes the place of an earlier file."""
        self._flush()
        if not self._is_stream:
            with writing(self.path):
                os.fsync(self._opened().fileno())

    def close(self) -> None:
        """A run that has failed still shows how far it came, if it can."""
        with suppress(RunError):
            if self._pending:
                self._flush()
        if self._file is not None:
            self._file.close()
