"""Two ways to undo the lasso's shrinking of strong columns, each with a second fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import serial_blas
from riata.matrices.problem import Accuracy, Problem
from riata.solvers.engine import as_path, solve
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.penalty import PenaltyForm
from riata.solvers.proximal_newton.fitting import LossProblem, loss_path, pilot_ridge
from riata.solvers.samples import Sample
from riata.solvers.solution import Path


def adaptive_form(
    sample: Sample, form: PenaltyForm, fit_intercept: bool, loss: Loss = SQUARED
) -> PenaltyForm:
    """Zou's adaptive lasso: each column's L1 term is divided by the size of a first estimate."""
    ridge, alpha = pilot_ridge(sample)
    first = loss_path(sample, loss, ridge, fit_intercept, alpha, Accuracy()).coef(0)
    problem = sample.problem(fit_intercept)
    if not first.any():
        return form
    spreads = np.where(problem.norms > 0, problem.spreads(), 1.0)
    unit = problem.target_spread() if loss.link_name == "identity" else 1.0
    effects = np.maximum(np.abs(first) * spreads / unit, 1e-10)
    return replace(form, factors=form.factors * spreads / form.column_scales(problem) / effects)


def relaxed_path(
    sample: Sample,
    loss: Loss,
    form: PenaltyForm,
    fit_intercept: bool,
    path: Path,
    blends: Floats,
    accuracy: Accuracy,
) -> Path:
    """For each model of `path` and each blend, that share of it and the rest of the unpenalised
    fit on its columns. A model with about as many columns as rows is not refitted."""
    values, levels, gaps = path.values.copy(), path.levels.copy(), path.gaps.copy()
    sizes = np.count_nonzero(values, axis=1)
    refitted = np.flatnonzero((sizes > 0) & (sizes < sample.count - 1))
    free, last = replace(form, factors=0.0), np.arange(0)
    with serial_blas:
        if loss == SQUARED:
            ever = np.sort(path.support[values[refitted].any(axis=0)])
            refit = _least_squares_refits(sample.problem(fit_intercept), free, ever, accuracy)
        else:
            problem = LossProblem.of(sample, loss, fit_intercept)
            refit = partial(problem.refit, problem.penalty(free), accuracy=accuracy)
        for t in refitted:
            used = np.flatnonzero(path.values[t])
            if not np.array_equal(used, last):
                fit, last = refit(path.take(slice(t, t + 1))), used
            values[t], levels[t] = fit.coef(0)[path.support], fit.levels[0]
            gaps[t] = max(gaps[t], fit.gaps[0])
    each, shares = np.arange(len(gaps)).repeat(len(blends)), np.tile(blends, len(gaps))

    def blended(penalised: Floats, refits: Floats) -> Floats:
        own, other = penalised[each].T, refits[each].T
        return np.where(shares == 1, own, other + shares * (own - other)).T

    values, levels = blended(path.values, values), blended(path.levels, levels)
    return replace(path.take(each), values=values, levels=levels, gaps=gaps[each])


def _least_squares_refits(
    problem: Problem, form: PenaltyForm, ever: Ints, accuracy: Accuracy
) -> Callable[[Path], Path]:
    """Refits on any of the sorted columns `ever`, which share their Gram matrix."""
    shared, penalty = problem.restricted(ever), form.on(problem)

    def refit(model: Path) -> Path:
        columns, zero = model.support[model.values[0] != 0], np.zeros(1)
        chosen = shared.restricted(ever.searchsorted(columns))
        _, solutions = solve(chosen, penalty.take(columns), zero, accuracy)
        return as_path(problem, zero, columns, solutions)

    return refit
