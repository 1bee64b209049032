"""Dividing a working set's columns into blocks."""

import numpy as np

from riata.arrays import Ints
from riata.matrices.hierarchies import find_hierarchies
from riata.matrices.problem import RowProblem
from riata.matrices.sparse import SparseColumns, SparseDesign
from riata.solvers import thresholds
from riata.solvers.quadratic.descent.blocks import Block, DenseBlock, SparseBlock
from riata.solvers.quadratic.descent.levels import TreeBlock, TreeWithNumbers, sums_by_node

_EXPLAINED = 0.5  # the share of a number's variance beyond which it is solved with a hierarchy


def is_categorical(problem: RowProblem) -> bool:
    """Whether most columns are levels of a few categories. Descent then takes all the columns."""
    return problem.design.sparse and bool(_category_blocks(problem))


def _category_blocks(problem: RowProblem) -> list[Block]:
    return problem.derived("category blocks", lambda: _find_category_blocks(problem))


def _find_category_blocks(problem: RowProblem) -> list[Block]:
    design, others = problem.design, problem.norms > 0
    assert isinstance(design, SparseDesign)
    if (varying := others.sum()) > thresholds.MOST_LEVELS_PER_ROW * problem.rows:
        return []
    found = find_hierarchies(design, problem.norms)
    trees = [TreeBlock(*each) for each in found if len(each[0]) > thresholds.FEWEST_TREE_COLUMNS]
    for tree in trees:
        others[tree.columns] = False
    if 2 * others.sum() >= varying:
        return []
    if (dense := _dense(problem, np.flatnonzero(others))) is None:
        return [*trees]
    crossed = [sums_by_node(each.tree, dense) for each in trees]
    shares = (
        np.array(
            [
                (1 / np.where(each.tree.weights > 0, each.tree.weights, 1.0)) @ sums**2
                for each, sums in zip(trees, crossed, strict=True)
            ]
        )
        / problem.norms[dense.columns] ** 2
    )
    if shares.max() <= _EXPLAINED:
        return [dense, *trees]
    # Correlated numbers should stay together, so the rest follow the best explained one.
    owners = np.where(
        shares.max(axis=0) > _EXPLAINED, shares.argmax(axis=0), shares.max(1).argmax()
    )
    blocks: list[Block] = [*trees]
    for t in np.unique(owners):
        own = owners == t
        numbers = DenseBlock(dense.columns[own], dense.by_column[own])
        blocks[t] = TreeWithNumbers(trees[t], numbers, np.ascontiguousarray(crossed[t][:, own]))
    return blocks


def _dense(problem: RowProblem, columns: Ints) -> DenseBlock | None:
    """The fullest of these columns as a block, if there are any."""
    assert isinstance(problem.design, SparseDesign)
    entries = np.diff(problem.design.stored.starts)[columns] * (problem.norms[columns] > 0)
    fullest = np.argsort(-entries, kind="stable")[: thresholds.MOST_DENSE_COLUMNS]
    fill = entries[fullest] / problem.rows
    worthwhile = fill.cumsum() * thresholds.MOST_DENSE_GROWTH >= np.arange(1, len(fill) + 1)
    chosen = np.sort(columns[fullest[worthwhile & (fill > thresholds.LEAST_DENSE_FILL)]])
    return DenseBlock(chosen, problem.design.columns(chosen)) if len(chosen) else None


def blocks_of(problem: RowProblem, support: Ints, held: SparseColumns, slow: bool) -> list[Block]:
    """Blocks that cover `support`, whose columns `held` has. Unless descent has proved `slow`, or
    the design is categorical, one sparse block does."""
    blocks: list[Block] = []
    if len(support) >= np.count_nonzero(problem.norms):
        blocks += _category_blocks(problem)
    if slow and not blocks and (dense := _dense(problem, support)):
        blocks.append(dense)
    if blocks:
        taken = np.concatenate([block.columns for block in blocks])
        support = support[~np.isin(support, taken, kind="table")]
        held = held.design.selection(support)
    if len(support) or not blocks:
        blocks.append(SparseBlock(support, held.stored, problem.norms[support], held.roots))
    return blocks
