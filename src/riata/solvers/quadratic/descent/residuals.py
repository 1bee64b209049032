"""Two ways to hold the residuals of descent, which its blocks read and change through a basis.

The basis B has the dense columns, and then for each node of a tree the indicator of the rows whose
deepest node it is. The residuals r are held by row or, if B spans every column, as the c for which
r = y + Bc. Then B'r = B'y + (B'B)c, which costs in proportion to the pairs of levels that meet,
whatever the number of rows. Either is called a *state*, and is in lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.simd import load, splat, store
from riata.compute.simd_products import TILE, add_products
from riata.matrices.compressed import Compressed


class BlockBasis(NamedTuple):
    by_row: bool
    width: int  # how many dense columns it has
    dense: Floats  # as rows, they or their products with B; then zeros, to fill a last tile
    roots: Floats  # of the rows' weights
    nodes: np.ndarray  # uint32 (trees, rows): the position of each row's deepest node
    shared: Compressed  # B'B among the nodes, unless the residuals are by row
    targets: Floats  # y or B'y: one column, or one for each lane

    def products(self, size: int, vectors: Floats) -> Floats:
        """(size, vectors): B'v for each row v of `vectors`. This is for a basis held by row."""
        out = np.zeros((size, len(vectors)))
        out[: self.width] = self.dense[: self.width] @ vectors.T
        for nodes in self.nodes:
            _add_by_node(nodes, self.roots, np.ascontiguousarray(vectors), out)
        return out


@lean_kernel
def _add_by_node(nodes: np.ndarray, roots: Floats, vectors: Floats, out: Floats) -> None:
    for i in range(len(nodes)):
        for j in range(len(vectors)):
            out[nodes[i], j] += roots[i] * vectors[j, i]


@subroutine
def target(targets: Floats, i: int) -> Floats:
    return splat(targets[i, 0]) if targets.shape[1] == 1 else load(targets, i)


@subroutine
def _add_lane_products(A: Floats, lanes: Floats, out: Floats) -> None:
    """out += A' lanes, a stretch of rows at a time so that the lanes stay in cache."""
    for top in range(0, len(A), 256):
        add_products(A[top : top + 256], lanes[top:], out)


@subroutine
def read_dense(basis: BlockBasis, start: int, stop: int, state: Floats, out: Floats) -> None:
    """B'r for these dense columns. Up to a tile of `out` beyond them is spoiled."""
    for j in range(start, stop):
        store(out, j, splat(0.0) if basis.by_row else target(basis.targets, j))
    whole_tiles = basis.dense[start : stop + (start - stop) % TILE, 0 : len(state)]
    _add_lane_products(whole_tiles.T, state, out[start:])


@subroutine
def add_dense(basis: BlockBasis, start: int, stop: int, coefs: Floats, state: Floats) -> None:
    """r += B coefs, for these dense columns."""
    if basis.by_row:
        _add_lane_products(basis.dense[start:stop, 0 : len(state)], coefs[start:], state)
    else:
        for j in range(start, stop):
            store(state, j, load(state, j) + load(coefs, j))


@subroutine
def read_nodes(basis: BlockBasis, tree: Any, state: Floats, out: Floats) -> None:
    """B'r for a tree's nodes."""
    if basis.by_row:
        nodes = basis.nodes[tree.number]
        for node in range(tree.root, tree.end):
            store(out, node, splat(0.0))
        for i in range(len(nodes)):
            store(out, nodes[i], load(out, nodes[i]) + basis.roots[i] * load(state, i))
        return
    G = basis.shared
    for node in range(tree.root, tree.end):
        total = target(basis.targets, node)
        for e in range(np.uintp(G.starts[node]), np.uintp(G.starts[node + 1])):
            total = total + G.values[e] * load(state, G.rows[e])
        store(out, node, total)
    _add_lane_products(basis.dense[: basis.width, tree.root : tree.end], state, out[tree.root :])


@subroutine
def add_nodes(basis: BlockBasis, tree: Any, coefs: Floats, state: Floats) -> None:
    """r += B coefs, for a tree's nodes."""
    if basis.by_row:
        nodes = basis.nodes[tree.number]
        for i in range(len(nodes)):
            store(state, i, load(state, i) + basis.roots[i] * load(coefs, nodes[i]))
    else:
        for node in range(tree.root, tree.end):
            store(state, node, load(state, node) + load(coefs, node))


@subroutine
def read_all(basis: BlockBasis, trees: np.ndarray, state: Floats, out: Floats) -> None:
    read_dense(basis, 0, basis.width, state, out)
    for t in range(len(trees)):
        read_nodes(basis, trees[t], state, out)


@subroutine
def centre_rows(roots: Floats, residuals: Floats) -> None:
    total, weight = splat(0.0), 0.0
    for i in range(len(roots)):
        total, weight = total + roots[i] * load(residuals, i), weight + roots[i] * roots[i]
    mean = total / weight
    for i in range(len(roots)):
        store(residuals, i, load(residuals, i) - roots[i] * mean)
