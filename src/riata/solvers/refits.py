"""Two ways to undo the lasso's shrinking of strong columns, each with a second fit."""

from dataclasses import replace

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import serial_blas
from riata.matrices.problem import Accuracy, Problem
from riata.solvers.engine import as_path, solve
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.penalty import PenaltyForm
from riata.solvers.proximal_newton.fitting import LossProblem, loss_path, pilot_ridge
from riata.solvers.samples import Sample
from riata.solvers.solution import Path, joined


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
    if len(refitted):
        used, free = values[refitted] != 0, replace(form, factors=0.0)
        changed = np.append(True, (used[1:] != used[:-1]).any(axis=1))
        distinct = path.take(refitted[changed])
        if loss == SQUARED:
            fits = _least_squares_refits(sample.problem(fit_intercept), free, distinct, accuracy)
        else:
            problem = LossProblem.of(sample, loss, fit_intercept)
            fits = problem.refits(problem.penalty(free), distinct, accuracy)
        for t, own in zip(refitted, changed.cumsum() - 1, strict=True):
            values[t], levels[t] = fits.coef(own)[path.support], fits.levels[own]
            gaps[t] = max(gaps[t], fits.gaps[own])
    each, shares = np.arange(len(gaps)).repeat(len(blends)), np.tile(blends, len(gaps))

    def blended(penalised: Floats, refits: Floats) -> Floats:
        own, other = penalised[each].T, refits[each].T
        return np.where(shares == 1, own, other + shares * (own - other)).T

    values, levels = blended(path.values, values), blended(path.levels, levels)
    return replace(path.take(each), values=values, levels=levels, gaps=gaps[each])


def _least_squares_refits(
    problem: Problem, form: PenaltyForm, path: Path, accuracy: Accuracy
) -> Path:
    """The refits share the Gram matrix of all the columns that any model uses."""
    ever = np.sort(path.support[path.values.any(axis=0)])
    penalty, zero = form.on(problem), np.zeros(1)
    with serial_blas:
        shared, fits = problem.restricted(ever), []
        for values in path.values:
            columns = path.support[values != 0]
            chosen = shared.restricted(ever.searchsorted(columns))
            _, solutions = solve(chosen, penalty.take(columns), zero, accuracy)
            fits.append(as_path(problem, zero, columns, solutions))
    return joined(fits)
