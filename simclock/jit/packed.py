"""Many tuples of one type, kept in the form that compiled code reads, so that one call can work on them all.

Python hands a tuple to a kernel array by array, which takes microseconds. A packed tuple is handed over once.
"""

from typing import Any

import numba
import numpy as np
from numba import extending
from numba.core import types
from numba.core.datamodel.models import OpaqueModel
from numba.core.registry import cpu_target

from simclock.arrays import aligned_zeros
from simclock.jit.kernel import is_compiling, kernel, primitive


class _PackedType(types.Type):
    def __init__(self, member: Any) -> None:
        self.members = (member,)
        super().__init__(f"packed({member})")

    @property
    def key(self) -> Any:
        return self.members


extending.register_model(_PackedType)(OpaqueModel)


@extending.unbox(_PackedType)
def _unbox(kind: Any, packed: Any, site: Any) -> Any:
    address = site.pyapi.object_getattr_string(packed, "address")
    pointer = site.pyapi.long_as_voidptr(address)
    site.pyapi.decref(address)
    return extending.NativeValue(pointer)


class Packed:
    """It keeps the tuples too, so that their arrays live as long as it does."""

    def __init__(self, count: int) -> None:
        self.values: list[Any] = [None] * count
        self._store: Any = None

    def put(self, place: int, value: tuple[Any, ...]) -> None:
        """Every value must have the type of the first."""
        self.values[place] = value
        if not is_compiling():
            return
        if self._store is None:
            member, context = numba.typeof(value), cpu_target.target_context
            self._numba_type_ = _PackedType(member)
            size = context.get_abi_sizeof(context.get_data_type(member))
            self._rows = aligned_zeros((len(self.values), size), np.uint8)
            self.address = self._rows.ctypes.data
            self._store = _store.bind(self, place, value)
        self._store(self, place, value)

    def __getstate__(self) -> dict[str, Any]:
        return {"values": self.values}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Packed.__init__(self, len(state["values"]))
        for place, value in enumerate(state["values"]):
            if value is not None:
                self.put(place, value)


def _pointer(context: Any, builder: Any, kind: Any, packed: Any, place: Any) -> Any:
    return builder.gep(builder.bitcast(packed, context.get_data_type(kind.members[0]).as_pointer()), [place])


def _emit_read(context: Any, builder: Any, called: Any, packed: Any, place: Any) -> Any:
    return context.unpack_value(builder, called.return_type, _pointer(context, builder, called.args[0], packed, place))


def _emit_write(context: Any, builder: Any, called: Any, packed: Any, place: Any, value: Any) -> Any:
    context.pack_value(builder, called.args[2], value, _pointer(context, builder, called.args[0], packed, place))
    return context.get_dummy_value()


@primitive(lambda packed, place: packed.members[0], _emit_read, _PackedType, types.Integer)
def unpacked(packed: Packed, place: int) -> Any:
    return packed.values[place]


@primitive(lambda *_: types.none, _emit_write, _PackedType, types.Integer, types.BaseTuple)
def _write(packed: Packed, place: int, value: Any) -> None:
    packed.values[place] = value


@kernel
def _store(packed: Packed, place: int, value: Any) -> None:
    _write(packed, place, value)
