"""A penalised least-squares problem in plain NumPy, and its solution by scikit-learn.

Nothing here uses riata's solvers, so that it can be a witness against them.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats
from riata.watcher import Watcher

_EPS = np.finfo(np.float64).eps
_TOLERANCE = 1e-14
_WORK_A_ROUND = 5e8  # multiplications between chances for Ctrl-C and the progress bar
_ROUNDS = 200


class LinearAnswer(NamedTuple):
    intercept: float
    coefs: Floats


@dataclass(frozen=True, eq=False)
class RestatedProblem:
    """mean of (y - b - Xw)^2 / 2  +  sum over penalised j of l1 |s_j w_j| + l2 (s_j w_j)^2 / 2"""

    X: Floats
    y: Floats
    weights: Floats  # of the rows
    intercept: bool
    positive: Bools | bool = False  # which weights may not be negative
    l1: float = 0.0
    l2: float = 0.0
    scales: Floats | float = 1.0
    penalized: Bools | bool = True

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        """The means of [X, y], zero without an intercept, and [X, y] less them."""
        table = np.column_stack([self.X, self.y])
        mean = (table[0] + self.shares @ (table - table[0])) * self.intercept
        return mean, table - mean

    @cached_property
    def spreads(self) -> Floats:
        """The SDs of [X, y]; without an intercept, their root mean squares."""
        return np.sqrt(self.shares @ self._centred[1] ** 2)

    @property
    def unit(self) -> float:
        """The size of the model's values, beside which the weights' effects are judged."""
        return float(self.spreads[-1])

    @property
    def null_objective(self) -> float:
        return self.unit**2 / 2

    def mse(self, answer: LinearAnswer) -> float:
        # From centred columns, or a large offset would swamp the residuals with rounding.
        mean, table = self._centred
        both = np.append(-answer.coefs, 1.0)
        return float(self.shares @ (table @ both + (mean @ both - answer.intercept)) ** 2)

    def mean_loss(self, answer: LinearAnswer) -> float:
        return self.mse(answer) / 2

    def objective(self, answer: LinearAnswer) -> float:
        scaled = answer.coefs * self.scales * self.penalized
        penalty = self.l1 * np.abs(scaled).sum() + self.l2 * scaled @ scaled / 2
        return float(self.mean_loss(answer) + penalty)

    def rounding(self, answer: LinearAnswer) -> float:
        """How far float64 alone may move the objective of this answer."""
        sizes = np.abs(np.append(answer.coefs, 1.0))
        noise, shift = 4 * _EPS * sizes @ self.spreads, 4 * _EPS * sizes @ np.abs(self._centred[0])
        return float(noise * np.sqrt(self.mse(answer)) + (noise + shift) ** 2)

    def solve(self, watcher: Watcher) -> LinearAnswer:
        if not np.any(self.positive):
            return self._solve(watcher, positive=False)
        # scikit-learn bounds every weight or none, so a free one is the difference of two.
        width = self.X.shape[1]
        free = np.flatnonzero(~np.broadcast_to(self.positive, width))
        both = np.append(np.arange(width), free)
        intercept, coefs = replace(
            self,
            X=np.hstack([self.X, -self.X[:, free]]),
            scales=np.broadcast_to(self.scales, width)[both],
            penalized=np.broadcast_to(self.penalized, width)[both],
        )._solve(watcher, positive=True)
        coefs[free] -= coefs[width:]
        return LinearAnswer(intercept, coefs[:width])

    def _solve(self, watcher: Watcher, positive: bool) -> LinearAnswer:
        table = self._centred[1]
        width = self.X.shape[1]
        penalized = np.broadcast_to(self.penalized & (self.l1 + self.l2 > 0), width)
        spreads = np.where(self.spreads[:-1] > 0, self.spreads[:-1], 1.0)
        scales = np.where(penalized, self.scales, spreads)
        # Rows times the root of their share turn the weighted mean into a plain sum of squares.
        table = table * np.sqrt(self.shares)[:, None] / np.append(scales, 1.0)
        free, rest = table[:, :-1][:, ~penalized], table[:, np.append(penalized, True)]
        scaled = np.zeros(width)
        if penalized.any():
            # scikit-learn penalises every column, so the unpenalised are projected out first.
            apart = rest - free @ _least_squares(free, rest).T if free.size else rest
            scaled[penalized] = self._shrunk(apart[:, :-1], apart[:, -1], watcher, positive)
        if free.size:
            remainder = rest @ np.append(-scaled[penalized], 1.0)
            scaled[~penalized] = _least_squares(free, remainder, positive)
        coefs = scaled / scales
        answer = self._with_intercept(coefs)
        if penalized.any() or positive:
            return answer
        # Of the least-squares solutions, the usual choice is the shortest in the original units.
        rank = np.linalg.matrix_rank(free)
        if 0 < rank < width:
            spanned = np.linalg.svd(free, full_matrices=False).Vh[:rank] * scales
            basis = np.linalg.qr(spanned.T).Q
            shortest = self._with_intercept(basis @ (basis.T @ coefs))
            if self.objective(shortest) <= self.objective(answer) + self.rounding(answer):
                return shortest
        return answer

    def _with_intercept(self, coefs: Floats) -> LinearAnswer:
        mean = self._centred[0]
        return LinearAnswer(float(mean[-1] - mean[:-1] @ coefs), coefs)

    def _shrunk(self, Z: Floats, z: Floats, watcher: Watcher, positive: bool) -> Floats:
        """Minimise |z - Zw|^2 / 2 + l1 |w|_1 + l2 |w|^2 / 2."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import ElasticNet, Ridge

        rows, width = Z.shape
        if not self.l1 and not positive:
            return Ridge(self.l2, fit_intercept=False, solver="svd").fit(Z, z).coef_
        if not self.l1:
            stacked = np.vstack([Z, np.sqrt(self.l2) * np.eye(width)])
            return _least_squares(stacked, np.append(z, np.zeros(width)), positive=True)
        sweeps = max(1, int(_WORK_A_ROUND / (width * min(rows, width) + 1000)))
        model = ElasticNet(
            (self.l1 + self.l2) / rows,
            l1_ratio=self.l1 / (self.l1 + self.l2),
            fit_intercept=False,
            positive=positive,
            precompute=Z.T @ Z if rows > width else False,
            tol=_TOLERANCE,
            max_iter=sweeps,
            warm_start=True,
        )
        Z, least = np.asfortranarray(Z), np.inf
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for done in range(_ROUNDS):
                watcher.progress("Solving with scikit-learn", done, _ROUNDS)
                w = model.fit(Z, z).coef_
                value = (
                    np.sum((z - Z @ w) ** 2) / 2 + self.l1 * np.abs(w).sum() + self.l2 * w @ w / 2
                )
                if model.n_iter_ < sweeps or value >= least:
                    break
                least = value
        watcher.progress("Solving with scikit-learn", _ROUNDS, _ROUNDS)
        return w


def _least_squares(Z: Floats, z: Floats, positive: bool = False) -> Floats:
    from sklearn.linear_model import LinearRegression

    # The default cut-off for singular values, 1e-6, would discard real directions.
    cutoff = max(Z.shape) * _EPS
    return LinearRegression(fit_intercept=False, positive=positive, tol=cutoff).fit(Z, z).coef_
