"""Compiling a user's policy into the event loop.

`self` becomes a record with a field for each attribute. The kernel cache goes by the types of the loop's arguments, so
one of those, a `Tag`, carries a fingerprint of all the code and constants that the policy's methods can reach.
"""

import hashlib
import inspect
import math
import re
import reprlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import extending
from numba.core import errors, types
from numba.core.datamodel.models import OpaqueModel, RecordModel

from simclock.arrays import Array
from simclock.errors import InputError
from simclock.jit.compilers import AS_COUNTING, AS_INLINED
from simclock.jit.kernel import inline, primitive

# Unlike the rest of the loop, a user's code may allocate, and its indexes and divisions are checked.
_OPTIONS = AS_COUNTING | {"_nrt": True, "boundscheck": True, "error_model": "python"}
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names}
_MAX_LINES = 30
DIVIDER, _ADDRESS = "__divider__", "__address_of"


class _TagType(types.Type):
    pass


@dataclass(frozen=True)
class Tag:
    fingerprint: str

    @property
    def _numba_type_(self) -> Any:
        return _TagType(f"policy_{self.fingerprint}")


extending.register_model(_TagType)(OpaqueModel)
extending.unbox(_TagType)(lambda kind, tag, site: extending.NativeValue(site.context.get_dummy_value()))


@dataclass
class _Registered:
    name: str
    methods: list[FunctionType | None]  # what a station calls: three that choose, and two that return nothing
    kind: type  # the Numba type of `self`


_registered: dict[Any, _Registered] = {}


def as_record(policy: Any, shared: Mapping[str, Array]) -> Array:
    """A new policy's attributes, as an array of one record: single numbers, then the field DIVIDER, then arrays.

    Of the `shared` arrays it has only the addresses, so the caller must keep them.
    """
    values = {name: _as_array(policy, name) for name in vars(policy) if name not in shared}
    values |= {_ADDRESS + name: np.array(array.ctypes.data) for name, array in shared.items()} | {DIVIDER: np.array(0)}
    fields = [(name, value.dtype, value.shape) for name, value in values.items()]
    record = np.zeros(1, np.dtype(sorted(fields, key=lambda field: field[2] != ()), align=True))
    for name, value in values.items():
        record[name] = value
    return record


def _as_array(policy: Any, name: str) -> Array:
    with suppress(ValueError):  # for rows of unequal length
        if (array := np.array(vars(policy)[name])).dtype.kind in "biufc" and array.size:
            return array
    raise InputError(
        f"policy.name: {type(policy).__name__} is compiled, so self.{name} must be a number or an array of numbers "
        f"with a fixed size, not {reprlib.repr(vars(policy)[name])}"
    )


def tag_of(station: Any, methods: Sequence[str], shared: Mapping[str, Array]) -> Tag:
    """Make a new policy's class known to the compiler. `methods` are the five that a station would call, by number."""
    policy = type(station)
    members = {
        name: member
        for base in reversed(policy.__mro__[:-1])
        for name, member in vars(base).items()
        if not name.startswith("__") and name not in vars(station)
    }
    functions: list[Any] = []
    facts = [fact for member in members.values() for fact in _facts(member, (), functions)]
    facts += [(name, str(array.dtype), array.shape) for name, array in shared.items()]
    # The module's name holds a hash of the user's file. The facts add what that takes from other modules and files.
    tag = Tag(hashlib.sha256(repr((policy.__module__, methods, list(members), facts)).encode()).hexdigest()[:32])
    if tag._numba_type_ not in _registered:
        kind = type(f"Own_{tag.fingerprint}", (types.Record,), {})
        extending.register_model(kind)(RecordModel)
        for function in functions:
            extending.overload(function, jit_options=_OPTIONS, strict=False)(_giving(function))
        for name, member in members.items():
            _add_member(kind, name, member)
        for name, array in shared.items():
            _add_shared(kind, name, numba.typeof(array).copy(layout="C"), array.shape, array.itemsize)
        _registered[tag._numba_type_] = _Registered(policy.__name__, [members.get(name) for name in methods], kind)
    return tag


def _giving(function: Any) -> Any:
    def give(*values: Any, **named: Any) -> Any:
        return function

    give.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return give


def _add_member(kind: type, name: str, member: Any) -> None:
    if isinstance(member, FunctionType):
        extending.overload_method(kind, name, jit_options=_OPTIONS, strict=False)(_giving(member))
    else:
        getter = member.fget if isinstance(member, property) else lambda self: member
        extending.overload_attribute(kind, name, jit_options=_OPTIONS, strict=False)(_giving(getter))


def _add_shared(kind: type, name: str, array: Any, shape: tuple[int, ...], item_bytes: int) -> None:
    """The array's values are no part of the compiled code, so other values need no compiling."""
    strides = [item_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]

    def emit(context: Any, builder: Any, called: Any, address: Any) -> Any:
        made = context.make_array(array)(context, builder)
        sizes, steps = ([context.get_constant(types.intp, each) for each in part] for part in (shape, strides))
        data = builder.inttoptr(address, made.data.type)
        context.populate_array(made, data=data, shape=sizes, strides=steps, itemsize=steps[-1], meminfo=None)
        return made._getvalue()

    array_at, field = primitive(lambda _: array, emit, types.Integer)(lambda address: None), _ADDRESS + name
    _add_member(kind, name, property(lambda self: array_at(self[field])))


def _facts(value: Any, names: tuple[str, ...], functions: list[Any]) -> Iterator[Any]:
    """All that the compiler would take from a value, of which code uses these names. Collects the functions met."""
    if isinstance(value, property):
        value = value.fget
    elif callable(value) and not isinstance(value, FunctionType | type):  # such as Numba's own wrappers
        value = inspect.unwrap(value)
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if isinstance(value, np.ndarray):
        yield str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple | EnumType):
        yield type(value).__name__, [list(_facts(item, names, functions)) for item in value]
    elif isinstance(value, FunctionType | ModuleType) and str(home).partition(".")[0] in _LIBRARIES:
        yield home, value.__name__
    elif isinstance(value, ModuleType):
        for name in filter(vars(value).__contains__, names):
            yield name, list(_facts(vars(value)[name], tuple(set(names) - {name}), functions))
    elif isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in functions:
            functions.append(value)
            yield from _function_facts(value, functions)
    else:
        yield re.sub(" at 0x[0-9a-f]+", "", repr(value))


def _function_facts(function: FunctionType, functions: list[Any]) -> Iterator[Any]:
    codes = list(_codes(function.__code__))
    names = tuple(sorted({name for code in codes for name in code.co_names}))
    for code in codes:
        constants = [repr(each) for each in code.co_consts if not isinstance(each, CodeType)]
        # An exception that compiled code raises names its file and line.
        yield (code.co_code, code.co_names, code.co_varnames, constants, code.co_filename, list(code.co_lines()))
    used = [function.__globals__.get(name) for name in names]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _facts((*used, *enclosed, function.__defaults__), names, functions)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _own_type(tag: Any, record: Any) -> Any:
    fields = [(name, field._asdict()) for name, field in record.fields.items()]
    own = _registered[tag].kind(fields, record.size, record.aligned)
    own.name = _registered[tag].name  # for the compiler's messages
    return own


@primitive(_own_type, lambda context, builder, called, tag, record: record, _TagType, types.Record)
def _as_self(tag: Tag, record: Any) -> Any:
    return record


@extending.lower_cast(types.Array, types.NestedArray)
def _fit_to_attribute(context: Any, builder: Any, given: Any, kept: Any, array: Any) -> Any:
    """Allow `self.weights = self.weights + step`. Numba copies the bytes without a look at their type or number."""
    if (given.dtype, given.ndim, given.layout) != (kept.dtype, kept.ndim, "C"):
        raise errors.NumbaTypeError(f"an attribute of {kept.dtype} cannot become {given}: write self.NAME[:] = ...")
    shape = kept.shape

    def check_shape(value: Array) -> None:
        if value.shape != shape:
            raise ValueError("a compiled policy's array must keep the shape that __init__ gave it")

    context.compile_internal(builder, check_shape, types.void(given), [array])
    return array


def call(tag: Tag, method: int, record: Any, view: Any) -> int:
    """In compiled code, call one of the user's methods."""
    raise NotImplementedError


@extending.overload(call, jit_options=AS_INLINED | {"_nrt": False})
def _call_in_compiled_code(tag, method, record, view):  # type: ignore[no-untyped-def]
    for place, function in enumerate(_registered[tag].methods):
        if function:
            _check_types(function, _own_type(tag, record), view, chooses=place < 3)
    first, second, third, fourth, fifth = (function or _absent for function in _registered[tag].methods)

    def choose(tag, method, record, view):  # type: ignore[no-untyped-def]
        if method == 0:
            return np.int64(first(_as_self(tag, record), view))
        if method == 1:
            return np.int64(second(_as_self(tag, record), view))
        if method == 2:
            return np.int64(third(_as_self(tag, record), view))
        if method == 3:
            fourth(_as_self(tag, record), view)
        else:
            fifth(_as_self(tag, record), view)
        return 0

    return choose


@inline
def _absent(own: Any, view: Any) -> int:
    return 0


def _check_types(function: FunctionType, own: Any, view: Any, chooses: bool) -> None:
    """Compile a method alone, so that a complaint is not buried under those of all its callers."""
    dispatcher = numba.njit(**_OPTIONS | AS_INLINED, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)
    where = f"policy.name: {function.__qualname__}"
    try:
        dispatcher.compile((own, view))
    except (errors.NumbaError, errors.UnsupportedBytecodeError, KeyError, TypeError) as error:
        text = f"self has no attribute {error}: set it in __init__" if isinstance(error, KeyError) else str(error)
        lines = [line for line in re.sub(r"\x1b\[\d*m", "", text).splitlines() if line.strip()]
        raise InputError(
            f"{where} cannot be compiled; without @compiled it runs as plain Python.\n" + "\n".join(lines[:_MAX_LINES])
        ) from None
    returned = dispatcher.nopython_signatures[0].return_type
    if chooses and not isinstance(returned, types.Integer | types.Boolean):
        raise InputError(f"{where} must always return a whole number, not {returned}")
