"""How far a model is from the optimum, judged from its sums over the rows.

Let v be the rows' slopes, and g = -X'v. As for squared loss (`quadratic/duality_gap.py`), s v is a
dual point for each s in [0, 1], and with l* the conjugate of the loss,

    gap(s) = sum_i [l(eta_i) + l*(s v_i) - s v_i eta_i]
           + sum_j [f_j(w_j) + f*_j(s g_j) - s g_j w_j].

s is known only after the pass, and Tweedie's l* has no closed form, so the first sum is bounded.
It is at most (1 - s) sum l, since l* is convex and l*(0) = 0. It is also at most
(1 - s)^2 sum v^2 / h, since the curvature of l* is 1 / h, and on the way to a row's minimum h falls
no faster than |v|.

An intercept needs slopes that sum to zero. Those of the sign that is in excess are shrunk until
they do, which moves each g_j by at most a `drift`; the gap takes the worse end of that range.
As for squared loss, what rounding leaves in g_j is forgiven, and charged times |w_j|.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.rounding import ROUNDING
from riata.solvers.penalty import Penalty
from riata.solvers.proximal_newton.rows.sums import (
    ABSOLUTE,
    CURVATURE,
    GRADIENT,
    LOSS,
    PEARSON,
    SQUARES,
)
from riata.solvers.quadratic.duality_gap import penalty_excess


class Objective(NamedTuple):
    """The weighted sum of the loss, plus `weight` * alpha * penalty."""

    penalty: Penalty
    norms: Floats  # of the centred columns, under the rows' own weights
    rows: int
    weight: float
    fit_intercept: bool


class Assessment(NamedTuple):
    """A value for each model."""

    objectives: Floats
    gaps: Floats
    # The largest error in a KKT condition, as a cosine between that column and the rows' slopes.
    violations: Floats
    roundings: Floats  # what was forgiven in a gradient, over its column's norm
    errors: Floats  # (models, 1 + columns): the subgradient of least size


@subroutine
def subgradients(penalty: Penalty, j: int, alpha: float, w: float) -> tuple[float, float]:
    """The least and the greatest slope of column j's penalty at w, with its bounds."""
    l1, smooth = alpha * penalty.l1[j], alpha * penalty.l2[j] * w
    low = -np.inf if w <= penalty.lower[j] else smooth + (l1 if w > 0 else -l1)
    high = np.inf if w >= penalty.upper[j] else smooth + (l1 if w >= 0 else -l1)
    return low, high


@subroutine
def _forgiven(g: float, low: float, high: float, allowance: float) -> float:
    """g, moved towards the range in which it would be optimal by at most `allowance`."""
    return min(max(min(max(g, low), high), g - allowance), g + allowance)


@subroutine
def _gap(
    problem: Objective,
    alpha: float,
    w: Floats,
    sums: Floats,
    excess: float,
    allowance: float,
    noise: float,
) -> float:
    """`excess` is the share by which the slopes of one sign are shrunk."""
    penalty, norms, slopes = problem.penalty, problem.norms, sums[GRADIENT + 1 :]
    drifts, shrink, charge = excess * np.sqrt(sums[SQUARES]), 1.0, 0.0
    for j in range(len(norms)):
        g, drift, room = -slopes[j], drifts * norms[j], allowance * norms[j]
        low, high = subgradients(penalty, j, alpha, w[j])
        charge += (noise * norms[j] + min(abs(min(max(g, low), high) - g), room)) * abs(w[j])
        up, down = _forgiven(g + drift, low, high, room), _forgiven(g - drift, low, high, room)
        pull = max(up * (penalty.upper[j] == np.inf), -down * (penalty.lower[j] == -np.inf))
        if (pull * shrink > alpha * penalty.l1[j]) & (norms[j] > 0):
            shrink = alpha * penalty.l1[j] / pull * (1 - 4e-16)
    least = np.inf
    for s in (1.0, shrink):
        lost = min(1 - s + excess, 1.0)
        gap = charge + (lost * min(sums[LOSS], lost * sums[PEARSON]) if lost else 0.0)
        for j in range(len(norms)):
            g, drift = -slopes[j], drifts * norms[j]
            l1, l2 = alpha * penalty.l1[j], alpha * penalty.l2[j]
            if (norms[j] == 0) | ((w[j] == 0) & (abs(g) + drift <= l1)):
                continue
            low, high = subgradients(penalty, j, alpha, w[j])
            part = 0.0
            for end in (g - drift, g + drift):
                pull = s * _forgiven(end, low, high, allowance * norms[j])
                bounds = (penalty.lower[j], penalty.upper[j])
                part = max(part, penalty_excess(w[j], pull, l1, l2, bounds[0], bounds[1]))
            gap += part
            if gap >= least:
                break
        least = min(least, gap)
    return least


@subroutine
def certify(
    problem: Objective,
    alpha: float,
    model: Floats,
    sums: Floats,
    lenience: float,
    hopeless: float,
    errors: Floats,
) -> tuple[float, float, float, float]:
    """One model's part of an `Assessment`: it fills `errors`, and returns the rest.

    Rounding is taken to be `lenience` times its usual bound. A model whose violation is above
    `hopeless` gets only the gap of the dual point zero, which is its objective.
    """
    penalty, norms, root_weight = problem.penalty, problem.norms, np.sqrt(problem.weight)
    w, slopes, column_errors = model[1:], sums[GRADIENT + 1 :], errors[1:]
    cost, reach, size = 0.0, root_weight * abs(model[0]), np.sqrt(sums[SQUARES])
    for j in range(len(norms)):
        cost += penalty.l1[j] * abs(w[j]) + 0.5 * penalty.l2[j] * w[j] * w[j]
        reach += norms[j] * abs(w[j]) + 0 * slopes[j]  # an overflow in a slope shows here
        low, high = subgradients(penalty, j, alpha, w[j])
        column_errors[j] = (min(max(-slopes[j], low), high) + slopes[j]) * (norms[j] > 0)
    objective = sums[LOSS] + alpha * cost
    # Over a column's norm: the rounding of eta reaches the slopes, and that of a sum grows with
    # its length.
    noise = ROUNDING * (size + reach * sums[CURVATURE] / problem.weight)
    allowance = lenience * (4 * noise + ROUNDING * size * np.sqrt(problem.rows))

    errors[0] = sums[GRADIENT] if problem.fit_intercept else 0.0
    worst = max(abs(errors[0]) / root_weight - allowance, 0.0)
    excess = 2 * worst * root_weight / (sums[ABSOLUTE] + abs(errors[0])) if worst else 0.0
    for j in range(len(norms)):
        if abs(column_errors[j]) > (worst + allowance) * norms[j]:
            worst = max(abs(column_errors[j]) / norms[j] - allowance, 0.0)
    if not objective + allowance + worst < np.inf:
        return np.inf, np.inf, np.inf, 0.0
    violation, gap = worst / size if worst else 0.0, objective
    if violation <= hopeless:
        gap = min(gap, _gap(problem, alpha, w, sums, excess, allowance, noise))
    return objective, max(gap, 0.0), violation, allowance


@lean_kernel
def _assess(
    problem: Objective,
    alphas: Floats,
    models: Floats,
    sums: Floats,
    stalls: Floats,
    hopeless: float,
    out: Assessment,
) -> None:
    for t in range(len(alphas)):
        lenience = max(stalls[t] - 3, 1.0) ** 2  # if steps keep failing, rounding is larger
        limit = np.inf if stalls[t] else hopeless
        found = certify(problem, alphas[t], models[t], sums[t], lenience, limit, out.errors[t])
        out.objectives[t], out.gaps[t], out.violations[t], out.roundings[t] = found


def assess(
    problem: Objective,
    alphas: Floats,
    models: Floats,
    sums: Floats,
    stalls: Floats,
    hopeless: float,
) -> Assessment:
    """`alphas` include the weight. `stalls` counts each model's rounds without progress. Until it
    stalls, a model whose violation is above `hopeless` is spared the work of a close gap."""
    objectives, gaps, violations, roundings = np.empty((4, len(alphas)))
    out = Assessment(objectives, gaps, violations, roundings, np.empty_like(models))
    _assess(problem, alphas, models, sums, stalls, hopeless, out)
    return out
