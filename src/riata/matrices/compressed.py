"""Compressed sparse columns, and the kernels that work on them."""

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel
from riata.compute.simd import LANES, any_nonzero, load, splat, store


class Compressed(NamedTuple):
    """Columns z_j, stored as in SciPy's CSC. Column j of A is z_j - drift_j * roots."""

    starts: Ints
    rows: np.ndarray  # uint32
    values: Floats
    drift: Floats

    @classmethod
    def of(cls, matrix: Any) -> "Compressed":
        """A SciPy matrix by columns, or the transpose of one by rows, with no drift."""
        starts, values = (
            matrix.indptr.astype(np.intp),
            np.require(matrix.data, None, ["C", "W", "E"]),
        )
        return cls(starts, matrix.indices.astype(np.uint32), values, np.zeros(len(starts) - 1))

    def to_scipy(self, n: int) -> Any:
        from scipy import sparse

        end = self.starts[-1]
        # With wider `starts`, SciPy would widen a copy of the rows to match.
        starts = self.starts.astype(np.int32) if end < 2**31 else self.starts
        arrays = (self.values[:end], self.rows[:end].view(np.int32), starts)
        return sparse.csc_array(arrays, shape=(n, len(self.starts) - 1))


@lean_kernel
def restrict(
    X: Compressed, place: Ints, roots: Floats, y: Floats, centred: bool, Z: Compressed, sums: Floats
) -> None:
    """Weight the rows that have a place, and take each column's shift, |A_j|^2 and A_j'y.

    A column that holds most of the weight may have a large offset, so it is stored in full and
    shifted. In the others the mean is smaller than the deviation, and nothing cancels.
    """
    weight = 0.0
    for root in roots:
        weight += root * root
    end = 0
    for j in range(len(X.drift)):
        start, held, heaviest, shift = end, 0.0, 0.0, 0.0
        for e in range(X.starts[j], X.starts[j + 1]):
            i = place[X.rows[e]]
            if i >= 0:
                Z.rows[end], Z.values[end] = i, X.values[e]
                end += 1
                held += roots[i] * roots[i]
                if roots[i] > heaviest:
                    heaviest, shift = roots[i], X.values[e]
        if centred and held > 0.5 * weight:
            for i in range(len(roots) - 1, -1, -1):
                stored = end > start and Z.rows[end - 1] == i
                Z.values[start + i] = (Z.values[end - 1] if stored else 0.0) - shift
                Z.rows[start + i] = i
                end -= stored
            end = start + len(roots)
            sums[0, j] = shift
        plain = squares = crossed = 0.0
        for e in range(start, end):
            i = Z.rows[e]
            z = Z.values[e] = Z.values[e] * roots[i]
            plain, squares, crossed = plain + z * roots[i], squares + z * z, crossed + z * y[i]
        Z.starts[j + 1], Z.drift[j] = end, plain / weight if centred else 0.0
        sums[1, j], sums[2, j] = squares - plain * Z.drift[j], crossed


@lean_kernel
def copy_columns(Z: Compressed, indices: Ints, out: Compressed, first: int) -> None:
    end = out.starts[first]
    for t in range(len(indices)):
        j = indices[t]
        for e in range(Z.starts[j], Z.starts[j + 1]):
            out.rows[end], out.values[end] = Z.rows[e], Z.values[e]
            end += 1
        out.starts[first + t + 1], out.drift[first + t] = end, Z.drift[j]


@lean_kernel
def lane_products(Z: Compressed, residuals: Floats, out: Floats) -> None:
    """out = Z' residuals, for as many columns as `out` has."""
    for t in range(len(out)):
        total = splat(0.0)
        for e in range(np.uintp(Z.starts[t]), np.uintp(Z.starts[t + 1])):
            total = total + Z.values[e] * load(residuals, Z.rows[e])
        store(out, t, total)


@lean_kernel
def subtract_columns(Z: Compressed, w: Floats, residuals: Floats) -> None:
    """residuals -= Z w, in lanes"""
    for j in range(len(w)):
        value = load(w, j)
        if any_nonzero(value):
            for e in range(np.uintp(Z.starts[j]), np.uintp(Z.starts[j + 1])):
                store(residuals, Z.rows[e], load(residuals, Z.rows[e]) - Z.values[e] * value)


@lean_kernel
def predict_rows(by_row: Compressed, rows: Ints, places: Ints, coefs: Floats, out: Floats) -> None:
    """out = X[rows] @ coefs[places], plus the last row of `coefs`. A place of -1 has no term.
    Rows of `coefs` and `out` are whole groups of lanes."""
    groups = out.shape[1] // LANES
    for t in range(len(rows)):
        entries = range(np.uintp(by_row.starts[rows[t]]), np.uintp(by_row.starts[rows[t] + 1]))
        for group in range(groups):
            total = load(coefs, (len(coefs) - 1) * groups + group)
            for e in entries:
                place = places[by_row.rows[e]]
                if place >= 0:
                    total = total + by_row.values[e] * load(coefs, place * groups + group)
            store(out, t * groups + group, total)


@lean_kernel
def add_columns(Z: Compressed, indices: Ints, coefs: Floats, out: Floats) -> None:
    for t in range(len(indices)):
        for e in range(np.uintp(Z.starts[indices[t]]), np.uintp(Z.starts[indices[t] + 1])):
            out[Z.rows[e]] += coefs[t] * Z.values[e]


@lean_kernel
def fill_columns(Z: Compressed, roots: Floats, indices: Ints, out: Floats) -> None:
    for t in range(len(indices)):
        j, column = indices[t], out[t]
        for i in range(len(roots)):
            column[i] = -Z.drift[j] * roots[i]
        for e in range(Z.starts[j], Z.starts[j + 1]):
            column[Z.rows[e]] += Z.values[e]


@lean_kernel
def add_cross_products(
    Z: Compressed, transposed: Compressed, first: int, which: Ints, out: Floats
) -> None:
    """out[t] += z_(first + t)' Z, for each t in `which`."""
    for t in which:
        sums = out[t]
        for e in range(Z.starts[first + t], Z.starts[first + t + 1]):
            i, value = np.intp(Z.rows[e]), Z.values[e]
            for other in range(np.uintp(transposed.starts[i]), np.uintp(transposed.starts[i + 1])):
                sums[transposed.rows[other]] += value * transposed.values[other]
