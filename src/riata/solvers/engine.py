"""The entry to the squared-loss solvers: it picks one, and returns a path with its duality gaps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.rounding import gradient_noise
from riata.compute.threads import serial_blas
from riata.matrices.problem import Accuracy, GramProblem, Problem, RowProblem, Solutions
from riata.matrices.validation import SMALLEST_SQUARABLE, require_squarable_target
from riata.solvers.penalty import Penalty, PenaltyForm
from riata.solvers.quadratic.active_set import newton_path
from riata.solvers.quadratic.curvature_bound import reviewed
from riata.solvers.quadratic.descent.layout import has_only_categories
from riata.solvers.quadratic.duality_gap import duality_gaps
from riata.solvers.quadratic.redundancy import without_redundancy
from riata.solvers.quadratic.ridge import (
    is_ridge,
    ridge_by_cholesky,
    ridge_by_columns,
    ridge_by_rows,
    uses_kernel,
)
from riata.solvers.quadratic.warm_start import starting_point
from riata.solvers.quadratic.working_set import working_set_path
from riata.solvers.refinement import refined
from riata.solvers.samples import RowSample, Sample
from riata.solvers.solution import Path, joined
from riata.solvers.thresholds import (
    MOST_RIDGE_FACTORISATIONS,
    MOST_RIDGE_STEP_COLUMNS,
    sparse_ridge_cholesky_pays,
)


def solve(
    problem: Problem,
    penalty: Penalty,
    alphas: Floats,
    accuracy: Accuracy,
    start: Floats | None = None,
) -> tuple[Ints, Solutions]:
    """The columns in use and the solutions on them. The falling `alphas` include the weight.

    `start` is a warm start: a coefficient for every column, such as the solution of a nearby
    problem. Any values will do, since they change only the time taken. Direct solvers need none.
    """
    support, solutions = _by_best_solver(problem, penalty, alphas, accuracy, start)
    return support, reviewed(problem, penalty, alphas, support, solutions, accuracy)


def _by_best_solver(
    problem: Problem, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Floats | None
) -> tuple[Ints, Solutions]:
    every, allowed = np.arange(len(problem.norms)), accuracy.tol * problem.null
    if isinstance(problem, GramProblem) and is_ridge(penalty, alphas):
        return every, _ridge_on_gram(problem, penalty, alphas, accuracy, start)
    if uses_kernel(problem, penalty, alphas):
        assert isinstance(problem, RowProblem)
        solutions = ridge_by_rows(problem, penalty, alphas)
        if (solutions.gaps <= allowed).all() or len(every) > MOST_RIDGE_STEP_COLUMNS:
            return every, solutions
    elif is_ridge(penalty, alphas) and _sparse_gram_pays(problem, len(alphas)):
        return every, _ridge_on_gram(problem.restricted(every), penalty, alphas, accuracy, start)
    return _by_steps(problem, penalty, alphas, accuracy, start)


def is_direct(sample: Sample, form: PenaltyForm, fit_intercept: bool) -> bool:
    """Whether one decomposition serves every alpha, so that a whole path costs little more than a
    part of it."""
    if form.l1_ratio > 0:
        return False
    problem, alphas = sample.problem(fit_intercept, every_column=True), np.ones(1)
    solves = is_ridge(form.on(problem), alphas) and isinstance(problem, GramProblem)
    return solves or uses_kernel(problem, form.on(problem), alphas)


def _sparse_gram_pays(problem: Problem, alphas: int) -> bool:
    assert isinstance(problem, RowProblem)
    p = len(problem.norms)
    entries = problem.design.selection(np.arange(p)).entries
    pays = sparse_ridge_cholesky_pays(problem.rows, p, entries, alphas)
    return pays and not has_only_categories(problem)


def _ridge_on_gram(
    problem: GramProblem, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Floats | None
) -> Solutions:
    """Each method is slower than the one before, and takes only the alphas that it missed."""
    methods: list[Callable[[Floats], Solutions]] = [
        partial(ridge_by_columns, problem, penalty),
        partial(ridge_by_cholesky, problem, penalty),
        lambda run: _by_steps(problem, penalty, run, accuracy, start)[1],
    ]
    first, *fallbacks = methods[len(alphas) <= MOST_RIDGE_FACTORISATIONS :]
    solutions = first(alphas)
    for method in fallbacks:
        if (missed := ~(solutions.gaps <= accuracy.tol * problem.null)).any():
            for part, better in zip(solutions, method(alphas[missed]), strict=True):
                part[missed] = better
    return solutions


def _by_steps(
    problem: Problem, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Floats | None
) -> tuple[Ints, Solutions]:
    def follow(penalty: Penalty) -> tuple[Ints, Solutions]:
        origin = starting_point(problem, penalty, start)
        if isinstance(problem, GramProblem):
            every = np.arange(len(problem.norms))
            return every, newton_path(problem, penalty, alphas, accuracy, origin)
        assert isinstance(problem, RowProblem)
        return working_set_path(problem, penalty, alphas, accuracy, origin)

    return without_redundancy(problem, penalty, follow)


def as_path(problem: Problem, alphas: Floats, support: Ints, solutions: Solutions) -> Path:
    values, gaps, rounds = solutions
    used = values.any(axis=0)
    if not used.all():
        support, values = support[used], values[:, used]
    shares = gaps / problem.null if problem.null else np.zeros(len(gaps))
    levels, null = np.full(len(alphas), problem.target_mean), problem.null / problem.weight
    return Path(alphas, shares, support, values, problem.mean, levels, rounds, null)


def fit_path(
    sample: Sample,
    form: PenaltyForm,
    fit_intercept: bool,
    alphas: Floats,
    accuracy: Accuracy,
    start: Floats | None = None,
) -> Path:
    """The optimum at each of the falling `alphas`. `start` is a warm start, as for `solve`."""
    problem = sample.problem(fit_intercept, every_column=form.l1_ratio == 0)
    if problem.target_norm < SMALLEST_SQUARABLE:
        # A target whose squares underflow would pass for a constant, but for its correlations.
        varying = problem.norms > 0
        sizes = np.abs(problem.correlations[varying]) / problem.norms[varying]
        require_squarable_target(sizes.max(initial=0.0))
    positive, parts = alphas if alphas[-1] > 0 else alphas[alphas > 0], []

    def path_of(penalty: Penalty, run: Floats) -> Path:
        strengths = run * problem.weight
        solved = solve(problem, penalty, strengths, accuracy, start)
        solved = refined(sample, fit_intercept, problem, penalty, strengths, solved, accuracy)
        return as_path(problem, run, *solved)

    with serial_blas:
        if len(positive):
            parts.append(path_of(form.on(problem), positive))
        if zeros := len(alphas) - len(positive):
            # Any penalty leads down to alpha = 0, and the lasso's takes the fewest columns along.
            lasso = replace(form, l1_ratio=1.0, factors=1.0).on(problem)
            if lasso.unbounded().all():
                parts += [least_squares_path(sample, fit_intercept)] * zeros
            else:
                parts += [path_of(lasso, np.zeros(1))] * zeros
    return parts[0] if len(parts) == 1 else joined(parts)


def least_squares_path(sample: Sample, fit_intercept: bool) -> Path:
    """The model at alpha = 0: of all the optima, the one of least norm."""
    coefs, problem = sample.least_squares(fit_intercept).coefs, sample.problem(fit_intercept)
    every, zero = np.arange(len(problem.norms)), np.zeros(1)
    gradient = problem.gradient(every, coefs[0])
    squares = problem.target_norm**2 - coefs @ (problem.correlations + gradient)
    # The answer comes from other sums than this gradient does, so their roundings add up.
    noises = 16 * gradient_noise(problem.target_norm, problem.norms, coefs)
    penalty = PenaltyForm().on(problem)
    gaps = duality_gaps(penalty, problem.norms, zero, coefs, gradient[None], squares, noises)
    path = as_path(problem, zero, every, Solutions(coefs, gaps, np.ones(1, np.intp)))
    if path.gaps[0] <= Accuracy().tol or not sample.has_rows:
        return path
    # Nearly dependent columns make that bound useless. The excess itself is what a second fit
    # can still explain of the residuals.
    rows = sample.rows()
    residuals = rows.residuals(path, np.arange(len(rows.y)))[:, 0]
    again = RowSample(rows.matrix, residuals, rows.weights).least_squares(fit_intercept)
    explained = (rows.matrix.values @ again.coefs[0] + again.intercepts[0]) / problem.target_norm
    return replace(path, gaps=np.minimum(path.gaps, rows.row_weights() @ explained**2))
