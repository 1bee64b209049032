"""Sweeps over all the blocks, Anderson extrapolation of them, and their duality gap.

After every few sweeps, Anderson extrapolation mixes the iterates so as to cancel their differences.
A lane keeps the mixture only if its objective is lower.
"""

from itertools import pairwise

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel
from riata.compute.rounding import gradient_noise
from riata.compute.simd import LANES, empty_lanes, lane_array, larger, load, smaller, splat, store
from riata.matrices.problem import RowProblem
from riata.matrices.sparse import SparseColumns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.blocks import LanePenalty
from riata.solvers.quadratic.descent.layout import layout_of
from riata.solvers.quadratic.duality_gap import duality_gaps

SWEEPS = 5  # in a round, which ends with an extrapolation


@lean_kernel
def record_step(norms: Floats, w: Floats, before: Floats, step: Floats, sizes: Floats) -> None:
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
    for first in range(0, len(norms), 64):  # a stretch of every step stays in cache
        for a in range(len(steps)):
            for b in range(a + 1):
                total, left, right = load(out[a], b), steps[a], steps[b]
                for j in range(first, min(first + 64, len(norms))):
                    total = total + norms[j] * norms[j] * load(left, j) * load(right, j)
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
    weights = np.linalg.solve(gram + 1e-12 * np.eye(SWEEPS), np.ones(SWEEPS))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.ascontiguousarray((weights.cumsum(axis=1) - weights).T)


@lean_kernel
def _copy_lanes(chosen: Floats, source: Floats, out: Floats) -> None:
    for i in range(len(out)):
        for lane in range(LANES):
            out[i, lane] = source[i, lane] if chosen[0, lane] else out[i, lane]


class Sweeper:
    """A working set in the order of its blocks, and what can be done to all of them at once."""

    def __init__(
        self, problem: RowProblem, held: SparseColumns, support: Ints, penalty: Penalty, slow: bool
    ) -> None:
        self.problem, self.slow = problem, slow
        self.targets: Floats | None = None  # (rows, LANES), if each lane has its own
        self.blocks, self.residuals, _ = layout_of(problem, support, held, slow)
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
        self.residuals.start(self.targets, residuals)
        for block, span in zip(self.blocks, self.spans, strict=True):
            block.subtract(w[span], residuals)
        return self.residuals.squares(residuals, self.problem.design.centred)

    def gaps(self, w: Floats, residuals: Floats) -> Floats:
        squares = self.residuals.squares(residuals, self.problem.design.centred)
        gradients, coefs = lane_array(len(w)), np.ascontiguousarray(w.T)
        for block, span in zip(self.blocks, self.spans, strict=True):
            block.gradients(residuals, gradients[span])
        noises = gradient_noise(self.problem.target_norm, self.norms, coefs)
        alphas = self.alphas[0]
        return duality_gaps(self.penalty, self.norms, alphas, coefs, gradients.T, squares, noises)

    def extrapolate(self, w: Floats, residuals: Floats, steps: Floats) -> tuple[Floats, Floats]:
        products, rise = lane_array(SWEEPS, SWEEPS), lane_array(1)
        mixed, mixed_residuals = empty_lanes(len(w)), empty_lanes(len(residuals))
        _step_products(self.norms, steps, products)
        _mix(self.penalty, w, steps, _anderson(products), mixed, rise)
        before = self.residuals.squares(residuals, recentre=False)
        after = self.set_residuals(mixed, mixed_residuals)
        # Near the end the two objectives differ by less than their rounding.
        worse = ~((after - before) / 2 + self.alphas[0] * rise[0] <= 1e-14 * self.problem.null)
        if worse.all():
            return w, residuals
        if worse.any():
            _copy_lanes(worse[None] * 1.0, w, mixed)
            _copy_lanes(worse[None] * 1.0, residuals, mixed_residuals)
        return mixed, mixed_residuals
