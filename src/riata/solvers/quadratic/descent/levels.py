"""Indicator columns, such as a category's levels, solved a whole hierarchy at a time.

A parent is nearly the sum of its children, so coordinate steps alone would trade between them very
slowly. But a tree's Hessian factorises without fill-in. A pass from the leaves up finds each
subtree's objective as a quadratic in the shift that its ancestors give its rows. For that, each |w|
is replaced by a quadratic that touches it at the current w, as in iteratively reweighted least
squares, and a coefficient at zero is held. A pass down then gives each node the exact minimiser of
its true penalty plus that quadratic. So ridge is solved in one pass each way.

Numbers that describe the levels, such as a postcode's latitude, are as slow to trade with. They
take their step on the Schur complement that the pass up leaves, before the pass down.
"""

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel
from riata.compute.simd import any_nonzero, lane_array, larger, load, splat, store
from riata.matrices.hierarchies import Hierarchy
from riata.solvers.quadratic.descent.blocks import DenseBlock, LanePenalty, best_value, gram_sweeps
from riata.solvers.quadratic.descent.residuals import BlockBasis, NodeBasis

# The quadratic that majorises |w| has the curvature 1 / |w|. Half of it takes longer steps; a
# sixth made nested levels oscillate.
_CURVATURE = 0.5
_COMPLEMENT_SWEEPS = 3  # for which one Schur complement serves
_MOST_PASSES = 5  # for each reading of the rows; levels that do not nest need one


@lean_kernel
def _passes(tree: Hierarchy, penalty: LanePenalty, w: Floats, work: Floats, most: int) -> None:
    """From the residuals' `sums` by node, lower the objective over w, and total the shifts."""
    sums, total, slopes, curvatures, shifts = work[0], work[1], work[2], work[3], work[4]
    stiff = work[5]  # the share of a shift that a node does not take back
    root, own, alpha = len(w), penalty.columns, load(penalty.alphas, 0)
    largest = splat(0.0)
    for node in range(root + 1):
        store(total, node, splat(0.0))
    for _ in range(most):
        for node in range(root + 1):
            store(slopes, node, load(sums, node))
            store(curvatures, node, splat(tree.weights[node]))
        for node in range(root - 1, -1, -1):
            g, h, parent = load(slopes, node), load(curvatures, node), tree.parents[node]
            store(stiff, node, splat(1.0))
            if own.lower[node] == -np.inf and own.upper[node] == np.inf:  # or else it is held
                old, value = load(w, node), tree.values[node]
                size, l1 = larger(old, 0.0 - old) + 1e-100, alpha * own.l1[node]
                # The penalty's slope and curvature, and the loss's curvature, all times |w|.
                slope = (l1 + alpha * own.l2[node] * size) * old
                loss = (value * value) * h * size
                stiffness = _CURVATURE * l1 + alpha * own.l2[node] * size
                if own.l2[node] == 0:  # or its parent might be left with no curvature at all
                    stiffness = stiffness + 1e-7 * loss
                inverse = 1.0 / (loss + stiffness)
                g = g - h * inverse * value * (value * g * size - slope)
                h = h * inverse * stiffness
                store(stiff, node, inverse * stiffness)
            store(slopes, parent, load(slopes, parent) + g)
            store(curvatures, parent, load(curvatures, parent) + h)
        level = load(slopes, root) / load(curvatures, root) if tree.centred else splat(0.0)
        store(shifts, root, level)
        for node in range(root):
            above, h, old = load(shifts, tree.parents[node]), load(curvatures, node), load(w, node)
            value = tree.values[node]
            gradient = value * (load(slopes, node) - h * above)
            new = best_value(penalty, node, old, gradient, (value * value) * h)
            store(w, node, new)
            store(shifts, node, above + value * (new - old))
        moved = splat(0.0)
        for node in range(root + 1):
            shift = load(shifts, node)
            store(total, node, load(total, node) + shift)
            store(sums, node, load(sums, node) - tree.weights[node] * shift)
            moved = moved + tree.weights[node] * shift * shift
        largest = larger(largest, moved)
        if not any_nonzero(larger(moved - 2e-3 * largest, 0.0)):
            break
    if tree.centred:
        excess, weight = splat(0.0), 0.0
        for node in range(root + 1):
            excess, weight = excess + load(sums, node), weight + tree.weights[node]
        for node in range(root + 1):
            store(total, node, load(total, node) + excess * (1 / weight))


@lean_kernel
def _sum_ancestors(tree: Hierarchy, w: Floats, shifts: Floats) -> None:
    store(shifts, len(w), splat(0.0))
    for node in range(len(w)):
        store(shifts, node, load(shifts, tree.parents[node]) + tree.values[node] * load(w, node))


@lean_kernel
def _sum_descendants(tree: Hierarchy, sums: Floats, out: Floats) -> None:
    for node in range(len(out) - 1, -1, -1):
        store(sums, tree.parents[node], load(sums, tree.parents[node]) + load(sums, node))
        store(out, node, tree.values[node] * load(sums, node))


class TreeBlock:
    def __init__(self, columns: Ints, tree: Hierarchy) -> None:
        self.columns, self.tree, self.rows = columns, tree, NodeBasis(tree)
        self.basis: BlockBasis = self.rows
        self.work = lane_array(6, len(columns) + 1)
        self.passes = _MOST_PASSES if (tree.parents < len(columns)).mean() > 0.1 else 1

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        self.basis.products(residuals, self.work[0])
        _passes(self.tree, penalty, w, self.work, self.passes)
        self.basis.subtract(self.work[1], residuals)

    def subtract(self, w: Floats, residuals: Floats) -> None:
        _sum_ancestors(self.tree, w, self.work[0])
        self.basis.subtract(self.work[0], residuals)

    def gradients(self, residuals: Floats, out: Floats) -> None:
        self.basis.products(residuals, self.work[0])
        _sum_descendants(self.tree, self.work[0], out)


@lean_kernel
def _eliminate(tree: Hierarchy, work: Floats, crossed: Floats) -> None:
    """From some columns' sums by node to E, where E'E is the curvature that the tree takes from
    them. This is for the first lane of the last pass, whose alpha leaves them the most."""
    curvatures, stiff, root = work[3], work[5], len(tree.parents)
    for position in range(root + 1):
        node = root - 1 - position if position < root else root
        own, kept = crossed[node], stiff[node, 0] if node < root else 1.0 - tree.centred
        if node < root:
            parent = crossed[tree.parents[node]]
            for t in range(len(own)):
                parent[t] += kept * own[t]
        scale = np.sqrt(max(1 - kept, 0.0) / (curvatures[node, 0] + 1e-300))
        for t in range(len(own)):
            own[t] *= scale


class TreeWithNumbers:
    """A hierarchy, and dense columns of which it explains much. Those come first."""

    def __init__(self, levels: TreeBlock, numbers: DenseBlock, crossed: Floats) -> None:
        """`crossed` holds the numbers' sums by node."""
        self.levels, self.numbers, self.crossed = levels, numbers, crossed
        self.columns, self._count = np.append(numbers.columns, levels.columns), len(numbers.columns)
        self._complement, self._alpha, self._age = numbers.gram, np.nan, 0
        self._trial = lane_array(6, len(levels.columns) + 1)

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        tree, work, trial, k = self.levels.tree, self.levels.work, self._trial, self._count
        of_levels, of_numbers = penalty.take(slice(k, None)), penalty.take(slice(k))
        gradients, steps = lane_array(2, k)
        self.numbers.gradients(residuals, gradients)
        self.levels.basis.products(residuals, work[0])
        # A trial pass shows the numbers' gradients once the levels have moved.
        trial[0] = work[0]
        _passes(tree, of_levels, w[k:].copy(), trial, 1)
        gradients -= self.crossed.T @ trial[1]
        alpha = float(penalty.alphas[0, 0])
        self._age = self._age + 1 if alpha == self._alpha else 0
        if self._age % _COMPLEMENT_SWEEPS == 0:
            eliminated, self._alpha = self.crossed.copy(), alpha
            _eliminate(tree, trial, eliminated)
            self._complement = (1 + 1e-9) * self.numbers.gram - eliminated.T @ eliminated
        gram_sweeps(self._complement, self.numbers.most_sweeps, of_numbers, w[:k], gradients, steps)
        self.numbers.subtract(steps, residuals)
        work[0] -= self.crossed @ steps
        _passes(tree, of_levels, w[k:], work, self.levels.passes)
        self.levels.basis.subtract(work[1], residuals)

    def subtract(self, w: Floats, residuals: Floats) -> None:
        self.numbers.subtract(w[: self._count], residuals)
        self.levels.subtract(w[self._count :], residuals)

    def gradients(self, residuals: Floats, out: Floats) -> None:
        self.numbers.gradients(residuals, out[: self._count])
        self.levels.gradients(residuals, out[self._count :])
