"""A proximal Newton step: the loss is replaced by a quadratic, and the penalised least-squares
solvers minimise that."""

from typing import Protocol

import numpy as np

from riata.arrays import Floats
from riata.matrices.moments import Moments
from riata.matrices.problem import Accuracy, RowProblem, gram_problem
from riata.solvers.engine import solve
from riata.solvers.proximal_newton.certificate import Objective
from riata.solvers.quadratic.active_set import Newton
from riata.solvers.quadratic.redundancy import redundant_columns

_FORCING = 0.02  # a step is solved to this share of the error that it is to remove


class Steps(Protocol):
    def take(self, alphas: Floats, models: Floats, points: Floats, violations: Floats) -> Floats:
        """The next models. Each quadratic has the gradient `points[t, 1]` at `points[t, 0]`, and
        its solver starts from `models[t]`, whose KKT error is `violations[t]`."""


class GramSteps:
    """Steps for any number of models, from one Hessian and one Cholesky factor."""

    def __init__(
        self, moments: Moments, problem: Objective, centre: Floats, squares: float, free: bool
    ) -> None:
        """`squares` is the sum of the rows' squared slopes, and `free` says that alpha is zero."""
        p, penalty = len(centre), problem.penalty
        quadratic = gram_problem(moments, p, problem.fit_intercept)
        self._gram, self._shift = quadratic.gram[:p, :p], quadratic.mean - centre
        self._inverse_weight = problem.fit_intercept / moments.weight
        # Rounding alone would move columns that are unpenalised and dependent, without limit.
        self._held = np.flatnonzero(penalty.unpenalized() | free)
        if len(self._held):
            self._held = redundant_columns(quadratic, penalty, self._held)
        residual_norm = (squares * problem.weight / moments.weight) ** 0.5
        self._solver = Newton(quadratic.gram, residual_norm, Accuracy())
        self._solver.admit(np.zeros(p), penalty, np.zeros(p))
        self._solver.state.norm[self._held] = 0.0  # the solver leaves such a column where it is
        self._backwards = False

    def take(self, alphas: Floats, models: Floats, points: Floats, violations: Floats) -> Floats:
        # Going to and fro, each problem finds the factor as its neighbour left it.
        order = slice(None, None, -1 if self._backwards else 1)
        self._backwards = not self._backwards
        about, gradients, coefs = points[order, 0], points[order, 1], models[order, 1:].copy()
        # The level is eliminated, by centring the columns under the working weights.
        pulls = gradients[:, :1] * self._shift - gradients[:, 1:]
        products = np.concatenate([about[:, 1:], about[:, 1:] - coefs]) @ self._gram
        correlations, slopes = products.reshape(2, *coefs.shape) + pulls
        slacks = np.minimum(np.maximum(_FORCING * violations[order], 1e-12), _FORCING)
        self._solver.improve(alphas[order].copy(), slacks, correlations, coefs, slopes)
        stepped = np.empty_like(models)
        stepped[order, 1:] = coefs
        moved = gradients[:, 0] * self._inverse_weight + (coefs - about[:, 1:]) @ self._shift
        stepped[order, 0] = about[:, 0] - moved
        return stepped


class RowSteps:
    """The step for one model, from its own reweighted rows: for too many columns to factorise."""

    def __init__(self, rows: RowProblem, problem: Objective, centre: Floats) -> None:
        self._rows, self._penalty, self._centre = rows, problem.penalty, centre

    def take(self, alphas: Floats, models: Floats, points: Floats, violations: Floats) -> Floats:
        rows, error = self._rows, min(violations[0], 1.0)
        # A gap can be as small as the square of the error.
        accuracy = Accuracy(max(_FORCING * error * max(error, 1e-3), 1e-12), kept_from=np.inf)
        support, solutions = solve(rows, self._penalty, alphas, accuracy, models[0, 1:])
        stepped = np.zeros_like(models)
        stepped[0, 1 + support] = solutions.values[0]
        stepped[0, 0] = rows.target_mean + (self._centre - rows.mean) @ stepped[0, 1:]
        return stepped
