"""SIMD: vectors of 8, 16 or 64 numbers that live in registers and are worked on at once. Each number is a *lane*.

Numba vectorises only long loops, and an event is too short for those. Vectors take + − * / and &, with a vector or
a number on the right. Every operation is exact or in a fixed order, so the result is the same on any processor.
Uncompiled, vectors are NumPy arrays. A *mask* is an integer with one bit per lane.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from simclock.arrays import Array
from simclock.jit.kernel import primitive

Vector = Any
_INDEX = ir.IntType(32)


class SimdType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"lanes({dtype}, {count})")


@register_model(SimdType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: SimdType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _same(lanes: Any, *_: Any) -> Any:
    return lanes


def _pick(builder: Any, first: Any, second: Any, positions: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(positions))(list(positions)))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: SimdType) -> Any:
    if isinstance(given, SimdType):
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), _INDEX(0))
    return _pick(builder, first, empty, [0] * wanted.count)


def _address(context: Any, builder: Any, called: Any, array: Any, index: Any, lanes: SimdType) -> Any:
    array_type, index_type = called.args[:2]
    several = isinstance(index_type, types.BaseTuple)
    parts = zip(cgutils.unpack_tuple(builder, index), index_type, strict=True) if several else [(index, index_type)]
    indices = [context.cast(builder, part, given, types.intp) for part, given in parts] + [ir.IntType(64)(0)]
    view = context.make_array(array_type)(context, builder, array)
    shape = [*cgutils.unpack_tuple(builder, view.shape)[:-1], ir.IntType(64)(lanes.count)]
    first = cgutils.get_item_pointer2(
        context, builder, view.data, shape, shape, "C", indices, boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _row_reader(count: int) -> Any:
    def emit(context: Any, builder: Any, called: Any, array: Any, index: Any) -> Any:
        return builder.load(_address(context, builder, called, array, index, called.return_type), align=1)

    @primitive(lambda array, index: SimdType(array.dtype, count), emit, types.Array, types.Type)
    def row(array: Array, index: Any) -> Vector:
        """`array[index]`, where the array is contiguous and its last axis has as many entries as there are lanes."""
        return array[index].copy()

    return row


row8, row16, row64 = _row_reader(8), _row_reader(16), _row_reader(64)


def _emit_put(context: Any, builder: Any, called: Any, array: Any, index: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(context, builder, called, array, index, called.args[2]), align=1)
    return context.get_dummy_value()


@primitive(lambda *_: types.none, _emit_put, types.Array, types.Type, SimdType)
def put(array: Array, index: Any, lanes: Vector) -> None:
    array[index] = lanes


def _define_operator(function: Any, on_integers: str, on_floats: str) -> None:
    def emit(context: Any, builder: Any, called: Any, left: Any, right: Any) -> Any:
        instruction = getattr(builder, on_floats if isinstance(called.args[0].dtype, types.Float) else on_integers)
        return instruction(left, _as_lanes(context, builder, right, called.args[1], called.args[0]))

    primitive(_same, emit, SimdType, types.Type)(function)


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.iadd, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.truediv, "", "fdiv")
_define_operator(operator.and_, "and_", "")


@primitive(
    lambda: SimdType(types.float32, 16), lambda context, _, called: context.get_constant_null(called.return_type)
)
def zeros16() -> Vector:
    return np.zeros(16, np.float32)


def _emit_where(context: Any, builder: Any, called: Any, mask: Any, chosen: Any, others: Any) -> Any:
    lanes = called.return_type
    mask = builder.trunc(context.cast(builder, mask, called.args[0], types.int64), ir.IntType(lanes.count))
    flags = builder.bitcast(mask, ir.VectorType(ir.IntType(1), lanes.count))
    chosen = _as_lanes(context, builder, chosen, called.args[1], lanes)
    return builder.select(flags, chosen, _as_lanes(context, builder, others, called.args[2], lanes))


@primitive(
    lambda mask, chosen, others: chosen if isinstance(chosen, SimdType) else others,
    _emit_where,
    types.Integer,
    types.Type,
    types.Type,
)
def where(mask: Any, chosen: Vector, others: Vector) -> Vector:
    """`chosen` in the mask's lanes and `others` elsewhere. One of the two may be a number."""
    lanes = chosen if np.ndim(chosen) else others
    return np.asarray(np.where((np.int64(mask) >> np.arange(len(lanes))) & 1, chosen, others), lanes.dtype)


def _emit_equal(comparison: str) -> Any:
    def emit(context: Any, builder: Any, called: Any, lanes: Any, number: Any) -> Any:
        given = called.args[0]
        compare = builder.icmp_signed if given.dtype.signed else builder.icmp_unsigned
        flags = compare(comparison, lanes, _as_lanes(context, builder, number, called.args[1], given))
        return builder.zext(builder.bitcast(flags, ir.IntType(given.count)), ir.IntType(64))

    return emit


def _mask_of(flags: Array) -> Any:
    return np.bitwise_or.reduce(flags.astype(np.int64) << np.arange(len(flags)))


@primitive(lambda *_: types.int64, _emit_equal("=="), SimdType, types.Integer)
def equal(lanes: Vector, number: Any) -> Any:
    """The mask of the integer lanes that equal the number."""
    return _mask_of(lanes == number)


@primitive(lambda *_: types.int64, _emit_equal("<"), SimdType, types.Integer)
def below(lanes: Vector, number: Any) -> Any:
    """The mask of the integer lanes that are less than the number."""
    return _mask_of(lanes < number)


def _emit_total(context: Any, builder: Any, called: Any, lanes: Any) -> Any:
    add = builder.fadd if isinstance(called.return_type, types.Float) else builder.add
    while (half := lanes.type.count // 2) > 0:
        lanes = add(_pick(builder, lanes, lanes, range(half)), _pick(builder, lanes, lanes, range(half, 2 * half)))
    return builder.extract_element(lanes, _INDEX(0))


@primitive(lambda lanes: lanes.dtype, _emit_total, SimdType)
def total(lanes: Vector) -> Any:
    """The sum, taken by adding the upper half to the lower until one lane is left."""
    half = len(lanes) // 2
    return total(lanes[:half] + lanes[half:]) if half else lanes[0]


def _call(builder: Any, name: str, lanes: Any) -> Any:
    if not isinstance(lanes.type, ir.VectorType):
        return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", [lanes.type]), [lanes])
    name = f"llvm.{name}.v{lanes.type.count}{lanes.type.element.intrinsic_name}"
    declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(lanes.type, [lanes.type]), name)
    return builder.call(declared, [lanes])


@primitive(_same, lambda context, builder, called, lanes: _call(builder, "sqrt", lanes), types.Type)
def root(lanes: Vector) -> Vector:
    """The square root of each lane, or of a single float."""
    return np.sqrt(lanes)


def _emit_bit_counts(context: Any, builder: Any, called: Any, low: Any, high: Any) -> Any:
    counts = _pick(builder, _call(builder, "ctpop", low), _call(builder, "ctpop", high), range(16))
    narrow = builder.trunc(counts, ir.VectorType(_INDEX, 16))
    return builder.sitofp(narrow, context.get_value_type(called.return_type))


@primitive(lambda *_: SimdType(types.float32, 16), _emit_bit_counts, SimdType, SimdType)
def bit_counts(low: Vector, high: Vector) -> Vector:
    """How many bits are set in each of twice 8 words, as 16 floats."""
    return np.bitwise_count(np.concatenate([low, high]).view(np.uint64)).astype(np.float32)
