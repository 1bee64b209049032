"""Two ways to undo the lasso's shrinking of strong columns, each with a second fit."""

from dataclasses import replace

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import serial_blas
from riata.matrices.problem import Accuracy, Problem
from riata.solvers.engine import fit_path, solve
from riata.solvers.penalty import PenaltyForm
from riata.solvers.samples import Sample
from riata.solvers.solution import Path


def pilot_ridge(sample: Sample) -> tuple[PenaltyForm, Floats]:
    """A form and an alpha that need no search: nearly least squares on many rows, and stable on
    few. It is the best ridge when half the variance is signal, spread over independent columns."""
    form = PenaltyForm(l1_ratio=0.0, standardize=True, factors=sample.weight, textbook=True)
    return form, np.array([sample.n_features / sample.count])


def adaptive_form(sample: Sample, form: PenaltyForm, fit_intercept: bool) -> PenaltyForm:
    """Zou's adaptive lasso: each column's L1 term is divided by the size of a first estimate."""
    ridge, alpha = pilot_ridge(sample)
    first = fit_path(sample, ridge, fit_intercept, alpha, Accuracy()).coef(0)
    problem = sample.problem(fit_intercept)
    if not first.any():
        return form
    spreads = np.where(problem.norms > 0, problem.spreads(), 1.0)
    effects = np.maximum(np.abs(first) * spreads / problem.target_spread(), 1e-10)
    return replace(form, factors=form.factors * spreads / form.column_scales(problem) / effects)


def relaxed_path(
    problem: Problem, form: PenaltyForm, path: Path, blends: Floats, accuracy: Accuracy
) -> Path:
    """For each model of `path` and each blend, that share of it and the rest of the unpenalised
    fit on its columns. A model with about as many columns as rows is not refitted."""
    values, gaps = path.values.copy(), path.gaps.copy()
    sizes = np.count_nonzero(values, axis=1)
    refitted = np.flatnonzero((sizes > 0) & (sizes < problem.rows - 1))
    ever = np.flatnonzero(values[refitted].any(axis=0))
    free = replace(form, factors=0.0).on(problem).take(path.support[ever])
    with serial_blas:
        shared, last = problem.restricted(path.support[ever]), np.arange(0)
        for t in refitted:
            used = np.flatnonzero(path.values[t, ever])
            if not np.array_equal(used, last):
                chosen = shared.restricted(used)
                _, refit = solve(chosen, free.take(used), np.zeros(1), accuracy)
            values[t, ever[used]], last = refit.values[0], used
            gaps[t] = max(gaps[t], refit.gaps[0] / (problem.null or 1.0))
    each, shares = np.arange(len(gaps)).repeat(len(blends)), np.tile(blends, len(gaps))[:, None]
    blended = np.where(
        shares == 1, path.values[each], values[each] + shares * (path.values - values)[each]
    )
    return replace(path.take(each), values=blended, gaps=gaps[each])
