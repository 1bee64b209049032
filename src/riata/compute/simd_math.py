"""The exponential and the logarithm of eight lanes at once, as LLVM instructions.

LLVM would call the C library once for each lane. These are good to about two units in the last
place, and take as long for eight lanes as that does for one.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from riata.compute.numba_internals import ir
from riata.compute.simd import LANES, VECTOR

_BITS = ir.VectorType(ir.IntType(64), LANES)
_FRACTION_BITS = 52
# ln 2 in two parts. The first has so few digits that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = (
    1.5 * 2.0**_FRACTION_BITS
)  # added to a number, leaves its nearest integer in the low bits


def constant(value: float) -> Any:
    return VECTOR([float(value)] * LANES)


def _bits(value: int) -> Any:
    return _BITS([value] * LANES)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """Estrin's scheme, whose products wait less for each other than Horner's. Constant first."""
    terms = [constant(each) for each in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        unpaired = terms[-1:] if len(terms) % 2 else []
        terms = [_multiply_add(builder, high, x, low) for low, high in pairs] + unpaired
        x = builder.fmul(x, x)
    return terms[0]


def exp(builder: Any, x: Any) -> Any:
    """2^k exp(r), for a whole k and |r| <= ln(2) / 2. x must be below 709; -700 is its floor."""
    floor = constant(-700)
    x = builder.select(builder.fcmp_ordered("<", x, floor), floor, x)
    rounded = _multiply_add(builder, x, constant(1 / math.log(2)), constant(_ROUNDER))
    k = builder.fsub(rounded, constant(_ROUNDER))
    r = _multiply_add(builder, k, constant(-_LN2_HIGH), x)
    r = _multiply_add(builder, k, constant(-_LN2_LOW), r)
    series = _polynomial(builder, r, [1 / math.factorial(n) for n in range(1, 14)])
    exponent = builder.shl(builder.bitcast(rounded, _BITS), _bits(_FRACTION_BITS))
    near_one = builder.bitcast(_multiply_add(builder, r, series, constant(1)), _BITS)
    return builder.bitcast(builder.add(near_one, exponent), VECTOR)


def log(builder: Any, x: Any, x_minus_one: Any = None) -> Any:
    """k ln 2 + 2 atanh(f / (2 + f)), where x = 2^k (1 + f) and 1 + f is within sqrt(2) of 1.

    x must be positive. `x_minus_one`, if given, keeps the digits that an x near 1 has lost.
    """
    bits, least = builder.bitcast(x, _BITS), int(np.float64(0.5**0.5).view(np.int64))
    k = builder.ashr(builder.sub(bits, _bits(least)), _bits(_FRACTION_BITS))
    reduced = builder.bitcast(builder.sub(bits, builder.shl(k, _bits(_FRACTION_BITS))), VECTOR)
    f = builder.fsub(reduced, constant(1))
    if x_minus_one is not None:
        f = builder.select(builder.icmp_signed("==", k, _bits(0)), x_minus_one, f)
    s = builder.fdiv(f, builder.fadd(f, constant(2)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / n for n in range(1, 21, 2)])
    powers = builder.fmul(builder.sitofp(k, VECTOR), constant(math.log(2)))
    return _multiply_add(builder, s, series, powers)
