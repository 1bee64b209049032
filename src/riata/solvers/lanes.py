"""Eight float64 values that kernels treat as one number, so that eight alphas share each step.

A sparse column's rows are scattered, which defeats vectorising along it. Holding eight
residuals for each row, side by side, makes every access one cache line and one vector operation.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from riata.arrays import Floats

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("riata.Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def lane_array(*shape: int) -> Floats:
    """Zeros of shape (*shape, LANES), with each group of lanes on one cache line."""
    size = int(np.prod(shape)) * LANES
    space = np.zeros(size + LANES)
    first = -space.ctypes.data // 8 % LANES
    return space[first : first + size].reshape(*shape, LANES)


def _vector(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@intrinsic
def splat(_context: Any, value: Any) -> Any:
    return _lanes(types.float64), lambda context, builder, _, values: _vector(builder, values[0])


@intrinsic
def load(_context: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-ordered (rows, LANES) array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _lanes(array, row), generate


@intrinsic
def store(_context: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, row, value), generate


@intrinsic
def any_nonzero(_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_unordered("!=", values[0], _VECTOR(None))
        mask = builder.bitcast(flags, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(value), generate


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two operands, either of which may be a single float."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, _vector(builder, values[0]), _vector(builder, values[1]))

    def operation(_context: Any, left: Any, right: Any) -> Any:
        return _lanes(left, right), generate

    return intrinsic(operation)


def _overload(symbol: Any, instruction: str) -> None:
    operation = _lanewise(
        lambda builder, a, b: getattr(builder, instruction)(a, b, "", ["contract"])
    )

    @overload(symbol, inline="always")
    def implement(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: operation(left, right)) if _lanes in (left, right) else None


larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
