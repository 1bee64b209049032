"""The objective and its optimality conditions, in plain NumPy and straight from the definition."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Objective:
    X: np.ndarray
    y: np.ndarray
    l1_ratio: float = 1.0
    sample_weight: Any = None
    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: Any = None
    bounds: Any = None

    def __post_init__(self):
        n, p = self.X.shape
        weights = np.ones(n) if self.sample_weight is None else np.asarray(self.sample_weight)
        self.share = weights / weights.sum()
        table = np.column_stack([self.X, self.y]).astype(float)
        if self.fit_intercept:
            table -= table[weights.argmax()].copy()
            table -= self.share @ table
        self.A, self.b = table[:, :-1], table[:, -1]
        self.spread = np.sqrt(self.share @ table**2)
        scale = np.where(self.spread > 0, self.spread, 1.0) if self.standardize else np.ones(p + 1)
        factor = np.ones(p) if self.penalty_factor is None else np.asarray(self.penalty_factor)
        self.l1 = self.l1_ratio * factor * scale[:-1]
        self.l2 = (1 - self.l1_ratio) * factor * scale[:-1] ** 2 / scale[-1]
        self.lower, self.upper = self.bounds or (-np.inf, np.inf)
        self.null = self.spread[-1] ** 2 / 2

    def value(self, alpha, w):
        loss = self.share @ (self.b - self.A @ w) ** 2 / 2
        return loss + alpha * (self.l1 @ np.abs(w) + self.l2 @ w**2 / 2)

    def violation(self, alpha, w):
        """The steepest feasible descent along one column, in standardised units."""
        assert np.all((w >= self.lower) & (w <= self.upper))
        slope = alpha * self.l2 * w - (self.share * (self.b - self.A @ w)) @ self.A
        right = slope + alpha * self.l1 * np.where(w >= 0, 1, -1)
        left = slope + alpha * self.l1 * np.where(w > 0, 1, -1)
        descent = np.maximum(-right * (w < self.upper), left * (w > self.lower)).clip(0)
        size = self.spread[-1] + self.spread[:-1] @ np.abs(w)
        return (descent / np.where(self.spread[:-1] > 0, self.spread[:-1], 1)).max() / (size or 1)

    def check(self, path, tolerance=1e-8):
        for alpha, w, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
            assert self.violation(alpha, w) <= tolerance, alpha
            level = self.share @ (self.y - self.X @ w) if self.fit_intercept else 0.0
            size = np.abs(self.y).max() + np.abs(self.X).max(axis=0) @ np.abs(w)
            assert abs(intercept - level) <= 1e-11 * size
