"""Finding the categories in a sparse design, and how they nest.

Indicator columns of which any two are disjoint or nested form a tree, with the intercept as its
root: states, their cities and the cities' postcodes, or just the levels of one category.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel
from riata.matrices.sparse import Compressed, SparseDesign

_MOST_TREES = 32


class Hierarchy(NamedTuple):
    """Parents come before their children. The root comes last, and has no column."""

    parents: Ints
    values: Floats  # of each column, on its rows
    weights: Floats  # of the rows that a node has and its children lack
    nodes: np.ndarray  # uint32: for each row, the deepest node that has it
    roots: Floats  # of the rows' weights
    centred: bool


@lean_kernel
def _indicator_values(Z: Compressed, roots: Floats, values: Floats) -> None:
    """The one value of each column that has only one on its rows, or else zero."""
    for j in range(len(values)):
        first, end = Z.starts[j], Z.starts[j + 1]
        value = Z.values[first] / roots[Z.rows[first]] if end > first else 0.0
        for e in range(first, end):
            if abs(Z.values[e] - value * roots[Z.rows[e]]) > 1e-15 * abs(Z.values[e]):
                value = 0.0
                break
        values[j] = value


@lean_kernel
def _disjoint_runs(Z: Compressed, columns: Ints, last_run: Ints, runs: Ints) -> None:
    """Number the runs of consecutive columns that share no row."""
    run = 0
    for position in range(len(columns)):
        rows = Z.rows[Z.starts[columns[position]] : Z.starts[columns[position] + 1]]
        overlaps = False
        for row in rows:
            overlaps |= last_run[row] == run
        run += overlaps
        runs[position] = run
        for row in rows:
            last_run[row] = run


@lean_kernel
def _plant(Z: Compressed, columns: Ints, nodes: np.ndarray, trees: Ints, parents: Ints) -> None:
    """Put each column in turn under the latest node that has all its rows and none of whose
    children has any. nodes[tree, row] is a position in `columns`, or past them for a root."""
    root = len(columns)
    for position in range(root):
        rows = Z.rows[Z.starts[columns[position]] : Z.starts[columns[position] + 1]]
        best, parent = -1, root
        for tree in range(len(nodes)):
            node, fits = np.intp(nodes[tree, rows[0]]), True
            if best < 0 or (node < root and (parent == root or node > parent)):
                for row in rows:
                    if nodes[tree, row] != node:
                        fits = False
                        break
                if fits:
                    best, parent = tree, node
        trees[position], parents[position] = best, parent
        for row in rows[: len(rows) * (best >= 0)]:
            nodes[best, row] = position


def find_hierarchies(design: SparseDesign, norms: Floats) -> list[tuple[Ints, Hierarchy]]:
    """The trees among a design's columns: the columns of each, and how they nest."""
    Z, roots = design.stored, design.roots
    values, sizes = np.empty(len(norms)), np.diff(Z.starts)
    _indicator_values(Z, roots, values)
    columns = np.flatnonzero((values != 0) & (norms > 0))
    per_row = sizes[columns].sum() / len(roots)
    if not 0 < per_row <= _MOST_TREES:
        return []
    most = min(int(2 * per_row) + 2, _MOST_TREES)
    # A category's levels usually lie side by side. Kept together, they fill one tree.
    runs = np.empty(len(columns), np.intp)
    _disjoint_runs(Z, columns, np.full(len(roots), -1), runs)
    runs = runs if runs[-1] < 2 * most else np.arange(len(runs))
    typical = np.bincount(runs, sizes[columns]) / np.bincount(runs)
    columns = columns[np.argsort(-typical[runs], kind="stable")]
    nodes = np.full((most, len(roots)), len(columns), np.uint32)
    trees, parents = np.empty((2, len(columns)), np.intp)
    _plant(Z, columns, nodes, trees, parents)
    found = []
    for tree in np.unique(trees[trees >= 0]):
        own = np.flatnonzero(trees == tree)
        renumbered = np.full(len(columns) + 1, len(own), np.uint32)
        renumbered[own] = np.arange(len(own))
        deepest = renumbered[nodes[tree]]
        weights = np.bincount(deepest, roots**2, len(own) + 1)
        above = renumbered[parents[own]].astype(np.intp)
        shape = Hierarchy(above, values[columns[own]], weights, deepest, roots, design.centred)
        found.append((columns[own], shape))
    return found
