"""Paths on wide data: solve on a working set of columns, then check the KKT conditions of the rest.

A run of alphas is solved on the working set. One product of X with their residuals shows which
other columns break their optimality condition, and predicts which will during the next run. Those
join the set, and the path resumes from the first alpha that failed. Where no outside column
violates, the gap on the working set is the gap of the whole problem.

Three inner solvers can take the working set, and any may take over from another at any run. So all
three keep to one contract, `InnerSolver`, and nothing passes between them but the coefficients.
"""

from typing import Protocol

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.rounding import gradient_noise
from riata.compute.threads import checkpoint
from riata.matrices.design import ColumnSelection
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.solvers import thresholds
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.active_set import RowNewton
from riata.solvers.quadratic.descent.layout import is_categorical
from riata.solvers.quadratic.descent.solver import CoordinateDescent
from riata.solvers.quadratic.dual_newton import DualNewton
from riata.solvers.quadratic.screening import Screening
from riata.solvers.quadratic.warm_start import Start, with_waypoints
from riata.solvers.thresholds import InnerMethod

_REACH = 0.5  # a run ends above this share of the last alpha solved; predictions fade beyond
_FULL_REACH = 0.1  # the same once the set has every column, so that only the warm start fades
_FIRST_RUN = 8


class InnerSolver(Protocol):
    """Solves on the working set, and keeps its state while that grows."""

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Floats
    ) -> None: ...

    @staticmethod
    def can_solve(problem: RowProblem, penalty: Penalty, alphas: Floats) -> bool:
        """Whether the method applies to a working set with this penalty, however slowly."""

    @property
    def run_length(self) -> int:
        """The number of alphas that it solves most efficiently at once. It must take any."""

    def admit(self, support: Ints, penalty: Penalty) -> None:
        """The working set is now `support`, which begins with the earlier one."""

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        """The alphas that are not `wanted` are waypoints, whose solutions may be rough."""


_SOLVERS: dict[InnerMethod, type[InnerSolver]] = {
    InnerMethod.ACTIVE_SET: RowNewton,
    InnerMethod.COORDINATE_DESCENT: CoordinateDescent,
    InnerMethod.DUAL_NEWTON: DualNewton,
}


class _WorkingSet:
    def __init__(
        self, problem: RowProblem, penalty: Penalty, accuracy: Accuracy, start: Start, top: float
    ) -> None:
        self.problem, self.penalty, self.accuracy = problem, penalty, accuracy
        self.columns = problem.design.selection(np.arange(0))
        self.support = np.arange(0)
        self.screening = Screening(problem, penalty, start.gradient, top)
        self.method: InnerMethod | None = None
        self.inner: InnerSolver | None = None
        self.failures: dict[InnerMethod, int] = {}  # the rounds that each had taken
        free = (penalty.l1 == 0) & (penalty.lower < 0) & (penalty.upper > 0) & (problem.norms > 0)
        self.add(np.flatnonzero(free | (start.coef != 0)))
        self.coef = start.coef[self.support]  # the latest, on the columns that the set had then
        if InnerMethod.COORDINATE_DESCENT in self.ranking() and is_categorical(problem):
            self.add(np.flatnonzero(self.screening.outside))

    def add(self, columns: Ints) -> None:
        self.columns.extend(columns)
        self.support = np.concatenate([self.support, columns])
        self.screening.outside[columns] = False

    def grow(self, alpha: float) -> None:
        if not self.screening.outside.any():
            return
        room = max(48, int(np.count_nonzero(self.coef)), len(self.support) // 4)
        if self.method in (InnerMethod.COORDINATE_DESCENT, InnerMethod.DUAL_NEWTON):
            room *= 4  # a spare column costs them little
        self.add(self.screening.most_urgent(alpha, room))

    def ranking(self) -> list[InnerMethod]:
        """The methods worth trying for the next run, the quickest first."""
        n, size = self.problem.rows, len(self.support)
        active, methods = int(np.count_nonzero(self.coef)) or size, []
        if self.problem.design.sparse and n > thresholds.FEWEST_DESCENT_ROWS:
            failed = self.failures.get(InnerMethod.COORDINATE_DESCENT, 0)
            budget = thresholds.descent_budget(size, self.columns.entries)
            if size > thresholds.LARGEST_FACTOR or budget > thresholds.DESCENT_RETRY * failed:
                methods.append(InnerMethod.COORDINATE_DESCENT)
        crowded = thresholds.dual_pays(n, active) or self.method is InnerMethod.DUAL_NEWTON
        if crowded and InnerMethod.DUAL_NEWTON not in self.failures:
            methods.append(InnerMethod.DUAL_NEWTON)
        if size <= thresholds.LARGEST_FACTOR:
            methods.append(InnerMethod.ACTIVE_SET)
        return methods

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        problem, penalty = self.problem, self.penalty.take(self.support)
        able = [m for m in self.ranking() if _SOLVERS[m].can_solve(problem, penalty, alphas)]
        for method in able or [InnerMethod.ACTIVE_SET]:
            if self.inner is None or method is not self.method:
                self.method = method
                start = np.append(self.coef, penalty.start()[len(self.coef) :])
                self.inner = _SOLVERS[method](problem, self.columns, self.accuracy, start)
            self.inner.admit(self.support, penalty)
            solutions = self.inner.solve(alphas, wanted)
            if (solutions.gaps[wanted] <= self.accuracy.tol * problem.null).all():
                break
            self.failures[method] = int(solutions.rounds.max())
        self.coef = solutions.values[-1]
        return solutions

    def next_run(self, stops: Floats, done: int) -> Floats:
        ahead = stops[done : done + (self.inner.run_length if self.inner else _FIRST_RUN)]
        reach = _REACH if self.screening.outside.any() else _FULL_REACH
        return ahead[: max(1, np.count_nonzero(ahead >= reach * stops[max(done - 1, 0)]))]

    def violated(self, alphas: Floats, coefs: Floats) -> Bools:
        """For each solution, whether a column outside the set breaks its KKT condition."""
        problem = self.problem
        if not self.screening.outside.any():
            return np.zeros(len(alphas), dtype=bool)
        norms = problem.norms[self.support]
        self.screening.noise = gradient_noise(problem.target_norm, norms, self.coef)
        return self.screening.violated(alphas, problem.target - self.columns.combine(coefs))


def working_set_path(
    problem: RowProblem, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Start
) -> tuple[Ints, Solutions]:
    """The columns that were ever needed, and the solutions on them."""
    stops, wanted = with_waypoints(start.alpha, alphas)
    state = _WorkingSet(problem, penalty, accuracy, start, stops[0])
    accepted: list[Solutions] = []
    done = 0
    while done < len(stops):
        checkpoint()
        run = state.next_run(stops, done)
        asked = wanted[done : done + len(run)]
        state.grow(run[-1])
        solutions = state.solve(run, asked)
        failed = np.flatnonzero(state.violated(run, solutions.values) & asked)
        passed = failed[0] if len(failed) else len(run)
        accepted.append(Solutions._make(part[:passed][asked[:passed]] for part in solutions))
        done += passed

    values, top = np.zeros((len(alphas), len(state.support))), 0
    for part in accepted:
        values[top : top + len(part.gaps), : part.values.shape[1]] = part.values
        top += len(part.gaps)
    gaps = np.concatenate([part.gaps for part in accepted])
    return state.support, Solutions(values, gaps, np.concatenate([p.rounds for p in accepted]))
