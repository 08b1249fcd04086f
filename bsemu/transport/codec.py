"""Messages as frames.

A message is one frame of msgpack. Its large arrays follow in parts, each an empty frame and a frame of bytes, so
that a checkpoint of any size passes through sockets that refuse large frames, and is never copied whole.
"""

import tempfile
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from bsemu.transport.messages import MESSAGES, Message
from simclock.arrays import Array
from simclock.errors import RunError

PART_BYTES = 1 << 20
_INLINE_BYTES = 1 << 14
_ARRAY = 1  # the msgpack extension type


def encode(message: Message) -> Iterator[list[Any]]:
    """The frames of each ZeroMQ message to send."""
    following: list[Array] = []

    def describe(array: Array) -> msgpack.ExtType:
        inline = array.tobytes() if array.nbytes <= _INLINE_BYTES else None
        if inline is None:
            following.append(array)
        return msgpack.ExtType(_ARRAY, msgpack.packb([dtype_to_descr(array.dtype), array.shape, inline]))

    yield [msgpack.packb(vars(message), default=describe)]
    for array in following:
        for part in _parts(np.ascontiguousarray(array)):
            yield [b"", part]


class Spool:
    """Keeps the contents of large arrays in a temporary file. Until they are filled, the arrays take no memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._gaps: list[memoryview] = []
        weakref.finalize(self, self._file.close)

    def keep(self, gap: memoryview, part: bytes) -> None:
        try:
            self._file.write(part)
        except OSError as error:
            raise RunError(f"cannot keep a checkpoint in {tempfile.gettempdir()}: {error.strerror}") from None
        self._gaps.append(gap)

    def fill(self) -> None:
        self._file.seek(0)
        for gap in self._gaps:
            self._file.readinto(gap)


class Decoder:
    """Puts one sender's messages together again. Whatever is malformed is dropped."""

    def __init__(self, takes_parts: bool = True) -> None:
        self.spool: Spool | None = None  # where parts go for now, in place of their arrays
        self._takes_parts = takes_parts
        self._unfinished: Message | None = None
        self._gaps: deque[memoryview] = deque()

    def feed(self, frames: Sequence[bytes]) -> Message | None:
        """The message that these frames complete, if any."""
        if len(frames) == 1:
            return self._begin(frames[0])
        if not self._gaps or len(frames) != 2 or len(frames[1]) != len(self._gaps[0]):
            return None
        if self.spool:
            self.spool.keep(self._gaps.popleft(), frames[1])
        else:
            self._gaps.popleft()[:] = frames[1]
        if self._gaps:
            return None
        message, self._unfinished = self._unfinished, None
        return message

    def _begin(self, frame: bytes) -> Message | None:
        gaps: deque[memoryview] = deque()

        def rebuild(_: int, description: bytes) -> Array:
            descr, shape, inline = msgpack.unpackb(description)
            dtype = descr_to_dtype(descr)
            if dtype.hasobject or (inline is None and not self._takes_parts):
                raise ValueError
            if inline is not None:
                return np.frombuffer(bytearray(inline), dtype).reshape(shape)
            array = np.empty(shape, dtype)
            gaps.extend(_parts(array))
            return array

        try:
            message = MESSAGES.validate_python(msgpack.unpackb(frame, ext_hook=rebuild))
        except Exception:  # NumPy's parser of types alone raises half a dozen kinds.
            return None
        if not gaps:
            return message
        self._unfinished, self._gaps = message, gaps
        return None


def _parts(array: Array) -> Iterator[memoryview]:
    data = array.reshape(-1).view(np.uint8).data
    return (data[first : first + PART_BYTES] for first in range(0, len(data), PART_BYTES))
