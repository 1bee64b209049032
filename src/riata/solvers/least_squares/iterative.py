"""Least squares by iteration, for sparse matrices too large to factorise."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from riata.arrays import Floats
from riata.errors import ConvergenceWarning
from riata.matrices.sparse import SparseDesign
from riata.solvers.least_squares.centred import CentredData

_TOL = 1e-14
_OUT_OF_ITERATIONS = 7


def iterate(data: CentredData) -> tuple[Floats, Floats]:
    """Coefficients (targets, p) and intercepts by LSQR.

    In original units it converges to the solution of least norm, but all but ignores columns in
    tiny units. A second run, on scaled columns, fits whatever the first has left.
    """
    design, targets, mean, spread = data
    assert isinstance(design, SparseDesign)
    (n, p), roots, drift = design.shape, design.roots, design.stored.drift
    Z = design.stored.to_scipy(n)
    transposed, limit = Z.T, 20 * min(n, p) + 100
    varying = spread > 1e-15 * np.linalg.norm(roots) * np.abs(mean[:p])

    def operator(factors: Floats) -> Any:
        return LinearOperator(
            design.shape,
            matvec=lambda v: Z @ (factors * v) - roots * (drift @ (factors * v)),
            rmatvec=lambda r: factors * (transposed @ r - drift * (roots @ r)),
            dtype=np.float64,
        )

    plain, scaled = varying.astype(np.float64), varying / np.where(varying, spread, 1.0)
    options = {"atol": _TOL, "btol": _TOL, "conlim": 0, "iter_lim": limit}
    coefs = np.empty((targets.shape[1], p))
    for coef, y in zip(coefs, targets.T, strict=True):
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
    return coefs, mean[p:] - coefs @ mean[:p]
