"""Pickling a host in the middle of an event. Its arrays are views of each other, and it holds machine code."""

import io
from typing import Any

import cloudpickle
import numpy as np

from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import ENTRIES, kernel

_LINE_BYTES = 64


def pickled_whole(value: Any) -> bytes:
    """`pickle.loads` gives a copy in which arrays that shared memory still do, and lie alike in the cache's lines."""
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if id(value) in ENTRIES:
            return kernel.entry, ENTRIES[id(value)]
        if isinstance(value, memoryview):
            return _memory_view, (value.obj, value.format == "B" and value.nbytes > 0)
        if type(value) is not np.ndarray or value.dtype.hasobject or value.size == 0:
            return super().reducer_override(value)
        owner = value
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if not owner.flags.c_contiguous:
            return NotImplemented
        if owner is value:
            skipped = value.ctypes.data % _LINE_BYTES
            return _owner, (value.tobytes(), skipped, value.shape, value.dtype, value.flags.writeable)
        offset = value.ctypes.data - owner.ctypes.data
        return _view, (owner, offset, value.shape, value.dtype, value.strides, value.flags.writeable)


def _owner(content: bytes, skipped: int, shape: tuple[int, ...], dtype: Any, is_writeable: bool) -> Array:
    raw = aligned_zeros((skipped + len(content),), np.uint8)
    raw[skipped:] = np.frombuffer(content, np.uint8)
    return _view(raw, skipped, shape, dtype, None, is_writeable)


def _view(owner: Array, offset: int, shape: tuple[int, ...], dtype: Any, strides: Any, is_writeable: bool) -> Array:
    view = np.ndarray(shape, dtype, owner, offset, strides)
    view.flags.writeable = is_writeable
    return view


def _memory_view(source: Any, as_bytes: bool) -> memoryview:
    return memoryview(source).cast("B") if as_bytes else memoryview(source)
