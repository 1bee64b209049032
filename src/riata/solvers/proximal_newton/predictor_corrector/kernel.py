"""At each alpha, predict the model from the last few, and correct it until it is certified.

A *round* evaluates the loss and takes a step. It follows the gradient only in the columns that are
in use or close to it. The others get theirs when the model seems to be finished.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.simd import LANES
from riata.compute.tracing import Formula
from riata.solvers.penalty import Penalty
from riata.solvers.proximal_newton.certificate import Objective, certify, subgradients
from riata.solvers.proximal_newton.predictor_corrector.columns import (
    DenseRows,
    add_gradient,
    evaluate_model,
    take_curvatures,
)
from riata.solvers.proximal_newton.predictor_corrector.secants import OPEN, Secants
from riata.solvers.proximal_newton.predictor_corrector.step import (
    empty_factor,
    take_step,
    update_factor,
)
from riata.solvers.proximal_newton.progress import Fits, Goal
from riata.solvers.proximal_newton.rows.sums import LEAST_DAMPING, LOSS, SQUARES
from riata.solvers.quadratic.active_set_coordinates import piece
from riata.solvers.quadratic.active_set_state import ACTIVE, COLUMNS, NewtonState

_MOST_ROUNDS = 60  # at one alpha; the loop that then takes over is slower, but more patient
_MOST_POINTS = 5  # through which a prediction goes, while no column enters or leaves
_NEAR = 0.98  # of its threshold: a column this close to entering is followed
_FRESH_DIGITS = 3  # that a round gains with a new Hessian
_COLUMNS_PER_ROUND = 10  # a Hessian costs a round for each so many columns


class Run(NamedTuple):
    """A value for each alpha. The first few are those of the models to start from."""

    alphas: Floats
    fits: Fits
    roundings: Floats
    slopes: Floats  # (alphas, rows), or empty if they are not wanted


@subroutine
def _predict(s: NewtonState, run: Run, t: int, points: int) -> None:
    """Continue the polynomial through the last models, as far as each coefficient's breakpoints."""
    alphas, models, m = run.alphas, run.fits.models, s.counts[COLUMNS]
    oldest, onward, last = t - 1, s.direction, models[t - 1]
    while oldest > max(t - points, 0):
        if not alphas[t - 1] - alphas[t] < 3 * (alphas[oldest - 1] - alphas[oldest]):
            break
        oldest -= 1
    for j in range(m):
        s.w[j] = s.previous_w[j] = onward[j] = last[j]
    for k in range(oldest, t - 1):
        share, model = 1.0, models[k]  # Lagrange's basis
        for other in range(oldest, t):
            if other != k:
                share *= (alphas[t] - alphas[other]) / (alphas[k] - alphas[other])
        for j in range(m):
            onward[j] += share * (model[j] - last[j])
    for j in range(m):
        low, high = piece(s, j, alphas[t])
        if low < s.w[j] < high:
            s.w[j] = min(max(onward[j], low), high)


@subroutine
def _list_columns(s: NewtonState, near: float, listed: Ints) -> tuple[int, int]:
    """List the columns in use, then those that would enter at the alpha `near`, then the rest.
    Gives the ends of the first two parts."""
    m, used = s.counts[COLUMNS], 0
    for j in range(m):
        listed[used] = j
        used += (s.w[j] != 0) | (s.status[j] == ACTIVE)
    followed, rest = used, m
    for j in range(m):
        if (s.w[j] == 0) & (s.status[j] != ACTIVE):
            if abs(s.g[j]) < near * s.l1[j]:
                rest -= 1
                listed[rest] = j
            else:
                listed[followed] = j
                followed += 1
    return used, followed


@subroutine
def _cost(s: NewtonState, w: Floats) -> float:
    cost = 0.0
    for j in range(s.counts[COLUMNS]):
        cost += s.l1[j] * abs(w[j]) + 0.5 * s.l2[j] * w[j] * w[j]
    return cost


@subroutine
def _fill_errors(s: NewtonState, alpha: float, followed: Ints) -> float:
    """Leave each subgradient of least size in `slope_error`. Gives the largest, over its norm."""
    penalty, worst = Penalty(s.l1, s.l2, s.lower, s.upper), 0.0
    for j in followed:
        low, high = subgradients(penalty, j, alpha, s.w[j])
        s.slope_error[j] = (min(max(-s.g[j], low), high) + s.g[j]) * (s.norm[j] > 0)
        worst = max(worst, abs(s.slope_error[j]) / (s.norm[j] + 1e-300))
    return worst


@subroutine
def _is_certified(
    problem: Objective, goal: Goal, s: NewtonState, sums: Floats, run: Run, t: int, stalled: bool
) -> bool:
    lenience = 1.0 if stalled else 0.1  # while steps still gain, little of the error is rounding
    found = certify(problem, run.alphas[t], s.w, sums, lenience, goal.violation, s.slope_error)
    objective, gap, violation, rounding = found
    run.fits.objectives[t], run.fits.gaps[t], run.roundings[t] = objective, gap, rounding / lenience
    return gap <= goal.gap and violation <= goal.violation


@lean_kernel
def follow(
    loss: Formula,
    problem: Objective,
    goal: Goal,
    rows: DenseRows,
    s: NewtonState,
    memory: Secants,
    run: Run,
    first: int,
) -> int:
    """Solve from alpha number `first` on. Gives the number of the one that failed, or of them all.

    `rows.sums` must hold the loss of the model before. `s.previous_w` is the best model so far.
    """
    m, sums, listed, best = s.counts[COLUMNS], rows.sums, s.pending, s.previous_w
    damping, points = LEAST_DAMPING, 2
    for t in range(first, len(run.alphas)):
        alpha = run.alphas[t]
        _predict(s, run, t, points)
        ceiling, last_violation, memory.counts[OPEN] = (
            sums[LOSS] + alpha * _cost(s, best),
            np.inf,
            0,
        )
        # Half the margin of the strong rule, which few columns need.
        near = 0.0 if t == first else alpha - (run.alphas[t - 1] - alpha) / 2
        for rounds in range(1, min(_MOST_ROUNDS, goal.max_iter) + 1):
            used, followed = _list_columns(s, near, listed)
            evaluate_model(loss, rows, listed[:followed], used, s.w, s.g)
            objective = sums[LOSS] + alpha * _cost(s, s.w)
            if not objective <= (1 + 1e-10) * ceiling:
                for j in range(m):
                    s.w[j] = best[j] + (s.w[j] - best[j]) / 4
                memory.wasted[0], damping, near = np.inf, min(30 * damping, 1.0), 0.0
                continue
            violation = _fill_errors(s, alpha, listed[:followed]) / np.sqrt(sums[SQUARES])
            # Only the certificate can tell whether a violation that no longer falls is rounding.
            stalled = last_violation / 2 < violation < 1e-7
            settled = stalled or not violation > goal.violation
            if settled and _is_certified(problem, goal, s, sums, run, t, stalled):
                rest = listed[followed:m]
                for j in rest:
                    s.g[j] = 0.0
                add_gradient(rows, rest, (0, len(rows.eta) // LANES), s.g)
                if not len(rest) or _is_certified(problem, goal, s, sums, run, t, stalled):
                    run.fits.rounds[t] = rounds
                    break
                followed = m
            digits = np.log10(last_violation / violation)
            memory.wasted[0] += min(max(1 - digits / _FRESH_DIGITS, 0.0), 1.0)
            if not memory.wasted[0] < 0.5 + used / _COLUMNS_PER_ROUND:
                take_curvatures(loss, rows, damping)
                empty_factor(s, memory)
                damping = max(damping / 10, LEAST_DAMPING)
            ceiling, last_violation, near = objective, violation, _NEAR * alpha
            for j in range(m):
                best[j] = s.w[j]
            update_factor(s, rows, memory, alpha, listed[:followed])
            take_step(s, memory, alpha)
        else:
            return t
        smooth = True
        for j in range(m):
            run.fits.models[t, j] = s.w[j]
            smooth &= (s.w[j] == 0) == (run.fits.models[t - 1, j] == 0)
        points = min(points + 1, _MOST_POINTS) if smooth else 2
        for i in range(run.slopes.shape[1]):
            run.slopes[t, i] = rows.slopes[i]
    return len(run.alphas)
