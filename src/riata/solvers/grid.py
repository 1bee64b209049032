"""Runs of alphas: checked ones that the user gives, and automatic ones that fit the data."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from riata.arrays import Floats
from riata.compute.rounding import ROUNDING
from riata.errors import InputError
from riata.matrices.problem import Accuracy, Problem
from riata.matrices.validation import real_numbers
from riata.solvers.engine import solve
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.penalty import Penalty, PenaltyForm
from riata.solvers.proximal_newton.fitting import LossProblem
from riata.solvers.samples import Sample


def falling_alphas(alphas: Any) -> Floats:
    values = np.array(real_numbers(alphas, "alpha"), dtype=np.float64, ndmin=1)
    if values.ndim != 1 or not values.size:
        raise InputError("alphas must be a count, or a flat list with at least one number.")
    values[::-1].sort()
    if not 0 <= values[-1] <= values[0] < np.inf:
        raise InputError(f"alpha must be finite and at least 0, not {alphas}.")
    return values


def at_empty_model(
    sample: Sample, form: PenaltyForm, fit_intercept: bool, loss: Loss
) -> tuple[Problem, Penalty]:
    """The least-squares problem that the loss resembles at the top of the path, and the penalty.

    Its `correlations` are the gradient there, where only columns with no L1 term have been fitted.
    """
    if loss != SQUARED:
        curved = LossProblem.of(sample, loss, fit_intercept)
        penalty = curved.penalty(form)
        return curved.linearised(_pinned(penalty)), penalty
    problem = sample.problem(fit_intercept, every_column=form.l1_ratio == 0)
    penalty = form.on(problem)
    if pinned := _pinned(penalty):
        support, fit = solve(problem, pinned, np.ones(1), Accuracy())
        problem = replace(problem, correlations=problem.gradient(support, fit.values[0]))
    return problem, penalty


def _pinned(penalty: Penalty) -> Penalty | None:
    """The penalty with every column that has an L1 term held at its start, unless the path begins
    at zero anyway."""
    shrunk, start = penalty.l1 > 0, penalty.start()
    if not shrunk.any() or (shrunk.all() and not start.any()):
        return None
    lower, upper = (np.where(shrunk, start, end) for end in (penalty.lower, penalty.upper))
    return penalty._replace(lower=lower, upper=upper)


def _alpha_max(problem: Problem, penalty: Penalty) -> float:
    """The least alpha at which no column with an L1 term has left its starting point."""
    shrunk, start, gradient = penalty.l1 > 0, penalty.start(), problem.correlations
    pull = np.abs(gradient) * np.where(gradient > 0, penalty.upper > start, penalty.lower < start)
    real = shrunk & (pull > ROUNDING * problem.target_norm * problem.norms)
    return float((pull[real] / penalty.l1[real]).max(initial=0.0) / problem.weight)


def _ridge_range(problem: Problem, penalty: Penalty) -> tuple[float, float]:
    """From where every column is all but shrunk away, to where none feels the penalty."""
    held = (penalty.l2 > 0) & (problem.norms > 0)
    if not held.any():
        return 1e3, 1e-6
    curvatures = problem.norms[held] ** 2 / penalty.l2[held] / problem.weight
    # With more columns than rows, their curvature is gathered into as many directions as rows.
    top = max(curvatures.max(), curvatures.sum() / problem.rows)
    weakest = np.sort(curvatures)[-problem.rows :][0]
    return 1e3 * top, 1e-6 * max(weakest, 1e-20 * top)


def alpha_grid(
    sample: Sample,
    form: PenaltyForm,
    fit_intercept: bool,
    alphas: Any,
    eps: float | None = None,
    loss: Loss = SQUARED,
) -> Floats:
    """`alphas` in falling order or, if it is a count, that many down to `eps` times the first."""
    if not isinstance(alphas, Integral):
        return falling_alphas(alphas)
    if alphas < 1 or not (eps is None or (isinstance(eps, Real) and 0 < eps <= 1)):
        raise InputError(f"A grid needs alphas >= 1 and 0 < eps <= 1, not {alphas} and {eps}.")
    problem, penalty = at_empty_model(sample, form, fit_intercept, loss)
    if form.l1_ratio > 0:
        top = _alpha_max(problem, penalty) or 1.0
        depth = 1e-2 if sample.n_features > sample.count else 1e-4
    else:
        top, bottom = _ridge_range(problem, penalty)
        depth = bottom / top
    return top * (eps or depth) ** (np.arange(int(alphas)) / max(int(alphas) - 1, 1))


def least_depth(problem: Problem, penalty: Penalty, uneven: bool) -> float:
    """An alpha above which the error may be flat only because the model has not yet begun.

    There the L2 term halves the strongest direction and, if the columns are penalised `uneven`ly,
    even the most heavily penalised one enters on a correlation of 0.001.
    """
    depth = np.inf
    if penalty.l2.any():
        depth = 1e-3 * _ridge_range(problem, penalty)[0]
    if uneven and problem.null:
        shrunk = (penalty.l1 > 0) & (problem.norms > 0)
        reach = (problem.norms[shrunk] / penalty.l1[shrunk]).min(initial=np.inf)
        depth = min(depth, 1e-3 * reach * problem.target_norm / problem.weight)
    return float(depth)
