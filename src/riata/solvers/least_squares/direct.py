"""Ordinary least squares: minimise the weighted sum of (y - b - Xw)^2.

Rank is decided after centring and scaling. When it is deficient, the answer is the w of least norm
in original units. Each route checks that it may be trusted, and otherwise yields to QR.
"""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np
from scipy.linalg import lapack

from riata.arrays import Floats
from riata.compute import compensated
from riata.matrices.dense_moments import dense_moments
from riata.matrices.design import column_blocks
from riata.matrices.matrix import as_matrix
from riata.matrices.moments import Moments
from riata.matrices.validation import require_finite
from riata.solvers.least_squares import rank_revealing
from riata.solvers.least_squares.centred import centred
from riata.solvers.least_squares.rank_revealing import PivotedFactor

_EPS = np.finfo(np.float64).eps
# Limits on `PivotedFactor.inflation`: moments alone give about 12 digits below the first and 8
# below the second, which is plenty for refinement to build on.
_ACCURATE, _TRUSTED = 1e4, 1e8
_REFINEMENTS = 4
# Problems of up to this many cells are always refined, as it costs so little.
_SMALL_CELLS = 1 << 16
_BLOCK_CELLS = 1 << 18
_MAX_SPARSE_COLUMNS = 4000
_MAX_SPARSE_ROW_GRAM_WORK = 2e9


@dataclass(frozen=True)
class LeastSquares:
    """Standard errors take the weights as precisions, and are NaN where not estimable."""

    coefs: Floats  # (targets, p)
    intercepts: Floats  # (targets,)
    coef_errors: Floats  # (targets, p)
    intercept_errors: Floats  # (targets,)
    # These three are None for a sparse problem so large that it was solved by iteration.
    rank: int | None = None  # of the centred features: the intercept does not count
    residual_df: int | None = None
    root: Floats | None = None  # has the non-zero singular values of the centred, weighted X
    trusted: bool = True  # false if moments were too ill-conditioned to settle rank or weights


def least_squares(
    X: Any, Y: Floats, weights: Floats | None = None, fit_intercept: bool = True
) -> LeastSquares:
    """Fit each column of Y (n, targets) to dense or sparse X (n, p)."""
    n, p = X.shape
    Y = Y.reshape(n, -1)
    if isinstance(X, np.ndarray):
        if n > p:
            return _tall(X, Y, weights, fit_intercept, dense_moments(X, Y, weights))
        require_finite(X, "X")
        fit = _interpolate(X, Y, weights, fit_intercept)
        fit = fit or _interpolate_repeats(X, Y, weights, fit_intercept)
        return fit or _wide(X, Y, weights, fit_intercept)

    from riata.solvers.least_squares.iterative import iterate

    if n > p and p <= _MAX_SPARSE_COLUMNS:
        [moments] = as_matrix(X).moments(Y, weights, [np.arange(n)])
        return _tall(X.tocsr(), Y, weights, fit_intercept, moments)
    X = X.tocsr()
    require_finite(X.data, "X")
    if n * p <= _BLOCK_CELLS:
        return _wide(X, Y, weights, fit_intercept)
    affordable = n * n * p <= _MAX_SPARSE_ROW_GRAM_WORK
    fit = _interpolate(X.tocsc(), Y, weights, fit_intercept) if affordable else None
    return fit or without_errors(*iterate(centred(X, Y, weights, fit_intercept)))


def least_squares_from_moments(
    moments: Moments, n_features: int, fit_intercept: bool = True
) -> LeastSquares:
    """The fit to the rows behind `moments`: `trusted` if that is good to about 8 digits or more.

    Moments cannot tell dependent columns from ones that differ by a millionth, so a fit with any
    is not `trusted`, though it is right if the dependence is exact. Constant columns do no harm.
    """
    factor = rank_revealing.from_moments(moments, n_features, fit_intercept)
    trusted = factor.inflation <= _TRUSTED and not factor.dependent.size
    return replace(_finish(factor, *_solve(factor), factor.rss), trusted=trusted)


def _tall(
    X: Any, Y: Floats, weights: Floats | None, intercept: bool, moments: Moments
) -> LeastSquares:
    p = X.shape[1]
    factor = rank_revealing.from_moments(moments, p, intercept)
    if factor.inflation > _TRUSTED or not dependence_holds(factor, X, weights):
        factor = rank_revealing.from_rows(centred(X, Y, weights, intercept))
    elif (
        factor.inflation <= _ACCURATE
        and len(Y) * p > _SMALL_CELLS
        and (factor.rss >= 1e-6 * (factor.projected**2).sum(axis=0)).all()
    ):
        return _finish(factor, *_solve(factor), factor.rss)
    return _refined(factor, X, Y, weights)


def _wide(X: Any, Y: Floats, weights: Floats | None, intercept: bool) -> LeastSquares:
    return _refined(rank_revealing.from_rows(centred(X, Y, weights, intercept)), X, Y, weights)


def dependence_holds(factor: PivotedFactor, X: Any, weights: Floats | None) -> bool:
    """Whether the rows bear out the dependences that the moments suggest, tried in a random mix."""
    if not factor.dependent.size:
        return True
    p = X.shape[1]
    mix = np.random.default_rng(0).uniform(1, 2, len(factor.dependent))
    null = np.zeros((p, 1))
    null[factor.dependent, 0] = mix / factor.scale[factor.dependent]
    null[factor.basis] = -factor.dependence @ null[factor.dependent]
    zeros = np.zeros((X.shape[0], 1))
    left = compensated.residuals(X, zeros, null, -factor.mean[:p] @ null).sum(axis=1)[0]
    noise = rank_revealing.noise_scale(factor.scale, factor.mean[:p] * np.sqrt(factor.weight))
    size = np.sqrt(left @ (left if weights is None else weights * left))
    return bool(size <= rank_revealing.RANK_TOL * np.linalg.norm(noise * null[:, 0]))


def _solve(factor: PivotedFactor) -> tuple[Floats, Floats]:
    coefs = factor.whitener @ factor.projected
    return coefs, factor.mean[len(coefs) :] - factor.mean[: len(coefs)] @ coefs


def _refined(factor: PivotedFactor, X: Any, Y: Floats, weights: Floats | None) -> LeastSquares:
    """Newton steps whose residuals and gradient are in doubled precision."""
    coefs, intercepts = _solve(factor)
    M, mean, ones = factor.whitener, factor.mean[: len(coefs)], np.ones((len(Y), 1))
    weights = ones[:, 0] if weights is None else weights
    for _ in range(_REFINEMENTS):
        parts = compensated.residuals(X, Y, coefs, intercepts)
        level = parts.sum(axis=1) @ weights / factor.weight * factor.intercept
        parts = compensated.add(parts, -level[:, None])
        rss = parts.sum(axis=1) ** 2 @ weights
        parts *= weights
        total = compensated.correlations(ones, parts)[0] * factor.intercept
        whitened = M.T @ (compensated.correlations(X, parts) - np.outer(mean, total))
        step, rss = M @ whitened, (rss - (whitened**2).sum(axis=0)).clip(0)
        coefs = coefs + step
        intercepts = intercepts + (level + total / factor.weight - mean @ step)
        # The next step would be about eps * inflation times this one.
        if (np.abs(step) * min(factor.inflation, 1e14) <= np.abs(coefs)).all():
            break
    return _finish(factor, coefs, intercepts, rss)


def _finish(factor: PivotedFactor, basic: Floats, intercepts: Floats, rss: Floats) -> LeastSquares:
    """From the solution (p, targets) on the basis to that of least norm, with standard errors."""
    coefs = factor.least_norm(basic)
    M, mean = factor.whitener, factor.mean[: len(coefs)]
    freedom = factor.rows - factor.rank - factor.intercept
    sigma = np.sqrt(rss / freedom) if freedom else np.full(len(rss), np.nan)
    slopes_known, intercept_known = factor.estimable()
    slope_spread = np.where(slopes_known, np.sqrt(np.einsum("ij,ij->i", M, M)), np.nan)
    intercept_spread = np.sqrt(1 / factor.weight + ((mean @ M) ** 2).sum())
    return LeastSquares(
        coefs=coefs.T.copy(),
        intercepts=intercepts - mean @ (coefs - basic),
        coef_errors=np.outer(sigma, slope_spread),
        intercept_errors=sigma
        * (intercept_spread if intercept_known and factor.intercept else np.nan),
        rank=factor.rank,
        residual_df=freedom,
        root=factor.root,
    )


def without_errors(coefs: Floats, intercepts: Floats) -> LeastSquares:
    return LeastSquares(coefs, intercepts, coefs * np.nan, intercepts * np.nan)


def _interpolate(X: Any, Y: Floats, weights: Floats | None, intercept: bool) -> LeastSquares | None:
    """w = X'(XX')^-1 y, or None unless the centred rows are clearly independent.

    Such a fit passes through every row, so all that matters of a weight is that it is positive.
    """
    kept = np.ones(len(Y)) if weights is None else weights[weights > 0]
    positive = None if weights is None else (weights > 0).astype(np.float64)
    design, targets, means, _ = centred(X, Y, positive, intercept)
    n, p = design.shape
    gram, every, mean = np.zeros((n, n)), np.arange(p), means[:p]
    for _, block in column_blocks(design, every):
        gram += block.T @ block
    # Centred rows sum to zero. Adding a constant fills that one null direction and alters no other.
    gram += intercept * gram.trace() / n**2
    norm = np.abs(gram).sum(axis=0).max()
    lower, failed = lapack.dpotrf(gram, lower=True)
    smallest = 0.0 if failed else norm * lapack.dpocon(lower, norm, uplo="L")[0]
    if not smallest > max(1e-11 * norm, n * (4 * _EPS) ** 2 * (mean @ mean)):
        return None

    coefs, left = np.zeros((p, Y.shape[1])), targets.copy()
    for _ in range(_REFINEMENTS):
        dual = lapack.dpotrs(lower, left, lower=True)[0]
        for columns, block in column_blocks(design, every):
            step = block @ dual
            coefs[columns] += step
            left -= block.T @ step
        left -= left.mean(axis=0) * intercept
        if (np.abs(left).max(axis=0) <= 1e-14 * np.abs(targets).max(axis=0)).all():
            break
    root = np.sqrt(kept)[:, None] * (lower - intercept * np.average(lower, axis=0, weights=kept))
    fit = without_errors(coefs.T.copy(), means[p:] - mean @ coefs)
    return replace(fit, rank=n - intercept, residual_df=0, root=root)


def _interpolate_repeats(
    X: np.ndarray, Y: Floats, weights: Floats | None, intercept: bool
) -> LeastSquares | None:
    """`_interpolate` with identical rows pooled into the first, which takes their mean target."""
    weights = np.ones(len(Y)) if weights is None else weights
    seen: dict[bytes, int] = {}
    first = [seen.setdefault(sha256(row.tobytes()).digest(), i) for i, row in enumerate(X)]
    if len(seen) == len(X):
        return None
    pooled, totals = np.zeros(len(Y)), np.zeros_like(Y)
    np.add.at(pooled, first, weights)
    np.add.at(totals, first, weights[:, None] * Y)
    fit = _interpolate(X, totals / np.where(pooled, pooled, 1)[:, None], pooled, intercept)
    return fit and replace(fit, residual_df=int((weights > 0).sum() - (pooled > 0).sum()))
