"""The array types that annotations use, and arrays laid out for vector instructions."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Record = Any  # One element of a structured array; writing to a field writes to the array.

_CACHE_LINE_BYTES = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no row of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    skipped = -raw.ctypes.data % _CACHE_LINE_BYTES
    return raw[skipped : skipped + size].view(dtype).reshape(shape)


def grown(array: Array, length: int, axis: int = 0) -> Array:
    """A copy that is at least this long on one axis, padded with zeros."""
    shape = list(array.shape)
    shape[axis] = max(length, shape[axis])
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def spans(firsts: Array, lengths: Array) -> Array:
    """The ranges with these starts and lengths, one after another."""
    return np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
