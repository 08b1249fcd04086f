"""Writing files so that a crash or a full disk leaves nothing that looks whole and is not."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from simclock.errors import InputError, RunError

PARTIAL = ".partial"


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Name the file in any failure to write it."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path, title: str = "") -> Iterator[Path]:
    """Give a draft to write, which then takes the file's place in one step. A pipe or device is written directly."""
    with writing(title or path):
        if is_stream(path):
            yield path
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(target.name + PARTIAL)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # Otherwise a power cut could leave the new name without its contents.
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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


@contextmanager
def holding(lock_file: Path, guarded: Path) -> Iterator[None]:
    """Keep other runs from a file or folder. The system lets go of the lock if this process is killed."""
    lock = FileLock(lock_file, blocking=False)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{guarded} is in use by another run") from None
    except OSError as error:
        raise InputError(f"cannot write to {guarded}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the only run that writes a file. The lock is beside it, since the file may be missing or be replaced."""
    target = path.resolve()
    lock_file = target.with_name(f".{target.name}.lock")
    with holding(lock_file, path):
        try:
            yield
        finally:
            with suppress(OSError):
                lock_file.unlink()
