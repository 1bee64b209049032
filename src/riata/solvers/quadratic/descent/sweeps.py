"""The kernels of block coordinate descent: sweeps over all the blocks, and their gradients.

A whole run of sweeps is one call, so that folds on other threads seldom wait for Python.
Vectors are by *position*: the dense columns, then each tree's nodes, then the sparse columns.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.simd import LANES, any_nonzero, larger, load, smaller, splat, store
from riata.matrices.compressed import lane_products, subtract_columns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.anderson import SWEEPS, mix, record_step
from riata.solvers.quadratic.descent.blocks import SparseBlock, gram_sweeps, sparse_sweep
from riata.solvers.quadratic.descent.levels import (
    OLD_SHIFTS,
    PULLS,
    Forest,
    complement,
    solve_tree,
    sum_ancestors,
    sum_descendants,
    weighted_mean,
)
from riata.solvers.quadratic.descent.residuals import (
    BlockBasis,
    add_dense,
    add_nodes,
    centre_rows,
    read_all,
    read_dense,
    read_nodes,
    target,
)

# The layers of `Iterates.history`, before the steps of a round.
CURRENT, BEFORE, MIXED, STEPS = range(4)
# The rows of `Iterates.sizes`, as `record_step` gives them, and of the limits on them.
CHANGE, MOVED, TOTAL = range(3)

SLOPE_ALPHAS = 4  # over which a guess measures how the coefficients change
_MOST_PASSES = 5  # over a tree, for each reading of the residuals


class Blocks(NamedTuple):
    basis: BlockBasis
    forest: Forest
    sparse: SparseBlock
    crossed: Floats  # (basis, dense columns): their products
    free: int  # how many dense columns no tree explains. They come first.


class Iterates(NamedTuple):
    """All that descent writes. But for the last two, the arrays are in lanes."""

    alphas: Floats
    history: Floats
    states: Floats  # the residuals of CURRENT and of MIXED, and room for their midpoint
    work: Floats  # by position in the basis, in the layers that a tree needs
    system: Floats
    sizes: Floats
    eliminated: Floats  # of the shape of `crossed`
    complement: Floats


@subroutine
def _set_residuals(blocks: Blocks, w: Floats, state: Floats, gains: Floats) -> None:
    basis, forest, sparse = blocks.basis, blocks.forest, blocks.sparse
    for i in range(len(state)):
        store(state, i, target(basis.targets, i) if basis.by_row else splat(0.0))
    for j in range(basis.width):
        store(gains, j, 0.0 - load(w, j))
    if basis.width:
        add_dense(basis, 0, basis.width, gains, state)
    for t in range(len(forest.trees)):
        tree = forest.trees[t]
        sum_ancestors(forest, tree, w, gains)
        mean = weighted_mean(forest, tree, gains, False)
        for node in range(tree.root, tree.end):
            store(gains, node, mean - load(gains, node))
        add_nodes(basis, tree, gains, state)
    subtract_columns(sparse.Z, w[sparse.first : sparse.first + len(sparse.norms)], state)
    if basis.by_row and forest.centred:
        centre_rows(basis.roots, state)


@subroutine
def _dense_step(
    basis: BlockBasis, gram: Floats, span: tuple[int, int], penalty: Penalty, it: Iterates
) -> None:
    """Correlated columns get many sweeps on their Gram matrix: as many as cost one reading."""
    w, state, gradients, gains = (
        it.history[CURRENT],
        it.states[0],
        it.work[PULLS],
        it.work[OLD_SHIFTS],
    )
    start, stop = span
    read_dense(basis, start, stop, state, gradients)
    for j in range(start, stop):
        store(gains, j, load(w, j))
    most = 1 + 2 * (stop - start) * len(state) // ((stop - start) ** 2 + 100)
    gram_sweeps(gram, span, most, penalty, load(it.alphas, 0), w, gradients)
    for j in range(start, stop):
        store(gains, j, load(gains, j) - load(w, j))
    add_dense(basis, start, stop, gains, state)


@subroutine
def _sweep(blocks: Blocks, penalty: Penalty, it: Iterates, number: int, has_l1: bool) -> None:
    basis, forest, work = blocks.basis, blocks.forest, it.work
    alphas, w, state = load(it.alphas, 0), it.history[CURRENT], it.states[0]
    if blocks.free:
        _dense_step(basis, blocks.crossed, (0, blocks.free), penalty, it)
    for t in range(len(forest.trees)):
        tree = forest.trees[t]
        # The numbers that a tree explains take their step between two of its own.
        for remaining in range(tree.stop > tree.start, -1, -1):
            exact = not has_l1 or tree.leaves == tree.root + 1
            read_nodes(basis, tree, state, work[PULLS])
            most = 1 if exact or remaining else _MOST_PASSES
            solve_tree(forest, tree, most, penalty, alphas, w, work)
            add_nodes(basis, tree, work[PULLS], state)
            if remaining:
                if number == 0 or (has_l1 and number % SWEEPS == 0):
                    complement(forest, tree, work, blocks.crossed, it.eliminated, it.complement)
                _dense_step(basis, it.complement, (tree.start, tree.stop), penalty, it)
    if len(blocks.sparse.norms):
        sparse_sweep(blocks.sparse, basis.roots, penalty, alphas, w, state)


@subroutine
def _extrapolate(
    blocks: Blocks, penalty: Penalty, norms: Floats, it: Iterates, rounding: float
) -> None:
    """Each lane takes its Anderson mixture, unless that raises the objective beyond `rounding`."""
    w, mixed, state, mixed_state = (
        it.history[CURRENT],
        it.history[MIXED],
        it.states[0],
        it.states[1],
    )
    rise = load(it.alphas, 0) * mix(penalty, norms, w, it.history[STEPS:], it.system, mixed)
    _set_residuals(blocks, mixed, mixed_state, it.work[PULLS])
    # A quadratic changes by the step times its slope half way.
    slopes = it.states[2]
    for i in range(len(state)):
        store(slopes, i, 0.5 * (load(state, i) + load(mixed_state, i)))
    if not blocks.basis.by_row:
        read_all(blocks.basis, blocks.forest.trees, slopes, it.work[PULLS])
        slopes = it.work[PULLS]
    for i in range(len(state)):
        rise = rise + (load(mixed_state, i) - load(state, i)) * load(slopes, i)
    store(it.sizes, CHANGE, rise)
    _copy_lanes(it.sizes[CHANGE], rounding, mixed, w)
    _copy_lanes(it.sizes[CHANGE], rounding, mixed_state, state)


@subroutine
def _copy_lanes(rises: Floats, most: float, source: Floats, out: Floats) -> None:
    """Only those whose rise is at most `most`."""
    for i in range(len(out)):
        for lane in range(LANES):
            new, old = source[i, lane], out[i, lane]
            out[i, lane] = new if rises[lane] <= most else old


@lean_kernel
def descend(
    blocks: Blocks,
    penalty: Penalty,
    norms: Floats,
    it: Iterates,
    has_l1: bool,
    rounding: float,
    limits: Floats,
    first: int,
    last: int,
) -> tuple[int, bool]:
    """Take the sweeps numbered from `first` to `last`, or until one is within `limits`: its CHANGE
    within that limit, and its MOVED within that plus a share of its TOTAL.

    Returns how many have now been taken, and whether the last was within them.
    """
    w, before = it.history[CURRENT], it.history[BEFORE]
    for number in range(first, last):
        if number % SWEEPS == 0:
            if number:
                _extrapolate(blocks, penalty, norms, it, rounding)
            else:
                _set_residuals(blocks, w, it.states[0], it.work[PULLS])
            for j in range(len(w)):
                store(before, j, load(w, j))
        _sweep(blocks, penalty, it, number, has_l1)
        change, moved, total = record_step(norms, w, before, it.history[STEPS + number % SWEEPS])
        store(it.sizes, CHANGE, change)
        store(it.sizes, MOVED, moved)
        store(it.sizes, TOTAL, total)
        allowed = load(limits, MOVED) + load(limits, TOTAL) * total
        if not any_nonzero(larger(larger(change - load(limits, CHANGE), moved - allowed), 0.0)):
            return number + 1, True
    return last, False


@lean_kernel
def fill_gradients(blocks: Blocks, state: Floats, out: Floats) -> None:
    """A'r by position, for all but the constant columns at the end."""
    basis, forest, sparse = blocks.basis, blocks.forest, blocks.sparse
    if basis.by_row and forest.centred:
        centre_rows(basis.roots, state)
    read_all(basis, forest.trees, state, out)
    for t in range(len(forest.trees)):
        sum_descendants(forest, forest.trees[t], out)
    lane_products(sparse.Z, state, out[sparse.first : sparse.first + len(sparse.norms)])


@lean_kernel
def to_rows(lanes: Floats, positions: Ints, out: Floats) -> None:
    """out = lanes[positions].T, for as many lanes as it has rows."""
    for j in range(len(positions)):
        for lane in range(len(out)):
            out[lane, j] = lanes[np.uintp(positions[j]), lane]


@lean_kernel
def guess(
    penalty: Penalty, positions: Ints, known: Floats, sources: Ints, ahead: Floats, w: Floats
) -> None:
    """Each lane starts from its source, a row of `known`, and goes on by `ahead` times the change
    over the last few rows. No coefficient crosses zero or a bound. Those that are not
    known start as near to zero as they may."""
    for j in range(len(positions)):
        position, change = np.uintp(positions[j]), 0.0
        store(w, position, splat(0.0))
        if j < known.shape[1]:
            change = known[len(known) - 1, j] - known[max(len(known) - SLOPE_ALPHAS, 0), j]
            for lane in range(LANES):
                w[position, lane] = known[np.uintp(sources[lane]), j]
        value = load(w, position)
        onward = value + load(ahead, 0) * change
        value = smaller(larger(onward, 1e30 * smaller(value, 0.0)), 1e30 * larger(value, 0.0))
        store(w, position, smaller(larger(value, penalty.lower[position]), penalty.upper[position]))
