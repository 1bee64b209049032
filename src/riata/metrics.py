"""Scores of predictions, and the textbook penalised losses with their gradients.

`y` and `y_hat` have the same shape. `weights` are a model's coefficients; weights of rows are
`sample_weight`. The gradients are with respect to `weights`, for `y_hat = X @ weights`.
"""

import numpy as np
from numpy.typing import ArrayLike

from riata.arrays import Floats
from riata.errors import InputError
from riata.matrices.validation import checked_weights


def _floats(values: ArrayLike) -> Floats:
    return np.atleast_1d(np.asarray(values, dtype=np.float64))


def _rows(values: ArrayLike) -> Floats:
    """(n, targets), so that a vector and a column never broadcast against each other."""
    array = _floats(values)
    if not array.size:
        raise InputError("There are no values to score.")
    return array.reshape(len(array), -1)


def _errors(y: ArrayLike, y_hat: ArrayLike) -> Floats:
    actual, predicted = _rows(y), _rows(y_hat)
    if actual.shape != predicted.shape:
        raise InputError(
            f"y has shape {np.shape(y)} but the predictions have shape {np.shape(y_hat)}. "
            "Give one prediction for each value."
        )
    return actual - predicted


def _mean(values: Floats, sample_weight: ArrayLike | None) -> Floats:
    return np.average(values, axis=0, weights=checked_weights(sample_weight, len(values)))


def rss(y: ArrayLike, y_hat: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The residual sum of squares."""
    squares = (_errors(y, y_hat) ** 2).sum(axis=1)
    row_weights = checked_weights(sample_weight, len(squares))
    return float(squares.sum() if row_weights is None else row_weights @ squares)


def mse(y: ArrayLike, y_hat: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The mean squared error."""
    return float(_mean(_errors(y, y_hat) ** 2, sample_weight).mean())


def rmse(y: ArrayLike, y_hat: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The root of the mean squared error."""
    return mse(y, y_hat, sample_weight) ** 0.5


def mae(y: ArrayLike, y_hat: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The mean absolute error."""
    return float(_mean(np.abs(_errors(y, y_hat)), sample_weight).mean())


def r2(y: ArrayLike, y_hat: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The share of y's variance explained. A constant y scores 1 if matched exactly, else 0."""
    error = mse(y, y_hat, sample_weight)
    actual = _rows(y)
    row_weights = checked_weights(sample_weight, len(actual))
    # Measured from one of its own values, a constant has a variance of exactly zero.
    shifted = actual - actual[0 if row_weights is None else row_weights.argmax()]
    variance = float(_mean((shifted - _mean(shifted, row_weights)) ** 2, row_weights).mean())
    if variance == 0:
        return float(error == 0)
    return 1 - error / variance


def lp_norm(x: ArrayLike, p: float) -> float:
    """(sum |x|^p)^(1/p); the count of non-zeros for p = 0 and the largest |x| for infinity."""
    if not p >= 0:
        raise InputError(f"p is {p}, but must be at least 0.")
    sizes = np.abs(_floats(x)).ravel()
    if p == 0:
        return float(np.count_nonzero(sizes))
    largest = sizes.max(initial=0.0)
    if not 0 < largest < np.inf:
        return float(largest)
    return float(largest * np.linalg.norm(sizes / largest, p))


def elastic_net_loss(
    y: ArrayLike, y_hat: ArrayLike, weights: ArrayLike, l1: float, l2: float
) -> float:
    """RSS + l1 * sum |w| + l2 * sum w^2."""
    w = _floats(weights)
    return rss(y, y_hat) + float(l1 * np.abs(w).sum() + l2 * (w**2).sum())


def ridge_loss(y: ArrayLike, y_hat: ArrayLike, weights: ArrayLike, lam: float) -> float:
    """RSS + lam * sum w^2."""
    return elastic_net_loss(y, y_hat, weights, 0.0, lam)


def lasso_loss(y: ArrayLike, y_hat: ArrayLike, weights: ArrayLike, lam: float) -> float:
    """RSS + lam * sum |w|."""
    return elastic_net_loss(y, y_hat, weights, lam, 0.0)


def rss_gradient(X: ArrayLike, y: ArrayLike, weights: ArrayLike) -> Floats:
    """-2 X'(y - Xw), in the shape of `weights`."""
    features, w = _rows(X), _floats(weights)
    if features.shape[1] != len(w):
        raise InputError(f"X has {features.shape[1]} columns but there are {len(w)} weights.")
    return (-2 * (features.T @ _errors(y, features @ w))).reshape(w.shape)


def mse_gradient(X: ArrayLike, y: ArrayLike, weights: ArrayLike) -> Floats:
    """The gradient of the mean squared error."""
    return rss_gradient(X, y, weights) / np.size(y)


def elastic_net_gradient(
    X: ArrayLike, y: ArrayLike, weights: ArrayLike, l1: float, l2: float
) -> Floats:
    """The gradient of `elastic_net_loss`, taking the slope of |w| at zero to be zero."""
    w = _floats(weights)
    return rss_gradient(X, y, w) + l1 * np.sign(w) + 2 * l2 * w


def ridge_gradient(X: ArrayLike, y: ArrayLike, weights: ArrayLike, lam: float) -> Floats:
    """The gradient of `ridge_loss`."""
    return elastic_net_gradient(X, y, weights, 0.0, lam)


def lasso_gradient(X: ArrayLike, y: ArrayLike, weights: ArrayLike, lam: float) -> Floats:
    """The gradient of `lasso_loss`, taking the slope of |w| at zero to be zero."""
    return elastic_net_gradient(X, y, weights, lam, 0.0)
