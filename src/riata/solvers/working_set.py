"""Paths on wide data: solve on a few columns, then check all the others for many alphas at once.

A run of alphas is solved on the working set. One product of X with their residuals shows which
other columns break their optimality condition, and predicts which will during the next run. Those
join the set, and the path resumes from the first alpha that failed. Where no outside column
violates, the gap on the working set is the gap of the whole problem.
"""

from typing import Protocol

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.solvers.active_set import ROUNDING
from riata.solvers.coordinate import CoordinateDescent
from riata.solvers.design import Columns
from riata.solvers.dual_newton import DualNewton
from riata.solvers.jit import lean_kernel
from riata.solvers.newton import RowNewton, with_waypoints
from riata.solvers.penalty import Penalty
from riata.solvers.problem import Accuracy, RowProblem, Solutions
from riata.solvers.sparse import SparseColumns
from riata.solvers.threads import checkpoint

_REACH = 0.55  # a run ends above this share of the last alpha solved; predictions fade beyond
_MARGIN = 0.9  # of its threshold: a column predicted to pull this hard joins the set
_LARGEST_GRAM = 12_000


class Inner(Protocol):
    """Solves on the working set, and keeps its place while that grows."""

    block: int  # alphas in a run

    def admit(self, support: Ints, penalty: Penalty) -> None: ...

    def solve(self, alphas: Floats, wanted: Bools) -> tuple[Solutions, Floats]:
        """The solutions and their residuals."""


@lean_kernel
def _screen(
    gradients: Floats,
    radii: Floats,
    size: float,
    floors: Floats,
    noise: float,
    alpha: float,
    penalty: Penalty,
    outside: Floats,
    urgency: Floats,
) -> float:
    """Raise each outside column's urgency to its pull over its threshold; return the largest."""
    violators = 0
    for j in range(len(gradients)):
        g, error = gradients[j], radii[j] * size
        up = g + error if penalty.upper[j] > 0 else 0.0
        down = error - g if penalty.lower[j] < 0 else 0.0
        threshold = alpha * penalty.l1[j] + noise * floors[j] + 1e-300
        ratio = outside[j] * max(up, down) / threshold
        urgency[j] = ratio if ratio > urgency[j] else urgency[j]
        violators += ratio > 1
    return violators


class _WorkingSet:
    def __init__(self, problem: RowProblem, penalty: Penalty, accuracy: Accuracy) -> None:
        self.problem, self.penalty, self.accuracy = problem, penalty, accuracy
        self.columns: Columns = problem.design.selection()
        self.support = np.arange(0)
        self.outside = (problem.norms > 0).astype(np.float64)
        self.urgency = np.zeros(len(problem.norms))
        self.inner: Inner | None = None
        self.given_up: set[type] = set()
        self.coef, self.residual = np.zeros(0), problem.target
        self.noise = ROUNDING * problem.target_norm
        self.radii = np.zeros(len(problem.norms))
        free = (penalty.l1 == 0) & (penalty.lower < 0) & (penalty.upper > 0) & (problem.norms > 0)
        self.add(np.flatnonzero(free | (penalty.lower > 0) | (penalty.upper < 0)))

    def add(self, columns: Ints) -> None:
        self.columns.extend(columns)
        self.support = np.concatenate([self.support, columns])
        self.outside[columns] = 0.0

    def screen(self, gradients: Floats, alpha: float, size: float = 0.0) -> bool:
        """Note how hard each column pulls. True if one outside the set may violate."""
        errors = (self.radii, size, self.problem.norms, self.noise)
        return _screen(gradients, *errors, alpha, self.penalty, self.outside, self.urgency) > 0

    def grow(self) -> None:
        urgent = np.flatnonzero(self.urgency > _MARGIN)
        room = max(48, np.count_nonzero(self.coef), len(self.support) // 4)
        if isinstance(self.inner, CoordinateDescent | DualNewton):
            room *= 4
        if len(urgent) > room:
            urgent = np.sort(urgent[np.argpartition(-self.urgency[urgent], room)[:room]])
        self.add(urgent)
        self.urgency[:] = 0.0

    def _best_inner(self, penalty: Penalty) -> type:
        n, active = self.problem.rows, np.count_nonzero(self.coef) or len(self.support)
        sparse = isinstance(self.columns, SparseColumns)
        if sparse and n > 512 and CoordinateDescent not in self.given_up:
            return CoordinateDescent
        crowded = active > max(250, n, n**1.5 / 28) or isinstance(self.inner, DualNewton)
        if crowded and penalty.l2.all() and DualNewton not in self.given_up:
            return DualNewton
        return RowNewton

    def solve(self, alphas: Floats, wanted: Bools) -> tuple[Solutions, Floats]:
        penalty = self.penalty.take(self.support)
        allowed = self.accuracy.tol * self.problem.target_norm**2 / 2
        if not alphas.all():
            self.given_up.add(DualNewton)
        while True:
            kind = self._best_inner(penalty)
            if type(self.inner) is not kind:
                start = self.residual if kind is DualNewton else self.coef
                self.inner = kind(self.problem, self.columns, self.accuracy, start)
            assert self.inner is not None
            self.inner.admit(self.support, penalty)
            solutions, residuals = self.inner.solve(alphas, wanted)
            exact = (solutions.gaps[wanted] <= allowed).all()
            if exact or kind is RowNewton or len(self.support) > _LARGEST_GRAM:
                break
            self.given_up.add(kind)
        self.coef, self.residual = solutions.values[-1], residuals[-1]
        magnitude = self.problem.target_norm + self.problem.norms[self.support] @ np.abs(self.coef)
        self.noise = ROUNDING * magnitude
        return solutions, residuals


def working_set_path(
    problem: RowProblem, penalty: Penalty, alphas: Floats, accuracy: Accuracy
) -> tuple[Ints, Solutions]:
    """The columns that were ever needed, and the solutions on them."""
    stops, wanted = with_waypoints(problem, penalty, alphas)
    state = _WorkingSet(problem, penalty, accuracy)
    accepted: list[Solutions] = []
    done = 0
    # The gradient at the latest alpha, and its slope in alpha.
    known_alpha, known, slope = stops[0], problem.correlations, np.zeros(len(problem.norms))
    while done < len(stops):
        checkpoint()
        ahead = stops[done : done + (state.inner.block if state.inner else 8)]
        run = ahead[: max(1, np.count_nonzero(ahead >= _REACH * stops[max(done - 1, 0)]))]
        asked = wanted[done : done + len(run)]
        state.screen(known + (run[-1] - known_alpha) * slope, run[-1])
        state.grow()
        solutions, residuals = state.solve(run, asked)
        passed = len(run)
        if state.outside.any():
            gradients, state.radii = problem.design.estimates(residuals)
            for t, size in enumerate(np.linalg.norm(residuals, axis=1)):
                if state.screen(gradients[t], run[t], size) and asked[t]:
                    passed = min(passed, t)
            if run[-1] < known_alpha:
                slope = (gradients[-1] - known) / (run[-1] - known_alpha)
            known_alpha, known = run[-1], gradients[-1]
        accepted.append(Solutions._make(part[:passed][asked[:passed]] for part in solutions))
        done += passed

    values, top = np.zeros((len(alphas), len(state.support))), 0
    for part in accepted:
        values[top : top + len(part.gaps), : part.values.shape[1]] = part.values
        top += len(part.gaps)
    gaps = np.concatenate([part.gaps for part in accepted])
    return state.support, Solutions(values, gaps, np.concatenate([p.rounds for p in accepted]))
