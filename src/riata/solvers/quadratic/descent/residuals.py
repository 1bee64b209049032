"""Two ways to hold the residuals of descent: by row, or as their products with a few vectors.

Blocks of levels and of dense columns see the residuals only through a `BlockBasis`: the indicators
of a tree's nodes, or the columns themselves. If every block does, the products B'r with all the
bases can stand in for r, and a step updates them through the sparse matrix B'B. Such covariance
updates cost in proportion to the pairs of levels that meet, whatever the number of rows.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Protocol

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import lean_kernel
from riata.compute.simd import LANES, lane_array, load, splat, store
from riata.compute.simd_products import add_products
from riata.matrices.compressed import Compressed, subtract_columns
from riata.matrices.hierarchies import Hierarchy
from riata.matrices.problem import RowProblem


class BlockBasis(Protocol):
    """Some vectors B of length n. Every array here is in lanes."""

    size: int

    def products(self, residuals: Floats, out: Floats) -> None:
        """out = B'r"""

    def subtract(self, coefs: Floats, residuals: Floats) -> None:
        """r -= B coefs"""


@lean_kernel
def add_lane_products(A: Floats, lanes: Floats, out: Floats) -> None:
    """out += A' lanes, a stretch of rows at a time so that the lanes stay in cache."""
    for top in range(0, len(A), 256):
        add_products(A[top : top + 256], lanes[top:], out)


class DenseBasis:
    def __init__(self, values: Floats) -> None:
        """`values` holds the vectors as its rows."""
        self.values, self.size = values, len(values)

    def products(self, residuals: Floats, out: Floats) -> None:
        out[:] = 0.0
        add_lane_products(self.values.T, residuals, out)

    def subtract(self, coefs: Floats, residuals: Floats) -> None:
        add_lane_products(self.values, -coefs, residuals)


@lean_kernel
def _sum_by_node(tree: Hierarchy, residuals: Floats, sums: Floats) -> None:
    for node in range(len(sums)):
        store(sums, node, splat(0.0))
    for i in range(len(tree.nodes)):
        store(sums, tree.nodes[i], load(sums, tree.nodes[i]) + tree.roots[i] * load(residuals, i))


@lean_kernel
def _subtract_by_node(tree: Hierarchy, shifts: Floats, residuals: Floats) -> None:
    for i in range(len(tree.nodes)):
        store(residuals, i, load(residuals, i) - tree.roots[i] * load(shifts, tree.nodes[i]))


class NodeBasis:
    """For each node of a tree, the indicator of the rows whose deepest node it is."""

    def __init__(self, tree: Hierarchy) -> None:
        self.tree, self.size = tree, len(tree.weights)

    def products(self, residuals: Floats, out: Floats) -> None:
        _sum_by_node(self.tree, residuals, out)

    def subtract(self, coefs: Floats, residuals: Floats) -> None:
        _subtract_by_node(self.tree, coefs, residuals)

    def sums(self, vectors: Floats) -> Floats:
        """(nodes, vectors): the products with vectors that are given as rows."""
        tree, sums = self.tree, np.empty((self.size, len(vectors)))
        for column, vector in enumerate(vectors):
            sums[:, column] = np.bincount(tree.nodes, vector * tree.roots, self.size)
        return sums


@lean_kernel
def _centre(roots: Floats, centred: bool, residuals: Floats, squares: Floats) -> None:
    total, weight = splat(0.0), 0.0
    for i in range(len(roots) if centred else 0):
        total, weight = total + roots[i] * load(residuals, i), weight + roots[i] * roots[i]
    mean, total = total / (weight + 1e-300), splat(0.0)
    for i in range(len(roots)):
        residual = load(residuals, i) - roots[i] * mean
        store(residuals, i, residual)
        total = total + residual * residual
    store(squares, 0, total)


@lean_kernel
def _broadcast(values: Floats, out: Floats) -> None:
    for i in range(len(values)):
        store(out, i, splat(values[i]))


class RowResiduals:
    """One group of lanes for each row."""

    def __init__(self, problem: RowProblem) -> None:
        self.target, self.roots, self.size = problem.target, problem.design.roots, problem.rows

    def start(self, targets: Floats | None, out: Floats) -> None:
        """The residuals of w = 0, for the problem's target or for `targets` in lanes."""
        if targets is None:
            _broadcast(self.target, out)
        else:
            out[:] = targets

    def squares(self, residuals: Floats, recentre: bool) -> Floats:
        """|r|^2, after removing the residuals' weighted mean if asked to."""
        squares = np.empty((1, LANES))
        _centre(self.roots, recentre, residuals, squares)
        return squares[0]


@lean_kernel
def _reduce_squares(coefs: Floats, products: Floats, squares: Floats) -> None:
    total = load(squares, 0)
    for k in range(len(coefs)):
        total = total - load(coefs, k) * load(products, k)
    store(squares, 0, total)


class _StoredBasis:
    """A basis whose products are a span of the stand-in residuals. Their last row is |r|^2."""

    def __init__(self, span: slice, gram: Compressed) -> None:
        self.span, self.size = span, span.stop - span.start
        self.gram = gram._replace(starts=gram.starts[span.start : span.stop + 1])

    def products(self, residuals: Floats, out: Floats) -> None:
        out[:] = residuals[self.span]

    def subtract(self, coefs: Floats, residuals: Floats) -> None:
        # |r - Bc|^2 = |r|^2 - c'(B'r before + B'r after)
        own, squares = residuals[self.span], residuals[-1:]
        _reduce_squares(coefs, own, squares)
        subtract_columns(self.gram, coefs, residuals)
        _reduce_squares(coefs, own, squares)


class ProductResiduals:
    """B'r for the given bases, the trees' first. `bases` has their stand-ins, in that order."""

    def __init__(
        self, problem: RowProblem, trees: Sequence[NodeBasis], dense: Sequence[DenseBasis]
    ) -> None:
        self._sources: list[BlockBasis] = [*trees, *dense]
        ends = np.cumsum([0, *(basis.size for basis in self._sources)]).tolist()
        self._spans, self.size = [slice(*pair) for pair in pairwise(ends)], ends[-1] + 1
        values = np.vstack([np.empty((0, problem.rows)), *(basis.values for basis in dense)])
        gram = _gram(trees, values)
        self.bases = [_StoredBasis(span, gram) for span in self._spans]
        # B'(the constant), which is zero for the dense columns wherever it is needed.
        weights = np.concatenate([basis.tree.weights for basis in trees])
        self._constant, self._weight = np.pad(weights, (0, len(values)))[:, None], problem.weight
        self._first = lane_array(self.size)
        self.start(np.repeat(problem.target[:, None], LANES, axis=1), self._first)

    @staticmethod
    def entries(rows: int, trees: Sequence[NodeBasis], dense_columns: int) -> int:
        """At most how many B'B has."""
        between = sum(min(rows, one.size * other.size) for one, other in combinations(trees, 2))
        return 2 * between + sum(tree.size for tree in trees) * (1 + 2 * dense_columns)

    def start(self, targets: Floats | None, out: Floats) -> None:
        if targets is None:
            out[:] = self._first
            return
        for basis, span in zip(self._sources, self._spans, strict=True):
            basis.products(targets, out[span])
        out[-1] = np.einsum("it,it->t", targets, targets)

    def squares(self, residuals: Floats, recentre: bool) -> Floats:
        if recentre:
            nodes = residuals[self._spans[0]]
            mean = np.ones(len(nodes)) @ nodes / self._weight
            residuals[:-1] -= self._constant @ mean[None]
            residuals[-1] -= self._weight * mean**2
        return residuals[-1].copy()


def _gram(trees: Sequence[NodeBasis], dense: Floats) -> Compressed:
    from scipy import sparse

    count = len(trees)
    parts: list[list[object]] = [[None] * (count + 1) for _ in range(count + 1)]
    for a, basis in enumerate(trees):
        parts[a][a] = sparse.diags_array(basis.tree.weights)
        crossed = sparse.coo_array(basis.sums(dense))
        parts[a][count], parts[count][a] = crossed, crossed.T
    for (a, one), (b, other) in combinations(enumerate(trees), 2):
        cells = (one.tree.roots**2, (one.tree.nodes, other.tree.nodes))
        shared = sparse.coo_array(cells, shape=(one.size, other.size))
        parts[a][b], parts[b][a] = shared, shared.T
    parts[count][count] = sparse.coo_array(dense @ dense.T)
    gram = sparse.block_array(parts, format="csc")
    return Compressed(
        gram.indptr.astype(np.intp), gram.indices.astype(np.uint32), gram.data, np.empty(0)
    )
