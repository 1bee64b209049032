"""Unpenalised columns that the other unpenalised ones span, such as a full block of levels.

The objective is flat along their dependency, so rounding alone would move the coefficients, without
limit. Holding the redundant ones at zero leaves the same optimal fit.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from riata.arrays import Ints
from riata.compute.rounding import ROUNDING, gradient_noise
from riata.matrices.problem import Problem, Solutions
from riata.solvers.penalty import Penalty

_MOST_FREE = 3000


def without_redundancy(
    problem: Problem, penalty: Penalty, solve: Callable[[Penalty], tuple[Ints, Solutions]]
) -> tuple[Ints, Solutions]:
    free = np.flatnonzero(penalty.unpenalized())
    if len(free) > 1 and len(held := redundant_columns(problem, penalty, free)):
        lower, upper = penalty.lower.copy(), penalty.upper.copy()
        lower[held] = upper[held] = 0.0
        support, solutions = solve(penalty._replace(lower=lower, upper=upper))
        # A column that is only nearly spanned still pulls on the residual.
        w = solutions.values[-1]
        noise = (64 + len(free)) * gradient_noise(problem.target_norm, problem.norms[support], w)
        if (np.abs(problem.gradient(support, w)[held]) <= noise * problem.norms[held]).all():
            return support, solutions
    return solve(penalty)


def redundant_columns(problem: Problem, penalty: Penalty, free: Ints) -> Ints:
    """Those of these unpenalised columns that can be held at zero."""
    return spanned_columns(problem, free[penalty.take(free).unbounded()])


def spanned_columns(problem: Problem, free: Ints) -> Ints:
    """Some of these columns, which the others span."""
    free = free[problem.norms[free] > 0]
    if not 1 < len(free) <= _MOST_FREE:
        return free[:0]
    scaled = problem.gram_of(free) / np.outer(problem.norms[free], problem.norms[free])
    _, order, rank, _ = lapack.dpstrf(scaled, tol=16 * ROUNDING * len(free))
    return free[order[rank:] - 1]
