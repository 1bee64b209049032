"""The blocks of columns that descent takes in turn, and the two kinds that suit any columns.

Coefficients, gradients and residuals are held in SIMD lanes, one for each alpha.
"""

from typing import NamedTuple, Protocol

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import inlined, lean_kernel
from riata.compute.simd import any_nonzero, larger, load, smaller, splat, store
from riata.matrices.compressed import Compressed, lane_products, subtract_columns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent.residuals import BlockBasis, DenseBasis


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
        self.varies = bool(norms.any())  # constant columns need no residuals, in any form

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        if self.varies:
            _sparse_sweep(self.Z, self.norms, self.roots, self.weight, penalty, w, residuals)

    def subtract(self, w: Floats, residuals: Floats) -> None:
        if self.varies:
            subtract_columns(self.Z, w, residuals)

    def gradients(self, residuals: Floats, out: Floats) -> None:
        if self.varies:
            lane_products(self.Z, 0, residuals, out)
        else:
            out[:] = 0.0


@lean_kernel
def gram_sweeps(
    gram: Floats, most: int, penalty: LanePenalty, w: Floats, gradients: Floats, steps: Floats
) -> None:
    """Sweep until the steps are small beside the first. They are totalled in `steps`."""
    largest = splat(0.0)
    for _ in range(most):
        moved = splat(0.0)
        for j in range(len(w)):
            old, row = load(w, j), gram[j]
            new = best_value(penalty, j, old, load(gradients, j), row[j])
            step = new - old
            if any_nonzero(step):
                store(w, j, new)
                store(steps, j, load(steps, j) + step)
                for other in range(len(w)):
                    store(gradients, other, load(gradients, other) - row[other] * step)
                moved = moved + row[j] * step * step
        largest = larger(largest, moved)
        if not any_nonzero(larger(moved - 1e-4 * largest, 0.0)):
            break


class DenseBlock:
    """Full columns, which are often correlated: many sweeps on their Gram matrix for one pass."""

    def __init__(self, columns: Ints, rows: DenseBasis) -> None:
        self.columns, self.rows, self.gram = columns, rows, rows.values @ rows.values.T
        self.basis: BlockBasis = rows
        self.most_sweeps = 1 + 2 * rows.values.size // (self.gram.size + 100)  # one pass's worth

    def descend(self, penalty: LanePenalty, w: Floats, residuals: Floats) -> None:
        gradients, steps = np.zeros((2, *w.shape))
        self.basis.products(residuals, gradients)
        gram_sweeps(self.gram, self.most_sweeps, penalty, w, gradients, steps)
        self.basis.subtract(steps, residuals)

    def subtract(self, w: Floats, residuals: Floats) -> None:
        self.basis.subtract(w, residuals)

    def gradients(self, residuals: Floats, out: Floats) -> None:
        self.basis.products(residuals, out)
