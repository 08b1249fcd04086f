"""A view as compiled code sees it: its public properties and methods, and not the host's arrays behind them."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, reduce
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
from numba.core import cgutils, types
from numba.core.datamodel.models import StructModel
from numba.cpython.unicode import _get_code_point
from numba.extending import overload, overload_attribute, overload_method, register_jitable, register_model

from simclock.arrays import Array
from simclock.jit.compilers import AS_COUNTING, AS_INLINED, OWN_TUPLES
from simclock.jit.kernel import inline, primitive

Decorated = TypeVar("Decorated", bound=type)

_INLINED = AS_INLINED | {"_nrt": False, "boundscheck": False}
_kinds: dict[type, type] = {}


class _Opaque(types.Type):
    def __init__(self, inner: Any) -> None:
        self.inner = inner
        super().__init__(inner.instance_class.__name__)

    @property
    def key(self) -> Any:
        return self.inner


class _Model(StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("inner", kind.inner)])

    def traverse(self, builder: Any) -> list[Any]:
        return []  # The host owns the arrays, so a user's function need not count references to them.


def _emit_opaque(context: Any, builder: Any, called: Any, view: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [view])


@primitive(lambda view: _kinds[view.instance_class](view), _emit_opaque, types.BaseNamedTuple)
def make_opaque(view: Any) -> Any:
    return view


@primitive(lambda view: view.inner, lambda _, builder, __, view: builder.extract_value(view, 0), _Opaque)
def _opened(view: Any) -> Any:
    return view


def opaque_view(view: Decorated) -> Decorated:
    """Let compiled code use a view's public members once it is made opaque. They cannot use each other."""
    kind = _kinds[view] = type(view.__name__, (_Opaque,), {})
    register_model(kind)(_Model)
    OWN_TUPLES.add(view)
    for name, member in inspect.getmembers(view):
        if isinstance(member, property):
            _add_property(kind, name, member.fget)
        elif isinstance(member, FunctionType) and not name.startswith("_"):
            _add_method(kind, name, member)
    return view


def _add_property(kind: type, name: str, function: Any) -> None:
    # Numba returns a bare array only from code that counts references, which would triple the cost of an event.
    register_jitable(inline="always", _nrt=True)(function)
    in_tuple = inline(lambda view: (function(_opened(view)),))
    overload_attribute(kind, name, jit_options=_INLINED | AS_COUNTING | {"_nrt": True})(
        lambda view: lambda view: _uncounted(in_tuple(view)[0])
    )


def _emit_uncounted(context: Any, builder: Any, called: Any, value: Any) -> Any:
    if not isinstance(called.return_type, types.Array):
        return value
    array = context.make_array(called.return_type)(context, builder, value)
    array.meminfo = array.meminfo.type(None)
    return array._getvalue()


@primitive(lambda value: value, _emit_uncounted, types.Type)
def _uncounted(value: Any) -> Any:
    """The value, in a form whose references the compiler can see that it need not count."""
    return value


def _add_method(kind: type, name: str, function: Callable[..., Any]) -> None:
    inline(function)
    overload_method(kind, name, jit_options=_INLINED)(
        lambda view, *values: lambda view, *values: function(_opened(view), *values)
    )


@primitive(lambda _: types.Array(types.int16, 1, "C", readonly=True), lambda *given: given[-1], types.Array)
def _signed_and_read_only(array: Array) -> Array:
    return array


def leading(values: Array, count: int) -> Sequence[int]:
    """The first few 16-bit values, with the originals kept safe: a list, or a read-only array if compiled."""
    return values[:count].tolist()


@overload(leading, inline="always", jit_options={"_nrt": True})
def _leading_in_compiled_code(values, count):  # type: ignore[no-untyped-def]
    return lambda values, count: _signed_and_read_only(values[:count])


def first_rows(rows: Array, count: int) -> Array:
    """A copy for Python, which may keep it. Compiled code can keep only copies anyway."""
    return rows[:count].copy()


@overload(first_rows, inline="always", jit_options={"_nrt": True})
def _first_rows_in_compiled_code(rows, count):  # type: ignore[no-untyped-def]
    return lambda rows, count: rows[:count]


@cache
def text_key(text: str) -> int:
    """A hash of a name. For a constant in compiled code, the compiler works it out."""
    return reduce(_mixed, map(ord, text), 0)


@inline
def _mixed(key: int, code: int) -> int:
    return (key * 1021 + code) % (2**52 - 47)


@overload(text_key, jit_options=_INLINED)
def _text_key_in_compiled_code(text):  # type: ignore[no-untyped-def]
    def key_of(text):  # type: ignore[no-untyped-def]
        key = 0
        for place in range(text._length):
            key = _mixed(key, np.int64(_get_code_point(text, place)))
        return key

    return key_of if isinstance(text, types.UnicodeType) else None
