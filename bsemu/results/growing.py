"""A file that is written as a run goes on, and that a resumed run takes up only if it is still its own."""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bsemu.results.files import is_stream, writing
from simclock.arrays import Array
from simclock.errors import InputError

_BLOCK_BYTES = 1 << 20


class GrowingFile:
    """What the file holds when it is opened is checked, and never cut.

    The part before the checkpoint must have the mark's checksum. A run that was killed has also written some way
    past its checkpoint. Runs repeat themselves exactly, so that part must be what this run now comes to write.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._checksum = 0
        self._found = path.stat().st_size if path.is_file() else 0  # This is 0 once the run has added to the file.
        self._file: BinaryIO | None = None

    def _opened(self) -> BinaryIO:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("ab" if is_stream(self.path) else "a+b", buffering=0)
        return self._file

    def append(self, content: bytes | memoryview) -> None:
        with writing(self.path):
            rest = memoryview(content)
            if self.size < self._found:
                rest = rest[self._already_written(rest) :]
            while rest:
                self._found = 0
                rest = rest[self._opened().write(rest) :]
        self.size += len(content)
        self._checksum = zlib.crc32(content, self._checksum)

    def _already_written(self, content: memoryview) -> int:
        file = self._opened()
        file.seek(self.size)
        found = file.read(len(content))
        kept = found.rstrip(b"\0")  # A power cut can leave zeros in place of the last writes.
        if content[: len(kept)] != kept:
            raise self._not_its_own()
        if len(kept) < len(found):
            self._found = file.truncate(self.size + len(kept))
        return len(kept)

    def mark(self) -> dict[str, Array]:
        """Make sure that the disk has all of it, since a checkpoint will count on that."""
        mark = {"size": np.array([self.size]), "checksum": np.array([self._checksum])}
        if not is_stream(self.path):
            with writing(self.path):
                os.fsync(self._opened().fileno())
            mark["identity"] = self._identity()
        return mark

    def _identity(self) -> Array:
        """The file's place and its inode. Another inode in the same place means that the file was replaced."""
        place = zlib.crc32(os.fsencode(self.path.resolve()))
        return np.array([place, os.fstat(self._opened().fileno()).st_ino], np.uint64)

    def restart(self) -> None:
        self.rewind({"size": np.array([0])})

    def rewind(self, mark: dict[str, Array]) -> None:
        """Go back to a mark, of which only the size is required."""
        self.size = int(mark["size"][0])
        self._checksum = int(mark["checksum"][0]) if "checksum" in mark else 0
        if is_stream(self.path):
            return  # A pipe or a device has no past.
        if self.size > (self.path.stat().st_size if self.path.exists() else 0):
            raise InputError(f"{self.path} is missing or shorter than at the checkpoint, so the run cannot go on")
        with writing(self.path):
            if self._found:
                self._take_up(mark)
            else:
                self._opened().truncate(self.size)

    def _take_up(self, mark: dict[str, Array]) -> None:
        file, checksum = self._opened(), 0
        file.seek(0)
        for start in range(0, self.size, _BLOCK_BYTES):
            checksum = zlib.crc32(file.read(min(_BLOCK_BYTES, self.size - start)), checksum)
        same_place, same_inode = mark.get("identity", self._identity()) == self._identity()
        replaced = same_place and not same_inode and self._found > self.size
        if replaced or ("checksum" in mark and checksum != self._checksum):
            raise self._not_its_own()
        self._checksum = checksum

    def finish(self) -> None:
        """Refuse a file that goes on after the run's last row, and make sure that the disk has all of it."""
        if self._found > self.size:
            raise self._not_its_own()
        self.mark()

    def _not_its_own(self) -> InputError:
        return InputError(
            f"{self.path} is no longer the file that this run wrote, so it is left as it is: "
            "put the run's own file back, or start the run again"
        )

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
