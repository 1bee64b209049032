"""Indicator columns, such as a category's levels, solved a whole hierarchy at a time.

A parent is nearly the sum of its children, so coordinate steps alone would trade between them very
slowly. But a tree's Hessian factorises without fill-in. A node's *shift* is what it and its
ancestors add to its rows. A pass from the leaves up finds each subtree's objective as a quadratic
in that shift. For that, each |w| is replaced by a quadratic that touches it at the current w, as in
iteratively reweighted least squares, and a coefficient at zero is held. A pass down then gives each
node the exact minimiser of its true penalty plus that quadratic. So ridge is solved in one pass
each way.

Numbers that describe the levels, such as a postcode's latitude, are as slow to trade with. They
take their step on the Schur complement that the pass up leaves.
"""

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.blas import PLAIN, UPPER, syrk
from riata.compute.jit import subroutine
from riata.compute.simd import any_nonzero, larger, load, splat, store
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.blocks import best_value

# Where a tree lies. Its root comes first, with a coefficient that stays zero. From `leaves` to
# `end` no node has a child. It explains the dense columns from `start` to `stop`.
TREE = np.dtype([(name, np.intp) for name in ("number", "root", "leaves", "end", "start", "stop")])

# The layers of a tree's work space.
PULLS, SHIFTS, OLD_SHIFTS, SLOPES, CURVATURES, KEPT = range(6)

# The quadratic that majorises |w| has the curvature 1 / |w|. Half of it takes longer steps; a
# sixth made nested levels oscillate.
_CURVATURE = 0.5


class Forest(NamedTuple):
    """The trees' nodes by position, as in `Hierarchy`."""

    trees: np.ndarray  # of TREE
    parents: Ints
    values: Floats
    weights: Floats
    centred: bool


@subroutine
def sum_ancestors(forest: Forest, tree: Any, w: Floats, shifts: Floats) -> None:
    store(shifts, tree.root, splat(0.0))
    for node in range(np.uintp(tree.root + 1), np.uintp(tree.end)):
        above = load(shifts, forest.parents[node])
        store(shifts, node, above + forest.values[node] * load(w, node))


@subroutine
def weighted_mean(forest: Forest, tree: Any, values: Floats, are_sums: bool) -> Floats:
    """Over the rows, from their values or from their sums by node. Zero without an intercept."""
    total, weight = splat(0.0), 0.0
    for node in range(np.uintp(tree.root), np.uintp(tree.end)):
        total = total + (1.0 if are_sums else forest.weights[node]) * load(values, node)
        weight += forest.weights[node]
    return total * (forest.centred / weight)


@subroutine
def sum_descendants(forest: Forest, tree: Any, sums: Floats) -> None:
    """From the residuals' sums by node to the columns' gradients."""
    mean = weighted_mean(forest, tree, sums, True)
    for node in range(tree.end - 1, tree.root, -1):
        total, parent = load(sums, node) - forest.weights[node] * mean, forest.parents[node]
        store(sums, parent, load(sums, parent) + total)
        store(sums, node, forest.values[node] * total)


@subroutine
def _pass_up(
    forest: Forest, tree: Any, penalty: Penalty, alphas: Floats, w: Floats, work: Floats
) -> None:
    """Leave each inner node's objective as h shift^2 / 2 - g shift, in CURVATURES and SLOPES.
    KEPT gets the share of a shift from above that a node does not take back."""
    pulls, slopes, curvatures, kept = work[PULLS], work[SLOPES], work[CURVATURES], work[KEPT]
    for inner in range(tree.root, tree.leaves):
        store(slopes, inner, load(pulls, inner))
        store(curvatures, inner, splat(forest.weights[inner]))
    root, leaves = tree.root, tree.leaves
    root_g, root_h = load(slopes, root), load(curvatures, root)
    for position in range(tree.end - 1, root, -1):
        node = np.uintp(position)
        g = load(slopes, node) if position < leaves else load(pulls, node)
        h = load(curvatures, node) if position < leaves else splat(forest.weights[node])
        old, value, share = load(w, node), forest.values[node], splat(1.0)
        if penalty.lower[node] == -np.inf and penalty.upper[node] == np.inf:
            # The penalty's curvature and slope at zero, and the loss's curvature, all times |w|.
            size, l1 = larger(old, 0.0 - old) + 1e-100, alphas * penalty.l1[node]
            loss = (value * value) * h * size
            added = _CURVATURE * l1
            if penalty.l2[node] == 0:  # or its parent might be left with no curvature at all
                added = added + 1e-7 * loss
            stiffness, slope = added + alphas * penalty.l2[node] * size, (l1 - added) * old
            inverse = 1.0 / (loss + stiffness)
            share = inverse * stiffness
            g, h = g * share + value * h * inverse * slope, h * share
        else:  # a bounded one is held
            g = g - value * h * old
        store(kept, node, share)
        parent = forest.parents[node]
        if parent == root:
            root_g, root_h = root_g + g, root_h + h
        else:
            store(slopes, parent, load(slopes, parent) + g)
            store(curvatures, parent, load(curvatures, parent) + h)
    store(slopes, root, root_g)
    store(curvatures, root, root_h)


@subroutine
def _pass_down(
    forest: Forest, tree: Any, penalty: Penalty, alphas: Floats, w: Floats, work: Floats
) -> Floats:
    """Returns the squared change in the fit."""
    pulls, slopes, curvatures, shifts = work[PULLS], work[SLOPES], work[CURVATURES], work[SHIFTS]
    root, leaves, moved = tree.root, tree.leaves, splat(0.0)
    if forest.centred:
        store(shifts, root, load(slopes, root) / load(curvatures, root))
    for position in range(root + 1, tree.end):
        node = np.uintp(position)
        g = load(slopes, node) if position < leaves else load(pulls, node)
        h = load(curvatures, node) if position < leaves else splat(forest.weights[node])
        above, value = load(shifts, forest.parents[node]), forest.values[node]
        new = best_value(penalty, position, alphas, value * (g - h * above), (value * value) * h)
        shift = above + value * new
        change = shift - load(shifts, node)
        moved = moved + forest.weights[node] * change * change
        store(w, node, new)
        store(shifts, node, shift)
    return moved


@subroutine
def solve_tree(
    forest: Forest, tree: Any, most: int, penalty: Penalty, alphas: Floats, w: Floats, work: Floats
) -> None:
    """Lower the objective over a tree's w, in at most so many passes each way. PULLS holds the
    residuals' sums by node, and is replaced by what each node's residuals gain."""
    pulls, shifts, old_shifts = work[PULLS], work[SHIFTS], work[OLD_SHIFTS]
    nodes = range(np.uintp(tree.root), np.uintp(tree.end))
    sum_ancestors(forest, tree, w, shifts)
    for node in nodes:  # the sums that there would be without this tree
        store(old_shifts, node, load(shifts, node))
        store(pulls, node, load(pulls, node) + forest.weights[node] * load(shifts, node))
    largest = splat(0.0)
    for _ in range(most):
        _pass_up(forest, tree, penalty, alphas, w, work)
        moved = _pass_down(forest, tree, penalty, alphas, w, work)
        largest = larger(largest, moved)
        if not any_nonzero(larger(moved - 2e-3 * largest, 0.0)):
            break
    total, weight = splat(0.0), 0.0
    for node in nodes:
        total = total + (load(pulls, node) - forest.weights[node] * load(shifts, node))
        weight += forest.weights[node]
    mean = total * (forest.centred / weight)
    for node in nodes:
        store(pulls, node, load(old_shifts, node) - load(shifts, node) - mean)


@subroutine
def complement(
    forest: Forest, tree: Any, work: Floats, crossed: Floats, E: Floats, out: Floats
) -> None:
    """The curvature that a tree leaves to the dense columns that it explains, from their products
    with the basis. It is that of the last pass's first lane, whose alpha leaves them the most."""
    start, stop, root = np.uintp(tree.start), np.uintp(tree.stop), tree.root
    for node in range(root, tree.end):
        for j in range(start, stop):
            E[node, j] = crossed[node, j]
    for node in range(tree.end - 1, root - 1, -1):
        kept = work[KEPT, node, 0] if node > root else 1.0 - forest.centred
        curvature = work[CURVATURES, node, 0] if node < tree.leaves else forest.weights[node]
        own, parent = E[node], E[forest.parents[node]]
        for j in range(start, stop if node > root else start):
            parent[j] += kept * own[j]
        scale = np.sqrt(max(1 - kept, 0.0) / (curvature + 1e-300))
        for j in range(start, stop):
            own[j] *= scale
    width, count, stride = tree.stop - tree.start, tree.end - root, len(out)
    syrk(
        (UPPER, PLAIN, width, count, 1.0, E[root, start:], stride, 0.0, out[start, start:], stride)
    )
    for i in range(tree.start, tree.stop):
        for j in range(tree.start, i + 1):
            out[i, j] = out[j, i] = (1 + 1e-9) * crossed[i, j] - out[i, j]
