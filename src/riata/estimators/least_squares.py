"""Ordinary least squares as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from riata.arrays import Floats
from riata.compute.threads import limit_threads
from riata.estimators.base import LinearModel
from riata.solvers.least_squares.direct import LeastSquares, least_squares, without_errors


class LinearRegression(LinearModel):
    """Least squares, with rank decided after scaling and the least norm when it is deficient.

    X is never modified and the answer is exact, so `copy_X` and `tol` are accepted and unused.

    After `fit`, `standard_errors_` and `intercept_standard_error_` match `coef_` and `intercept_`,
    with NaN where a value is not estimable. `rank_` is that of the centred X. With `positive=True`,
    and for very large sparse X, no factorisation is made: the errors are NaN and `rank_` is None.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-9,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        with limit_threads(self.n_jobs):
            solve = _non_negative if self.positive else least_squares
            fit = solve(X, Y, weights, bool(self.fit_intercept))
        self.coef_ = self._per_target(fit.coefs)
        self.intercept_ = self._per_target(fit.intercepts)
        self.standard_errors_ = self._per_target(fit.coef_errors)
        self.intercept_standard_error_ = self._per_target(fit.intercept_errors)
        self.rank_ = fit.rank
        self.residual_df_ = fit.residual_df
        self._root, self._singular_count = fit.root, min(X.shape)
        return self

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred, weighted X, computed when asked for."""
        if self._root is None:
            raise AttributeError("This fit made no factorisation, so has no singular values.")
        values = np.linalg.svd(self._root, compute_uv=False)[: self.rank_]
        return np.pad(values, (0, self._singular_count - len(values)))


def _non_negative(X: Any, Y: Floats, weights: Floats | None, intercept: bool) -> LeastSquares:
    from riata.solvers.path import path

    fits = [
        path(X, y, alphas=[0.0], positive=True, fit_intercept=intercept, sample_weight=weights)
        for y in Y.T
    ]
    coefs, intercepts = [fit.coefs[0] for fit in fits], [fit.intercepts[0] for fit in fits]
    return without_errors(np.array(coefs), np.array(intercepts))
