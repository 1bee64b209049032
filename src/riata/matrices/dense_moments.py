"""Taking the moments of a dense matrix's rows, in one read and without a copy."""

from collections.abc import Sequence

import numpy as np

from riata.arrays import Floats, Ints, frozen
from riata.compute.blas import PLAIN, UPPER, syrk
from riata.compute.jit import lean_kernel
from riata.compute.simd import LANES, lane_array
from riata.compute.simd_products import add_products
from riata.compute.threads import checkpoint, parallel_map, spans
from riata.matrices.moments import Moments, merge
from riata.matrices.validation import require_finite_sums

_WIDEST_TILED = 640  # beyond it, copying into panels pays, and BLAS is quicker
_BATCH_CELLS = 1 << 17  # taken from one group of rows before the next has its turn


@lean_kernel
def _add_rows(
    X: np.ndarray, Y: Floats, rows: Ints, roots: Floats, shift: Floats, Z: Floats, sums: Floats
) -> None:
    """sums += Z'Z, for Z = roots * [X - shift, Y - shift, 1] on these rows; lower triangle only."""
    p, width, stride = X.shape[1], len(shift) + 1, Z.shape[1]
    for first in range(0, len(rows), len(Z)):
        block, root = rows[first : first + len(Z)], roots[first:]
        count = len(block)
        if X.strides[0] < X.strides[1]:
            for j in range(p):
                centre = shift[j]
                for i in range(count):
                    Z[i, j] = (X[np.uintp(block[i]), j] - centre) * root[i]
        else:
            for i in range(count):
                out, row, scale = Z[i], X[block[i]], root[i]
                for j in range(p):
                    out[j] = (row[j] - shift[j]) * scale
        for i in range(count):
            for j in range(p, width - 1):
                Z[i, np.uintp(j)] = (Y[block[i], np.uintp(j - p)] - shift[np.uintp(j)]) * root[i]
            Z[i, width - 1] = root[i]
        if width > _WIDEST_TILED:
            syrk((UPPER, PLAIN, width, count, 1.0, Z, stride, 1.0, sums, len(sums)))
        else:
            for j in range(0, width, LANES):
                add_products(Z[:count, j : len(sums)], Z[:, j:], sums[j:, j:])


@lean_kernel
def _centre(sums: Floats, drift: Floats, scatter: Floats) -> None:
    """Move the sums of products from the shift to the mean, and fill both triangles."""
    width = len(drift)
    totals = sums[width]
    for top in range(0, width, 32):
        band = range(np.uintp(top), np.uintp(min(top + 32, width)))
        for i in band:
            for j in range(i + np.uintp(1)):
                scatter[i, j] = sums[i, j] - totals[j] * drift[i]
        for j in range(band.stop):
            for i in band:
                if i > j:
                    scatter[j, i] = scatter[i, j]


class _Sums:
    """Sums of products about a point near the mean, so that nothing cancels at large offsets."""

    def __init__(
        self, X: np.ndarray, Y: Floats, weights: Floats | None, rows: Ints, shift: Floats | None
    ) -> None:
        self.X, self.Y, self.weights, self.rows = X, Y, weights, rows
        self.roots = np.ones(len(rows)) if weights is None else np.sqrt(weights[rows])
        counted = rows if weights is None else rows[self.roots > 0]
        self.count = len(counted)
        self.shift_is_guess = shift is None
        if shift is None and self.count:
            sample = counted[:: self.count // 16 + 1]
            values = np.concatenate([X[sample], Y[sample]], axis=1)
            # Written so that a constant column's shift is exactly its value.
            shift = values[0] + (values - values[0]).sum(axis=0) / len(values)
        self.shift = np.zeros(X.shape[1] + Y.shape[1]) if shift is None else shift
        groups = len(self.shift) // LANES + 1
        self.sums = lane_array(groups * LANES, groups).reshape(groups * LANES, -1)

    def add(self, batch: slice, space: Floats) -> None:
        _add_rows(self.X, self.Y, self.rows[batch], self.roots[batch], self.shift, space, self.sums)

    def moments(self) -> Moments:
        width = len(self.shift)
        squares, weight = self.sums.diagonal()[:width], float(self.sums[width, width])
        require_finite_sums(squares)
        if not self.count:
            return Moments.empty(len(self.shift))
        drift = self.sums[width, :width] / weight
        if self.shift_is_guess and (weight * drift**2 > 0.9 * squares).any():
            return _take([_Sums(self.X, self.Y, self.weights, self.rows, self.shift + drift)])[0]
        scatter = np.empty((len(drift),) * 2)
        _centre(self.sums, drift, scatter)
        return Moments(self.count, weight, self.shift + drift, scatter)


def _take(groups: list[_Sums]) -> list[Moments]:
    """Groups take turns, so that interleaved ones share each stretch of X while it is in cache."""
    width, longest = len(groups[0].sums), max(len(group.rows) for group in groups)
    # Rows are centred a block at a time, in cache. An odd number of lines to a row spreads them.
    height = 384 if width > _WIDEST_TILED else 128
    space = lane_array(height, width // LANES | 1).reshape(height, -1)
    step = height * max(1, _BATCH_CELLS // (height * width))
    for first in range(0, longest, step):
        checkpoint()
        for group in groups:
            group.add(slice(first, first + step), space)
    return [group.moments() for group in groups]


def grouped_moments(
    X: np.ndarray, Y: Floats, weights: Floats | None, groups: Sequence[Ints]
) -> list[Moments]:
    """The moments of each group of rows of X (n, p) and Y (n, targets), from one read of X."""
    X, Y = frozen(X), frozen(np.ascontiguousarray(Y))

    def take(parts: Sequence[Ints]) -> list[Moments]:
        with np.errstate(invalid="ignore", over="ignore"):
            return _take([_Sums(X, Y, weights, np.ascontiguousarray(r), None) for r in parts])

    if len(groups) > 1 and X.shape[1] > 200:
        # The products now outweigh the reading, and a set of sums per thread would be large.
        return parallel_map(lambda rows: take([rows])[0], groups)
    shares = len(spans(len(X), len(X) * (X.shape[1] + 8) ** 2 / 4))
    if shares == 1:
        return parallel_map(take, [groups])[0]
    by_thread = zip(*(np.array_split(rows, shares) for rows in groups), strict=True)
    return [merge(parts) for parts in zip(*parallel_map(take, by_thread), strict=True)]


def dense_moments(
    X: np.ndarray, Y: Floats, weights: Floats | None = None, rows: Ints | None = None
) -> Moments:
    """The moments of the given rows, or of all."""
    return grouped_moments(X, Y, weights, [np.arange(len(X)) if rows is None else rows])[0]
