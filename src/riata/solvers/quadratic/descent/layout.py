"""Dividing a working set's columns into blocks, and choosing how to hold the residuals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riata.arrays import Ints
from riata.matrices.hierarchies import find_hierarchies
from riata.matrices.problem import RowProblem
from riata.matrices.sparse import SparseColumns, SparseDesign
from riata.solvers import thresholds
from riata.solvers.quadratic.descent.blocks import Block, DenseBlock, SparseBlock
from riata.solvers.quadratic.descent.levels import TreeBlock, TreeWithNumbers
from riata.solvers.quadratic.descent.residuals import DenseBasis, ProductResiduals, RowResiduals

_EXPLAINED = 0.5  # the share of a number's variance beyond which it is solved with a hierarchy


class Layout(NamedTuple):
    blocks: list[Block]
    residuals: RowResiduals | ProductResiduals
    trees: Sequence[TreeBlock] = ()


def is_categorical(problem: RowProblem) -> bool:
    """Whether most columns are levels of a few categories. Descent then takes all the columns."""
    return problem.design.sparse and _by_category(problem) is not None


def has_only_categories(problem: RowProblem) -> bool:
    """Whether trees and a dense block cover every column, so that descent is sure to be quick."""
    layout = _by_category(problem)
    covered = sum(len(block.columns) for block in layout.blocks) if layout else 0
    return covered == np.count_nonzero(problem.norms)


def tree_columns(problem: RowProblem) -> Ints:
    """The columns that descent solves a hierarchy at a time."""
    by_descent = problem.design.sparse and problem.rows > thresholds.FEWEST_DESCENT_ROWS
    layout = _by_category(problem) if by_descent else None
    return np.concatenate([tree.columns for tree in layout.trees]) if layout else np.arange(0)


def layout_of(problem: RowProblem, support: Ints, held: SparseColumns, slow: bool) -> Layout:
    """Blocks that cover `support`, whose columns `held` has. Unless descent has proved `slow`, or
    the design is categorical, one sparse block does."""
    layout = Layout([], RowResiduals(problem))
    if np.count_nonzero(problem.norms[support]) == np.count_nonzero(problem.norms):
        layout = _by_category(problem) or layout
    blocks = list(layout.blocks)
    if slow and not blocks and (dense := _dense(problem, support)):
        blocks.append(dense)
    if blocks:
        taken = np.concatenate([block.columns for block in blocks])
        support = support[~np.isin(support, taken, kind="table")]
        held = held.design.selection(support)
    if len(support) or not blocks:
        blocks.append(SparseBlock(support, held.stored, problem.norms[support], held.roots))
    return layout._replace(blocks=blocks)


def _by_category(problem: RowProblem) -> Layout | None:
    return problem.derived("layout by category", lambda: _find_categories(problem))


def _find_categories(problem: RowProblem) -> Layout | None:
    design, others = problem.design, problem.norms > 0
    assert isinstance(design, SparseDesign)
    if (varying := others.sum()) > thresholds.MOST_LEVELS_PER_ROW * problem.rows:
        return None
    found = find_hierarchies(design, problem.norms, thresholds.FEWEST_TREE_COLUMNS)
    trees = [TreeBlock(*each) for each in found]
    for tree in trees:
        others[tree.columns] = False
    if 2 * others.sum() >= varying:
        return None
    dense = _dense(problem, np.flatnonzero(others))
    blocks, numbers = _with_numbers(trees, dense) if dense else ([*trees], [])
    width, nodes = sum(len(each.columns) for each in numbers), [tree.rows for tree in trees]
    by_row = problem.rows * (2 * len(trees) + width)  # what a sweep reads and writes, roughly
    if width < others.sum() or ProductResiduals.entries(problem.rows, nodes, width) > by_row:
        return Layout(blocks, RowResiduals(problem), trees)
    residuals = ProductResiduals(problem, nodes, [each.rows for each in numbers])
    owners: list[TreeBlock | DenseBlock] = [*trees, *numbers]
    for block, basis in zip(owners, residuals.bases, strict=True):
        block.basis = basis
    return Layout(blocks, residuals, trees)


def _with_numbers(
    trees: list[TreeBlock], dense: DenseBlock
) -> tuple[list[Block], list[DenseBlock]]:
    """The blocks, with any numbers that a tree explains joined to it; and their dense parts."""
    crossed = [each.rows.sums(dense.rows.values) for each in trees]
    weights = [np.where(each.tree.weights > 0, each.tree.weights, 1.0) for each in trees]
    explained = [(1 / own) @ sums**2 for own, sums in zip(weights, crossed, strict=True)]
    shares = np.array(explained) / dense.gram.diagonal()
    if shares.max() <= _EXPLAINED:
        return [dense, *trees], [dense]
    # Correlated numbers should stay together, so the rest follow the best explained one.
    strong, leader = shares.max(axis=0) > _EXPLAINED, shares.max(axis=1).argmax()
    owners, numbers = np.where(strong, shares.argmax(axis=0), leader), []
    blocks: list[Block] = [*trees]
    for t in np.unique(owners):
        own = owners == t
        numbers.append(DenseBlock(dense.columns[own], DenseBasis(dense.rows.values[own])))
        blocks[t] = TreeWithNumbers(trees[t], numbers[-1], np.ascontiguousarray(crossed[t][:, own]))
    return blocks, numbers


def _dense(problem: RowProblem, columns: Ints) -> DenseBlock | None:
    """The fullest of these columns as a block, if there are any."""
    assert isinstance(problem.design, SparseDesign)
    chosen = columns = columns[problem.norms[columns] > 0]
    if len(columns) > thresholds.FEW_DENSE_COLUMNS:
        entries = np.diff(problem.design.stored.starts)[columns]
        fullest = np.argsort(-entries, kind="stable")[: thresholds.MOST_DENSE_COLUMNS]
        fill = entries[fullest] / problem.rows
        worthwhile = fill.cumsum() * thresholds.MOST_DENSE_GROWTH >= np.arange(1, len(fill) + 1)
        chosen = np.sort(columns[fullest[worthwhile & (fill > thresholds.LEAST_DENSE_FILL)]])
    return DenseBlock(chosen, DenseBasis(problem.design.columns(chosen))) if len(chosen) else None
