"""The run's key: one CURVE secret that the clock and all its hosts share."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import zmq
from zmq.utils import z85

from simclock.errors import InputError

_LENGTH = 40


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)  # in Z85

    @classmethod
    def new(cls) -> "Key":
        return cls(zmq.curve_keypair()[1])

    @property
    def public(self) -> bytes:
        return zmq.curve_public(self.secret)


def read_key(path: Path) -> Key:
    try:
        with path.open("rb") as file:
            secret = file.read(2 * _LENGTH).strip()
    except OSError as error:
        raise InputError(f"cannot read the key file {path}: {error.strerror}") from None
    if len(secret) != _LENGTH or not set(secret) <= set(z85.Z85CHARS):
        raise InputError(f"{path} is not a key file: `bsemu clock` makes one where there is none")
    return Key(secret)


def read_or_make_key(path: Path) -> Key:
    """A new file is for its owner's eyes only, and appears whole, since stations may be waiting for it."""
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
                draft.write(Key.new().secret + b"\n")
                os.link(draft.name, path)
        except OSError as error:
            raise InputError(f"cannot make the key file {path}: {error.strerror}") from None
    return read_key(path)
