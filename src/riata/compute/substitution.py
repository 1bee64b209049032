"""Forward and back substitution with the leading block of an upper triangular (Cholesky) factor R.

Rows of R and vectors are read in whole groups of lanes, so they must be padded with finite numbers.
"""

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import subroutine
from riata.compute.simd import LANES, load, splat, store, total
from riata.compute.simd_products import STREAMS, add_products, add_row_products


@subroutine
def solve_lower(R: Floats, size: int, x: Floats) -> None:
    """Overwrite x with the solution of R'z = x."""
    groups = (size + LANES - 1) // LANES
    for group in range(groups):
        top, bottom = np.uintp(group * LANES), np.uintp(min(group * LANES + LANES, size))
        for i in range(top, bottom):
            value = x[i]
            for j in range(top, i):
                value -= R[j, i] * x[j]
            x[i] = value * (1 / R[i, i])
        for i in range(group * LANES, min(group + 1, groups - 1) * LANES, 4):
            a, b, c, d = R[i], R[i + 1], R[i + 2], R[i + 3]
            p, q, r, s = x[i], x[i + 1], x[i + 2], x[i + 3]
            for g in range(group + 1, groups):
                rest = load(x, g) - p * load(a, g) - q * load(b, g)
                store(x, g, rest - r * load(c, g) - s * load(d, g))


@subroutine
def solve_upper(R: Floats, size: int, x: Floats) -> None:
    """Overwrite x with the solution of Rz = x."""
    groups = (size + LANES - 1) // LANES
    for i in range(size, groups * LANES):
        x[i] = 0.0
    for group in range(groups - 1, -1, -1):
        for i in range(group * LANES, min(group + 1, groups - 1) * LANES, 4):
            a, b, c, d = R[i], R[i + 1], R[i + 2], R[i + 3]
            p = q = r = s = splat(0.0)
            for g in range(group + 1, groups):
                v = load(x, g)
                p, q = p + load(a, g) * v, q + load(b, g) * v
                r, s = r + load(c, g) * v, s + load(d, g) * v
            x[i], x[i + 1] = x[i] - total(p), x[i + 1] - total(q)
            x[i + 2], x[i + 3] = x[i + 2] - total(r), x[i + 3] - total(s)
        top, bottom = group * LANES, min(group * LANES + LANES, size)
        for i in range(bottom - 1, top - 1, -1):
            row = R[i]
            value = x[np.uintp(i)]
            for j in range(bottom - 1, i, -1):
                value -= row[np.uintp(j)] * x[np.uintp(j)]
            x[np.uintp(i)] = value * (1 / row[np.uintp(i)])


@subroutine
def solve_lanes(R: Floats, size: int, end: int, lanes: Floats) -> None:
    """Forward substitution for eight right-hand sides, as when columns join a Cholesky factor.

    lanes[:size] becomes Z, where R'Z = lanes[:size]. Z'Z is subtracted from lanes[size:end], which
    leaves the Schur complement there.
    """
    # The product kernels only add, so the right-hand side is kept negated while it is reduced.
    for i in range(end):
        store(lanes, i, 0.0 - load(lanes, i))
    for top in range(0, size, STREAMS):
        bottom = min(top + STREAMS, size)
        for i in range(top, bottom):
            solved = load(lanes, i) * (-1 / R[i, i])
            store(lanes, i, solved)
            for j in range(np.uintp(i + 1), np.uintp(bottom)):
                store(lanes, j, load(lanes, j) + R[i, j] * solved)
        add_row_products(R, top, bottom, (bottom, size), lanes, lanes)
    add_products(lanes[:size, : end - size], lanes, lanes[size:])
    for i in range(size, end):
        store(lanes, i, 0.0 - load(lanes, i))
