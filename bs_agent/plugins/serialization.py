"""A plain Python policy's attributes as bytes, and back. Nothing is pickled, so reading a checkpoint runs no code."""

from collections import deque
from typing import Any

import msgpack
import numpy as np

from simclock.arrays import Array

_PLAIN = (type(None), bool, float, str, bytes)
_SEQUENCES = {"list": list, "tuple": tuple}
_NUMBER_KINDS = "biufc"


class UnsavableError(Exception):
    pass


def save(policies: list[Any], fresh: Any) -> Array:
    """One row of bytes for each station's policy, padded with zeros. `fresh` is a policy that has never run."""
    packed = [msgpack.packb(_attributes(policy, fresh)) for policy in policies]
    width = max(map(len, packed))
    return np.frombuffer(b"".join(row.ljust(width, b"\0") for row in packed), np.uint8).reshape(-1, width)


def load(fresh: Any, row: Array) -> None:
    """Give a policy that has never run the attributes in a row."""
    reader = msgpack.Unpacker(max_buffer_size=len(row))
    reader.feed(row.tobytes())
    for name, saved in reader.unpack().items():
        vars(fresh)[name] = _decode(saved, vars(fresh).get(name))


def _attributes(policy: Any, fresh: Any) -> dict[str, Any]:
    saved = {}
    for name, value in vars(policy).items():
        try:
            if not name.startswith("_"):
                saved[name] = _encode(value, vars(fresh).get(name))
        except UnsavableError as error:
            raise UnsavableError(
                f"self.{name} holds a {error}, which a checkpoint cannot. Use numbers, text, NumPy arrays, lists, "
                f"tuples, deques and dicts; or, if it never changes after __init__, call it self._{name}"
            ) from None
    return saved


def _encode(value: Any, like: Any = None) -> Any:
    """`like` is what __init__ puts in the same place. It supplies the class of a defaultdict or a Counter."""
    kind = type(value)
    if kind in _PLAIN or (kind is int and abs(value) < 2**63):
        return value
    if kind is int:
        return ["int", hex(value)]
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _NUMBER_KINDS:
        return ["array" if kind is np.ndarray else "scalar", value.dtype.str, value.shape, value.tobytes()]
    if kind in _SEQUENCES.values():
        return [kind.__name__, *map(_encode, value)]
    if kind is deque:
        return ["deque", value.maxlen, *map(_encode, value)]
    if kind is dict or (isinstance(value, dict) and kind is type(like)):
        pairs = ([_encode(key), _encode(item, _entry_like(like, key))] for key, item in value.items())
        return ["dict" if kind is dict else "mapping", *pairs]
    raise UnsavableError(kind.__name__)


def _decode(saved: Any, like: Any = None) -> Any:
    match saved:
        case ["int", digits]:
            return int(digits, 16)
        case ["array" | "scalar" as kind, dtype, shape, content]:
            array = np.frombuffer(content, dtype).reshape(shape).copy()
            return array if kind == "array" else array[()]
        case ["deque", length, *items]:
            return deque(map(_decode, items), length)
        case ["dict" | "mapping" as kind, *pairs]:
            mapping = {} if kind == "dict" else like.copy()
            mapping.clear()
            for key, item in pairs:
                mapping[_decode(key)] = _decode(item, _entry_like(like, _decode(key)))
            return mapping
        case [kind, *items]:
            return _SEQUENCES[kind](map(_decode, items))
    return saved


def _entry_like(like: Any, key: Any) -> Any:
    if isinstance(like, dict) and key in like:
        return like[key]
    factory = getattr(like, "default_factory", None)
    return factory and factory()
