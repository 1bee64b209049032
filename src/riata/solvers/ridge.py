"""Pure ridge at many alphas from one decomposition, of the smaller of A'A and AA'.

A problem may hold one target for each alpha, stacked along a first axis.
"""

from functools import cached_property

import numpy as np

from riata.arrays import Floats
from riata.solvers.active_set import JITTER, ROUNDING
from riata.solvers.design import column_blocks
from riata.solvers.gap import duality_gaps
from riata.solvers.penalty import Penalty
from riata.solvers.problem import GramProblem, RowProblem, Solutions
from riata.solvers.threads import parallel_map, spans

_DOMINANT = 1e6  # times the typical column's share of AA'


class ColumnSpectrum:
    """V such that V'(G + alpha D)V is diagonal for every alpha, with D = diag(l2).

    Whitening G + mu D, for a middling mu, allows zeros in D and columns of any scale.
    """

    def __init__(self, problem: GramProblem, l2: Floats, alphas: Floats) -> None:
        p, mu = len(l2), np.sqrt(alphas.max()) * np.sqrt(alphas.min())
        self.gram = problem.gram[:p, :p]
        diagonal = problem.norms**2 + mu * l2
        scale = np.where(problem.norms > 0, 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1)), 0.0)
        middle = self.gram * scale * scale[:, None]
        middle.flat[:: p + 1] = 1 + JITTER * p
        whitener = scale[:, None] * np.linalg.inv(np.linalg.cholesky(middle)).T
        rooted = np.sqrt(l2)[:, None] * whitener
        penalties, rotation = np.linalg.eigh(rooted.T @ rooted)
        self.basis = whitener @ rotation
        shares = np.clip(mu * penalties, 0.0, 1.0)
        self.inverses = 1 / (1 - shares + np.outer(alphas / mu, shares))  # (alphas, p)

    def solve(self, right: Floats) -> Floats:
        return (right @ self.basis * self.inverses) @ self.basis.T


def ridge_by_columns(problem: GramProblem, penalty: Penalty, alphas: Floats) -> Solutions:
    spectrum, c = ColumnSpectrum(problem, penalty.l2, alphas), problem.correlations
    coefs = spectrum.solve(c)
    coefs += spectrum.solve(c - coefs @ spectrum.gram - np.outer(alphas, penalty.l2) * coefs)
    gradients = c - coefs @ spectrum.gram
    squares = problem.target_norm**2 - np.vecdot(coefs, c + gradients)
    noises = ROUNDING * (problem.target_norm + np.abs(coefs) @ problem.norms)
    gaps = duality_gaps(penalty, problem.norms, alphas, coefs, gradients, squares, noises)
    return Solutions(coefs, gaps, np.ones(len(alphas), np.intp))


class RowSpectrum:
    """K = E diag(eigenvalues) E', where K sums a_j a_j' / l2_j over the ordinary columns.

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
        self.ordinary = np.flatnonzero(ordinary)
        self.apart = np.flatnonzero(~ordinary & (problem.norms > 0))
        self.shares = spans(len(self.ordinary), float(problem.rows) ** 2 * len(l2))

        def add_up(span: slice) -> Floats:
            kernel, own = np.zeros((problem.rows,) * 2), self.ordinary[span]
            for part, columns in column_blocks(design, own):
                columns *= 1 / np.sqrt(l2[own[part], None])
                kernel += columns.T @ columns
            return kernel

        self.kernel = np.sum(parallel_map(add_up, self.shares), axis=0)
        if design.centred:
            # Nothing else has a part along the intercept, so this only keeps K from being singular.
            level = design.roots / np.linalg.norm(design.roots)
            self.kernel += np.outer(level * self.kernel.diagonal().mean(), level)
        self.columns_apart = design.columns(self.apart)

    @classmethod
    def of(cls, problem: RowProblem, l2: Floats) -> "RowSpectrum":
        known = problem.memo.get("spectrum")
        if known is None or not np.array_equal(known.l2, l2):
            known = problem.memo["spectrum"] = cls(problem, l2)
        return known

    @cached_property
    def decomposition(self) -> tuple[Floats, Floats]:
        eigenvalues, vectors = np.linalg.eigh(self.kernel)
        return np.maximum(eigenvalues, 0.0), vectors


def inverse_root(matrix: Floats) -> Floats:
    """M with M M' a generalised inverse of a positive semi-definite matrix of any scaling."""
    scale = 1 / np.sqrt(matrix.diagonal())
    eigenvalues, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    kept = eigenvalues > JITTER * len(matrix)
    return scale[:, None] * vectors[:, kept] / np.sqrt(eigenvalues[kept])


def ridge_by_rows(problem: RowProblem, penalty: Penalty, alphas: Floats) -> Solutions:
    spectrum, l2 = RowSpectrum.of(problem, penalty.l2), penalty.l2
    ordinary, apart, B = spectrum.ordinary, spectrum.apart, spectrum.columns_apart
    right, k = np.vstack([B, problem.target]), len(apart)
    coefs = np.zeros((len(alphas), len(l2)))
    if (alphas == alphas[0]).all():
        shifted = spectrum.kernel + alphas[0] * np.eye(problem.rows)
        # Rounding in K must not decide the sign of an eigenvalue.
        shifted.flat[:: problem.rows + 1] += ROUNDING * spectrum.kernel.diagonal()
        damped = alphas[0] * np.linalg.solve(shifted, right.T).T
        vectors, dampings, basis = None, np.ones((len(alphas), 1)), damped
    else:
        eigenvalues, vectors = spectrum.decomposition
        right = basis = right @ vectors
        dampings = alphas[:, None] / (eigenvalues + alphas[:, None])
    duals = dampings * basis[k:]
    for t, alpha in enumerate(alphas if k else ()):
        damped = dampings[t] * basis[:k]
        root = inverse_root(damped @ right[:k].T + np.diag(alpha * l2[apart]))
        coefs[t, apart] = root @ (right[:k] @ duals[t] @ root)
        duals[t] -= coefs[t, apart] @ damped
    duals = duals if vectors is None else duals @ vectors.T
    scaled = duals / alphas[:, None]

    # K gives the fitted values too, unless its rounding could matter.
    doubts = 4 * ROUNDING * spectrum.kernel.trace() * np.sqrt(np.vecdot(scaled, scaled))
    unsure = np.flatnonzero(doubts > 1e-8 * problem.target_norm)
    fitted, doubts[unsure] = scaled @ spectrum.kernel, 0.0

    def fill(span: slice) -> Floats:
        checked, own = np.zeros((len(unsure), problem.rows)), ordinary[span]
        for part, columns in column_blocks(problem.design, own):
            block, first, last = scaled @ columns.T, own[part][0], own[part][-1]
            block *= 1 / l2[own[part]]
            coefs[:, slice(first, last + 1) if last - first < len(columns) else own[part]] = block
            checked += block[unsure] @ columns
        return checked

    fitted[unsure] = np.sum(parallel_map(fill, spectrum.shares), axis=0)
    # The ordinary columns are optimal for `duals` by construction, so all that they add to the
    # gap is the distance from there to the true residual.
    mismatch = (
        np.linalg.norm(problem.target - fitted - coefs[:, apart] @ B - duals, axis=1) + doubts
    )
    noises = ROUNDING * (problem.target_norm + (np.abs(coefs) @ problem.norms if k else 0 * alphas))
    on_apart = (coefs[:, apart], duals @ B.T, np.vecdot(duals, duals), noises)
    gaps = duality_gaps(penalty.take(apart), problem.norms[apart], alphas, *on_apart)
    return Solutions(coefs, gaps + mismatch**2 / 2, np.ones(len(gaps), np.intp))
