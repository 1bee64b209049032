"""Paths on wide data: solve on a few columns, then check all the others for many alphas at once.

A run of alphas is solved on the working set. One product of X with their residuals shows which
other columns break their optimality condition, and predicts which will during the next run. Those
join the set, and the path resumes from the first alpha that failed. Where no outside column
violates, the gap on the working set is the gap of the whole problem.
"""

from typing import Protocol

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.rounding import gradient_noise
from riata.compute.threads import checkpoint
from riata.matrices.design import Columns
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.matrices.sparse import SparseColumns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.active_set import RowNewton
from riata.solvers.quadratic.coordinate_descent import CoordinateDescent
from riata.solvers.quadratic.dual_newton import DualNewton
from riata.solvers.quadratic.screening import Screen
from riata.solvers.quadratic.warm_start import Start, with_waypoints

_REACH = 0.5  # a run ends above this share of the last alpha solved; predictions fade beyond
_LARGEST_GRAM = 12_000


class Inner(Protocol):
    """Solves on the working set, and keeps its place while that grows."""

    @property
    def block(self) -> int:
        """Alphas in a run."""

    def admit(self, support: Ints, penalty: Penalty) -> None: ...

    def solve(self, alphas: Floats, wanted: Bools) -> tuple[Solutions, Floats]:
        """The solutions and their residuals."""


class _WorkingSet:
    def __init__(
        self, problem: RowProblem, penalty: Penalty, accuracy: Accuracy, start: Start, top: float
    ) -> None:
        self.problem, self.penalty, self.accuracy = problem, penalty, accuracy
        self.columns: Columns = problem.design.selection(np.arange(0))
        self.support = np.arange(0)
        self.screen = Screen(problem, penalty, start.gradient, top)
        self.inner: Inner | None = None
        self.dual_failed, self.failed_rounds = False, 0
        free = (penalty.l1 == 0) & (penalty.lower < 0) & (penalty.upper > 0) & (problem.norms > 0)
        self.add(np.flatnonzero(free | (start.coef != 0)))
        self.coef, self.residual = start.coef[self.support], problem.target
        if self.coef.any():
            self.residual = problem.target - self.columns.combine(self.coef[None])[0]

    def add(self, columns: Ints) -> None:
        self.columns.extend(columns)
        self.support = np.concatenate([self.support, columns])
        self.screen.outside[columns] = False

    def grow(self, alpha: float) -> None:
        room = max(48, int(np.count_nonzero(self.coef)), len(self.support) // 4)
        if isinstance(self.inner, CoordinateDescent | DualNewton):
            room *= 4
        self.add(self.screen.most_urgent(alpha, room))

    def _affordable_rounds(self) -> int:
        """How many rounds of coordinate descent cost what Newton would, with its first factor."""
        assert isinstance(self.columns, SparseColumns)
        size, entries = len(self.support), self.columns.stored.starts[-1]
        if size > _LARGEST_GRAM:
            return self.accuracy.max_iter
        rounds = (10 * size**2 + size**3 / 100) / (6 * entries + 1e5)
        return min(max(int(rounds), 16), self.accuracy.max_iter)

    def _suits_dual(self, penalty: Penalty) -> bool:
        """Whether every column has an L2 term, but for a few that have no penalty at all."""
        loose = penalty.l2 == 0
        return not penalty.l1[loose].any() and 2 * int(loose.sum()) < self.problem.rows

    def _best_inner(self, penalty: Penalty) -> type:
        n, active = self.problem.rows, np.count_nonzero(self.coef) or len(self.support)
        sparse, huge = isinstance(self.columns, SparseColumns), len(self.support) > _LARGEST_GRAM
        # Coordinate descent gets another try once it can afford far more rounds than failed.
        if sparse and n > 512 and (huge or self._affordable_rounds() > 8 * self.failed_rounds):
            return CoordinateDescent
        crowded = active > max(250, n, n**1.5 / 28) or isinstance(self.inner, DualNewton)
        if crowded and self._suits_dual(penalty) and not self.dual_failed:
            return DualNewton
        return RowNewton

    def solve(self, alphas: Floats, wanted: Bools) -> tuple[Solutions, Floats]:
        penalty = self.penalty.take(self.support)
        allowed = self.accuracy.tol * self.problem.null
        self.dual_failed |= not alphas.all() or self.problem.rows > _LARGEST_GRAM
        while True:
            kind = self._best_inner(penalty)
            if type(self.inner) is not kind:
                start = self.residual if kind is DualNewton else self.coef
                self.inner = kind(self.problem, self.columns, self.accuracy, start)
            assert self.inner is not None
            self.inner.admit(self.support, penalty)
            if isinstance(self.inner, CoordinateDescent):
                self.inner.limit(self._affordable_rounds())
            solutions, residuals = self.inner.solve(alphas, wanted)
            exact = (solutions.gaps[wanted] <= allowed).all()
            if exact or kind is RowNewton or len(self.support) > _LARGEST_GRAM:
                break
            if kind is DualNewton:
                self.dual_failed = True
            else:
                self.failed_rounds = self._affordable_rounds()
        self.coef, self.residual = solutions.values[-1], residuals[-1]
        norms = self.problem.norms[self.support]
        self.screen.noise = gradient_noise(self.problem.target_norm, norms, self.coef)
        return solutions, residuals


def working_set_path(
    problem: RowProblem, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Start
) -> tuple[Ints, Solutions]:
    """The columns that were ever needed, and the solutions on them."""
    stops, wanted = with_waypoints(start, alphas)
    state = _WorkingSet(problem, penalty, accuracy, start, stops[0])
    accepted: list[Solutions] = []
    done = 0
    while done < len(stops):
        checkpoint()
        ahead = stops[done : done + (state.inner.block if state.inner else 8)]
        run = ahead[: max(1, np.count_nonzero(ahead >= _REACH * stops[max(done - 1, 0)]))]
        asked = wanted[done : done + len(run)]
        state.grow(run[-1])
        solutions, residuals = state.solve(run, asked)
        failed = np.flatnonzero(state.screen.violated(run, residuals) & asked)
        passed = failed[0] if len(failed) else len(run)
        accepted.append(Solutions._make(part[:passed][asked[:passed]] for part in solutions))
        done += passed

    values, top = np.zeros((len(alphas), len(state.support))), 0
    for part in accepted:
        values[top : top + len(part.gaps), : part.values.shape[1]] = part.values
        top += len(part.gaps)
    gaps = np.concatenate([part.gaps for part in accepted])
    return state.support, Solutions(values, gaps, np.concatenate([p.rounds for p in accepted]))
