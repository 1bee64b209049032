"""Products of a matrix with eight vectors at once, one in each SIMD lane.

BLAS first copies its operands into panels, which costs as much as the product when one side is
this thin. Here a tile of sums stays in registers while the matrix is read where it lies.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from riata.arrays import Floats
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.numba_internals import HAS_AVX512, cgutils
from riata.compute.simd import LANES, VECTOR, as_vector, lane_array, load, store
from riata.compute.threads import parallel_map, spans

# A group of lanes fills one of AVX-512's 32 registers, but two of AVX2's 16.
TILE = 8 if HAS_AVX512 else 6
STREAMS = 6  # rows that `add_row_products` follows at once


def _emit_tile(builder: Any, arrays: list[Any], first: Any, width: int, across: Any) -> None:
    """C[first + t] += sum_i A[i, first + t] * B[i] for each t < width, summed in registers."""
    (A, B, C), index = arrays, first.type

    def row(array: Any, i: Any, kind: Any) -> Any:
        offset = builder.mul(i, builder.extract_value(array.strides, 0))
        return cgutils.pointer_add(builder, array.data, offset, kind)

    columns = [builder.add(first, index(t)) for t in range(width)]
    places = [row(C, column, VECTOR.as_pointer()) for column in columns]
    sums = [cgutils.alloca_once_value(builder, builder.load(each, align=8)) for each in places]
    with cgutils.for_range(builder, builder.extract_value(A.shape, 0)) as loop:
        lanes = builder.load(row(B, loop.index, VECTOR.as_pointer()), align=8)
        start = row(A, loop.index, A.data.type)
        for column, total in zip(columns, sums, strict=True):
            value = builder.load(cgutils.pointer_add(builder, start, builder.mul(column, across)))
            product = builder.fmul(as_vector(builder, value), lanes, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        body = builder.block
    # Unrolled, the loop computes its addresses in one chain, which halves its speed. LLVM knows a
    # loop's options by a node whose first entry is itself.
    rolled = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    options = builder.module.add_metadata([body.name + builder.function.name, rolled])
    options.operands = (options, rolled)
    body.terminator.set_metadata("llvm.loop", options)
    for total, place in zip(sums, places, strict=True):
        builder.store(builder.load(total), place, align=8)


@intrinsic
def add_products(_context: Any, A: Any, B: Any, C: Any) -> Any:
    """C += A'B, for A (n, m) in any layout, and lanes B (n) and C (m)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pairs = zip(signature.args, values, strict=True)
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in pairs]
        count, across = (builder.extract_value(v, 1) for v in (arrays[0].shape, arrays[0].strides))
        index = count.type
        whole = builder.sub(count, builder.urem(count, index(TILE)))
        for start, stop, width in ((index(0), whole, TILE), (whole, count, 1)):
            with cgutils.for_range_slice(builder, start, stop, index(width)) as (first, _):
                _emit_tile(builder, arrays, first, width, across)

    return types.void(A, B, C), generate


@subroutine
def add_row_products(
    A: np.ndarray, top: int, end: int, span: tuple[int, int], B: Floats, C: Floats
) -> None:
    """C[span] += A[top:end, span]' B[top:end], for up to STREAMS rows that lie far apart."""
    columns = range(np.uintp(span[0]), np.uintp(span[1]))
    if end - top < STREAMS:
        for i in range(top, end):
            row, lanes = A[i], load(B, i)
            for j in columns:
                store(C, j, load(C, j) + row[j] * lanes)
        return
    a, b, c, d, e, f = A[top], A[top + 1], A[top + 2], A[top + 3], A[top + 4], A[top + 5]
    p, q, r = load(B, top), load(B, top + 1), load(B, top + 2)
    s, t, u = load(B, top + 3), load(B, top + 4), load(B, top + 5)
    for j in columns:
        store(C, j, load(C, j) + a[j] * p + b[j] * q + c[j] * r + d[j] * s + e[j] * t + f[j] * u)


@lean_kernel
def _multiply(X: np.ndarray, first: int, last: int, lanes: Floats, out: Floats) -> None:
    """Every group of lanes uses a patch of X while it is in cache."""
    if X.strides[0] < X.strides[1]:
        for left in range(first, last, 24):
            for group in range(len(lanes)):
                add_products(X[:, left : min(left + 24, last)], lanes[group], out[group, left:])
        return
    for left in range(first, last, 2048):
        span = (left, min(left + 2048, last))
        for top in range(0, len(X), STREAMS):
            for group in range(len(lanes)):
                add_row_products(X, top, min(top + STREAMS, len(X)), span, lanes[group], out[group])


def to_lanes(rows: Floats) -> Floats:
    """From (k, n) to (groups, n, LANES), padded with zeros."""
    lanes = lane_array(-(-len(rows) // LANES), rows.shape[1])
    for group, top in enumerate(range(0, len(rows), LANES)):
        lanes[group, :, : len(rows) - top] = rows[top : top + LANES].T
    return lanes


def from_lanes(lanes: Floats, count: int) -> Floats:
    return lanes.transpose(0, 2, 1).reshape(len(lanes) * LANES, lanes.shape[1])[:count]


def thin_product(rows: Floats, X: np.ndarray) -> Floats:
    """`rows @ X` as (groups, columns, LANES), in float64 whatever the type of X."""
    lanes = to_lanes(rows)
    out = lane_array(len(lanes), X.shape[1])
    shares = spans(X.shape[1], 3 * len(lanes) * X.size)
    parallel_map(lambda span: _multiply(X, span.start, span.stop, lanes, out), shares)
    return out
