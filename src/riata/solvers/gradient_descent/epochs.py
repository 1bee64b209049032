"""The compiled inner loop of proximal gradient descent.

A point holds the scaled weights v and, last, the intercept. With G, c and s the centred mean
products of features and target, and e = mean . point - target_mean the mean error, the mean squared
error is s - 2 c.v + v.Gv + e^2. With e apart, large means cause no cancellation.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import lean_kernel, subroutine

ACCELERATED, CONSTANT, ADAPTIVE = range(3)
RUNNING, CONVERGED, STALLED, DIVERGED = range(4)
_LOSS, _COUNTER = range(2)
# An adaptive step must gain this share of |step|^2 / rate. Were any gain enough, the rate could
# settle just under the limit of stability, where steps swing to and fro for ever.
_SUFFICIENT_DECREASE = 0.01


class ScaledObjective(NamedTuple):
    matrix: Floats  # G, or if `factored` the rows Z whose Z'Z is G
    factored: bool
    target_products: Floats
    target_square: float
    target_mean: float
    # The rest have an entry for the intercept too.
    mean: Floats
    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    units: Floats  # what each slope is divided by to be that of a standardised feature


class StepRule(NamedTuple):
    method: int
    rate: float
    safe_rate: float
    tol: float


class DescentState(NamedTuple):
    """Gradients are of the centred loss and the L2 term, with e as their last entry."""

    point: Floats
    gradient: Floats
    previous: Floats
    previous_gradient: Floats
    trial: Floats
    trial_gradient: Floats
    scalars: Floats  # the loss, and t: epochs since momentum restarted, or failures, plus one


def start(problem: ScaledObjective, point: Floats) -> DescentState:
    gradient = np.empty_like(point)
    scalars = np.array([_evaluate(problem, point, gradient), 1.0])
    copies = point.copy(), gradient.copy(), point.copy(), gradient.copy()
    return DescentState(point, gradient, *copies, scalars)


@lean_kernel
def _evaluate(problem: ScaledObjective, point: Floats, gradient: Floats) -> float:
    """The objective at `point`; fills in its gradient."""
    matrix, products = problem.matrix, problem.target_products
    p = len(products)
    for j in range(p):
        gradient[j] = 0.0
    for i in range(len(matrix)):
        total = 0.0
        for j in range(p):
            total += matrix[i, j] * point[j]
        if problem.factored:
            for j in range(p):
                gradient[j] += total * matrix[i, j]
        else:
            gradient[i] = total
    error = problem.mean[p] * point[p] - problem.target_mean
    square, penalty = problem.target_square, 0.0
    for j in range(p):
        error += problem.mean[j] * point[j]
        square += point[j] * (gradient[j] - 2 * products[j])
        penalty += problem.l1[j] * abs(point[j]) + problem.l2[j] * point[j] ** 2 / 2
        gradient[j] += problem.l2[j] * point[j] - products[j]
    gradient[p] = error
    return (abs(square) + error**2) / 2 + penalty


@lean_kernel
def kkt_violation(problem: ScaledObjective, point: Floats, gradient: Floats) -> float:
    """The largest violation of the KKT conditions, on centred and standardised features."""
    p = len(point) - 1
    worst = abs(gradient[p]) - 1e-13 * abs(problem.target_mean)
    for j in range(p):
        l1 = problem.l1[j]
        if point[j] < problem.upper[j]:
            worst = max(worst, -(gradient[j] + (l1 if point[j] >= 0 else -l1)) / problem.units[j])
        if point[j] > problem.lower[j]:
            worst = max(worst, (gradient[j] + (l1 if point[j] > 0 else -l1)) / problem.units[j])
    return worst


@subroutine
def _partial_derivative(mean: Floats, gradient: Floats, j: int) -> float:
    """Entry j of the full gradient: that of the centred loss, plus the mean error's term."""
    return mean[j] * gradient[-1] + (gradient[j] if j < len(mean) - 1 else 0.0)


@lean_kernel
def advance(
    problem: ScaledObjective, rule: StepRule, state: DescentState, losses: Floats
) -> tuple[int, int]:
    """Run up to len(losses) epochs. Returns how many were run, and how they ended."""
    point, gradient, previous, previous_gradient, trial, trial_gradient, scalars = state
    mean, l1 = problem.mean, problem.l1
    done = 0
    while done < len(losses):
        t = scalars[_COUNTER]
        rate = rule.rate / t if rule.method == ADAPTIVE else rule.rate
        momentum = (t - 1) / (t + 2) if rule.method == ACCELERATED else 0.0
        uphill = 0.0
        for j in range(len(point)):
            # The gradient is linear, so it extrapolates with the point.
            ahead = point[j] + momentum * (point[j] - previous[j])
            slope = _partial_derivative(mean, gradient, j)
            slope += momentum * (slope - _partial_derivative(mean, previous_gradient, j))
            moved = ahead - rate * slope
            moved -= min(max(moved, -rate * l1[j]), rate * l1[j])
            trial[j] = min(max(moved, problem.lower[j]), problem.upper[j])
            uphill += (ahead - trial[j]) * (trial[j] - point[j])
        loss = _evaluate(problem, trial, trial_gradient)

        # The trapezoid rule is exact on a quadratic. Subtracting two losses would cancel.
        change = length = curvature = 0.0
        for j in range(len(point)):
            step = trial[j] - point[j]
            before, after = (
                _partial_derivative(mean, gradient, j),
                _partial_derivative(mean, trial_gradient, j),
            )
            change += step * (before + after) / 2 + l1[j] * (abs(trial[j]) - abs(point[j]))
            length += step * step
            curvature += step * (after - before)

        if rule.method == ACCELERATED:
            # Restart the momentum when the step goes against the gradient.
            scalars[_COUNTER] = 1.0 if uphill > 0 or length == 0 else t + 1
        elif rule.method == CONSTANT:
            if rate > 2 * rule.safe_rate and not change <= 1e-12 * scalars[_LOSS]:
                return done, DIVERGED
        elif np.isfinite(change) and change <= -_SUFFICIENT_DECREASE * length / rate:
            loss = min(loss, scalars[_LOSS])
        elif rate <= rule.safe_rate:
            # Only rounding can make a safe step fail.
            losses[done] = scalars[_LOSS]
            return done + 1, STALLED
        else:
            # Skip the values of t that the curvature along this step shows would fail too.
            needed = np.ceil(rule.rate * (curvature / length) / (2 - 2 * _SUFFICIENT_DECREASE))
            if not np.isfinite(needed):
                needed = min(1e6 * t, 1e308)
            scalars[_COUNTER] = max(np.floor(t * 1.001) + 1, needed)
            continue

        for j in range(len(point)):
            previous[j], previous_gradient[j] = point[j], gradient[j]
            point[j], gradient[j] = trial[j], trial_gradient[j]
        losses[done] = scalars[_LOSS] = loss
        done += 1
        if rule.tol > 0 and kkt_violation(problem, point, gradient) <= rule.tol:
            return done, CONVERGED
        if length == 0 and momentum == 0 and (rule.tol > 0 or rule.method != CONSTANT):
            return done, STALLED
    return done, RUNNING
