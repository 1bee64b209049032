"""A bound from the Newton decrement, for a duality gap that rounding has left above the tolerance.

Correlated columns with little or no penalty get large coefficients that cancel, and `gap` charges
for rounding in proportion to them. Let H be the Hessian of the coefficients that are free to move,
and e the errors of their slopes. The residual after the Newton step H^-1 e is a dual point whose
gap is e'H^-1 e / 2, provided that every other column stays optimal. H's least eigenvalue bounds it.
"""

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.rounding import ROUNDING, gradient_noise
from riata.compute.threads import checkpoint
from riata.matrices.problem import Accuracy, Problem, Solutions
from riata.solvers.penalty import Penalty

_MOST_COLUMNS = 500  # each alpha takes an eigendecomposition


def reviewed(
    problem: Problem,
    penalty: Penalty,
    alphas: Floats,
    support: Ints,
    solutions: Solutions,
    accuracy: Accuracy,
) -> Solutions:
    """`solutions`, with each gap that misses the tolerance bounded again by the curvature."""
    values, gaps, rounds = solutions
    missed = gaps > problem.null * max(accuracy.tol, Accuracy().tol)
    if not missed.any():
        return solutions
    gaps = gaps.copy()
    for t in np.flatnonzero(missed & (rounds < accuracy.max_iter)):
        checkpoint()
        w = np.zeros(len(problem.norms))
        w[support] = values[t]
        gaps[t] = _gap(problem, penalty, alphas[t], w, gaps[t])
    return solutions._replace(gaps=gaps)


def _gap(problem: Problem, penalty: Penalty, alpha: float, w: Floats, known: float) -> float:
    norms, l1, l2, used = problem.norms, alpha * penalty.l1, alpha * penalty.l2, np.flatnonzero(w)
    may_rise, may_fall = (w < penalty.upper) & (norms > 0), (w > penalty.lower) & (norms > 0)
    free = used[(may_rise & may_fall)[used]]
    if not 0 < len(free) <= _MOST_COLUMNS:
        return known
    gradient, noise = problem.gradient(used, w[used]), gradient_noise(problem.target_norm, norms, w)
    hessian = problem.gram_of(free) + np.diag(l2[free])
    scale = 1 / np.sqrt(hessian.diagonal())
    least = np.linalg.eigvalsh(hessian * scale * scale[:, None])[0] - 4 * ROUNDING * len(free)
    if least <= 0:
        # The optimum may lie far along a direction that G cannot resolve, but not below zero.
        loss = problem.null - float(w @ (problem.correlations + gradient)) / 2
        return float(known + max(loss, 0.0) + alpha * penalty.value(w))
    rising = l2 * w - gradient + np.where(w >= 0, l1, -l1)  # the objective's slope on either side
    falling = gradient - l2 * w + np.where(w <= 0, l1, -l1)
    step = np.linalg.norm((np.abs(rising) + noise * norms)[free] * scale) / np.sqrt(least)
    margins = np.minimum(np.where(may_rise, rising, np.inf), np.where(may_fall, falling, np.inf))
    margins[free] = np.inf
    return min(known, float(step**2 / 2)) if (margins >= (step + noise) * norms).all() else known
