"""The blocks of columns that descent takes in turn, and the two kinds that suit any columns.

Coefficients, gradients and residuals are held in SIMD lanes, one for each alpha.
"""

from typing import NamedTuple, Protocol

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import inlined, lean_kernel
from riata.compute.simd import LANES, any_nonzero, lane_array, larger, load, smaller, splat, store
from riata.compute.simd_products import add_products
from riata.matrices.sparse import Compressed, lane_products, subtract_columns
from riata.solvers.penalty import Penalty


class LanePenalty(NamedTuple):
    """The penalty of a block's columns, and each lane's alpha."""

    columns: Penalty
    alphas: Floats

    def take(self, span: slice) -> "LanePenalty":
        return LanePenalty(self.columns.take(span), self.alphas)


class Block(Protocol):
    """Some columns A_b. `w` and `out` have lanes for each column, and `residuals` for each row."""

    columns: Ints

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        """Lower the objective over w, and update the residuals, which are and stay centred."""

    def subtract(self, w: Floats, residuals: Floats) -> None:
        """Take A_b w from the residuals, but for a constant that centring them will remove."""

    def gradients(self, residuals: Floats, out: Floats) -> None:
        """A_b'r, for centred residuals."""


@inlined
def best_value(
    penalty: LanePenalty, j: int, old: Floats, gradient: Floats, curvature: Floats | float
) -> Floats:
    """The minimiser over one coefficient: soft thresholding, then the bounds."""
    own, alpha = penalty.columns, load(penalty.alphas, 0)
    pull, threshold = curvature * old + gradient, alpha * own.l1[j]
    shrunk = pull - larger(smaller(pull, threshold), 0.0 - threshold)
    new = shrunk / (curvature + alpha * own.l2[j] + 1e-300)
    return smaller(larger(new, own.lower[j]), own.upper[j])


@lean_kernel
def centre(roots: Floats, centred: bool, residuals: Floats, squares: Floats) -> None:
    """Remove the residuals' weighted mean if `centred`, and sum their squares."""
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
def _sparse_sweep(
    Z: Compressed,
    norms: Floats,
    roots: Floats,
    weight: float,
    penalty: LanePenalty,
    w: Floats,
    residuals: Floats,
) -> None:
    """A step touches only its column's own rows. Until the end, the residuals' sum stands in for
    centring them."""
    total = splat(0.0)
    for j in range(len(w)):
        if norms[j]:
            entries = range(np.uintp(Z.starts[j]), np.uintp(Z.starts[j + 1]))
            old, gradient = load(w, j), -Z.drift[j] * total
            for e in entries:
                gradient = gradient + Z.values[e] * load(residuals, Z.rows[e])
            new = best_value(penalty, j, old, gradient, norms[j] * norms[j])
            step = new - old
            if any_nonzero(step):
                store(w, j, new)
                for e in entries:
                    store(residuals, Z.rows[e], load(residuals, Z.rows[e]) - Z.values[e] * step)
                total = total - weight * Z.drift[j] * step
    mean = total * (1 / weight)
    for i in range(len(roots) if any_nonzero(mean) else 0):
        store(residuals, i, load(residuals, i) - roots[i] * mean)


class SparseBlock:
    """One sweep of cyclic coordinate descent."""

    def __init__(self, columns: Ints, Z: Compressed, norms: Floats, roots: Floats) -> None:
        self.columns, self.Z, self.norms, self.roots = columns, Z, norms, roots
        self.weight = float(roots @ roots)

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        _sparse_sweep(self.Z, self.norms, self.roots, self.weight, penalty, w, residuals)

    def subtract(self, w: Floats, residuals: Floats) -> None:
        subtract_columns(self.Z, w, residuals)

    def gradients(self, residuals: Floats, out: Floats) -> None:
        lane_products(self.Z, 0, residuals, out)


@lean_kernel
def add_lane_products(A: Floats, lanes: Floats, out: Floats) -> None:
    """out += A' lanes, a stretch of rows at a time so that the lanes stay in cache."""
    for top in range(0, len(A), 256):
        add_products(A[top : top + 256], lanes[top:], out)


@lean_kernel
def gram_sweeps(
    gram: Floats, most: int, penalty: LanePenalty, w: Floats, gradients: Floats, undo: Floats
) -> None:
    """Sweep until the steps are small beside the first. `undo` gets the old w less the new."""
    largest = splat(0.0)
    for _ in range(most):
        moved = splat(0.0)
        for j in range(len(w)):
            old, row = load(w, j), gram[j]
            new = best_value(penalty, j, old, load(gradients, j), row[j])
            step = new - old
            if any_nonzero(step):
                store(w, j, new)
                store(undo, j, load(undo, j) - step)
                for other in range(len(w)):
                    store(gradients, other, load(gradients, other) - row[other] * step)
                moved = moved + row[j] * step * step
        largest = larger(largest, moved)
        if not any_nonzero(larger(moved - 1e-4 * largest, 0.0)):
            break


class DenseBlock:
    """Full columns, which are often correlated: many sweeps on their Gram matrix for one pass."""

    def __init__(self, columns: Ints, values: Floats) -> None:
        """`values` holds the columns of A as its rows."""
        self.columns, self.by_column = columns, values
        # Products are quickest on whole tiles of columns.
        self.by_row = np.zeros((values.shape[1], -(-len(values) // LANES) * LANES))
        self.by_row[:, : len(values)] = values.T
        self.gram = values @ values.T
        self.most_sweeps = 1 + 2 * values.size // (self.gram.size + 100)  # which cost one pass

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        gradients, undo = lane_array(2, len(w))
        self.gradients(residuals, gradients)
        gram_sweeps(self.gram, self.most_sweeps, penalty, w, gradients, undo)
        add_lane_products(self.by_column, undo, residuals)

    def subtract(self, w: Floats, residuals: Floats) -> None:
        add_lane_products(self.by_column, -w, residuals)

    def gradients(self, residuals: Floats, out: Floats) -> None:
        padded = lane_array(self.by_row.shape[1])
        add_lane_products(self.by_row, residuals, padded)
        out[:] = padded[: len(out)]
