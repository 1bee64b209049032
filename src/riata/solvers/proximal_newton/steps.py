"""A proximal Newton step: the loss is replaced by a quadratic, and the penalised least-squares
solvers minimise that."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import lean_kernel
from riata.compute.simd import LANES
from riata.matrices.moments import Moments
from riata.matrices.problem import Accuracy, GramProblem, RowProblem, gram_problem
from riata.solvers.engine import solve
from riata.solvers.proximal_newton.rows.held import HeldRows
from riata.solvers.proximal_newton.rows.protocol import Answer
from riata.solvers.proximal_newton.rows.sums import CURVATURE, SQUARES
from riata.solvers.proximal_newton.task import Task
from riata.solvers.quadratic.active_set import Newton
from riata.solvers.quadratic.descent.layout import ignore_categories
from riata.solvers.quadratic.descent.solver import CoordinateDescent
from riata.solvers.quadratic.redundancy import redundant_columns
from riata.solvers.thresholds import LARGEST_FACTOR, StepMethod

_FORCING = 0.02  # a step is solved to this share of the error that it is to remove
_MOST_ROUNDS = 100  # of active-set Newton; an unfinished step still descends
_DESCENT_FORCING = 0.15  # where each digit costs as much as the last


class Subproblems(NamedTuple):
    """For each alpha, the quadratic with the gradient `points[t, 1]` at `points[t, 0]`, and with
    `sizes[t]` times the Hessian. Solvers divide it all by that size."""

    alphas: Floats
    points: Floats
    sizes: Floats
    starts: Floats  # feasible models nearby
    violations: Floats  # of their KKT conditions
    by_row: Floats | None  # their linear predictors and slopes, if those are at hand


class StepSolver(Protocol):
    def take(self, problems: Subproblems) -> Floats:
        """The next models."""


class Hessian(NamedTuple):
    steps: StepSolver
    curvature: float  # the rows' total, at the model where it was taken


def hessian_of(answer: Answer, anchor: int, task: Task, free: bool) -> Hessian:
    """The answer's Hessian, with its solver. `free` says that alpha is zero."""
    found, objective, sums = answer.hessian, task.objective, answer.sums[anchor]
    assert found is not None
    # The size of the working residuals, from which the solvers judge their own rounding.
    size = float(sums[SQUARES] * objective.weight / found.weight) ** 0.5
    steps: StepSolver
    if isinstance(found, Moments):
        gram = gram_problem(found, len(objective.norms), objective.fit_intercept)
        steps = GramSteps(replace(gram, target_norm=size), task, free)
    elif task.rows.method is StepMethod.DESCENT:
        steps = DescentSteps(replace(found, target_norm=size), task, free)
    else:
        steps = RowSteps(replace(found, target_norm=size), task)
    return Hessian(steps, sums[CURVATURE])


class DiagonalSteps:
    """Steps for ridge without bounds, as if its columns were uncorrelated. They cost nothing, and
    often come so near the optimum that one true Hessian is enough, or none."""

    def __init__(self, task: Task, curvature: float) -> None:
        """`curvature` is the rows' total."""
        problem = task.objective
        spreads = np.where(problem.norms > 0, problem.norms**2 / problem.weight, np.inf)
        self._diagonal = curvature * np.append(1.0 if problem.fit_intercept else np.inf, spreads)
        self._l2 = np.append(0.0, problem.penalty.l2)

    def take(self, problems: Subproblems) -> Floats:
        models, gradients = problems.points.swapaxes(0, 1)
        l2 = np.outer(problems.alphas, self._l2)
        return models - (gradients + l2 * models) / (np.outer(problems.sizes, self._diagonal) + l2)


class GramSteps:
    """Steps for any number of models, from one Hessian and one Cholesky factor."""

    def __init__(self, quadratic: GramProblem, task: Task, free: bool) -> None:
        p, penalty = len(quadratic.norms), task.objective.penalty
        self._gram, self._shift = quadratic.gram[:p, :p], quadratic.mean - task.rows.centre
        self._inverse_weight = task.objective.fit_intercept / quadratic.weight
        self._solver = Newton(
            quadratic.gram, quadratic.target_norm, Accuracy(max_iter=_MOST_ROUNDS)
        )
        self._solver.admit(np.zeros(p), penalty, np.zeros(p))
        # Rounding alone would move columns that are unpenalised and dependent, without limit.
        # The solver leaves a column without a norm where it is.
        if len(unpenalized := np.flatnonzero(penalty.unpenalized() | free)):
            self._solver.state.norm[redundant_columns(quadratic, penalty, unpenalized)] = 0.0
        self._backwards = False

    def take(self, problems: Subproblems) -> Floats:
        # Going to and fro, each problem finds the factor as its neighbour left it.
        order = slice(None, None, -1 if self._backwards else 1)
        self._backwards = not self._backwards
        alphas, points, sizes, starts, violations = (part[order] for part in problems[:-1])
        about, gradients, coefs = points[:, 0], points[:, 1] / sizes[:, None], starts[:, 1:].copy()
        # The level is eliminated, by centring the columns under the working weights.
        pulls = gradients[:, :1] * self._shift - gradients[:, 1:]
        products = np.concatenate([about[:, 1:], about[:, 1:] - coefs]) @ self._gram
        correlations, slopes = products.reshape(2, *coefs.shape) + pulls
        slacks = np.minimum(np.maximum(_FORCING * violations, 1e-12), _FORCING)
        self._solver.improve(alphas / sizes, slacks, correlations, coefs, slopes)
        stepped = np.empty_like(starts)
        stepped[order, 1:] = coefs
        moved = gradients[:, 0] * self._inverse_weight + (coefs - about[:, 1:]) @ self._shift
        stepped[order, 0] = about[:, 0] - moved
        return stepped


@lean_kernel
def _working_responses(
    eta: Floats,
    slopes: Floats,
    offset: Floats,
    roots: Floats,
    sizes: Floats,
    inverse_weight: float,
    targets: Floats,
    means: Floats,
) -> None:
    """Each model's target in its Newton step, centred and multiplied by the `roots` of the
    working weights, and the mean that was taken from it."""
    for t in range(len(eta)):
        total, target = 0.0, targets[t]
        for i in range(len(roots)):
            value = (eta[t, i] - offset[i]) * roots[i] - slopes[t, i] / (roots[i] * sizes[t])
            target[i] = min(max(value, -1e100), 1e100) if value == value else 0.0
            total += target[i] * roots[i]
        mean = means[t] = total * inverse_weight
        for i in range(len(roots)):
            target[i] -= mean * roots[i]


class RowSteps:
    """Steps from the reweighted rows themselves, where there are too many columns to factorise."""

    def __init__(self, quadratic: RowProblem, task: Task) -> None:
        assert isinstance(task.rows, HeldRows)
        self._quadratic, self._task, self._rows = quadratic, task, task.rows

    def take(self, problems: Subproblems) -> Floats:
        quadratic, rows, roots = self._quadratic, self._rows, self._quadratic.design.roots
        known, models = problems.by_row, problems.points[:, 0]
        eta, slopes = rows.by_row(self._task.loss, models) if known is None else known
        targets, means = np.empty_like(eta), np.zeros(len(eta))
        inverse_weight = rows.fit_intercept / quadratic.weight
        by_row = (eta, slopes, rows.targets.offset, roots)
        _working_responses(*by_row, problems.sizes, inverse_weight, targets, means)
        coefs = self._solve(
            problems.alphas / problems.sizes, targets, problems.starts[:, 1:], problems.violations
        )
        return np.column_stack([means + coefs @ (rows.centre - quadratic.mean), coefs])

    def _solve(self, alphas: Floats, targets: Floats, starts: Floats, violations: Floats) -> Floats:
        coefs, penalty = np.zeros_like(starts), self._task.objective.penalty
        for t, pulls in enumerate(self._quadratic.design.products(targets)):
            size, error = float(np.linalg.norm(targets[t])), min(violations[t], 1.0)
            own = replace(self._quadratic, target=targets[t], target_norm=size, correlations=pulls)
            # A gap can be as small as the square of the error.
            accuracy = Accuracy(max(_FORCING * error * max(error, 1e-3), 1e-12), kept_from=np.inf)
            support, solutions = solve(own, penalty, alphas[t : t + 1], accuracy, starts[t])
            coefs[t, support] = solutions.values[0]
        return coefs


class DescentSteps(RowSteps):
    """On sparse rows, for eight models at once. If descent is too slow, Newton takes over."""

    def __init__(self, quadratic: RowProblem, task: Task, free: bool) -> None:
        super().__init__(quadratic, task)
        self._every, self._free = np.arange(len(quadratic.norms)), free
        if task.reordered:
            ignore_categories(quadratic)
        self._descent = CoordinateDescent(
            quadratic, quadratic.design.selection(self._every), Accuracy(), np.zeros(0)
        )
        self._descent.admit(self._every, task.objective.penalty)
        self._successor: GramSteps | None = None
        self._spent = 0  # rounds of descent

    def take(self, problems: Subproblems) -> Floats:
        too_slow = self._free or self._spent > 2 * self._descent.most_rounds
        if too_slow and self._successor is None and len(self._every) <= LARGEST_FACTOR:
            gram = self._quadratic.restricted(self._every)
            self._successor = GramSteps(gram, self._task, self._free)
        return self._successor.take(problems) if self._successor else super().take(problems)

    def _solve(self, alphas: Floats, targets: Floats, starts: Floats, violations: Floats) -> Floats:
        coefs = np.empty_like(starts)
        for first in range(0, len(alphas), LANES):
            run = slice(first, first + LANES)
            coefs[run], rounds = self._descent.improve(
                alphas[run], targets[run], starts[run], _DESCENT_FORCING
            )
            self._spent += rounds
        return coefs
