"""SIMD vectors of eight float64 lanes, which kernels add and multiply as if they were numbers.

A sparse column's rows are scattered, which defeats vectorising along it. Holding a row's
residuals at eight alphas side by side makes every access one cache line and one vector operation.
"""

import math
import operator
from typing import Any

from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from riata.arrays import Floats
from riata.compute.buffers import work_array, work_zeros
from riata.compute.numba_internals import cgutils, ir

LANES = 8
VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("riata.Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def lane_array(*shape: int) -> Floats:
    """Zeros of shape (*shape, LANES), with each group of lanes on one cache line."""
    return _aligned(work_zeros(math.prod(shape) * LANES + LANES), shape)


def empty_lanes(*shape: int) -> Floats:
    """`lane_array` without the zeros."""
    return _aligned(work_array(math.prod(shape) * LANES + LANES), shape)


def _aligned(space: Floats, shape: tuple[int, ...]) -> Floats:
    first = -space.__array_interface__["data"][0] // 8 % LANES
    return space[first : first + len(space) - LANES].reshape(*shape, LANES)


def as_vector(builder: Any, value: Any) -> Any:
    """LLVM code that broadcasts a float to every lane. A vector is left as it is."""
    if value.type == VECTOR:
        return value
    if value.type == ir.FloatType():
        value = builder.fpext(value, ir.DoubleType())
    first = builder.insert_element(VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.data_model_manager[signature.args[0]].get(builder, values[0], "data")
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, VECTOR.as_pointer()), [row])


@intrinsic
def splat(_context: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    return _lanes(types.float64), lambda context, builder, _, values: as_vector(builder, values[0])


@intrinsic
def load(_context: Any, array: Any, row: Any) -> Any:
    """The vector at `array.flat[row * LANES:]`, for a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _lanes(array, row), generate


@intrinsic
def store(_context: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a vector where `load(array, row)` reads."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, row, value), generate


@intrinsic
def prefetch(_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring `matrix[row, column]` into the second-level cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, signature.args[0], array, values[1:])
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), flag(0), flag(2), flag(1)])

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic
def any_nonzero(_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_unordered("!=", values[0], VECTOR(None))
        mask = builder.bitcast(flags, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(value), generate


@intrinsic
def total(_context: Any, value: Any) -> Any:
    """The sum of a vector's lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        double = ir.DoubleType()
        name = f"llvm.vector.reduce.fadd.v{LANES}f64"
        kind = ir.FunctionType(double, [double, VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [double(-0.0), values[0]], fastmath=["reassoc"])

    return types.float64(value), generate


def _choice(comparison: str) -> Any:
    """In each lane, the left operand if it compares so with the right, and else the right. Either
    may be a single float."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (as_vector(builder, value) for value in values)
        return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)

    def operation(_context: Any, left: Any, right: Any) -> Any:
        return _lanes(left, right), generate

    return intrinsic(operation)


def _define(symbol: Any, instruction: str) -> None:
    """An arithmetic operator, for which either operand may be a single float."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (as_vector(builder, value) for value in values)
        return getattr(builder, instruction)(left, right, "", ["contract"])

    type_callable(symbol)(lambda _: lambda left, right: _lanes if _lanes in (left, right) else None)
    for operands in ((_lanes, _lanes), (_lanes, types.Float), (types.Float, _lanes)):
        lower_builtin(symbol, *operands)(generate)


larger, smaller = _choice(">"), _choice("<")
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
