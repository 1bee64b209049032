"""Objectives and duality gaps of generalised linear models, in plain NumPy from the definitions.

Tweedie's power is 1.5, where its conjugate has a closed form. The benchmarks judge by these too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, xlogy


def make_target(loss, signal, rng):
    """A target of the loss's kind, whose linear predictor is `signal`."""
    if loss == "logistic":
        return (rng.random(len(signal)) < expit(signal)) * 1.0
    if loss == "huber":
        return signal + rng.standard_cauchy(len(signal))
    counts = rng.poisson(np.exp(signal)) * 1.0
    amounts = {"poisson": counts, "gamma": rng.gamma(2, np.exp(signal) / 2)}
    return amounts.get(loss, rng.gamma(counts + 1e-300, 1.0) * (counts > 0))


def losses_and_slopes(loss, y, eta, threshold=np.nan):
    if loss == "logistic":
        return np.logaddexp(0, eta) - y * eta, expit(eta) - y
    if loss == "huber":
        r, d = np.abs(eta - y), threshold
        return np.where(r < d, r**2 / 2, d * r - d**2 / 2), (eta - y).clip(-d, d)
    m = np.exp(eta)
    if loss == "poisson":
        return xlogy(y, y / m) - y + m, m - y
    if loss == "gamma":
        return y / m - np.log(y / m) - 1, 1 - y / m
    return 2 * (m**0.5 + y / m**0.5 - 2 * y**0.5), m**0.5 - y / m**0.5


def conjugates(loss, y, v):
    if loss == "logistic":
        return xlogy(y + v, y + v) + xlogy(1 - y - v, 1 - y - v)
    if loss == "huber":
        return v * y + v**2 / 2
    if loss == "poisson":
        return xlogy(y + v, y + v) - v - xlogy(y, y)
    if loss == "gamma":
        return v * np.log(y) + xlogy(1 - v, 1 - v) + v
    root = np.sqrt(v**2 + 4 * y)
    return 2 * xlogy(v, (v + root) / 2) - 2 * root + 4 * y**0.5


@dataclass
class Glm:
    X: np.ndarray
    y: np.ndarray
    loss: str
    l1_ratio: float = 1.0
    sample_weight: Any = None
    offset: Any = 0.0
    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: Any = 1.0
    bounds: Any = (-np.inf, np.inf)
    threshold: float = np.nan  # Huber's

    def __post_init__(self):
        weights = np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight
        self.share = weights / weights.sum()
        self.A = self.X - self.share @ self.X * self.fit_intercept
        self.spread = np.sqrt(self.share @ self.A**2)
        scale = np.where(self.standardize & (self.spread > 0), self.spread, 1.0)
        self.l1 = self.l1_ratio * self.penalty_factor * scale
        self.l2 = (1 - self.l1_ratio) * self.penalty_factor * scale**2
        if self.loss == "huber" and self.standardize:
            y = self.y - self.offset
            self.l2 /= np.sqrt(self.share @ (y - self.share @ y * self.fit_intercept) ** 2)

    def losses_and_slopes(self, eta):
        return losses_and_slopes(self.loss, self.y, eta, self.threshold)

    def value(self, alpha, w, intercept):
        losses, _ = self.losses_and_slopes(self.X @ w + intercept + self.offset)
        return self.share @ losses + alpha * (self.l1 @ np.abs(w) + self.l2 @ w**2 / 2)

    def violation(self, alpha, w, intercept):
        """The steepest feasible descent along the intercept or one standardised column."""
        lower, upper = self.bounds
        assert np.all((w >= lower) & (w <= upper))
        _, v = self.losses_and_slopes(self.X @ w + intercept + self.offset)
        slope = alpha * self.l2 * w + (self.share * v) @ self.A
        right = slope + alpha * self.l1 * np.where(w >= 0, 1, -1)
        left = slope + alpha * self.l1 * np.where(w > 0, 1, -1)
        descent = np.maximum(-right * (w < upper), left * (w > lower)).clip(0)
        along_columns = (descent / np.where(self.spread > 0, self.spread, 1)).max()
        return max(along_columns, abs(self.share @ v) * self.fit_intercept)

    def gap(self, alpha, w, intercept):
        """Primal minus dual, for a model with every column penalised and no bounds."""
        _, v = self.losses_and_slopes(self.X @ w + intercept + self.offset)
        up, down = self.share @ v.clip(0), -self.share @ v.clip(max=0)
        if self.fit_intercept:  # then a dual point sums to zero
            v = v * np.where(v > 0, min(down / up, 1), min(up / down, 1))
        pull = np.abs((self.share * v) @ self.A)
        if self.l1_ratio == 1:
            v, conjugate = v / max((pull / (alpha * self.l1)).max(), 1), 0.0
        else:
            conjugate = ((pull - alpha * self.l1).clip(0) ** 2 / (2 * alpha * self.l2)).sum()
        dual = self.share @ (v * self.offset - conjugates(self.loss, self.y, v)) - conjugate
        return self.value(alpha, w, intercept) - dual

    def check(self, path, tolerance=1e-8):
        assert path.gaps.max() <= 1e-9
        for model in zip(path.alphas, path.coefs, path.intercepts, strict=True):
            assert self.violation(*model) <= tolerance, model[0]
