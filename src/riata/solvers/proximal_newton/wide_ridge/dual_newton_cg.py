"""Ridge on a sparse matrix with more columns than rows, by truncated Newton on the rows.

Under any loss the optimum is w = D^-1 X'u, where D holds the L2 terms and u is minus the rows'
slopes v. With K = X D^-1 X' and the rows' curvatures H, Newton's step for u + v = 0 solves

    (K + H^-1) du + db = -H^-1 (u + v),        sum(du) = 0,

where db moves the intercept. Conjugate gradients need K only as two products with X. Rows that
share few columns make K nearly diagonal, so with that preconditioner they take a few iterations,
however small alpha is and however much H varies. The answers are guesses, for the loop to certify.
"""

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import checkpoint
from riata.solvers.proximal_newton.rows.held import HeldRows, working_weights
from riata.solvers.proximal_newton.rows.sums import LEAST_DAMPING
from riata.solvers.proximal_newton.task import Task

_FORCING = 0.2  # a step is solved to this share of its residual, and more closely near the end
_MOST_STEPS, _MOST_PRODUCTS = 60, 1500  # at one alpha


class DualRidge:
    """Each alpha starts from the last ones. Every column must have an L2 term, and nothing else."""

    def __init__(self, task: Task, level: float) -> None:
        """`level` is that of the empty model."""
        assert isinstance(task.rows, HeldRows)
        self._task, self._targets, problem = task, task.rows.targets, task.objective
        self._X, self._centre = task.rows.by_rows
        self._inverse = (problem.norms > 0) / np.where(problem.norms > 0, problem.penalty.l2, 1.0)
        squares = type(self._X)((self._X.data**2, self._X.indices, self._X.indptr), self._X.shape)
        self._diagonal = squares @ self._inverse
        # The duals are u / alpha, so that they give the same w at every alpha. `_fitted` is Xw.
        self._duals, self._fitted = np.zeros((2, len(self._targets.y)))
        self._intercept, self._products = level, 0

    def guess(self, alpha: float) -> Floats:
        """The model at this alpha, or an empty array if it is slow to come."""
        (y, weights, offset), loss, self._products = self._targets, self._task.loss, 0
        tolerance = self._task.goal().violation
        for _ in range(_MOST_STEPS):
            checkpoint()
            eta = self._fitted + self._intercept + offset
            slopes = weights * loss.derivatives(y, eta).gradient
            errors, size = alpha * self._duals + slopes, np.linalg.norm(slopes)
            if (error := np.linalg.norm(errors)) <= tolerance * size:
                coef = self._inverse * (self._duals @ self._X)
                return np.append(self._intercept + self._centre @ coef, coef)
            if self._products >= _MOST_PRODUCTS or not error < np.inf:
                break
            curvatures = weights * working_weights(loss, y, eta, LEAST_DAMPING)
            share = min(_FORCING, (error / size) ** 0.5)
            step = self._newton_step(alpha, errors, curvatures, share, tolerance * size / 2)
            length = self._line_search(alpha, eta, *step) if error > 1e-5 * size else 1.0
            self._duals += length * step[0]
            self._fitted += length * step[1]
            self._intercept += length * step[2]
        return np.empty(0)

    def _newton_step(
        self, alpha: float, errors: Floats, curvatures: Floats, share: float, enough: float
    ) -> tuple[Floats, Floats, float]:
        """The changes in the duals, in their fit and in the intercept. The intercept takes the
        residuals' mean, under the preconditioner's weights, which keeps the duals' sum at zero."""
        ridge, residuals = alpha / curvatures, -errors / curvatures
        scales = 1 / (self._diagonal + ridge)
        averaging = self._task.objective.fit_intercept * scales / scales.sum()
        (duals, fitted, direction), intercept = np.zeros((3, len(errors))), 0.0
        first = last = 0.0
        while True:
            mean = averaging @ residuals
            residuals -= mean
            intercept += mean
            energy, change = residuals @ (scales * residuals), fitted + intercept
            first = first or energy
            # A rough step may not even descend. An exact one's slope is minus its curvature.
            curvature = curvatures @ change**2 + alpha * (duals @ fitted)
            close = energy <= share**2 * first and -(errors @ change) >= 0.8 * curvature
            exact = np.linalg.norm(curvatures * residuals) <= enough
            if close or exact or self._products >= _MOST_PRODUCTS:
                return duals, fitted, intercept
            direction = scales * residuals + (energy / last if last else 0.0) * direction
            image = self._X @ (self._inverse * (direction @ self._X))
            length, last = energy / (direction @ (image + ridge * direction)), energy
            duals += length * direction
            fitted += length * image
            residuals -= length * (image + ridge * direction)
            self._products += 1

    def _line_search(
        self, alpha: float, eta: Floats, duals: Floats, fitted: Floats, intercept: float
    ) -> float:
        """Newton's method along the step. Where classes separate, it may go far beyond 1."""
        (y, weights, _), change = self._targets, fitted + intercept
        penalty_slope, penalty_curvature = alpha * (self._fitted @ duals), alpha * (fitted @ duals)
        length, low, high = 1.0, 0.0, np.inf
        for _ in range(30):
            _, slopes, curvatures = self._task.loss.derivatives(y, eta + length * change)
            slope = weights @ (slopes * change) + penalty_slope + length * penalty_curvature
            onward = float(
                length - slope / (weights @ (curvatures * change**2) + penalty_curvature)
            )
            # Far up an exponential, each step is short in eta but the minimum is not near.
            if abs(onward - length) < min(0.05 * length, 0.5 / np.abs(change).max()):
                break
            low, high = (length, high) if slope < 0 else (low, length)
            onward = onward if low < onward < high else (low + high) / 2
            length = min(onward, 3 * length if low else 0.7 * length)
        return length
