"""Gradient descent as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from riata.arrays import Floats
from riata.errors import InputError
from riata.estimators.base import LinearModel, warn_of
from riata.matrices.dense_moments import dense_moments
from riata.matrices.moments import Moments
from riata.matrices.sparse import SparseMatrix
from riata.matrices.validation import require_squarable_target
from riata.solvers.gradient_descent.descent import (
    DescentSettings,
    Rows,
    descend,
    unconverged_message,
)
from riata.solvers.least_squares.direct import least_squares

# Sparse data is reduced to its moments, which grow with the square of this.
_MAX_SPARSE_COLUMNS = 5000


class GradientDescentRegressor(LinearModel):
    """`ElasticNet`'s objective, minimised by full-batch proximal gradient descent from zero.

    Descent works on standardised features, which changes its speed and the meaning of
    `learning_rate`, but not the optimum. By default it is accelerated, at a safe rate taken from
    the data. `learning_rate` or `schedule="constant"` gives textbook descent; `"adaptive"` shrinks
    the rate whenever a step fails. It stops after `epochs` (100,000 if None), or once no slope of
    the standardised objective exceeds `tol`. `loss_curve_` is the objective after each epoch.
    """

    def __init__(
        self,
        alpha: float = 0.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        learning_rate: float | None = None,
        epochs: int | None = None,
        schedule: str | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.schedule = schedule
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        settings = DescentSettings(self.learning_rate, self.epochs, self.schedule, self.tol)
        if not 0 <= self.alpha < np.inf:
            raise InputError(f"alpha is {self.alpha}, but must be finite and at least 0.")
        if not 0 <= self.l1_ratio <= 1:
            raise InputError(f"l1_ratio is {self.l1_ratio}, but must be between 0 and 1.")
        X, Y, weights = self._training_data(X, y, sample_weight)
        require_squarable_target(float(np.ptp(Y)))
        n, p = X.shape
        data: Moments | Rows
        if not isinstance(X, np.ndarray):
            if p > _MAX_SPARSE_COLUMNS:
                raise InputError(
                    f"X has {p:,} sparse columns, and gradient descent takes at most "
                    f"{_MAX_SPARSE_COLUMNS:,}. ElasticNet fits the same model at any size."
                )
            [data] = SparseMatrix(X).moments(Y, weights, [np.arange(n)])
        else:
            data = dense_moments(X, Y, weights) if 2 * n > p else (X, Y[:, 0], weights)
        l1 = np.full(p, float(self.alpha * self.l1_ratio))
        l2 = np.full(p, float(self.alpha * (1 - self.l1_ratio)))
        result = descend(data, l1, l2, fit_intercept=bool(self.fit_intercept), settings=settings)
        self.coef_, self.intercept_ = result.coef, result.intercept
        self.loss_curve_, self.n_iter_ = result.loss_curve, result.epochs
        if not result.converged:
            warn_of(unconverged_message(result, *self._exact(X, Y[:, 0], weights)))
        return self

    def _exact(self, X: Any, y: Floats, weights: Floats | None) -> tuple[Floats, float]:
        """The coefficients and intercept that descent is heading for."""
        if self.alpha == 0:
            fit = least_squares(X, y, weights, bool(self.fit_intercept))
            return fit.coefs[0], fit.intercepts[0]
        from riata.solvers.path import path

        exact = path(
            X,
            y,
            alphas=[self.alpha],
            l1_ratio=self.l1_ratio,
            fit_intercept=self.fit_intercept,
            sample_weight=weights,
        )
        return exact.coefs[0], exact.intercepts[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags
