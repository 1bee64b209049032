"""A rank-revealing triangular factor of the centred, scaled columns, from moments or from rows.

Pivoting splits the columns into a basis and the rest, which are combinations of it. Least squares
is solved on the basis, and the weights are then spread over the rest to have the least norm.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from riata.arrays import Bools, Floats, Ints
from riata.compute.threads import checkpoint, serial_blas
from riata.errors import InputError
from riata.matrices.design import Design
from riata.matrices.moments import Moments
from riata.solvers.least_squares.centred import CentredData

_EPS = np.finfo(np.float64).eps
# A combination of columns is zero if it is this small beside their noise scales.
RANK_TOL = 1000 * _EPS
# The same for squares, which resolve less.
_GRAM_RANK_TOL = 1e-12
# Smaller coefficients in a dependence are rounding. Left in, they would make innocent columns
# inestimable and, across very different units, steer the least-norm answer.
_NEGLIGIBLE = 1e-10
_BLOCK_CELLS = 1 << 17


def noise_scale(spread: Floats, offset: Floats) -> Floats:
    """The spread, raised for a column whose offset is so large that storing it rounded it."""
    return spread + np.abs(offset) * (2 * _EPS / RANK_TOL)


@dataclass(frozen=True)
class PivotedFactor:
    rows: int
    weight: float
    intercept: bool
    mean: Floats  # (p + targets,); zeros without an intercept
    scale: Floats  # (p,)
    order: Ints  # the basis, then the dependent columns; constant ones are left out
    R: Floats  # (rank, len(order)), of the scaled columns in that order
    projected: Floats  # (rank, targets): Q'Y
    rss: Floats  # (targets,)

    @property
    def rank(self) -> int:
        return len(self.R)

    @property
    def basis(self) -> Ints:
        return self.order[: self.rank]

    @property
    def dependent(self) -> Ints:
        return self.order[self.rank :]

    @cached_property
    def _inverse(self) -> Floats:
        square = self.R[:, : self.rank]
        return lapack.dtrtri(square)[0] if self.rank else square

    @cached_property
    def inflation(self) -> float:
        """The basis's variance inflation factors, summed: moments err by about eps times this."""
        return float(np.einsum("ij,ij", self._inverse, self._inverse))

    @cached_property
    def whitener(self) -> Floats:
        """M (p, rank), zero outside the basis, with M M' the inverse of the basis's scatter."""
        M = np.zeros((len(self.scale), self.rank))
        M[self.basis] = self._inverse / self.scale[self.basis, None]
        return M

    @cached_property
    def dependence(self) -> Floats:
        """T, with centred X[:, dependent] = X[:, basis] @ T in original units."""
        T = combinations(self.R[:, : self.rank], self.R[:, self.rank :])
        return T * self.scale[self.dependent] / self.scale[self.basis, None]

    @property
    def root(self) -> Floats:
        """A matrix with the singular values of the centred, weighted X."""
        return self.R * self.scale[self.order]

    def estimable(self) -> tuple[Bools, bool]:
        """Which slopes, and whether the intercept, are the same in every solution."""
        if self.rank == len(self.scale):
            return np.ones(self.rank, dtype=bool), True
        slopes = np.zeros(len(self.scale), dtype=bool)
        slopes[self.basis] = ~self.dependence.any(axis=1)
        mean = self.mean[: len(slopes)]
        left, size = mean.copy(), np.abs(mean) + self.scale / np.sqrt(self.weight)
        left[self.basis] = 0.0
        left[self.dependent] -= mean[self.basis] @ self.dependence
        size[self.dependent] += np.abs(mean[self.basis]) @ np.abs(self.dependence)
        return slopes, bool((np.abs(left) <= _NEGLIGIBLE * size).all())

    def least_norm(self, coefs: Floats) -> Floats:
        """The shortest weights (p, targets) with the same fit as `coefs`, which use the basis.

        Moving z to the dependent columns leaves b - Tz on the basis, so z is a ridge solution:
        (I + T'T)^-1 T'b, or T'(I + TT')^-1 b, whichever is the smaller system.
        """
        if not (self.dependent.size and self.dependence.any()):
            return coefs
        involved = self.dependence.any(axis=1)
        T, b = self.dependence[involved], coefs[self.basis[involved]]
        narrow = T.shape[1] <= len(T)
        stacked = np.vstack([T if narrow else T.T, np.eye(min(T.shape))])
        Q, R, pivots = graded_qr(stacked)
        z = np.empty((T.shape[1], b.shape[1]))
        if narrow:
            z[pivots] = solve_triangular(R, Q[: len(T)].T @ b)
        else:
            z[:] = Q[: len(z)] @ solve_triangular(R, b[pivots], trans="T")
        spread = coefs.copy()
        spread[self.basis[involved]] -= T @ z
        spread[self.dependent] = z
        return spread


def varying(spread: Floats, offset: Floats) -> Ints:
    """The columns whose spread is more than the rounding of their offset."""
    if not np.isfinite(spread).all():
        raise InputError("X contains NaN, infinity, or values too large to square.")
    return np.flatnonzero(spread > RANK_TOL * noise_scale(spread, offset))


def from_moments(moments: Moments, p: int, intercept: bool) -> PivotedFactor:
    """By pivoted Cholesky factorisation, which squares the condition number."""
    scatter, mean = moments.scatter, moments.mean * intercept
    if not intercept:
        scatter = scatter + moments.weight * np.outer(moments.mean, moments.mean)
    scale = np.sqrt(scatter.diagonal()[:p].clip(0))
    order = varying(scale, mean[:p] * np.sqrt(moments.weight))
    R, projected = np.empty((0, 0)), np.empty((0, len(mean) - p))
    if order.size:
        gram = scatter[order][:, order] / np.outer(scale[order], scale[order])
        R, pivots, rank, _ = lapack.dpstrf(gram, tol=_GRAM_RANK_TOL)
        rank = min(rank, moments.rows - intercept)
        R, order = np.triu(R[:rank]), order[pivots - 1]
        products = scatter[order[:rank], p:] / scale[order[:rank], None]
        projected = lapack.dtrtrs(R[:, :rank], products, trans=1)[0]
    rss = (scatter.diagonal()[p:] - (projected**2).sum(axis=0)).clip(0)
    return PivotedFactor(
        moments.rows, moments.weight, intercept, mean, scale, order, R, projected, rss
    )


def reduced_rows(design: Design, targets: Floats) -> Floats:
    """A matrix with the Gram matrix of [A, targets], and no more rows than columns.

    It is the R of a QR factorisation, taken a block of rows at a time, if A is tall.
    """
    rows, width = len(targets), design.shape[1] + targets.shape[1]
    blocks = design.row_blocks(rows if rows <= width else max(256, _BLOCK_CELLS // width))
    tables = (np.hstack([block, targets[span]]) for span, block in blocks)
    if rows <= width:
        return next(tables)
    reduced = np.zeros((width, width), order="F")
    for table in tables:
        checkpoint()
        with serial_blas:  # each panel is too little work to share
            reduced = lapack.dtpqrt(0, min(16, width), reduced, table, overwrite_b=True)[0]
    return reduced


def pivoted_qr(scaled: Floats, tolerance: float, most: int) -> tuple[Floats, Floats, Ints]:
    """Q, R and the order of the columns, cut to the numerical rank, which is at most `most`."""
    Q, R, pivots = qr(scaled, mode="economic", pivoting=True, check_finite=False)
    rank = min(int(np.count_nonzero(np.abs(R.diagonal()) > tolerance)), most)
    return Q[:, :rank], R[:rank], pivots


def graded_qr(matrix: Floats) -> tuple[Floats, Floats, Ints]:
    """Pivoted QR with the largest rows first, which is accurate however much their sizes differ."""
    by_size = np.argsort(-np.abs(matrix).max(axis=1), kind="stable")
    Q, R, pivots = qr(matrix[by_size], mode="economic", pivoting=True, check_finite=False)
    return Q[np.argsort(by_size)], R, pivots


def combinations(triangle: Floats, columns: Floats) -> Floats:
    """T with triangle @ T = columns, for columns scaled to unit size. Rounding becomes zero."""
    T = solve_triangular(triangle, columns, check_finite=False)
    T[np.abs(T) < _NEGLIGIBLE] = 0.0
    return T


def from_rows(data: CentredData) -> PivotedFactor:
    """By pivoted QR, which keeps the digits that the Gram matrix loses."""
    design, mean = data.design, data.mean
    (count, p), weight = design.shape, float(design.roots @ design.roots)
    reduced = reduced_rows(design, data.targets)
    spread, offset = np.linalg.norm(reduced[:, :p], axis=0), mean[:p] * np.sqrt(weight)
    order, scale = varying(spread, offset), noise_scale(spread, offset)
    Q, R, pivots = pivoted_qr(reduced[:, order] / scale[order], RANK_TOL, count - design.centred)
    projected = Q.T @ reduced[:, p:]
    rss = ((reduced[:, p:] - Q @ projected) ** 2).sum(axis=0)
    return PivotedFactor(
        count, weight, design.centred, mean, scale, order[pivots], R, projected, rss
    )
