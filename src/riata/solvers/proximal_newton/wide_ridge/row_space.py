"""Ridge with far more columns than rows, solved on as many columns as there are rows.

Under any loss the optimum is w = D^-1 A'u for some u, where D holds the L2 terms. With
A D^-1 A' = LL' and theta = L'u, the fit Aw is L theta and the penalty is |theta|^2 / 2: ridge on
the columns of L. Rounding is larger there, so its answers are only guesses for the real problem.
"""

from dataclasses import replace
from itertools import takewhile

import numpy as np
from scipy.linalg import solve_triangular

from riata.arrays import Floats
from riata.compute.rounding import JITTER
from riata.compute.simd import LANES
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy, RowProblem
from riata.solvers.penalty import Penalty
from riata.solvers.proximal_newton.continuation import on_all_columns
from riata.solvers.proximal_newton.loop import ProximalNewton, minimise
from riata.solvers.proximal_newton.rows.held import HeldRows
from riata.solvers.proximal_newton.task import Task
from riata.solvers.proximal_newton.trail import Solved, Trail
from riata.solvers.proximal_newton.wide_ridge.dual_newton_cg import DualRidge
from riata.solvers.quadratic.ridge import RowKernel


def in_row_space(task: Task, alphas: Floats, empty: Trail, problem: RowProblem) -> list[Solved]:
    """The optimum at each of the falling `alphas`, from the `empty` model."""
    l2, design, n = task.objective.penalty.l2, problem.design, problem.rows
    kernel, roots = RowKernel.of(problem, l2), design.roots
    jitter = JITTER * n * (kernel.matrix.diagonal().max() or 1.0)
    factor = np.linalg.cholesky(kernel.matrix + jitter * np.eye(n))
    columns = np.hstack([factor, kernel.columns_apart.T])
    unit = design.centred * roots / np.linalg.norm(roots)  # the intercept's direction
    columns -= np.outer(unit, unit @ columns)
    narrow = _ridge_on(task, columns, roots, np.append(np.ones(n), l2[kernel.apart]))
    start = np.append(empty.model[0], np.zeros(columns.shape[1]))
    found = on_all_columns(narrow, alphas, Trail(narrow.objective.penalty, start, empty.loss))
    models, solved = np.concatenate([each.fits.models for each in found]), []

    for first in range(0, len(alphas), LANES):
        run, own = alphas[first : first + LANES], models[first : first + LANES]
        duals = solve_triangular(factor, own[:, 1 : n + 1].T, trans="T", lower=True).T
        pulls = design.products(duals - np.outer(duals @ unit, unit))
        guesses = np.column_stack([own[:, 0], pulls / np.where(l2 > 0, l2, np.inf)])
        guesses[:, 1 + kernel.apart] = own[:, n + 1 :]
        solved.append(_certified(task, run, guesses, empty))
    return solved


def by_dual_ridge(task: Task, alphas: Floats, trail: Trail) -> list[Solved]:
    """The same for sparse rows. Where conjugate gradients are slow, the loop does the rest."""
    dual, solved = DualRidge(task, trail.model[0]), []
    while len(alphas):
        with np.errstate(all="ignore"):
            guesses = list(takewhile(len, map(dual.guess, alphas[:LANES])))
        run, alphas = np.split(alphas, [len(guesses)])
        if guesses:
            solved.append(_certified(task, run, np.array(guesses), trail))
            trail.extend(run, solved[-1])
        if len(guesses) < LANES:
            break
    return solved + on_all_columns(task, alphas, trail)


def _certified(task: Task, alphas: Floats, guesses: Floats, trail: Trail) -> Solved:
    columns = np.arange(guesses.shape[1] - 1)
    ceilings = trail.loss + alphas * trail.penalty.value(trail.model[1:])
    loop = ProximalNewton(task, alphas, guesses, trail.model, ceilings, likely_finished=True)
    minimise([loop])
    return Solved(columns, loop.fits)


def _ridge_on(task: Task, weighted: Floats, roots: Floats, l2: Floats) -> Task:
    """The same loss and rows, on centred columns that have been multiplied by `roots`."""
    rows, X, zeros = task.rows, weighted / roots[:, None], np.zeros(len(l2))
    assert isinstance(rows, HeldRows)
    rows = replace(rows, matrix=as_matrix(X), indices=np.arange(len(X)), centre=zeros, gathered=X)
    penalty = Penalty(zeros, l2, zeros - np.inf, zeros + np.inf)
    norms = np.linalg.norm(weighted, axis=0)
    objective = task.objective._replace(penalty=penalty, norms=norms)
    accuracy = Accuracy(task.accuracy.tol / 30, task.accuracy.max_iter)
    return replace(task, rows=rows, objective=objective, accuracy=accuracy)
