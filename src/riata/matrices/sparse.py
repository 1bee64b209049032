"""A sparse matrix. Centring is a correction to its products, so it is never made dense."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel
from riata.compute.simd import any_nonzero, empty_lanes, load, splat, store
from riata.compute.simd_products import from_lanes, to_lanes
from riata.compute.threads import parallel_map, spans
from riata.matrices.design import centred_target
from riata.matrices.moments import Moments
from riata.matrices.problem import RowProblem
from riata.matrices.validation import require_finite_sums


class Compressed(NamedTuple):
    """Columns z_j, stored as in SciPy's CSC. Column j of A is z_j - drift_j * roots."""

    starts: Ints
    rows: np.ndarray  # uint32
    values: Floats
    drift: Floats

    def to_scipy(self, n: int, first: int = 0) -> Any:
        from scipy import sparse

        starts = self.starts[first:]
        span = slice(starts[0], starts[-1])
        arrays = (self.values[span], self.rows[span].view(np.int32), starts - starts[0])
        return sparse.csc_array(arrays, shape=(n, len(starts) - 1))


@lean_kernel
def _restrict(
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
def _copy_columns(Z: Compressed, indices: Ints, out: Compressed, first: int) -> None:
    end = out.starts[first]
    for t in range(len(indices)):
        j = indices[t]
        for e in range(Z.starts[j], Z.starts[j + 1]):
            out.rows[end], out.values[end] = Z.rows[e], Z.values[e]
            end += 1
        out.starts[first + t + 1], out.drift[first + t] = end, Z.drift[j]


@lean_kernel
def lane_products(Z: Compressed, first: int, residuals: Floats, out: Floats) -> None:
    """out[t] = z_(first + t)' residuals"""
    for t in range(len(out)):
        total = splat(0.0)
        for e in range(np.uintp(Z.starts[first + t]), np.uintp(Z.starts[first + t + 1])):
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
def _row_products(
    Z: Compressed, first: int, places: Ints, columns: Ints, coefs: Floats, out: Floats
) -> None:
    """out[places[i]] += Z[first + i, columns] @ coefs, for each i that has a place."""
    for t in range(len(columns)):
        start, end = Z.starts[columns[t]], Z.starts[columns[t] + 1]
        beyond = end
        while start < beyond:  # bisect for the first row wanted
            middle = (start + beyond) // 2
            start, beyond = (middle + 1, beyond) if Z.rows[middle] < first else (start, middle)
        for e in range(start, end):
            i = Z.rows[e] - first
            if i >= len(places):
                break
            if places[i] >= 0:
                row, value = out[places[i]], Z.values[e]
                for model in range(len(row)):
                    row[model] += value * coefs[t, model]


@lean_kernel
def _add_columns(Z: Compressed, indices: Ints, coefs: Floats, out: Floats) -> None:
    for t in range(len(indices)):
        for e in range(np.uintp(Z.starts[indices[t]]), np.uintp(Z.starts[indices[t] + 1])):
            out[Z.rows[e]] += coefs[t] * Z.values[e]


@lean_kernel
def _fill_columns(Z: Compressed, roots: Floats, indices: Ints, out: Floats) -> None:
    for t in range(len(indices)):
        j, column = indices[t], out[t]
        for i in range(len(roots)):
            column[i] = -Z.drift[j] * roots[i]
        for e in range(Z.starts[j], Z.starts[j + 1]):
            column[Z.rows[e]] += Z.values[e]


def _products(Z: Compressed, residuals: Floats) -> Floats:
    """In groups of lanes."""
    lanes = to_lanes(residuals)
    out = empty_lanes(len(lanes), len(Z.drift))
    shares = spans(Z.starts[-1], 20 * len(lanes) * Z.starts[-1])
    # Each thread gets as many entries, since frequent words come first.
    ends = [*Z.starts.searchsorted([span.start for span in shares]), len(Z.drift)]

    def multiply(span: tuple[int, int]) -> None:
        for group, sums in zip(lanes, out, strict=True):
            lane_products(Z, span[0], group, sums[span[0] : span[1]])

    parallel_map(multiply, pairwise(ends))
    return out


class SparseMatrix:
    sparse = True

    def __init__(self, X: Any) -> None:
        csc = X.tocsc().astype(np.float64, copy=False)
        if not csc.has_canonical_format:
            csc = csc.copy()
            csc.sum_duplicates()
        require_finite_sums(csc.data)
        self.values, self.shape = csc, csc.shape
        self._stored = Compressed(
            csc.indptr.astype(np.intp),
            csc.indices.astype(np.uint32),
            np.require(csc.data, requirements=["C", "W", "E"]),
            np.zeros(csc.shape[1]),
        )

    def problem(self, y: Floats, weights: Floats, fit_intercept: bool) -> RowProblem:
        rows, p = np.flatnonzero(weights), self.shape[1]
        place = np.full(self.shape[0], -1)
        place[rows] = np.arange(len(rows))
        roots = np.sqrt(weights[rows])
        target_mean, target = centred_target(y[rows], weights[rows], fit_intercept)
        # Only a column with this many entries can hold half the weight, and be stored in full.
        full = np.diff(self._stored.starts) >= 0.499 * weights.sum() / weights.max()
        room = self.values.nnz + len(rows) * int(full.sum())
        Z = Compressed(
            np.zeros(p + 1, np.intp), np.empty(room, np.uint32), np.empty(room), np.empty(p)
        )
        sums = np.zeros((3, p))
        _restrict(self._stored, place, roots, target, fit_intercept, Z, sums)
        require_finite_sums(sums[1])
        mean, norms = sums[0] + Z.drift, np.sqrt(np.maximum(sums[1], 0.0))
        scale, design = float(np.linalg.norm(target)), SparseDesign(Z, roots, fit_intercept)
        return RowProblem(
            len(rows), weights.sum(), mean, target_mean, norms, scale, sums[2], design, target
        )

    def moments(self, Y: Floats, weights: Floats | None, groups: Sequence[Ints]) -> list[Moments]:
        from scipy import sparse

        joined = SparseMatrix(sparse.hstack([self.values, sparse.csc_array(Y)], format="csc"))

        def take(rows: Ints) -> Moments:
            chosen = np.bincount(rows, None if weights is None else weights[rows], len(Y))
            if not chosen.any():
                return Moments.empty(joined.shape[1])
            problem = joined.problem(Y[:, 0], chosen.astype(np.float64), fit_intercept=True)
            columns = problem.design.selection(np.arange(joined.shape[1]))
            return Moments(problem.rows, problem.weight, problem.mean, columns.gram(0))

        return parallel_map(take, groups)

    def row_products(self, right: Floats, centre: Floats) -> Callable[[Ints], Floats]:
        by_row, offset = self.values.tocsr(), centre @ right
        return lambda rows: by_row[rows] @ right - offset

    def times(self, rows: Ints, support: Ints, values: Floats, centre: Floats) -> Floats:
        distinct, repeats = (rows, None) if (np.diff(rows) > 0).all() else np.unique_inverse(rows)
        out = np.zeros((len(distinct), len(values)))
        if len(distinct):
            first, places = distinct[0], np.full(distinct[-1] + 1 - distinct[0], -1)
            places[distinct - first] = np.arange(len(distinct))
            _row_products(self._stored, first, places, support.copy(), values.T.copy(), out)
        out -= values @ centre[support]
        return out if repeats is None else out[repeats]


class SparseDesign:
    sparse = True

    def __init__(self, stored: Compressed, roots: Floats, centred: bool) -> None:
        self.centred = centred
        self.stored, self.roots = stored, roots
        self.shape = (len(roots), len(stored.drift))

    def columns(self, indices: Ints) -> Floats:
        out = np.empty((len(indices), len(self.roots)))
        _fill_columns(self.stored, self.roots, np.ascontiguousarray(indices), out)
        return out

    def row_blocks(self, step: int) -> Iterator[tuple[slice, Floats]]:
        by_row = self.stored.to_scipy(len(self.roots)).tocsr()
        for top in range(0, len(self.roots), step):
            span = slice(top, top + step)
            yield span, by_row[span].toarray() - np.outer(self.roots[span], self.stored.drift)

    def times(self, indices: Ints, values: Floats) -> Floats:
        fitted = -(values @ self.stored.drift[indices]) * self.roots
        _add_columns(self.stored, indices.copy(), values.copy(), fitted)
        return fitted

    def products(self, residuals: Floats) -> Floats:
        return from_lanes(_products(self.stored, residuals), len(residuals))

    def estimates(self, residuals: Floats) -> tuple[Floats, Floats]:
        return _products(self.stored, residuals), np.zeros(self.shape[1])

    def selection(self, indices: Ints) -> "SparseColumns":
        return SparseColumns(self, indices)


class SparseColumns:
    def __init__(self, design: SparseDesign, indices: Ints) -> None:
        self.design, self.roots = design, design.roots
        self._space = Compressed._make(np.empty_like(part) for part in design.stored)
        self._space.starts[0] = self._size = self.entries = 0
        self._waiting: list[Ints] = []
        self.extend(indices)

    def extend(self, indices: Ints) -> None:
        starts = self.design.stored.starts
        self.entries += int((starts[indices + 1] - starts[indices]).sum())
        self._waiting.append(indices)

    @property
    def stored(self) -> Compressed:
        """The columns side by side. They are copied only once they are needed."""
        space = self._space
        for indices in self._waiting:
            _copy_columns(self.design.stored, indices, space, self._size)
            self._size += len(indices)
        self._waiting.clear()
        return space._replace(
            starts=space.starts[: self._size + 1], drift=space.drift[: self._size]
        )

    def gram(self, first: int) -> Floats:
        Z, n = self.stored, len(self.roots)
        new = Z.to_scipy(n, first)
        # A sparse product is slow on full columns, which are quicker as vectors.
        full = np.diff(new.indptr) > n // 4
        gram = np.empty((len(full), len(Z.drift)))
        gram[~full] = (Z.to_scipy(n).T @ new[:, ~full].tocsr()).T.toarray()
        for batch in np.array_split(np.flatnonzero(full), full.sum() // 32 + 1):
            gram[batch] = self.products(new[:, batch].T.toarray())
        gram -= np.outer(Z.drift[first:] * (self.roots @ self.roots), Z.drift)
        return gram

    def kernel(self, scales: Floats) -> Floats:
        """The sum of scales_j a_j a_j'."""
        Z, drift = self.stored.to_scipy(len(self.roots)), self.stored.drift
        kernel = ((Z * scales) @ Z.T).toarray()
        shift = Z @ (scales * drift) - 0.5 * (scales @ drift**2) * self.roots
        kernel -= np.outer(shift, self.roots)
        kernel -= np.outer(self.roots, shift)
        return kernel

    def combine(self, coefs: Floats) -> Floats:
        lanes = to_lanes(-coefs)
        out = empty_lanes(len(lanes), len(self.roots))
        for group, fitted in zip(lanes, out, strict=True):
            np.matmul(self.roots[:, None], (self.stored.drift @ group)[None], out=fitted)
            subtract_columns(self.stored, group, fitted)
        return from_lanes(out, len(coefs))

    def products(self, residuals: Floats) -> Floats:
        return from_lanes(_products(self.stored, residuals), len(residuals))
