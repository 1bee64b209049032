"""Finding the categories in a sparse design, and how they nest.

Indicator columns of which any two are disjoint or nested form a tree, with the intercept as its
root: states, their cities and the cities' postcodes, or just the levels of one category.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel
from riata.matrices.compressed import Compressed
from riata.matrices.sparse import SparseDesign

_MOST_TREES = 256
_FEW_RUNS = 32
_LEAST_COVER = 0.25  # of the rows, since a sweep of a tree reads them all
_NESTED = 0.6  # the share of a category's levels that must each lie within one node of a tree


class Hierarchy(NamedTuple):
    """Node 0 is the root, and node j + 1 is `columns[j]`. Parents come before their children."""

    columns: Ints
    parents: Ints  # of each column
    values: Floats  # of each column, on its rows
    weights: Floats  # of the rows that a node has and its children lack
    nodes: Ints  # for each row, the deepest node that has it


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
def _find_parents(Z: Compressed, columns: Ints, nodes: Ints, parents: Ints) -> None:
    """For each column, the node that is the deepest in all its rows, or -1 if there is none."""
    for position in range(len(columns)):
        first, end = Z.starts[columns[position]], Z.starts[columns[position] + 1]
        parents[position] = nodes[Z.rows[first]]
        for e in range(first, end):
            if nodes[Z.rows[e]] != parents[position]:
                parents[position] = -1
                break


@lean_kernel
def _plant(Z: Compressed, columns: Ints, first: int, nodes: Ints) -> None:
    for position in range(len(columns)):
        for e in range(Z.starts[columns[position]], Z.starts[columns[position] + 1]):
            nodes[Z.rows[e]] = first + position


class _Growing:
    """A tree that takes one category after another, the coarsest first. Node 0 is its root."""

    def __init__(self, Z: Compressed, rows: int) -> None:
        self.Z, self.nodes = Z, np.zeros(rows, np.intp)
        self.columns, self.parents = np.arange(0), np.arange(0)

    def parents_of(self, columns: Ints) -> Ints:
        parents = np.empty_like(columns)
        _find_parents(self.Z, columns, self.nodes, parents)
        return parents

    def add(self, columns: Ints, parents: Ints) -> None:
        _plant(self.Z, columns, 1 + len(self.columns), self.nodes)
        self.columns, self.parents = (
            np.append(self.columns, columns),
            np.append(self.parents, parents),
        )

    def finished(self, values: Floats, row_weights: Floats) -> Hierarchy:
        weights = np.bincount(self.nodes, row_weights, len(self.columns) + 1).astype(np.float64)
        return Hierarchy(self.columns, self.parents, values[self.columns], weights, self.nodes)


def _categories(design: SparseDesign, columns: Ints, fewest: int) -> list[Ints]:
    """Runs of more than `fewest` disjoint columns, the coarsest first."""
    Z, runs = design.stored, np.empty_like(columns)
    sizes = np.diff(Z.starts)
    _disjoint_runs(Z, columns, np.full(len(design.roots), -1), runs)
    if not len(columns) or runs[-1] > 2 * _MOST_TREES:
        return []
    found = np.split(columns, np.flatnonzero(np.diff(runs)) + 1)
    if len(found) > _FEW_RUNS:  # rare words make many runs by chance, each of which has few rows
        found = [run for run in found if sizes[run].sum() >= _LEAST_COVER * len(design.roots)]
    return sorted((run for run in found if len(run) > fewest), key=lambda run: -sizes[run].mean())


def find_hierarchies(design: SparseDesign, norms: Floats, fewest: int = 0) -> list[Hierarchy]:
    """The trees among a design's columns.

    A category's levels must lie side by side, as encoders leave them, and be more than `fewest`.
    """
    Z, roots, values = design.stored, design.roots, np.empty(len(norms))
    _indicator_values(Z, roots, values)
    trees: list[_Growing] = []
    for levels in _categories(design, np.flatnonzero((values != 0) & (norms > 0)), fewest):
        # A category stays whole, but for a few levels that straddle the one above it.
        while len(levels):
            fits = [(tree, tree.parents_of(levels)) for tree in trees]
            tree, parents = max(fits, key=lambda fit: (fit[1] >= 0).sum(), default=(None, levels))
            if tree is None or (parents >= 0).mean() < _NESTED:
                if len(trees) == _MOST_TREES or len(levels) <= fewest:
                    break
                trees.append(tree := _Growing(Z, len(roots)))
                parents = np.zeros_like(levels)
            tree.add(levels[parents >= 0], parents[parents >= 0])
            levels = levels[parents < 0]
    return [tree.finished(values, roots**2) for tree in trees]
