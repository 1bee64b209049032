"""The loop of block coordinate descent: its warm starts and its stopping rule.

The duality gap costs about a sweep, so it is computed only once the steps are as small as they were
when it last passed.
"""

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.simd import LANES, empty_lanes, lane_array
from riata.compute.threads import checkpoint
from riata.matrices.design import ColumnSelection
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.matrices.sparse import SparseColumns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.sweeper import SWEEPS, Sweeper, record_step
from riata.solvers.thresholds import LARGEST_FACTOR, SLOW_DESCENT_ROUNDS, descent_budget

_ROUGH = 1e-3  # the gap at a waypoint
_SETTLED = 1e-13  # the last step, as a share of the coefficients, where those must be exact too


class CoordinateDescent:
    run_length = LANES

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Floats
    ) -> None:
        assert isinstance(columns, SparseColumns)
        self.problem, self.columns, self.accuracy = problem, columns, accuracy
        self._last, self._slow = (np.zeros(1), start[None]), False
        self._sweeper: Sweeper | None = None
        self._trigger = 0.0  # the size of step at which it is worth computing the gap

    @staticmethod
    def can_solve(problem: RowProblem, penalty: Penalty, alphas: Floats) -> bool:
        return problem.design.sparse

    def admit(self, support: Ints, penalty: Penalty) -> None:
        if self._sweeper and len(self._sweeper.order) < len(support):
            self._sweeper = None
        self.support, self.penalty, self.most_rounds = support, penalty, self.accuracy.max_iter
        if len(support) <= LARGEST_FACTOR:  # then Newton can take over
            budget = descent_budget(len(support), self.columns.entries)
            self.most_rounds = min(self.most_rounds, budget)

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        groups = [slice(first, first + LANES) for first in range(0, len(alphas), LANES)]
        parts = zip(*(self._solve_lanes(alphas[run], wanted[run]) for run in groups), strict=True)
        return Solutions._make(map(np.concatenate, parts))

    def improve(
        self, alphas: Floats, targets: Floats, coefs: Floats, share: float
    ) -> tuple[Floats, int]:
        """Descend from up to eight `coefs`, each towards its own row of `targets`, until a sweep
        moves them by this `share` of what the first did. Gives the coefficients and the rounds."""
        lanes = np.minimum(np.arange(LANES), len(alphas) - 1)
        sweeper, w = self._ready(alphas[lanes], coefs[lanes])
        sweeper.targets = np.ascontiguousarray(targets[lanes].T)
        residuals, before, sizes = empty_lanes(sweeper.residuals.size), w.copy(), lane_array(3)
        steps = empty_lanes(SWEEPS * len(w)).reshape(SWEEPS, -1, LANES)
        sweeper.set_residuals(w, residuals)
        (_, moved, total), enough = sizes, None
        for sweeps in range(SWEEPS * self.most_rounds):
            checkpoint()
            if sweeps and not sweeps % SWEEPS:
                w, residuals = sweeper.extrapolate(w, residuals, steps)
                before[:] = w
            sweeper.sweep(w, residuals)
            record_step(sweeper.norms, w, before, steps[sweeps % SWEEPS], sizes)
            enough = share**2 * moved + 1e-30 * total if enough is None else enough
            if (moved <= enough).all():
                break
        rounds, improved = 1 + sweeps // SWEEPS, np.empty_like(coefs)
        improved[:, sweeper.order] = w.T[: len(coefs)]
        self._slow |= rounds > SLOW_DESCENT_ROUNDS
        return improved, rounds

    def _ready(self, alphas: Floats, coefs: Floats) -> tuple[Sweeper, Floats]:
        """The sweeper, set to these eight alphas, and their coefficients in its order."""
        if self._sweeper is None or self._sweeper.slow != self._slow:
            task = (self.problem, self.columns, self.support, self.penalty)
            self._sweeper = Sweeper(*task, self._slow)
        self._sweeper.alphas[:], w = alphas, empty_lanes(len(self.support))
        w[:] = coefs[:, self._sweeper.order].T
        return self._sweeper, w

    def _guess(self, alphas: Floats) -> Floats:
        """The last answers where they were at these alphas; beyond them, their line."""
        known, values = self._last
        back = max(len(known) - 4, 0)
        slope = (values[-1] - values[back]) / ((known[-1] - known[back]) or 1.0)
        onward = values[-1] + np.outer(alphas - known[-1], slope)
        onward *= onward * values[-1] > 0
        for lane in np.flatnonzero(alphas >= known[-1]):
            onward[lane] = values[np.abs(known - alphas[lane]).argmin()]
        guess = np.zeros((LANES, len(self.support)))
        guess[:, : values.shape[1]] = onward
        return np.clip(guess, self.penalty.lower, self.penalty.upper, out=guess)

    def _solve_lanes(self, alphas: Floats, wanted: Bools) -> Solutions:
        count, lanes = len(alphas), np.minimum(np.arange(LANES), len(alphas) - 1)
        coefs, rounds, done = self._guess(alphas[lanes]), 0, False
        while not done and rounds < self.most_rounds:
            (sweeper, w), most = self._ready(alphas[lanes], coefs), self.most_rounds - rounds
            most = most if self._slow else min(most, SLOW_DESCENT_ROUNDS)
            w, gaps, taken, done = self._descend(sweeper, w, wanted[lanes], most)
            coefs[:, sweeper.order], rounds = w.T, rounds + taken
            self._slow |= not done
        if not done and rounds < self.accuracy.max_iter:
            gaps[:] = np.inf  # Newton takes over, even if only the coefficients are unsettled
        self._last = (alphas, coefs[:count])
        return Solutions(coefs[:count], gaps[:count], np.full(count, rounds))

    def _descend(
        self, sweeper: Sweeper, w: Floats, wanted: Bools, most_rounds: int
    ) -> tuple[Floats, Floats, int, bool]:
        """The coefficients, their gaps, the rounds taken, and whether that was enough."""
        problem, accuracy, has_l2 = self.problem, self.accuracy, self.penalty.l2.any()
        residuals, before, sizes = empty_lanes(sweeper.residuals.size), w.copy(), lane_array(3)
        steps = empty_lanes(SWEEPS * len(w)).reshape(SWEEPS, -1, LANES)
        sweeper.set_residuals(w, residuals)
        change, moved, total = sizes
        allowed = np.where(wanted, accuracy.tol / 2, _ROUGH) * problem.null
        # With an L2 term the gap falls as the square of the step, and otherwise as the step.
        first = problem.null * (0.01 * accuracy.tol**0.5 if has_l2 else accuracy.tol / 2)
        trigger = np.where(wanted, max(self._trigger or first, 1e-3 * allowed.min()), allowed)
        kept = wanted & has_l2 & (sweeper.alphas[0] >= accuracy.kept_from * problem.weight)
        settled = max(_SETTLED, 1e-2 * accuracy.tol) ** 2
        for rounds in range(1, most_rounds + 1):
            checkpoint()
            for step in steps:
                sweeper.sweep(w, residuals)
                record_step(sweeper.norms, w, before, step, sizes)
                if ((change <= trigger) & (~kept | (moved <= settled * total))).all():
                    gaps = sweeper.gaps(w, residuals)
                    short = (gaps > allowed) & wanted & (change > 0)
                    room = np.clip(0.5 * allowed / (gaps + 1e-300), 1e-3, 1e3)
                    trigger = np.where(short, change * room, trigger)
                    if not short.any():
                        worst = np.argmax(gaps * wanted)
                        self._trigger = change[worst] * room[worst] ** 0.5 * wanted[worst]
                        return w, gaps, rounds, True
            w, residuals = sweeper.extrapolate(w, residuals, steps)
            before[:] = w
        return w, sweeper.gaps(w, residuals), most_rounds, False
