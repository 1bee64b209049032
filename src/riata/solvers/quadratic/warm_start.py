"""Where an iterative solver starts, and the continuation from there to the alphas asked for.

Like every solver's, the alphas here include the rows' total weight.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats
from riata.matrices.problem import Problem
from riata.solvers.penalty import Penalty

_LONGEST_STEP = 0.6  # from one alpha to the next, as their ratio


class Start(NamedTuple):
    """A feasible point. Vectors have a value for every column."""

    coef: Floats
    gradient: Floats  # A'(y - Aw)
    alpha: float  # the least at which no column that is now zero would enter


def starting_point(problem: Problem, penalty: Penalty, guess: Floats | None) -> Start:
    """The feasible point nearest to `guess`, or to the empty model if that is far better."""
    coef, gradient = penalty.start(), problem.correlations
    if guess is not None and guess.any() and not is_overfull(problem, penalty, guess):
        warm = np.where(problem.norms > 0, np.clip(guess, penalty.lower, penalty.upper), coef)
        used = np.flatnonzero(warm)
        slopes = problem.gradient(used, warm[used])
        # Rounding grows with the largest residual met on the way, so a wild guess is dropped.
        if problem.null - warm @ (problem.correlations + slopes) / 2 <= 100 * problem.null:
            coef, gradient = warm, slopes
    return Start(coef, gradient, entry_alpha(penalty, coef, gradient))


def entry_alpha(penalty: Penalty, coef: Floats, gradient: Floats) -> float:
    """The least alpha at which no column that has yet to leave its start would do so."""
    waiting = (penalty.l1 > 0) & (coef == penalty.start())
    waiting &= np.where(gradient > 0, penalty.upper > coef, penalty.lower < coef)
    return float((np.abs(gradient[waiting]) / penalty.l1[waiting]).max(initial=0.0))


def is_overfull(problem: Problem, penalty: Penalty, coef: Floats) -> bool:
    """Whether a lasso has far more free coefficients than rows, as no optimum needs. An active-set
    method would shed them one at a time, which is slower than starting again."""
    free = (coef != 0) & (coef > penalty.lower) & (coef < penalty.upper)
    return not penalty.l2.any() and int(free.sum()) > problem.rows + 16


def with_waypoints(top: float, alphas: Floats) -> tuple[Floats, Bools]:
    """The falling `alphas` with others between them and `top`, so that few columns enter at once;
    and which of them were asked for."""
    ends = np.maximum(np.minimum(np.concatenate([[top], alphas]), top), 1e-7 * top)
    long = (ends[1:] < _LONGEST_STEP * ends[:-1]).nonzero()[0].tolist()
    if not long:
        return alphas, np.ones(len(alphas), dtype=bool)
    pieces, wanted, done = [], [], 0
    for t in long:
        count = int(np.log(ends[t + 1] / ends[t]) / np.log(_LONGEST_STEP))
        between = ends[t] * (ends[t + 1] / ends[t]) ** (np.arange(1, count + 1) / (count + 1))
        pieces += [alphas[done:t], between]
        wanted += [True] * (t - done) + [False] * count
        done = t
    wanted += [True] * (len(alphas) - done)
    return np.concatenate([*pieces, alphas[done:]]), np.array(wanted)
