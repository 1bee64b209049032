"""The loop of block coordinate descent: its warm starts and its stopping rule.

The duality gap costs about a sweep, so it is computed only once the steps are as small as they were
when it last passed, and now and then if they stay large.
"""

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.simd import LANES
from riata.matrices.design import ColumnSelection
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.matrices.sparse import SparseColumns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.anderson import SWEEPS
from riata.solvers.quadratic.descent.sweeper import Sweeper
from riata.solvers.quadratic.descent.sweeps import CHANGE, MOVED, SLOPE_ALPHAS, TOTAL
from riata.solvers.thresholds import LARGEST_FACTOR, SLOW_DESCENT_ROUNDS, descent_budget

_ROUGH = 1e-3  # the gap at a waypoint
_PATIENCE = 16  # sweeps
_SETTLED = 1e-13  # the last step, as a share of the coefficients, where those must be exact too


class CoordinateDescent:
    run_length = LANES

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Floats
    ) -> None:
        assert isinstance(columns, SparseColumns)
        self.problem, self.columns, self.accuracy = problem, columns, accuracy
        self._last, self._slow = (np.zeros(1), start[None]), False
        self.support: Ints = np.arange(0)
        self._sweeper: Sweeper | None = None
        self._trigger = 0.0  # the size of step at which it is worth computing the gap

    @staticmethod
    def can_solve(problem: RowProblem, penalty: Penalty, alphas: Floats) -> bool:
        return problem.design.sparse

    def admit(self, support: Ints, penalty: Penalty) -> None:
        if len(self.support) < len(support):
            self._sweeper = None
        self.support, self.penalty, self.most_rounds = support, penalty, self.accuracy.max_iter
        if len(support) <= LARGEST_FACTOR:  # then Newton can take over
            budget = descent_budget(len(support), self.columns.entries)
            self.most_rounds = min(self.most_rounds, budget)

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        if len(alphas) <= LANES:
            return self._solve_lanes(alphas, wanted)
        groups = [slice(first, first + LANES) for first in range(0, len(alphas), LANES)]
        parts = zip(*(self._solve_lanes(alphas[run], wanted[run]) for run in groups), strict=True)
        return Solutions._make(map(np.concatenate, parts))

    def improve(
        self, alphas: Floats, targets: Floats, coefs: Floats, share: float
    ) -> tuple[Floats, int]:
        """Descend from up to eight `coefs`, each towards its own row of `targets`, until a sweep
        moves them by this `share` of what the first did. Gives the coefficients and the rounds."""
        sweeper, lanes, limits = self._ready(), _lanes_of(len(alphas)), np.zeros((3, LANES))
        sweeper.aim_at(targets[lanes])
        sweeper.start(alphas[lanes], coefs, lanes, np.zeros(LANES))
        if not sweeper.descend(limits, 1):
            limits[CHANGE], limits[TOTAL] = np.inf, 1e-30
            limits[MOVED] = share**2 * sweeper.sizes[MOVED]
            sweeper.descend(limits, SWEEPS * self.most_rounds)
        self._slow |= sweeper.rounds > SLOW_DESCENT_ROUNDS
        return sweeper.coefs(len(coefs)), sweeper.rounds

    def _ready(self) -> Sweeper:
        if self._sweeper is None or self._sweeper.slow != self._slow:
            task = (self.problem, self.columns, self.support, self.penalty)
            self._sweeper = Sweeper(*task, self._slow)
        return self._sweeper

    def _start(self, alphas: Floats) -> Sweeper:
        """From the last answers where they were at these alphas; beyond them, from their line."""
        sweeper, (known, values) = self._ready(), self._last
        nearest = np.abs(alphas[:, None] - known).argmin(axis=1)
        span = known[-1] - known[max(len(known) - SLOPE_ALPHAS, 0)]
        sweeper.start(alphas, values, nearest, np.minimum(alphas - known[-1], 0.0) / (span or 1.0))
        return sweeper

    def _solve_lanes(self, alphas: Floats, wanted: Bools) -> Solutions:
        lanes, rounds, done = _lanes_of(len(alphas)), 0, False
        while not done and rounds < self.most_rounds:
            sweeper, most = self._start(alphas[lanes]), self.most_rounds - rounds
            most = most if self._slow else min(most, SLOW_DESCENT_ROUNDS)
            coefs, gaps, done = self._descend(sweeper, wanted, SWEEPS * most)
            self._last, rounds = (alphas, coefs), rounds + sweeper.rounds
            self._slow |= not done
        if not done and rounds < self.accuracy.max_iter:
            gaps[:] = np.inf  # Newton takes over, even if only the coefficients are unsettled
        return Solutions(coefs, gaps, np.full(len(alphas), rounds))

    def _descend(self, sweeper: Sweeper, wanted: Bools, most: int) -> tuple[Floats, Floats, bool]:
        """The coefficients, their gaps, and whether `most` sweeps were enough."""
        problem, accuracy, has_l2 = self.problem, self.accuracy, self.penalty.l2.any()
        count, sizes, limits = len(wanted), sweeper.sizes, np.zeros((3, LANES))
        limits[:TOTAL] = np.inf
        change, trigger = sizes[CHANGE, :count], limits[CHANGE, :count]
        allowed = np.where(wanted, accuracy.tol / 2, _ROUGH) * problem.null
        # With an L2 term the gap falls as the square of the step, and otherwise as the step.
        first = problem.null * (0.01 * accuracy.tol**0.5 if has_l2 else accuracy.tol / 2)
        trigger[:] = np.where(wanted, max(self._trigger or first, 1e-3 * allowed.min()), allowed)
        kept = wanted & has_l2 & (sweeper.alphas[:count] >= accuracy.kept_from * problem.weight)
        limits[MOVED, :count][kept], limits[TOTAL] = 0.0, max(_SETTLED, 1e-2 * accuracy.tol) ** 2
        while True:
            # Along a flat direction the steps stay large, so the gap is also checked now and then.
            within = sweeper.descend(limits, min(_PATIENCE + sweeper.taken * 5 // 4, most))
            gaps = sweeper.gaps(coefs := sweeper.coefs(count))
            short = (gaps > allowed) & wanted & (change > 0)
            room = np.maximum(0.5 * allowed / np.maximum(gaps, 5e-4 * allowed + 1e-300), 1e-3)
            moving = sizes[MOVED] > limits[MOVED] + limits[TOTAL] * sizes[TOTAL]
            if not (short.any() or (not within and moving.any())):
                worst = np.argmax(gaps * wanted)
                self._trigger = change[worst] * room[worst] ** 0.5 * wanted[worst]
                return coefs, gaps, True
            if sweeper.taken >= most:
                return coefs, gaps, False
            np.copyto(trigger, change * room, where=short if within else wanted)


def _lanes_of(count: int) -> Ints:
    """The alpha in each lane. Spare lanes repeat the last."""
    return np.minimum(np.arange(LANES), count - 1)
