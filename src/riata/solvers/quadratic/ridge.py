"""Direct solvers for pure ridge, which decompose the smaller of A'A and the kernel matrix AA'.

A problem may hold one target for each alpha, stacked along a first axis.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.linalg import lapack

from riata.arrays import Floats, Ints
from riata.compute.lapack import Tridiagonal, factorise, substitute, whiten
from riata.compute.rounding import JITTER, ROUNDING, gradient_noise
from riata.compute.simd import LANES
from riata.compute.threads import checkpoint, parallel_map, spans
from riata.matrices.design import Design, column_blocks
from riata.matrices.problem import GramProblem, Problem, RowProblem, Solutions
from riata.matrices.sparse import SparseDesign
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.duality_gap import duality_gaps
from riata.solvers.thresholds import FEW_COLUMNS, kernel_pays

_DOMINANT = 1e6  # times the typical column's share of AA'
_THIN = 0.1  # the share of rows filled, up to which a sparse product beats a dense one


def is_ridge(penalty: Penalty, alphas: Floats) -> bool:
    return bool(not penalty.l1.any() and alphas.all() and penalty.unbounded().all())


def uses_kernel(problem: Problem, penalty: Penalty, alphas: Floats) -> bool:
    """Whether `ridge_by_rows` takes this problem."""
    on_rows = isinstance(problem, RowProblem) and kernel_pays(problem.rows, problem.design.sparse)
    return on_rows and is_ridge(penalty, alphas)


class Pencil:
    """G + alpha D for every alpha, with D = diag(l2), as F'(I + (alpha / mu - 1) M) F.

    F is the Cholesky factor at a middling alpha, mu. Whitening by it, and not by D, allows zeros in
    D and columns of any scale. M's eigenvalues are the penalty's shares of the curvature at mu.
    """

    def __init__(self, problem: GramProblem, l2: Floats, alphas: Floats) -> None:
        mu, self.columns = np.sqrt(alphas.max()) * np.sqrt(alphas.min()), len(l2)
        self.ratios, self.varying = alphas / mu, np.flatnonzero(problem.norms)
        penalty, p = mu * l2[self.varying], len(self.varying)
        self.scale = 1 / np.sqrt(problem.norms[self.varying] ** 2 + penalty)  # F = R / scale
        self.R = problem.gram_of(self.varying)
        self.R *= self.scale
        self.R *= self.scale[:, None]
        self.R.flat[:: p + 1] = 1 + JITTER * p
        self.M = np.diag(penalty * self.scale**2)  # only its upper triangle holds
        if not factorise(self.R):
            raise np.linalg.LinAlgError("The Gram matrix is not positive semi-definite.")
        whiten(self.M, self.R)

    def spectrum(self) -> tuple[Floats, Floats]:
        """V such that every V'(G + alpha D)V is diagonal, and those diagonals' reciprocals."""
        shares, vectors = np.linalg.eigh(self.M, "U")
        basis, rows = np.zeros((self.columns, len(shares))), vectors.T.copy()
        substitute(self.R, rows)
        basis[self.varying] = (rows * self.scale).T
        shares = shares.clip(0.0, 1.0)
        return basis, 1 / (1 - shares + self.ratios[:, None] * shares)

    def solver(self) -> Callable[[Floats], Floats]:
        """The function from b, or from a row b for each alpha, to the rows (G + alpha D)^-1 b."""
        if len(self.varying) <= FEW_COLUMNS:
            basis, inverses = self.spectrum()
            return lambda right: (right @ basis * inverses) @ basis.T
        return partial(self._solve, Tridiagonal(self.M))

    def _solve(self, reduced: Tridiagonal, right: Floats) -> Floats:
        rows = np.atleast_2d(right).take(self.varying, axis=1) * self.scale
        substitute(self.R, rows, transposed=True)
        reduced.rotate(rows, transposed=True)
        rows = np.broadcast_to(rows, (len(self.ratios), len(self.varying))).copy()
        reduced.solve_shifted(self.ratios - 1, rows)
        reduced.rotate(rows)
        substitute(self.R, rows)
        coefs = np.zeros((len(rows), self.columns))
        coefs[:, self.varying] = rows * self.scale
        return coefs


def ridge_by_columns(problem: GramProblem, penalty: Penalty, alphas: Floats) -> Solutions:
    """A solution that has lost digits gets an infinite gap."""
    solve, c = Pencil(problem, penalty.l2, alphas).solver(), problem.correlations
    coefs = solve(c)
    errors = problem.gradients(coefs) - np.outer(alphas, penalty.l2) * coefs
    corrections = solve(errors)
    coefs += corrections
    solutions = _certified(problem, penalty, alphas, coefs)
    # One step of iterative refinement squares the relative error, which must then be negligible.
    solutions.gaps[np.abs(np.vecdot(corrections, errors)) > 1e-13 * np.vecdot(coefs, c)] = np.inf
    return solutions


def ridge_by_cholesky(problem: GramProblem, penalty: Penalty, alphas: Floats) -> Solutions:
    """One factorisation for each alpha. If the matrix is singular, the gap is infinite."""
    p, constant = len(penalty.l2), problem.norms == 0
    coefs, singular = np.zeros((len(alphas), p)), np.zeros(len(alphas), dtype=bool)
    for t, alpha in enumerate(alphas):
        checkpoint()
        hessian = problem.gram[:p, :p].copy()
        diagonal = hessian.flat[:: p + 1] = problem.norms**2 + alpha * penalty.l2 + constant
        factor, failed = hessian.T, not factorise(hessian)
        singular[t] = failed or (factor.diagonal() ** 2 < 10 * JITTER * diagonal).any()
        if not singular[t]:
            coefs[t] = lapack.dpotrs(factor, problem.correlations, lower=True)[0] * ~constant
    solutions = _certified(problem, penalty, alphas, coefs)
    solutions.gaps[singular] = np.inf
    return solutions


def _certified(problem: GramProblem, penalty: Penalty, alphas: Floats, coefs: Floats) -> Solutions:
    gradients = problem.gradients(coefs)
    squares = problem.target_norm**2 - np.vecdot(coefs, problem.correlations + gradients)
    noises = gradient_noise(problem.target_norm, problem.norms, coefs)
    gaps = duality_gaps(penalty, problem.norms, alphas, coefs, gradients, squares, noises)
    return Solutions(coefs, gaps, np.ones(len(alphas), np.intp))


class _DenseGroup:
    """Some of the columns in K, read a block at a time."""

    def __init__(self, design: Design, indices: Ints, l2: Floats) -> None:
        self.design, self.indices, self.l2 = design, indices, l2[indices]

    def kernel(self) -> Floats:
        kernel = np.zeros((self.design.shape[0],) * 2)
        for part, columns in column_blocks(self.design, self.indices):
            columns *= 1 / np.sqrt(self.l2[part, None])
            kernel += columns.T @ columns
        return kernel

    def fill(self, coefs: Floats, duals: Floats, checked: Ints) -> Floats:
        """Set these columns of `coefs` to a_j'u / l2_j for each row u of `duals`, and return
        their part of Aw in the `checked` rows."""
        fitted = np.zeros((len(checked), duals.shape[1]))
        for part, columns in column_blocks(self.design, self.indices):
            block, own = duals @ columns.T, self.indices[part]
            block *= 1 / self.l2[part]
            adjacent = own[-1] - own[0] < len(own)  # a slice is much quicker to assign to
            coefs[:, slice(own[0], own[-1] + 1) if adjacent else own] = block
            if len(checked):
                fitted += block[checked] @ columns
        return fitted


class _SparseGroup:
    """The same for columns with few entries, at a cost that depends only on those."""

    def __init__(self, design: SparseDesign, indices: Ints, l2: Floats) -> None:
        self.columns, self.indices, self.l2 = design.selection(indices), indices, l2[indices]

    def kernel(self) -> Floats:
        return self.columns.kernel(1 / self.l2)

    def fill(self, coefs: Floats, duals: Floats, checked: Ints) -> Floats:
        levels, drift = duals @ self.columns.roots, self.columns.stored.drift
        for top in range(0, len(duals), LANES):
            run = slice(top, top + LANES)
            products = self.columns.products(duals[run]) - np.outer(levels[run], drift)
            coefs[run, self.indices] = products / self.l2
        return self.columns.combine(coefs[checked[:, None], self.indices])


class RowKernel:
    """The matrix K that sums a_j a_j' / l2_j over the ordinary columns.

    The residual is alpha (K + alpha I)^-1 (y - Bv). B holds the columns kept `apart`: those with
    no penalty, and those so large that they would round the others out of K.
    """

    def __init__(self, problem: RowProblem, l2: Floats) -> None:
        self.l2, design = l2, problem.design
        ordinary = (l2 > 0) & (problem.norms > 0)
        shares = problem.norms**2 / np.where(ordinary, l2, np.inf)
        if ordinary.any():
            dominant = shares > _DOMINANT * np.median(shares[ordinary])
            ordinary &= ~dominant | (dominant.sum() > problem.rows)
        self.apart = np.flatnonzero(~ordinary & (problem.norms > 0))
        self.groups: list[_DenseGroup | _SparseGroup] = []
        if isinstance(design, SparseDesign):
            thin = ordinary & (np.diff(design.stored.starts) <= _THIN * problem.rows)
            self.groups.append(_SparseGroup(design, np.flatnonzero(thin), l2))
            ordinary &= ~thin
        full = np.flatnonzero(ordinary)
        for span in spans(len(full), float(problem.rows) ** 2 * len(full)):
            self.groups.append(_DenseGroup(design, full[span], l2))
        self.matrix, *others = parallel_map(lambda group: group.kernel(), self.groups)
        for other in others:
            self.matrix += other
        if design.centred:
            # Nothing else has a part along the intercept, so this only keeps K from being singular.
            level = design.roots / np.linalg.norm(design.roots)
            self.matrix += np.outer(level * self.matrix.diagonal().mean(), level)
        self.columns_apart = design.columns(self.apart)

    @classmethod
    def of(cls, problem: RowProblem, l2: Floats) -> "RowKernel":
        return problem.derived(("kernel", l2.tobytes()), lambda: cls(problem, l2), shared=True)

    @cached_property
    def reduced(self) -> Tridiagonal:
        return Tridiagonal(self.matrix.copy())


def inverse_root(matrix: Floats) -> Floats:
    """M with M M' a generalised inverse of a positive semi-definite matrix of any scaling."""
    scale = 1 / np.sqrt(matrix.diagonal())
    eigenvalues, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    kept = eigenvalues > JITTER * len(matrix)
    return scale[:, None] * vectors[:, kept] / np.sqrt(eigenvalues[kept])


def ridge_by_rows(problem: RowProblem, penalty: Penalty, alphas: Floats) -> Solutions:
    kernel, l2 = RowKernel.of(problem, penalty.l2), penalty.l2
    apart, B = kernel.apart, kernel.columns_apart
    right, k = np.vstack([B, problem.target]), len(apart)
    coefs = np.zeros((len(alphas), len(l2)))
    reduced = None if (alphas == alphas[0]).all() else kernel.reduced
    if reduced:
        reduced.rotate(right, transposed=True)
    else:
        shifted = kernel.matrix + alphas[0] * np.eye(problem.rows)
        # Rounding in K must not decide the sign of an eigenvalue.
        shifted.flat[:: problem.rows + 1] += ROUNDING * kernel.matrix.diagonal()
        same = alphas[0] * np.linalg.solve(shifted, right.T).T

    def damped(rows: slice, at: Floats) -> Floats:
        """alpha (K + alpha I)^-1 times these rows of `right`, each at its own alpha."""
        out = np.broadcast_to((right if reduced else same)[rows], (len(at), problem.rows)).copy()
        if reduced:
            reduced.solve_shifted(1 / at, out)
        return out

    duals = damped(slice(k, None), alphas)
    for t, alpha in enumerate(alphas if k else ()):
        images = damped(slice(k), np.full(k, alpha))
        root = inverse_root(images @ right[:k].T + np.diag(alpha * l2[apart]))
        coefs[t, apart] = root @ (right[:k] @ duals[t] @ root)
        duals[t] -= coefs[t, apart] @ images
    if reduced:
        reduced.rotate(duals)
    scaled = duals / alphas[:, None]

    # K gives the fitted values too, unless its rounding could matter.
    doubts = 4 * ROUNDING * kernel.matrix.trace() * np.sqrt(np.vecdot(scaled, scaled))
    unsure = np.flatnonzero(doubts > 1e-8 * problem.target_norm)
    fitted, doubts[unsure] = scaled @ kernel.matrix, 0.0
    parts = parallel_map(lambda group: group.fill(coefs, scaled, unsure), kernel.groups)
    fitted[unsure] = np.sum(parts, axis=0)
    # The ordinary columns are optimal for `duals` by construction, so all that they add to the
    # gap is the distance from there to the true residual.
    mismatch = (
        np.linalg.norm(problem.target - fitted - coefs[:, apart] @ B - duals, axis=1) + doubts
    )
    noises = gradient_noise(problem.target_norm, problem.norms, coefs) if k else 0 * alphas
    on_apart = (coefs[:, apart], duals @ B.T, np.vecdot(duals, duals), noises)
    gaps = duality_gaps(penalty.take(apart), problem.norms[apart], alphas, *on_apart)
    return Solutions(coefs, gaps + mismatch**2 / 2, np.ones(len(gaps), np.intp))
