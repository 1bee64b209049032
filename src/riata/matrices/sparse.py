"""A sparse matrix. Centring is a correction to its products, so it is never made dense."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.buffers import work_array, work_zeros
from riata.compute.simd import LANES, empty_lanes
from riata.compute.simd_products import from_lanes, to_lanes
from riata.compute.threads import parallel_map, spans
from riata.matrices.compressed import (
    Compressed,
    add_columns,
    add_cross_products,
    copy_columns,
    fill_columns,
    lane_products,
    predict_rows,
    restrict,
    subtract_columns,
)
from riata.matrices.design import centred_target
from riata.matrices.moments import Moments
from riata.matrices.problem import RowProblem
from riata.matrices.validation import require_finite_sums


def _products(Z: Compressed, residuals: Floats) -> Floats:
    """In groups of lanes."""
    lanes = to_lanes(residuals)
    out = empty_lanes(len(lanes), len(Z.drift))
    shares = spans(Z.starts[-1], 20 * len(lanes) * Z.starts[-1])
    # Each thread gets as many entries, since frequent words come first.
    ends = [*Z.starts.searchsorted([span.start for span in shares]), len(Z.drift)]

    def multiply(span: tuple[int, int]) -> None:
        for group, sums in zip(lanes, out, strict=True):
            lane_products(Z._replace(starts=Z.starts[span[0] :]), group, sums[span[0] : span[1]])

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
        self._stored = Compressed.of(csc)

    @cached_property
    def _by_row(self) -> Compressed:
        return Compressed.of(self.values.tocsr())

    def problem(self, y: Floats, weights: Floats, fit_intercept: bool) -> RowProblem:
        rows, p = np.flatnonzero(weights), self.shape[1]
        place = np.full(self.shape[0], -1)
        place[rows] = np.arange(len(rows))
        roots = np.sqrt(weights[rows])
        target_mean, target = centred_target(y[rows], weights[rows], fit_intercept)
        # Only a column with this many entries can hold half the weight, and be stored in full.
        full = np.diff(self._stored.starts) >= 0.499 * weights.sum() / weights.max()
        room = self.values.nnz + len(rows) * int(full.sum())
        indices = work_array(room // 2 + 1).view(np.uint32)[:room]
        Z = Compressed(np.zeros(p + 1, np.intp), indices, work_array(room), work_array(p))
        sums = work_zeros(3 * p).reshape(3, p)
        restrict(self._stored, place, roots, target, fit_intercept, Z, sums)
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
        places, count, groups = np.full(self.shape[1], -1), len(values), -(-len(values) // LANES)
        places[support] = np.arange(len(support))
        coefs, out = (
            empty_lanes(size, groups).reshape(size, groups * LANES)
            for size in (len(support) + 1, len(rows))
        )
        coefs[:-1, :count], coefs[-1, :count] = values.T, -(values @ centre[support])
        coefs[:, count:] = 0.0
        predict_rows(self._by_row, np.array(rows, np.intp), places, coefs, out)
        return out[:, :count]


class SparseDesign:
    sparse = True

    def __init__(self, stored: Compressed, roots: Floats, centred: bool) -> None:
        self.centred = centred
        self.stored, self.roots = stored, roots
        self.shape = (len(roots), len(stored.drift))

    def columns(self, indices: Ints) -> Floats:
        out = np.empty((len(indices), len(self.roots)))
        fill_columns(self.stored, self.roots, np.ascontiguousarray(indices), out)
        return out

    def row_blocks(self, step: int) -> Iterator[tuple[slice, Floats]]:
        by_row = self.stored.to_scipy(len(self.roots)).tocsr()
        for top in range(0, len(self.roots), step):
            span = slice(top, top + step)
            yield span, by_row[span].toarray() - np.outer(self.roots[span], self.stored.drift)

    def times(self, indices: Ints, values: Floats) -> Floats:
        fitted = -(values @ self.stored.drift[indices]) * self.roots
        add_columns(self.stored, indices.copy(), values.copy(), fitted)
        return fitted

    def products(self, residuals: Floats) -> Floats:
        if len(residuals) == 1:  # lanes would read eight times as much
            return (self._transposed @ residuals[0])[None]
        return from_lanes(_products(self.stored, residuals), len(residuals))

    @cached_property
    def _transposed(self) -> Any:
        return self.stored.to_scipy(len(self.roots)).T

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
            copy_columns(self.design.stored, indices, space, self._size)
            self._size += len(indices)
        self._waiting.clear()
        return space._replace(
            starts=space.starts[: self._size + 1], drift=space.drift[: self._size]
        )

    def gram(self, first: int) -> Floats:
        Z, n = self.stored, len(self.roots)
        by_column, is_full = Z.to_scipy(n), np.diff(Z.starts) > n // 8
        full, thin = np.flatnonzero(is_full), np.flatnonzero(~is_full)
        new_full, new_thin = full[full >= first], thin[thin >= first]
        gram = np.outer(-(self.roots @ self.roots) * Z.drift[first:], Z.drift)
        thin_columns = by_column[:, thin] if len(full) else by_column
        if len(new_thin):  # their products with other thin ones are summed a row at a time
            by_row = Compressed.of(thin_columns.tocsr())
            by_row = by_row._replace(rows=thin.astype(np.uint32)[by_row.rows])
            work = np.diff(Z.starts)[new_thin].sum() * len(by_row.rows) / n
            parallel_map(
                lambda span: add_cross_products(Z, by_row, first, new_thin[span] - first, gram),
                spans(len(new_thin), 4 * work),
            )
        if len(full):
            dense = work_array(len(full), n)
            fill_columns(Z, self.roots, full, dense)
            gram[np.ix_(new_full - first, full)] = dense[len(full) - len(new_full) :] @ dense.T
            # The full columns are centred, so the thin ones need not be.
            crossed, transposed = np.empty((len(full), len(thin))), thin_columns.T
            for products, column in zip(crossed, dense, strict=True):
                products[:] = transposed @ column
            gram[np.ix_(new_full - first, thin)] = crossed[len(full) - len(new_full) :]
            gram[np.ix_(new_thin - first, full)] = crossed[:, len(thin) - len(new_thin) :].T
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
