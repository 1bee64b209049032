"""`riata.path`: arrays in, the exact model at every alpha out."""

import warnings
from typing import Any

import numpy as np

from riata.arrays import as_dense
from riata.compute.threads import limit_threads, serial_blas
from riata.errors import ConvergenceWarning, InputError
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import checked_accuracy
from riata.matrices.validation import (
    checked_offset,
    checked_weights,
    real_numbers,
    require_finite,
    require_switches,
)
from riata.solvers.grid import alpha_grid
from riata.solvers.losses import loss_named
from riata.solvers.penalty import penalty_form
from riata.solvers.proximal_newton.fitting import loss_path
from riata.solvers.samples import RowSample
from riata.solvers.solution import Path


def path(
    X: Any,
    y: Any,
    *,
    loss: str = "squared",
    power: float = 1.5,
    offset: Any = None,
    l1_ratio: float = 1.0,
    alphas: Any = 100,
    eps: float | None = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    positive: bool = False,
    tol: float = 1e-9,
    max_iter: int = 1000,
    n_jobs: int | None = None,
) -> Path:
    """At each alpha, minimise

        weighted mean of loss(y, b + Xw + offset)
            + alpha * sum_j f_j * (l1_ratio * |w_j| + (1 - l1_ratio) * w_j^2 / 2)

    `loss` is half the unit deviance of "squared", "huber", "logistic", "poisson", "gamma" or
    "tweedie", whose `power` is between 1 and 2.

    X is an array (n, p) or a SciPy sparse matrix, and y has n values. `alphas` is a list, which
    is put in falling order, or a count: that many, evenly spaced in the logarithm from the alpha
    that leaves the model empty down to `eps` times it (1e-4 by default, or 1e-2 if p > n).
    The other keywords are those of `riata.ElasticNet`.
    """
    X, y = real_numbers(X, "X"), as_dense(real_numbers(y, "y")).astype(np.float64, copy=False)
    if X.ndim != 2 or 0 in X.shape or y.shape not in (X.shape[:1], (X.shape[0], 1)):
        raise InputError(
            f"X has shape {X.shape} and y has shape {y.shape}. X must have at least one row and "
            "one column, and y one value for each row."
        )
    require_finite(y, "y")
    require_switches(fit_intercept=fit_intercept, standardize=standardize, positive=positive)
    form = penalty_form(
        X.shape[1],
        l1_ratio=l1_ratio,
        standardize=standardize,
        penalty_factor=penalty_factor,
        bounds=bounds,
        positive=positive,
    )
    accuracy, fit_intercept = checked_accuracy(tol, max_iter), bool(fit_intercept)
    chosen, weights = loss_named(loss, power), checked_weights(sample_weight, len(y))
    offset = None if offset is None else checked_offset(offset, len(y))
    y, offset = chosen.checked_target(y.ravel(), weights, offset, fit_intercept)
    sample = RowSample(as_matrix(X), y, weights, offset)
    with limit_threads(n_jobs), serial_blas:
        grid = alpha_grid(sample, form, fit_intercept, alphas, eps, chosen)
        result = loss_path(sample, chosen, form, fit_intercept, grid, accuracy)
    if message := result.shortfall(accuracy):
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result
