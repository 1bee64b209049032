"""The loop of block coordinate descent: sweeps, Anderson extrapolation and the stopping rule.

After every few sweeps, Anderson extrapolation mixes the iterates so as to cancel their differences.
A lane keeps the mixture only if its objective is lower. The duality gap costs about a sweep, so it
is computed only once the steps are as small as they were when it last passed.
"""

from itertools import pairwise

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.jit import lean_kernel
from riata.compute.rounding import gradient_noise
from riata.compute.simd import LANES, empty_lanes, lane_array, larger, load, smaller, splat, store
from riata.compute.threads import checkpoint
from riata.matrices.design import ColumnSelection
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.matrices.sparse import SparseColumns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.blocks import LanePenalty, centre
from riata.solvers.quadratic.descent.layout import blocks_of
from riata.solvers.quadratic.duality_gap import duality_gaps
from riata.solvers.thresholds import LARGEST_FACTOR, SLOW_DESCENT_ROUNDS, descent_budget

_SWEEPS = 5  # in a round, which ends with an extrapolation
_ROUGH = 1e-3  # the gap at a waypoint
_SETTLED = 1e-12  # the last step, as a share of the coefficients, where those must be exact too


@lean_kernel
def _record_step(norms: Floats, w: Floats, before: Floats, step: Floats, sizes: Floats) -> None:
    """Set `step` to w - before, and `before` to w. With each column scaled to unit norm, `sizes`
    gets |step|'|w|, |step|^2 and |w|^2."""
    change = moved = total = splat(0.0)
    for j in range(len(w)):
        value = load(w, j)
        difference = value - load(before, j)
        store(step, j, difference)
        store(before, j, value)
        scaled, product = norms[j] * norms[j] * difference, value * difference
        change = change + (norms[j] * norms[j]) * larger(product, 0.0 - product)
        moved, total = moved + scaled * difference, total + (norms[j] * norms[j]) * value * value
    store(sizes, 0, change + moved)
    store(sizes, 1, moved)
    store(sizes, 2, total)


@lean_kernel
def _step_products(norms: Floats, steps: Floats, out: Floats) -> None:
    for a in range(len(steps)):
        for b in range(a + 1):
            total = splat(0.0)
            for j in range(len(norms)):
                total = total + norms[j] * norms[j] * load(steps[a], j) * load(steps[b], j)
            store(out[a], b, total)
            store(out[b], a, total)


@lean_kernel
def _mix(
    penalty: Penalty, w: Floats, steps: Floats, undo: Floats, out: Floats, rise: Floats
) -> None:
    """w less `undo` of each step; a coefficient stays on its own side of zero, or at zero.
    `rise` gets the change in the penalty at alpha = 1."""
    total = splat(0.0)
    for j in range(len(w)):
        value = mixed = load(w, j)
        for sweep in range(len(steps)):
            mixed = mixed - load(undo, sweep) * load(steps[sweep], j)
        if penalty.l1[j] > 0:
            mixed = smaller(larger(mixed, 1e30 * smaller(value, 0.0)), 1e30 * larger(value, 0.0))
        mixed = smaller(larger(mixed, penalty.lower[j]), penalty.upper[j])
        store(out, j, mixed)
        new, old = larger(mixed, 0.0 - mixed), larger(value, 0.0 - value)
        total = total + (new - old) * (penalty.l1[j] + 0.5 * penalty.l2[j] * (new + old))
    store(rise, 0, total)


def _anderson(products: Floats) -> Floats:
    """How much of each step to undo: the iterates' weights sum to one and minimise their steps."""
    gram = products.transpose(2, 0, 1)
    gram = gram / (np.trace(gram, axis1=1, axis2=2)[:, None, None] + 1e-300)
    weights = np.linalg.solve(gram + 1e-12 * np.eye(_SWEEPS), np.ones(_SWEEPS))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.ascontiguousarray((weights.cumsum(axis=1) - weights).T)


class _Sweeper:
    """A working set in the order of its blocks, and what can be done to all of them at once."""

    def __init__(
        self, problem: RowProblem, held: SparseColumns, support: Ints, penalty: Penalty, slow: bool
    ) -> None:
        self.problem, self.slow = problem, slow
        self.targets: Floats | None = None  # (rows, LANES), if each lane has its own
        self.blocks = blocks_of(problem, support, held, slow)
        columns = np.concatenate([block.columns for block in self.blocks])
        positions = np.empty(len(problem.norms), np.intp)
        positions[support] = np.arange(len(support))
        self.order, self.norms = positions[columns], problem.norms[columns]
        self.penalty, self.alphas = penalty.take(self.order), np.empty((1, LANES))
        ends = np.cumsum([0, *(len(block.columns) for block in self.blocks)]).tolist()
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        self.penalties = [LanePenalty(self.penalty.take(span), self.alphas) for span in self.spans]

    def sweep(self, w: Floats, residuals: Floats) -> None:
        for block, span, penalty in zip(self.blocks, self.spans, self.penalties, strict=True):
            block.descend(penalty, w[span], residuals)

    def set_residuals(self, w: Floats, residuals: Floats) -> Floats:
        """Returns their sums of squares."""
        if self.targets is None:
            _broadcast(self.problem.target, residuals)
        else:
            residuals[:] = self.targets
        for block, span in zip(self.blocks, self.spans, strict=True):
            block.subtract(w[span], residuals)
        return self.squares(residuals, self.problem.design.centred)

    def squares(self, residuals: Floats, recentre: bool = False) -> Floats:
        squares = np.empty((1, LANES))
        centre(self.problem.design.roots, recentre, residuals, squares)
        return squares[0]

    def gaps(self, w: Floats, residuals: Floats) -> Floats:
        squares = self.squares(residuals, self.problem.design.centred)
        gradients, coefs = lane_array(len(w)), np.ascontiguousarray(w.T)
        for block, span in zip(self.blocks, self.spans, strict=True):
            block.gradients(residuals, gradients[span])
        noises = gradient_noise(self.problem.target_norm, self.norms, coefs)
        alphas = self.alphas[0]
        return duality_gaps(self.penalty, self.norms, alphas, coefs, gradients.T, squares, noises)

    def extrapolate(self, w: Floats, residuals: Floats, steps: Floats) -> tuple[Floats, Floats]:
        products, rise = lane_array(_SWEEPS, _SWEEPS), lane_array(1)
        mixed, mixed_residuals = empty_lanes(len(w)), empty_lanes(len(residuals))
        _step_products(self.norms, steps, products)
        _mix(self.penalty, w, steps, _anderson(products), mixed, rise)
        before, after = self.squares(residuals), self.set_residuals(mixed, mixed_residuals)
        # Near the end the two objectives differ by less than their rounding.
        worse = ~((after - before) / 2 + self.alphas[0] * rise[0] <= 1e-14 * self.problem.null)
        if worse.all():
            return w, residuals
        if worse.any():
            _copy_lanes(worse[None] * 1.0, w, mixed)
            _copy_lanes(worse[None] * 1.0, residuals, mixed_residuals)
        return mixed, mixed_residuals


@lean_kernel
def _broadcast(values: Floats, out: Floats) -> None:
    for i in range(len(values)):
        store(out, i, splat(values[i]))


@lean_kernel
def _copy_lanes(chosen: Floats, source: Floats, out: Floats) -> None:
    for i in range(len(out)):
        for lane in range(LANES):
            out[i, lane] = source[i, lane] if chosen[0, lane] else out[i, lane]


class CoordinateDescent:
    run_length = LANES

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Floats
    ) -> None:
        assert isinstance(columns, SparseColumns)
        self.problem, self.columns, self.accuracy = problem, columns, accuracy
        self._last, self._slow = (np.zeros(1), start[None]), False
        self._sweeper: _Sweeper | None = None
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
        residuals, before, sizes = empty_lanes(self.problem.rows), w.copy(), lane_array(3)
        steps = empty_lanes(_SWEEPS * len(w)).reshape(_SWEEPS, -1, LANES)
        sweeper.set_residuals(w, residuals)
        (_, moved, total), enough = sizes, None
        for sweeps in range(_SWEEPS * self.most_rounds):
            checkpoint()
            if sweeps and not sweeps % _SWEEPS:
                w, residuals = sweeper.extrapolate(w, residuals, steps)
                before[:] = w
            sweeper.sweep(w, residuals)
            _record_step(sweeper.norms, w, before, steps[sweeps % _SWEEPS], sizes)
            enough = share**2 * moved + 1e-30 * total if enough is None else enough
            if (moved <= enough).all():
                break
        rounds, improved = 1 + sweeps // _SWEEPS, np.empty_like(coefs)
        improved[:, sweeper.order], self._slow = (
            w.T[: len(coefs)],
            self._slow or rounds > SLOW_DESCENT_ROUNDS,
        )
        return improved, rounds

    def _ready(self, alphas: Floats, coefs: Floats) -> tuple[_Sweeper, Floats]:
        """The sweeper, set to these eight alphas, and their coefficients in its order."""
        if self._sweeper is None or self._sweeper.slow != self._slow:
            task = (self.problem, self.columns, self.support, self.penalty)
            self._sweeper = _Sweeper(*task, self._slow)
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
            coefs[:, sweeper.order], rounds, self._slow = (
                w.T,
                rounds + taken,
                self._slow or not done,
            )
        if not done and rounds < self.accuracy.max_iter:
            gaps[:] = np.inf  # Newton takes over, even if only the coefficients are unsettled
        self._last = (alphas, coefs[:count])
        return Solutions(coefs[:count], gaps[:count], np.full(count, rounds))

    def _descend(
        self, sweeper: _Sweeper, w: Floats, wanted: Bools, most_rounds: int
    ) -> tuple[Floats, Floats, int, bool]:
        """The coefficients, their gaps, the rounds taken, and whether that was enough."""
        problem, accuracy, has_l2 = self.problem, self.accuracy, self.penalty.l2.any()
        residuals, before, sizes = empty_lanes(problem.rows), w.copy(), lane_array(3)
        steps = empty_lanes(_SWEEPS * len(w)).reshape(_SWEEPS, -1, LANES)
        sweeper.set_residuals(w, residuals)
        change, moved, total = sizes
        allowed = np.where(wanted, accuracy.tol / 2, _ROUGH) * problem.null
        # With an L2 term the gap falls as the square of the step, and otherwise as the step.
        first = problem.null * (0.01 * accuracy.tol**0.5 if has_l2 else accuracy.tol / 2)
        trigger = np.where(wanted, max(self._trigger or first, 1e-3 * allowed.min()), allowed)
        kept = wanted & has_l2 & (sweeper.alphas[0] >= accuracy.kept_from * problem.weight)
        settled = np.where(kept, max(_SETTLED, 1e-3 * accuracy.tol) ** 2, 1e100)
        for rounds in range(1, most_rounds + 1):
            checkpoint()
            for step in steps:
                sweeper.sweep(w, residuals)
                _record_step(sweeper.norms, w, before, step, sizes)
                if ((change <= trigger) & (moved <= settled * total)).all():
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
