"""Several targets on the same rows, which share the moments of X or its decomposition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import parallel_map, serial_blas
from riata.matrices.design import centred_target
from riata.matrices.matrix import Matrix
from riata.matrices.problem import Accuracy, GramProblem, Problem, RowProblem, Solutions
from riata.solvers.engine import as_path, fit_path
from riata.solvers.penalty import PenaltyForm
from riata.solvers.quadratic.conditioning import is_weak, unresolved
from riata.solvers.quadratic.ridge import is_ridge, ridge_by_columns, ridge_by_rows, uses_kernel
from riata.solvers.samples import MomentSample, RowSample, Sample
from riata.solvers.solution import Path


def target_samples(
    matrix: Matrix, Y: Floats, weights: Floats | None, fit_intercept: bool, every_column: bool
) -> Sequence[Sample]:
    """A sample for each column of Y. Their problems come from one pass over X, or two."""
    samples = [RowSample(matrix, y, weights) for y in np.ascontiguousarray(Y.T)]
    first = samples[0]
    if len(samples) == 1:
        return samples
    if first.prefers_moments(every_column):
        return moment_samples(samples)
    problem, rows = first.problem(fit_intercept), first.indices
    assert isinstance(problem, RowProblem)
    held = first.row_weights()[rows]
    means, targets = zip(*(centred_target(y, held, fit_intercept) for y in Y[rows].T), strict=True)
    products = problem.design.products(np.array(targets))
    shared = []
    for sample, mean, target, correlations in zip(samples, means, targets, products, strict=True):
        norm = float(np.linalg.norm(target))
        own = replace(
            problem, target=target, target_mean=mean, target_norm=norm, correlations=correlations
        )
        shared.append(RowSample(matrix, sample.y, weights, problem=own))
    return shared


def moment_samples(samples: Sequence[RowSample]) -> list[MomentSample]:
    """The targets' moments with one another are not needed, so many are taken in batches."""
    first, shared = samples[0], []
    size = max(256, first.n_features)
    for left in range(0, len(samples), size):
        batch = samples[left : left + size]
        Y = np.column_stack([sample.y for sample in batch])
        (moments,) = first.matrix.moments(Y, first.weights, [first.indices])
        shared += [MomentSample(moments, each.rows, t, len(batch)) for t, each in enumerate(batch)]
    return shared


def fit_targets(
    samples: Sequence[Sample],
    form: PenaltyForm,
    fit_intercept: bool,
    alphas: Floats,
    accuracy: Accuracy,
) -> list[Path]:
    """One model for each sample, at its own alpha."""
    known = _ridges(samples, form, fit_intercept, alphas, accuracy) if len(samples) > 1 else {}

    def fit(t: int) -> Path:
        return known.get(t) or fit_path(
            samples[t], form, fit_intercept, alphas[t : t + 1], accuracy
        )

    return parallel_map(fit, range(len(samples)))


def _ridges(
    samples: Sequence[Sample],
    form: PenaltyForm,
    fit_intercept: bool,
    alphas: Floats,
    accuracy: Accuracy,
) -> dict[int, Path]:
    """The fits that one decomposition gives exactly, by target."""
    if not form.textbook:
        return {}
    problems = [sample.problem(fit_intercept, every_column=True) for sample in samples]
    first = problems[0]
    penalty, every = form.on(first), np.arange(len(first.norms))
    strengths, on_gram = alphas * first.weight, isinstance(first, GramProblem)
    if not (is_ridge(penalty, alphas) if on_gram else uses_kernel(first, penalty, alphas)):
        return {}
    with serial_blas:
        # Whether the penalty is resolved depends on X alone, and the least alpha decides.
        least, anything = strengths.min(keepdims=True), np.ones((1, len(every)))
        if is_weak(first, penalty, least[0]) and unresolved(first, penalty, least, anything)[0]:
            return {}
        ridge: Any = ridge_by_columns if on_gram else ridge_by_rows
        solutions = ridge(_stacked(problems), penalty, strengths)
    paths = (
        as_path(problem, alphas[t : t + 1], every, Solutions._make(p[t : t + 1] for p in solutions))
        for t, problem in enumerate(problems)
    )
    return {t: path for t, path in enumerate(paths) if path.gaps[0] <= 1e-3 * accuracy.tol}


def _stacked(problems: Sequence[Problem]) -> Problem:
    names = [n for n in ("target", "target_norm", "correlations") if hasattr(problems[0], n)]
    fields: Any = {name: np.array([getattr(each, name) for each in problems]) for name in names}
    return replace(problems[0], **fields)
