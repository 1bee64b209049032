"""Dividing a working set's columns into blocks, and choosing how to hold the residuals."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.simd_products import TILE
from riata.matrices.compressed import Compressed, fill_columns
from riata.matrices.hierarchies import Hierarchy, find_hierarchies
from riata.matrices.problem import RowProblem
from riata.matrices.sparse import SparseColumns, SparseDesign
from riata.solvers import thresholds
from riata.solvers.quadratic.descent.blocks import SparseBlock
from riata.solvers.quadratic.descent.levels import TREE, Forest
from riata.solvers.quadratic.descent.residuals import BlockBasis
from riata.solvers.quadratic.descent.sweeps import Blocks

_EXPLAINED = 0.5  # the share of a number's variance beyond which it is solved with a hierarchy
_NO_COLUMNS = Compressed(np.zeros(1, np.intp), np.empty(0, np.uint32), np.empty(0), np.empty(0))


class Layout(NamedTuple):
    """Blocks that still lack their target. They depend on the design alone, and never change."""

    blocks: Blocks
    columns: Ints  # at each position, or -1 at the root of a tree
    rows: BlockBasis  # the same basis, for residuals that are held by row

    def aimed_at(self, targets: Floats) -> Blocks:
        """The blocks for one target, or one for each lane. They are the rows of `targets`."""
        basis, size = self.blocks.basis, len(self.blocks.crossed)
        if basis.by_row:
            return self.blocks._replace(basis=basis._replace(targets=targets.T.copy()))
        means = targets @ basis.roots * self.blocks.forest.centred / (basis.roots @ basis.roots)
        products = self.rows.products(size, targets) - np.outer(self.blocks.forest.weights, means)
        return self.blocks._replace(basis=basis._replace(targets=products))


class _Division(NamedTuple):
    """The varying columns of a design that is mostly the levels of categories."""

    dense: Ints
    trees: list[Hierarchy]
    rest: Ints


def is_categorical(problem: RowProblem) -> bool:
    """Whether most columns are levels of a few categories. Descent then takes all the columns."""
    return _division(problem) is not None


def ignore_categories(problem: RowProblem) -> None:
    """For a design whose columns have been sorted, so that a category's no longer lie together."""
    problem.derived("categories", lambda: None, shared=True)


def has_only_categories(problem: RowProblem) -> bool:
    """Whether trees and a dense block cover every column, so that descent is sure to be quick."""
    division = _division(problem)
    return division is not None and not len(division.rest)


def tree_columns(problem: RowProblem) -> Ints:
    """The columns that descent solves a hierarchy at a time."""
    division = _division(problem) if problem.rows > thresholds.FEWEST_DESCENT_ROWS else None
    return np.concatenate([tree.columns for tree in division.trees]) if division else np.arange(0)


def blocks_of(
    problem: RowProblem, support: Ints, held: SparseColumns, slow: bool
) -> tuple[Layout, Blocks]:
    """A layout that covers `support`, whose columns `held` has, and its blocks for the problem's
    target. It is one sparse block, unless descent has proved `slow` or the design has categories.
    """
    target = problem.target[None]
    whole = np.count_nonzero(problem.norms[support]) == np.count_nonzero(problem.norms)
    if whole and (division := _division(problem)):
        kept = problem.derived("layout", lambda: _by_category(problem, division), shared=True)
        return kept, problem.derived("blocks", lambda: kept.aimed_at(target))
    dense = _fullest(problem, support) if slow else support[:0]
    if len(dense):
        support = support[~np.isin(support, dense, kind="table")]
        held = held.design.selection(support)
    layout = _by_rows(problem, dense, [], support, held.stored)
    return layout, layout.aimed_at(target)


def _division(problem: RowProblem) -> _Division | None:
    return problem.derived("categories", lambda: _divide(problem), shared=True)


def _divide(problem: RowProblem) -> _Division | None:
    design, others = problem.design, problem.norms > 0
    if not isinstance(design, SparseDesign):
        return None
    if (varying := others.sum()) > thresholds.MOST_LEVELS_PER_ROW * problem.rows:
        return None
    trees = find_hierarchies(design, problem.norms, thresholds.FEWEST_TREE_COLUMNS)
    for tree in trees:
        others[tree.columns] = False
    if 2 * others.sum() >= varying:
        return None
    dense = _fullest(problem, np.flatnonzero(others))
    others[dense] = False
    return _Division(dense, trees, np.flatnonzero(others))


def _by_category(problem: RowProblem, division: _Division) -> Layout:
    design, (dense, trees, rest) = problem.design, division
    assert isinstance(design, SparseDesign)
    stored = design.selection(rest).stored if len(rest) else _NO_COLUMNS
    layout = _with_explained_numbers(_by_rows(problem, dense, trees, rest, stored))
    layout = layout._replace(columns=np.append(layout.columns, np.flatnonzero(problem.norms == 0)))
    # What a sweep reads and writes in each form, roughly.
    n, sizes = problem.rows, [len(tree.weights) for tree in trees]
    pairs = sum(min(n, one * other) for one, other in combinations(sizes, 2))
    by_gram, by_row = pairs + sum(sizes) * (1 + len(dense)), n * (2 * len(trees) + len(dense))
    return layout if len(rest) or by_gram > by_row else _without_rows(layout)


def _fullest(problem: RowProblem, columns: Ints) -> Ints:
    """Those of these columns that are worth a dense block."""
    assert isinstance(problem.design, SparseDesign)
    columns = columns[problem.norms[columns] > 0]
    if len(columns) <= thresholds.FEW_DENSE_COLUMNS:
        return columns
    entries = np.diff(problem.design.stored.starts)[columns]
    fullest = np.argsort(-entries, kind="stable")[: thresholds.MOST_DENSE_COLUMNS]
    fill = entries[fullest] / problem.rows
    worthwhile = fill.cumsum() * thresholds.MOST_DENSE_GROWTH >= np.arange(1, len(fill) + 1)
    return np.sort(columns[fullest[worthwhile & (fill > thresholds.LEAST_DENSE_FILL)]])


def _by_rows(
    problem: RowProblem, dense: Ints, hierarchies: list[Hierarchy], rest: Ints, stored: Compressed
) -> Layout:
    """The layout of these dense columns, trees and other columns, which are `stored`."""
    design, count = problem.design, len(dense)
    assert isinstance(design, SparseDesign)
    size = count + sum(len(each.weights) for each in hierarchies)
    trees = np.zeros(len(hierarchies), TREE)
    forest = Forest(trees, np.zeros(size, np.intp), np.zeros(size), np.zeros(size), design.centred)
    columns = np.concatenate([dense, np.full(size - count, -1), rest])
    nodes, root = np.empty((len(trees), problem.rows), np.uint32), count
    for number, each in enumerate(hierarchies):
        end = root + len(each.weights)
        trees[number] = number, root, root + each.parents.max() + 1, end, 0, 0
        columns[root + 1 : end], nodes[number] = each.columns, root + each.nodes
        forest.parents[root + 1 : end], forest.values[root + 1 : end] = (
            root + each.parents,
            each.values,
        )
        forest.weights[root:end], root = each.weights, end
    values = np.zeros((count + TILE if count else 0, problem.rows))
    basis = BlockBasis(True, count, values, design.roots, nodes, _NO_COLUMNS, np.empty((0, 1)))
    if count:
        fill_columns(design.stored, design.roots, dense, values)
    crossed = basis.products(size, values[:count]) if count else np.empty((size, 0))
    sparse = SparseBlock(size, stored, problem.norms[rest])
    return Layout(Blocks(basis, forest, sparse, crossed, count), columns, basis)


def _with_explained_numbers(layout: Layout) -> Layout:
    """If trees explain some of the dense columns, each of them is given to a tree."""
    blocks, columns, basis = layout
    (trees, _, _, weights, _), crossed, count = blocks.forest, blocks.crossed, basis.width
    squares = crossed**2 / np.where(weights > 0, weights, np.inf)[:, None]
    shares = np.add.reduceat(squares, trees["root"]) / crossed.diagonal()
    if shares.max(initial=0.0) <= _EXPLAINED:
        return layout
    # Correlated numbers should stay together, so the rest follow the best explained one.
    strong, leader = shares.max(axis=0) > _EXPLAINED, shares.max(axis=1).argmax()
    owners = np.where(strong, shares.argmax(axis=0), leader)
    order = owners.argsort(kind="stable")
    for by_position in (columns, basis.dense, crossed, crossed.T):
        by_position[:count] = by_position[order]
    trees["start"] = owners[order].searchsorted(trees["number"])
    trees["stop"] = owners[order].searchsorted(trees["number"], side="right")
    return layout._replace(blocks=blocks._replace(free=0))


def _without_rows(layout: Layout) -> Layout:
    """The same blocks, on the Gram matrix of their basis."""
    from scipy import sparse

    blocks, _, basis = layout
    (trees, n), size = basis.nodes.shape, len(blocks.crossed)
    cells = basis.roots.repeat(trees), basis.nodes.T.ravel(), np.arange(n + 1) * trees
    indicators = sparse.csr_array(cells, shape=(n, size))
    shared = Compressed.of(indicators.T @ indicators)
    dense = np.zeros((len(basis.dense), size))
    dense[: basis.width] = blocks.crossed.T
    basis = basis._replace(by_row=False, dense=dense, shared=shared)
    return layout._replace(blocks=blocks._replace(basis=basis))
