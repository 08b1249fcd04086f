"""Writing files so that a crash or a full disk leaves nothing that looks whole and is not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from simclock.arrays import Array
from simclock.errors import InputError, RunError

PARTIAL = ".partial"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in any failure to write it."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which then takes the file's place in one step. A pipe or device is itself."""
    with writing(path):
        if _is_stream(path):
            yield path
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(target.name + PARTIAL)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse, before the run, an output file that holds something or could not be written after it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file")
    if path.is_file() and path.stat().st_size and not overwrite:
        raise InputError(f"{path} exists already: choose another name, or add --overwrite")
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
        raise InputError(f"cannot write {path}: {nearest} is read-only or not a folder")


class GrowingFile:
    """A file that is written as a run goes on, and cut back when the run returns to a checkpoint."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._file: BinaryIO | None = None

    def _opened(self) -> BinaryIO:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("ab", buffering=0)
        return self._file

    def append(self, content: bytes | memoryview) -> None:
        with writing(self.path):
            rest = memoryview(content)
            while rest:
                rest = rest[self._opened().write(rest) :]
        self.size += len(content)

    def mark(self) -> dict[str, Array]:
        """Make sure that the disk has all of it, since a checkpoint will count on that."""
        if self.size and self.path.is_file():
            with writing(self.path):
                os.fsync(self._opened().fileno())
        return {"size": np.array([self.size])}

    def rewind(self, mark: dict[str, Array]) -> None:
        self.cut_back(int(mark["size"][0]))

    def cut_back(self, size: int) -> None:
        self.size = size
        if _is_stream(self.path):
            return  # A pipe or a device has no past.
        if size > (self.path.stat().st_size if self.path.exists() else 0):
            raise InputError(f"{self.path} is missing or shorter than at the checkpoint, so the run cannot go on")
        with writing(self.path):
            self._opened().truncate(size)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
