"""Running a method written in plain NumPy on lanes, inside a kernel.

While the kernel compiles, the method is called once with stand-ins for its arrays, and each
operation on a stand-in emits the vector instruction that does the same. So a formula is written
once, and costs neither temporary arrays nor passes of its own. It may use arithmetic, comparisons,
`np.where` and the functions in `_UFUNCS`, and may not branch on its arguments.
"""

import functools
import inspect
import zlib
from collections.abc import Callable
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.lib.mixins import NDArrayOperatorsMixin

from riata.compute import simd_math
from riata.compute.numba_internals import cgutils, ir
from riata.compute.simd import LANES, VECTOR, as_vector
from riata.compute.simd_math import constant

Formula = np.ndarray


def _absolute(builder: Any, x: Any) -> Any:
    kind = ir.FunctionType(VECTOR, [VECTOR])
    fabs = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f64")
    return builder.call(fabs, [x])


def _power(builder: Any, x: Any, exponent: Any) -> Any:
    """For x >= 0 and a positive exponent."""
    raised = simd_math.exp(builder, builder.fmul(exponent, simd_math.log(builder, x)))
    return builder.select(builder.fcmp_ordered(">", x, constant(0)), raised, constant(0))


_UFUNCS: dict[Any, Callable[..., Any]] = {
    np.add: lambda builder, a, b: builder.fadd(a, b, flags=["contract"]),
    np.subtract: lambda builder, a, b: builder.fsub(a, b, flags=["contract"]),
    np.multiply: lambda builder, a, b: builder.fmul(a, b, flags=["contract"]),
    np.divide: lambda builder, a, b: builder.fdiv(a, b, flags=["arcp"]),
    np.negative: lambda builder, a: builder.fneg(a),
    np.greater: lambda builder, a, b: builder.fcmp_ordered(">", a, b),
    np.equal: lambda builder, a, b: builder.fcmp_ordered("==", a, b),
    np.maximum: lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a),
    np.minimum: lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a),
    np.absolute: _absolute,
    np.power: _power,
    np.exp: simd_math.exp,
    np.log: simd_math.log,
    np.log1p: lambda builder, a: simd_math.log(builder, builder.fadd(a, constant(1)), a),
}


class _StandIn(NDArrayOperatorsMixin):
    def __init__(self, builder: Any, vector: Any) -> None:
        self.builder, self.vector = builder, vector

    def _emit(self, instruction: Callable[..., Any], operands: Any) -> "_StandIn":
        vectors = [x.vector if isinstance(x, _StandIn) else constant(x) for x in operands]
        return _StandIn(self.builder, instruction(self.builder, *vectors))

    def __array_ufunc__(self, ufunc: Any, _method: Any, *operands: Any, **_: Any) -> Any:
        return self._emit(_UFUNCS[ufunc], operands)

    def __array_function__(self, function: Any, _types: Any, operands: Any, _: Any) -> Any:
        if function is not np.where:
            return NotImplemented
        return self._emit(lambda builder, *vectors: builder.select(*vectors), operands)


# The dtype of a formula has one field, whose name is a key here.
_METHODS: dict[str, tuple[type, str, int]] = {}


@functools.cache
def _formula_type(owner: type, method: str, results: int, size: int) -> np.dtype:
    # A kernel is compiled and cached once for each dtype, so an edit to the code must rename it.
    files = [*map(inspect.getfile, owner.__mro__[:-1]), simd_math.__file__, __file__]
    checksum = zlib.crc32(b"".join(Path(file).read_bytes() for file in files))
    name = f"{owner.__qualname__}_{method}_{checksum:08x}"
    _METHODS[name] = (owner, method, results)
    return np.dtype([(name, np.float64, (size,))], align=True)


@functools.lru_cache(maxsize=64)
def formula(instance: Any, method: str, results: int) -> Formula:
    """A bound method as an array that a kernel can take: its dtype names the method, and its values
    are the fields of `instance`, a frozen dataclass of floats. It returns this many `results`."""
    values = np.array([*astuple(instance), 0.0])
    owner: Any = type(instance)
    return values.view(_formula_type(owner, method, results, len(values)))


@intrinsic
def evaluate(_context: Any, formula: Any, first: Any, second: Any) -> Any:
    """The tuple of results of a `Formula` of two arguments: a float, and then lanes."""
    owner, method, count = _METHODS[next(iter(formula.dtype.fields))]
    results = types.UniTuple(second, count)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        def stand_in(value: Any) -> _StandIn:
            return _StandIn(builder, as_vector(builder, value))

        data = context.make_array(formula)(context, builder, values[0]).data
        data = builder.bitcast(data, ir.DoubleType().as_pointer())
        places = (cgutils.gep(builder, data, i) for i in range(len(fields(owner))))
        instance = owner(*(stand_in(builder.load(place)) for place in places))
        traced = getattr(instance, method)(stand_in(values[1]), stand_in(values[2]))
        return context.make_tuple(builder, results, [each.vector for each in traced])

    return results(formula, first, second), generate
