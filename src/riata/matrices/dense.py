"""A dense matrix, in either order or precision, in memory or mapped. It is never copied whole."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from riata.arrays import Floats, Ints, frozen
from riata.compute.buffers import work_array
from riata.compute.jit import lean_kernel
from riata.compute.simd_products import from_lanes, thin_product, to_lanes
from riata.compute.threads import parallel_map, spans
from riata.matrices.dense_moments import grouped_moments
from riata.matrices.design import centred_target, column_blocks
from riata.matrices.moments import Moments
from riata.matrices.problem import RowProblem
from riata.matrices.validation import require_finite_sums


@lean_kernel
def _column_sums(
    X: np.ndarray, first: int, last: int, shift: Floats, weights: Floats, y: Floats, sums: Floats
) -> None:
    """For d = X - shift, the sums of weights * d, weights * d^2 and y * d down these columns."""
    plain, squares, crossed = sums[0, first:last], sums[1, first:last], sums[2, first:last]
    centre = shift[first:last]
    if X.strides[0] < X.strides[1]:
        for j in range(last - first):
            column = X[:, first + j]
            a = b = c = 0.0
            for i in range(len(X)):
                d = column[i] - centre[j]
                a, b, c = a + weights[i] * d, b + weights[i] * d * d, c + y[i] * d
            plain[j], squares[j], crossed[j] = a, b, c
    else:
        for i in range(0, len(X), 2):
            # A last row without a partner is paired with itself, at no weight.
            k, paired = min(i + 1, len(X) - 1), i + 1 < len(X)
            one, other = X[i, first:last], X[k, first:last]
            u, v, s, t = weights[i], weights[k] * paired, y[i], y[k] * paired
            for j in range(last - first):
                d, e = one[j] - centre[j], other[j] - centre[j]
                plain[j] += u * d + v * e
                squares[j] += u * d * d + v * e * e
                crossed[j] += s * d + t * e


@lean_kernel
def _gather(
    X: np.ndarray, rows: Ints, roots: Floats, columns: Ints, centre: Floats, out: Floats
) -> None:
    # Eight rows at a time fill a cache line of the output, whichever way X is laid out.
    tile = len(rows) if X.strides[0] < X.strides[1] else 8
    for top in range(0, len(rows), tile):
        for t in range(len(columns)):
            j = np.uintp(columns[t])
            shift, drift = centre[0, j], centre[1, j]
            for i in range(np.uintp(top), np.uintp(min(top + tile, len(rows)))):
                out[t, i] = (X[np.uintp(rows[i]), j] - shift) * roots[i] - drift * roots[i]


class DenseMatrix:
    sparse = False

    def __init__(self, X: np.ndarray) -> None:
        self.values, self.shape = frozen(X), X.shape

    def moments(self, Y: Floats, weights: Floats | None, groups: Sequence[Ints]) -> list[Moments]:
        return grouped_moments(self.values, Y, weights, groups)

    def problem(self, y: Floats, weights: Floats, fit_intercept: bool) -> RowProblem:
        X, (n, p) = self.values, self.shape
        rows = np.flatnonzero(weights)
        roots, weight = np.sqrt(weights[rows]), weights.sum()
        target_mean, target = centred_target(y[rows], weights[rows], fit_intercept)
        weighted_target = np.zeros(n)
        weighted_target[rows] = roots * target
        # About the heaviest row, the variance loses at most a factor of n to cancellation.
        centre, sums = np.zeros((2, p)), np.zeros((3, p))
        if fit_intercept:
            centre[0] = X[weights.argmax()]

        def add_up(span: slice) -> None:
            for first in range(span.start, span.stop, 1024):
                last = min(first + 1024, span.stop)
                _column_sums(X, first, last, centre[0], weights, weighted_target, sums)

        parallel_map(add_up, spans(p, 4 * n * p))
        require_finite_sums(sums[1])
        if fit_intercept:
            centre[1] = sums[0] / weight
        norms = np.sqrt(np.maximum(sums[1] - sums[0] * centre[1], 0.0))
        design = DenseDesign(self, rows, roots, centre, norms, fit_intercept)
        scale = float(np.linalg.norm(target))
        return RowProblem(
            len(rows), weight, design.mean, target_mean, norms, scale, sums[2], design, target
        )

    def row_products(self, right: Floats, centre: Floats) -> Callable[[Ints], Floats]:
        return lambda rows: (self.values[rows] - centre) @ right

    def times(self, rows: Ints, support: Ints, values: Floats, centre: Floats) -> Floats:
        out = np.zeros((len(rows), len(values)))
        centres = np.stack([centre, np.zeros_like(centre)])
        for top in range(0, len(rows), 2048):
            block = np.ascontiguousarray(rows[top : top + 2048])
            for left in range(0, len(support), 1024):
                columns = support[left : left + 1024]
                part = np.empty((len(columns), len(block)))
                _gather(self.values, block, np.ones(len(block)), columns, centres, part)
                out[top : top + 2048] += part.T @ values[:, left : left + 1024].T
        return out


class DenseDesign:
    sparse = False

    def __init__(
        self,
        matrix: DenseMatrix,
        rows: Ints,
        roots: Floats,
        centre: Floats,
        norms: Floats,
        centred: bool,
    ) -> None:
        self.centred = centred
        self.matrix, self.rows, self.roots, self.norms = matrix, rows, roots, norms
        self.centre = centre  # the mean in two parts, which keeps its low digits at large offsets
        self.mean = centre[0] + centre[1]
        self.shape = (len(rows), len(norms))

    def columns(self, indices: Ints) -> Floats:
        out = np.empty((len(indices), len(self.rows)))
        self.gather(indices, out)
        return out

    def row_blocks(self, step: int) -> Iterator[tuple[slice, Floats]]:
        X, every = self.matrix.values, np.arange(self.shape[1])
        for top in range(0, len(self.rows), step):
            span = slice(top, top + step)
            block = np.empty((len(every), len(self.rows[span])))
            _gather(X, self.rows[span], self.roots[span], every, self.centre, block)
            yield span, block.T

    def gather(self, indices: Ints, out: Floats) -> None:
        X = self.matrix.values

        def fill(span: slice) -> None:
            _gather(X, self.rows, self.roots, indices[span], self.centre, out[span])

        parallel_map(fill, spans(len(indices), 20 * out.size))

    def times(self, indices: Ints, values: Floats) -> Floats:
        parts = (values[span] @ columns for span, columns in column_blocks(self, indices))
        return sum(parts, np.zeros(len(self.rows)))

    def products(self, residuals: Floats) -> Floats:
        return from_lanes(self._products(residuals, 1e-13), len(residuals))

    def estimates(self, residuals: Floats) -> tuple[Floats, Floats]:
        accurate = self._radii <= 1e-6 * self.norms
        return self._products(residuals, 1e-6), self._radii * accurate

    @cached_property
    def _radii(self) -> Floats:
        raw_norms = self.norms + np.abs(self.mean) * np.linalg.norm(self.roots)
        return (self.norms > 0) * 2.3e-16 * (4 + len(self.rows) ** 0.5) * raw_norms

    def _products(self, residuals: Floats, accuracy: float) -> Floats:
        """Multiply X as it is, since the residuals sum to zero; centre only where that cancels."""
        spread = np.zeros((len(residuals), self.matrix.shape[0]))
        spread[:, self.rows] = residuals * self.roots
        out = thin_product(spread, self.matrix.values)
        inexact = np.flatnonzero(self._radii > accuracy * self.norms)
        for span, columns in column_blocks(self, inexact):
            out[:, inexact[span]] = to_lanes(residuals @ columns.T)
        out[:, self.norms == 0] = 0.0
        return out

    def selection(self, indices: Ints) -> "DenseColumns":
        return DenseColumns(self, indices)


class DenseColumns:
    def __init__(self, design: DenseDesign, indices: Ints) -> None:
        self.design = design
        self.values = self._space = np.empty((0, design.shape[0]))
        self.extend(indices)

    @property
    def entries(self) -> int:
        return self.values.size

    def extend(self, indices: Ints) -> None:
        (n, p), first = self.design.shape, len(self.values)
        size = first + len(indices)
        if size > len(self._space):
            self._space = work_array(min(2 * size, p), n)
            self._space[:first] = self.values
        self.values = self._space[:size]
        self.design.gather(indices, self.values[first:])

    def gram(self, first: int) -> Floats:
        return _product(self.values[first:], self.values.T)

    def combine(self, coefs: Floats) -> Floats:
        return _product(coefs, self.values)

    def products(self, residuals: Floats) -> Floats:
        return _product(residuals, self.values.T)


def _product(left: Floats, right: Floats) -> Floats:
    if 1 < len(left) <= 16 and right.size > 100_000:
        return from_lanes(thin_product(left, frozen(right)), len(left))
    parts = spans(right.shape[1], len(left) * right.size / 2)
    if len(parts) == 1:
        return left @ right
    out = np.empty((len(left), right.shape[1]))
    parallel_map(lambda span: np.matmul(left, right[:, span], out=out[:, span]), parts)
    return out
