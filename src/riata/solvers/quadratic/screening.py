"""KKT checks on the columns outside a working set, and a prediction of which will fail them next.

A column's *urgency* is its pull on the residual over the threshold at which it would enter.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.rounding import ROUNDING
from riata.compute.simd import LANES, any_nonzero, larger, load
from riata.matrices.problem import RowProblem
from riata.solvers.penalty import Penalty

_MARGIN = 0.87  # a column this urgent joins the set


class _Watched(NamedTuple):
    penalty: Penalty
    norms: Floats
    outside: Bools
    urgency: Floats
    known: Floats  # the gradient at the latest alpha
    slope: Floats  # its slope in alpha


@subroutine
def _raise_urgency(w: _Watched, j: int, g: float, error: float, alpha: float, noise: float) -> bool:
    up = g + error if w.penalty.upper[j] > 0 else 0.0
    down = error - g if w.penalty.lower[j] < 0 else 0.0
    ratio = max(up, down) / (alpha * w.penalty.l1[j] + noise * w.norms[j] + 1e-300)
    w.urgency[j] = max(w.urgency[j], ratio)
    return ratio > 1


@lean_kernel
def _check(
    w: _Watched, gradients: Floats, radii: Floats, points: Floats, noise: float, violated: Bools
) -> None:
    """`points` holds each lane's alpha, and below it the size of its residual."""
    limits, sizes = _MARGIN * load(points, 0), load(points, 1)
    for j in range(len(gradients)):
        g = load(gradients, j)
        excess = larger(g, 0.0 - g) + radii[j] * sizes - w.penalty.l1[j] * limits
        if w.outside[j] & any_nonzero(larger(excess, 0.0)):
            for t in range(LANES):
                error = radii[j] * points[1, t]
                violated[t] |= _raise_urgency(w, j, gradients[j, t], error, points[0, t], noise)


@lean_kernel
def _remember(w: _Watched, gradients: Floats, lane: int, change: float) -> None:
    for j in range(len(gradients)):
        if change < 0:
            w.slope[j] = (gradients[j, lane] - w.known[j]) * (1 / change)
        w.known[j] = gradients[j, lane]


@lean_kernel
def _predict(w: _Watched, alpha: float, change: float, noise: float, urgent: Ints) -> int:
    count = 0
    for j in range(len(w.known)):
        g = w.known[j] + change * w.slope[j]
        if w.outside[j] & ((abs(g) > _MARGIN * alpha * w.penalty.l1[j]) | (w.urgency[j] > 0)):
            _raise_urgency(w, j, g, 0.0, alpha, noise)
            urgent[count] = j
            count += w.urgency[j] > _MARGIN
    return count


class Screening:
    def __init__(
        self, problem: RowProblem, penalty: Penalty, gradient: Floats, alpha: float
    ) -> None:
        self.design, self.alpha, p = problem.design, alpha, len(problem.norms)
        self.outside = problem.norms > 0
        self.noise = ROUNDING * problem.target_norm  # in a gradient, over its column's norm
        state = (np.zeros(p), gradient.copy(), np.zeros(p))
        self._watched = _Watched(penalty, problem.norms, self.outside, *state)
        self._urgent = np.empty(p, np.intp)

    def violated(self, alphas: Floats, residuals: Floats) -> Bools:
        """For each solution, whether some outside column may break its optimality condition."""
        count = len(alphas)
        if not self.outside.any():
            return np.zeros(count, dtype=bool)
        gradients, radii = self.design.estimates(residuals)
        points = np.zeros((2, len(gradients) * LANES))
        points[:, :count] = alphas, np.sqrt(np.vecdot(residuals, residuals))
        violated = np.zeros((len(gradients), LANES), dtype=bool)
        for group, lanes in enumerate(gradients):
            own = points[:, group * LANES : (group + 1) * LANES].copy()
            _check(self._watched, lanes, radii, own, self.noise, violated[group])
        _remember(self._watched, gradients[-1], (count - 1) % LANES, alphas[-1] - self.alpha)
        self.alpha = alphas[-1]
        return violated.ravel()[:count]

    def most_urgent(self, alpha: float, room: int) -> Ints:
        """The outside columns that were urgent at the last check, or will be at this alpha."""
        watched = self._watched
        count = _predict(watched, alpha, alpha - self.alpha, self.noise, self._urgent)
        urgent = self._urgent[:count].copy()
        if count > room:
            urgent = np.sort(urgent[np.argpartition(-watched.urgency[urgent], room)[:room]])
        watched.urgency[:] = 0.0
        return urgent
