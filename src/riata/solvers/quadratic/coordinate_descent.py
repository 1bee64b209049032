"""Coordinate descent for large sparse data, at eight alphas at once.

The residuals are kept uncentred, as r = y - Zw, with t = roots' r beside them. The gradient of
the centred problem is then z_j' r - drift_j t, and a step touches only column j's own rows.
After every few sweeps, Anderson extrapolation mixes the iterates so as to cancel their
differences; a lane keeps the mixture only if its objective is lower.

Correlated full columns, such as a table's numbers beside its categories, would need thousands of
sweeps. So when progress is slow, each sweep first settles the fullest columns on their Gram matrix.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.jit import inlined, lean_kernel, subroutine
from riata.compute.rounding import gradient_noise
from riata.compute.simd import LANES, any_nonzero, lane_array, larger, load, smaller, splat, store
from riata.compute.threads import checkpoint
from riata.matrices.design import ColumnSelection
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.matrices.sparse import Compressed, SparseColumns, SparseDesign
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.duality_gap import duality_gaps
from riata.solvers.quadratic.warm_start import Iterate
from riata.solvers.thresholds import LARGEST_FACTOR, descent_budget

_SWEEPS = 5  # between extrapolations
_SLOW = 7  # rounds of them


class _Task(NamedTuple):
    Z: Compressed
    penalty: Penalty
    norms: Floats
    target: Floats
    weight: float
    alphas: Floats  # (1, LANES)
    order: Ints  # of a sweep; it starts with the columns that are settled together
    gram: Floats  # of those
    settled: Floats  # (2, those, LANES): their coefficients and gradients


@subroutine
def _subtract(Z: Compressed, j: int, step: Floats, residuals: Floats) -> None:
    for e in range(np.uintp(Z.starts[j]), np.uintp(Z.starts[j + 1])):
        store(residuals, Z.rows[e], load(residuals, Z.rows[e]) - Z.values[e] * step)


@inlined
def _gradient(Z: Compressed, j: int, residuals: Floats, total: Floats) -> Floats:
    gradient = -Z.drift[j] * total
    for e in range(np.uintp(Z.starts[j]), np.uintp(Z.starts[j + 1])):
        gradient = gradient + Z.values[e] * load(residuals, Z.rows[e])
    return gradient


@inlined
def _best_value(task: _Task, j: int, old: Floats, gradient: Floats) -> Floats:
    penalty, alpha, diagonal = task.penalty, load(task.alphas, 0), task.norms[j] * task.norms[j]
    pull, threshold = diagonal * old + gradient, alpha * penalty.l1[j]
    shrunk = pull - larger(smaller(pull, threshold), 0.0 - threshold)
    new = shrunk / (diagonal + alpha * penalty.l2[j] + 1e-300)
    return smaller(larger(new, penalty.lower[j]), penalty.upper[j])


@subroutine
def _settle(task: _Task, w: Floats, residuals: Floats, total: Floats) -> None:
    """Sweep the Gram matrix until the steps are small, or for as long as a sweep of Z takes."""
    values, gradients, size = task.settled[0], task.settled[1], len(task.gram)
    for t in range(size):
        store(values, t, load(w, task.order[t]))
        store(gradients, t, _gradient(task.Z, task.order[t], residuals, total))
    largest = splat(0.0)
    for _ in range(1 + task.Z.starts[-1] // (size * size + 100)):
        moved = splat(0.0)
        for t in range(size):
            old, row = load(values, t), task.gram[t]
            new = _best_value(task, task.order[t], old, load(gradients, t))
            store(values, t, new)
            for other in range(size):
                store(gradients, other, load(gradients, other) - row[other] * (new - old))
            moved = moved + row[t] * (new - old) * (new - old)
        largest = larger(largest, moved)
        if not any_nonzero(larger(moved - 1e-8 * largest, 0.0)):
            break


@lean_kernel
def _objective(task: _Task, w: Floats, residuals: Floats, out: Floats) -> None:
    """Set the residuals of w, with t in their last row, and put the objective in `out`."""
    n = len(task.target)
    for i in range(n):
        store(residuals, i, splat(task.target[i]))
    total = cost = squares = splat(0.0)
    for j in range(len(w)):
        value = load(w, j)
        if any_nonzero(value):
            _subtract(task.Z, j, value, residuals)
            total = total - task.weight * task.Z.drift[j] * value
            size = larger(value, 0.0 - value)
            cost = cost + size * (task.penalty.l1[j] + 0.5 * task.penalty.l2[j] * size)
    store(residuals, n, total)
    for i in range(n):
        squares = squares + load(residuals, i) * load(residuals, i)
    store(out, 0, 0.5 * (squares - total * total / task.weight) + load(task.alphas, 0) * cost)


@lean_kernel
def _sweeps(task: _Task, w: Floats, residuals: Floats, steps: Floats, out: Floats) -> None:
    """Sweep once for each of `steps`, and record them.

    out[0] gets the objective, and out[1] the last sweep's first-order change in it.
    """
    Z, penalty, n = task.Z, task.penalty, len(task.target)
    alpha, total = load(task.alphas, 0), load(residuals, n)
    change = cost = squares = splat(0.0)
    for sweep in range(len(steps)):
        change = cost = splat(0.0)
        _settle(task, w, residuals, total)
        for t in range(len(w)):
            j = task.order[t]
            old, diagonal = load(w, j), task.norms[j] * task.norms[j]
            if t < len(task.gram):
                new = load(task.settled, t)
            elif diagonal:
                new = _best_value(task, j, old, _gradient(Z, j, residuals, total))
            else:
                new = old
            step, size = new - old, larger(new, 0.0 - new)
            store(steps[sweep], j, step)
            cost = cost + size * (penalty.l1[j] + 0.5 * penalty.l2[j] * size)
            if any_nonzero(step):
                store(w, j, new)
                _subtract(Z, j, step, residuals)
                total = total - task.weight * Z.drift[j] * step
                change = change + diagonal * size * larger(step, 0.0 - step)
    store(residuals, n, total)
    for i in range(n):
        squares = squares + load(residuals, i) * load(residuals, i)
    store(out, 0, 0.5 * (squares - total * total / task.weight) + alpha * cost)
    store(out, 1, change)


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
def _mix(penalty: Penalty, w: Floats, steps: Floats, undo: Floats, out: Floats) -> None:
    """w less `undo` of each step; a coefficient stays on its own side of zero, or at zero."""
    for j in range(len(w)):
        value = mixed = load(w, j)
        for sweep in range(len(steps)):
            mixed = mixed - load(undo, sweep) * load(steps[sweep], j)
        if penalty.l1[j] > 0:
            mixed = smaller(larger(mixed, 1e30 * smaller(value, 0.0)), 1e30 * larger(value, 0.0))
        store(out, j, smaller(larger(mixed, penalty.lower[j]), penalty.upper[j]))


class CoordinateDescent:
    run_length = LANES

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Iterate
    ) -> None:
        assert isinstance(columns, SparseColumns)
        self.problem, self.columns, self.accuracy = problem, columns, accuracy
        self._last, self._slow = (np.zeros(1), start.coef[None]), False
        self._fullest, self._gram = np.arange(0), np.zeros((0, 0))

    @staticmethod
    def can_solve(problem: RowProblem, penalty: Penalty, alphas: Floats) -> bool:
        return problem.design.sparse

    def admit(self, support: Ints, penalty: Penalty) -> None:
        self.norms, self.penalty = self.problem.norms[support], penalty
        self.most_rounds = self.accuracy.max_iter
        if len(support) <= LARGEST_FACTOR:  # then Newton can take over
            budget = descent_budget(len(support), self.columns.entries)
            self.most_rounds = min(self.most_rounds, budget)

    def _task(self, alphas: Floats) -> _Task:
        problem, Z, order = self.problem, self.columns.stored, np.arange(len(self.norms))
        if self._slow:
            entries = np.diff(Z.starts) * (self.norms > 0)
            fullest = np.argsort(-entries, kind="stable")[: int((Z.starts[-1] / 30) ** 0.5)]
            fullest = np.sort(fullest[entries[fullest] > problem.rows / 64])
            if not np.array_equal(fullest, self._fullest):
                design = SparseDesign(Z, self.columns.roots, problem.design.centred)
                self._fullest, self._gram = fullest, design.selection(fullest).gram(0)
            order = np.concatenate([fullest, np.delete(order, fullest)])
        block = (order, self._gram, lane_array(2, len(self._gram)))
        return _Task(
            Z, self.penalty, self.norms, problem.target, float(problem.weight), alphas[None], *block
        )

    def _guess(self, alphas: Floats) -> Floats:
        """The last answers where they were at these alphas; beyond them, their line."""
        known, values = self._last
        w, m = lane_array(len(self.norms)), values.shape[1]
        w[:] = self.penalty.start()[:, None]
        back = max(len(known) - 4, 0)
        slope = (values[-1] - values[back]) / ((known[-1] - known[back]) or 1.0)
        onward = values[-1] + np.outer(alphas - known[-1], slope)
        onward *= onward * values[-1] > 0
        for lane in np.flatnonzero(alphas >= known[-1]):
            onward[lane] = values[np.abs(known - alphas[lane]).argmin()]
        w[:m] = np.clip(onward, self.penalty.lower[:m], self.penalty.upper[:m]).T
        return w

    def _certify(self, task: _Task, w: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """The gaps and the centred residuals, computed afresh from w."""
        _objective(task, w, residuals, lane_array(1))
        centred = (residuals[:-1] - self.columns.roots[:, None] @ (residuals[-1:] / task.weight)).T
        noises = gradient_noise(self.problem.target_norm, self.norms, w.T)
        gradients, squares = self.columns.products(centred), np.einsum("ti,ti->t", centred, centred)
        gaps = duality_gaps(
            self.penalty, self.norms, task.alphas[0], w.T, gradients, squares, noises
        )
        return gaps, centred

    def solve(self, alphas: Floats, wanted: Bools) -> tuple[Solutions, Floats]:
        groups = [slice(first, first + LANES) for first in range(0, len(alphas), LANES)]
        results = [self._solve_lanes(alphas[group], wanted[group]) for group in groups]
        if len(results) == 1:
            return results[0]
        solutions, residuals = zip(*results, strict=True)
        parts = map(np.concatenate, zip(*solutions, strict=True))
        return Solutions._make(parts), np.concatenate(residuals)

    def _solve_lanes(self, alphas: Floats, wanted: Bools) -> tuple[Solutions, Floats]:
        problem, count, m = self.problem, len(alphas), len(self.norms)
        lanes = np.minimum(np.arange(LANES), count - 1)
        task = self._task(alphas[lanes])
        w, mixed, steps = self._guess(alphas[lanes]), lane_array(m), lane_array(_SWEEPS, m)
        residuals, mixed_residuals = lane_array(2, problem.rows + 1)
        status, products = lane_array(3), lane_array(_SWEEPS, _SWEEPS)
        objective, change, mixed_objective = status
        _objective(task, w, residuals, status)
        allowed = np.where(wanted[lanes], self.accuracy.tol / 2, 1e-3) * problem.null
        trigger = allowed.copy()  # the change at which it is worth computing the gap
        for rounds in range(1, self.most_rounds + 1):
            checkpoint()
            if rounds == _SLOW and not self._slow:
                self._slow = True
                task = self._task(alphas[lanes])
            _sweeps(task, w, residuals, steps, status)
            if (change <= trigger).all() or rounds == self.most_rounds:
                gaps, centred = self._certify(task, w, residuals)
                short = (gaps > allowed) & wanted[lanes] & (change > 0)
                if not short.any() or rounds == self.most_rounds:
                    break
                trigger[short] = change[short] * np.maximum(allowed[short] / gaps[short], 1e-3)
            _step_products(self.norms, steps, products)
            _mix(self.penalty, w, steps, _anderson(products), mixed)
            _objective(task, mixed, mixed_residuals, status[2:])
            # Near the end the two objectives differ by less than their rounding.
            worse = ~(mixed_objective <= objective * (1 + 1e-14))
            if worse.any():
                mixed[:, worse], mixed_residuals[:, worse] = w[:, worse], residuals[:, worse]
            w, mixed, residuals, mixed_residuals = mixed, w, mixed_residuals, residuals
        values = w.T[:count].copy()
        self._last = (alphas, values)
        return Solutions(values, gaps[:count], np.full(count, rounds)), centred[:count]


def _anderson(products: Floats) -> Floats:
    """How much of each step to undo: the iterates' weights sum to one and minimise their steps."""
    gram = products.transpose(2, 0, 1)
    gram = gram / (np.trace(gram, axis1=1, axis2=2)[:, None, None] + 1e-300)
    weights = np.linalg.solve(gram + 1e-12 * np.eye(_SWEEPS), np.ones(_SWEEPS))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.ascontiguousarray((weights.cumsum(axis=1) - weights).T)
