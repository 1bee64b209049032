"""Residuals and their products with X in doubled precision, for refining least squares.

A number is a double-double: a pair of floats, high + low. The rounding error of a sum (by TwoSum)
or of a product (by a fused multiply-add) is itself a float, and is added to the low part.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from riata.arrays import Floats, Ints
from riata.compute.jit import strict_kernel
from riata.compute.threads import checkpoint, parallel_map, spans

_BLOCK_CELLS = 1 << 16


def residuals(X: Any, Y: Floats, coefs: Floats, intercepts: Floats) -> Floats:
    """Y - X coefs - intercepts, for coefs (p, targets), as (targets, 2, n): high and low parts."""
    negated = np.zeros((coefs.shape[1], 2, len(coefs)))
    negated[:, 0] = -coefs.T
    return add(add(_products(X.T, negated), Y.T), -intercepts[:, None])


def correlations(X: Any, parts: Floats) -> Floats:
    """X' r, rounded to (p, targets), for r in the form that `residuals` returns."""
    return _products(X, parts).sum(axis=1).T


def add(parts: Floats, term: Floats) -> Floats:
    """`parts` (targets, 2, n) plus a term that broadcasts to (targets, n)."""
    total = parts.copy()
    high = total[:, 0] = parts[:, 0] + term
    taken = high - parts[:, 0]
    total[:, 1] += (parts[:, 0] - (high - taken)) + (term - taken)
    return total


def _products(A: Any, vectors: Floats) -> Floats:
    """A' v for each v of `vectors` (targets, 2, rows of A), as (targets, 2, columns of A)."""
    vectors = np.ascontiguousarray(vectors)
    targets, (rows, columns) = len(vectors), A.shape
    if not isinstance(A, np.ndarray):
        A, sums = A.tocsr(), np.zeros((targets, 2, columns))
        indices = A.indptr.astype(np.intp), A.indices.astype(np.intp)
        _add_sparse(*indices, A.data.astype(np.float64), vectors, sums)
        return sums

    def over(span: slice) -> Iterator[Floats]:
        for left in range(span.start, span.stop, 256):
            strip = A[:, left : min(left + 256, span.stop)]
            sums = np.zeros((targets, 2, strip.shape[1]))
            step = _BLOCK_CELLS // strip.shape[1]
            for top in range(0, rows, step):
                checkpoint()
                _add_dense(
                    np.array(strip[top : top + step], np.float64, order="C"), top, vectors, sums
                )
            yield sums

    parts = spans(columns, A.size * targets)
    if len(parts) == 1:  # pausing BLAS's threads would cost more than a small product
        return np.concatenate(list(over(parts[0])), axis=2)
    shares = parallel_map(lambda span: list(over(span)), parts)
    return np.concatenate([sums for share in shares for sums in share], axis=2)


@intrinsic
def _fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with a single rounding."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _context, builder, _signature, arguments: builder.fma(*arguments)


@strict_kernel
def _add_product(
    high: float, low: float, a: float, v_high: float, v_low: float
) -> tuple[float, float]:
    product = a * v_high
    total = high + product
    taken = total - high
    error = (high - (total - taken)) + (product - taken)
    return total, low + (error + (_fused_multiply_add(a, v_high, -product) + a * v_low))


@strict_kernel
def _add_dense(block: Floats, top: int, vectors: Floats, sums: Floats) -> None:
    for target in range(len(vectors)):
        high, low = sums[target, 0], sums[target, 1]
        for i in range(len(block)):
            v_high, v_low = vectors[target, 0, top + i], vectors[target, 1, top + i]
            for j in range(block.shape[1]):
                high[j], low[j] = _add_product(high[j], low[j], block[i, j], v_high, v_low)


@strict_kernel
def _add_sparse(starts: Ints, columns: Ints, values: Floats, vectors: Floats, sums: Floats) -> None:
    for target in range(len(vectors)):
        high, low = sums[target, 0], sums[target, 1]
        for i in range(len(starts) - 1):
            v_high, v_low = vectors[target, 0, i], vectors[target, 1, i]
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                high[j], low[j] = _add_product(high[j], low[j], values[k], v_high, v_low)
