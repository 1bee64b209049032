"""Least squares by iteration, for sparse matrices too large to factorise."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from riata.arrays import Floats
from riata.errors import ConvergenceWarning

_TOL = 1e-14
_OUT_OF_ITERATIONS = 7


def _shifted(table: Any, weights: Floats) -> tuple[Any, Floats]:
    """`table` with its mostly filled columns centred, and the shift.

    Any other column's squared mean is below its variance, so its raw sums do not cancel.
    """
    table = sparse.csr_array(table, dtype=np.float64)
    share = weights / weights.sum()
    shift = np.where(share @ (table != 0) > 0.5, share @ table, 0.0)
    return table - sparse.csr_array(np.ones((len(weights), 1))) @ sparse.csr_array([shift]), shift


def iterate(X: Any, Y: Floats, weights: Floats | None, intercept: bool) -> tuple[Floats, Floats]:
    """Coefficients (targets, p) and intercepts by LSQR.

    In original units it converges to the solution of least norm, but all but ignores columns in
    tiny units. A second run, on scaled columns, fits whatever the first has left.
    """
    weights = np.ones(len(Y)) if weights is None else weights
    X, shift = _shifted(X, weights) if intercept else (X.astype(np.float64), 0.0)
    total, root = weights.sum(), np.sqrt(weights)
    mean, y_mean = intercept * (weights @ X) / total, intercept * (weights @ Y) / total
    spread = np.sqrt((weights @ X.power(2) - total * mean**2).clip(0))
    varying = spread > 1e-15 * np.sqrt(total) * np.abs(shift)
    transposed, limit = X.T, 20 * min(X.shape) + 100

    def operator(factors: Floats) -> Any:
        return LinearOperator(
            X.shape,
            matvec=lambda v: root * (X @ (factors * v) - mean @ (factors * v)),
            rmatvec=lambda r: factors * (transposed @ (root * r) - mean * (root @ r)),
            dtype=np.float64,
        )

    plain, scaled = varying.astype(np.float64), varying / np.where(varying, spread, 1.0)
    options = {"atol": _TOL, "btol": _TOL, "conlim": 0, "iter_lim": limit}
    coefs = np.empty((Y.shape[1], X.shape[1]))
    for coef, y in zip(coefs, root * (Y - y_mean).T, strict=True):
        first = lsqr(operator(plain), y, **options)[0]
        solution, outcome = lsqr(operator(scaled), y, x0=first * spread, **options)[:2]
        coef[:] = solution * scaled
        if outcome == _OUT_OF_ITERATIONS:
            warnings.warn(
                f"Sparse least squares has not converged after {limit:,} iterations, as the "
                "columns are nearly dependent. A small ridge penalty would settle it.",
                ConvergenceWarning,
                stacklevel=2,
            )
    return coefs, y_mean - coefs @ (mean + shift)
