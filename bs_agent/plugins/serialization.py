"""A plain Python policy's attributes as bytes, and back. Nothing is pickled, so reading a checkpoint runs no code.

A value is *encoded* as itself if MessagePack has its type, and otherwise as a list whose first item names its kind.
"""

import importlib
import random
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any

import msgpack
import numpy as np

from simclock.arrays import Array

Encoded = dict[str, Any]  # by attribute

_PLAIN = (type(None), bool, float, str, bytes)
_SEQUENCES = {"list": list, "tuple": tuple}
_NUMBER_KINDS = "biufc"
_OWN_STATE = "__state__"  # stands for an attribute's name where the policy has `state_dict` itself


class UnsavableError(Exception):
    pass


def save(policies: list[Any], fresh: Any) -> Array:
    """One row of bytes for each station's policy. `fresh` is a policy that has never run."""
    return as_rows([_everything(policy, fresh) for policy in policies])


def load(fresh: Any, row: Array) -> None:
    """Give a policy that has never run the attributes in a row."""
    for name, saved in from_row(row).items():
        if name == _OWN_STATE:
            _decode(saved, fresh)
        else:
            setattr(fresh, name, _decode(saved, getattr(fresh, name, None)))


def as_rows(stations: Sequence[Encoded]) -> Array:
    """They are padded with zeros."""
    packed = [msgpack.packb(each) for each in stations]
    width = max(map(len, packed))
    return np.frombuffer(b"".join(row.ljust(width, b"\0") for row in packed), np.uint8).reshape(-1, width)


def from_row(row: Array) -> Encoded:
    reader = msgpack.Unpacker(max_buffer_size=len(row))
    reader.feed(row.tobytes())
    return reader.unpack()


def encoded(policy: Any, names: Iterable[str], fresh: Any) -> Encoded:
    saved = {}
    for name in names:
        try:
            saved[name] = encode(getattr(policy, name), getattr(fresh, name, None))
        except UnsavableError as error:
            raise UnsavableError(
                f"self.{name} holds a {error}, which a checkpoint cannot. Use numbers, text, NumPy arrays, lists, "
                "tuples, deques, dicts, or an object with state_dict and load_state_dict that __init__ makes; or, if "
                f"it never changes after __init__, call it self._{name}"
            ) from None
    return saved


def _everything(policy: Any, fresh: Any) -> Encoded:
    names = [*(name for name in vars(policy) if not name.startswith("_")), *getattr(type(policy), "learned", ())]
    return encoded(policy, names, fresh) | ({_OWN_STATE: encode(policy, fresh)} if _has_state(policy) else {})


def encode(value: Any, like: Any = None) -> Any:
    """`like` is what __init__ puts in the same place. It supplies the class of a defaultdict, a Counter or a module."""
    kind = type(value)
    if kind in _PLAIN or (kind is int and abs(value) < 2**63):
        return value
    if kind is int:
        return ["int", hex(value)]
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _NUMBER_KINDS:
        return ["array" if kind is np.ndarray else "scalar", value.dtype.str, value.shape, value.tobytes()]
    if kind in _SEQUENCES.values():
        return [kind.__name__, *map(encode, value, _items_like(like))]
    if kind is deque:
        return ["deque", value.maxlen, *map(encode, value)]
    if kind is dict or (isinstance(value, dict) and kind is type(like)):
        pairs = ([encode(key), encode(item, _entry_like(like, key))] for key, item in value.items())
        return ["dict" if kind is dict else "mapping", *pairs]
    if _is_tensor(value):
        return ["tensor", *encode(value.detach().cpu().numpy())[1:]]
    if kind is np.random.Generator:
        return ["generator", encode(value.bit_generator.state)]
    if kind is random.Random:
        return ["random", encode(value.getstate())]
    if _has_state(value) and _has_state(like):
        state = value.state_dict()
        return ["state", encode(dict(state) if isinstance(state, dict) else state)]
    raise UnsavableError(kind.__name__)


def _decode(saved: Any, like: Any = None) -> Any:
    match saved:
        case ["int", digits]:
            return int(digits, 16)
        case ["array" | "scalar" | "tensor" as kind, dtype, shape, content]:
            array = np.frombuffer(content, dtype).reshape(shape).copy()
            return _tensor(array, like) if kind == "tensor" else array if kind == "array" else array[()]
        case ["deque", length, *items]:
            return deque(map(_decode, items), length)
        case ["dict" | "mapping" as kind, *pairs]:
            mapping = {} if kind == "dict" else like.copy()
            mapping.clear()
            for key, item in pairs:
                mapping[_decode(key)] = _decode(item, _entry_like(like, _decode(key)))
            return mapping
        case ["generator", state]:
            state = _decode(state)
            generator = np.random.Generator(getattr(np.random, state["bit_generator"])())
            generator.bit_generator.state = state
            return generator
        case ["random", state]:
            (drawer := random.Random()).setstate(_decode(state))
            return drawer
        case ["state", state]:
            like.load_state_dict(_decode(state))
            return like
        case [kind, *items]:
            return _SEQUENCES[kind](map(_decode, items, _items_like(like)))
    return saved


def _has_state(value: Any) -> bool:
    return hasattr(value, "state_dict") and hasattr(value, "load_state_dict")


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _tensor(array: Array, like: Any) -> Any:
    """A parameter is filled in place, since an optimiser holds it too."""
    tensor = importlib.import_module("torch").from_numpy(array)
    if not (_is_tensor(like) and like.requires_grad):
        return tensor
    like.data.copy_(tensor.view_as(like))
    return like


def _items_like(like: Any) -> Iterable[Any]:
    return chain(like if type(like) in _SEQUENCES.values() else (), repeat(None))


def _entry_like(like: Any, key: Any) -> Any:
    if isinstance(like, dict) and key in like:
        return like[key]
    factory = getattr(like, "default_factory", None)
    return factory and factory()
