"""Coordinate steps: on one coefficient, on sparse columns, and on the Gram matrix of dense ones.

Coefficients, gradients and residuals are held in SIMD lanes, one for each alpha.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import subroutine
from riata.compute.simd import any_nonzero, larger, load, smaller, splat, store
from riata.matrices.compressed import Compressed
from riata.solvers.penalty import Penalty


class SparseBlock(NamedTuple):
    """The columns that belong to no other block."""

    first: int  # the position of the first one
    Z: Compressed
    norms: Floats


@subroutine
def best_value(penalty: Penalty, j: int, alphas: Floats, pull: Floats, curvature: Floats) -> Floats:
    """The w_j that minimises curvature * w^2 / 2 - pull * w plus its penalty: soft thresholding,
    then the bounds."""
    threshold = alphas * penalty.l1[j]
    shrunk = pull - larger(smaller(pull, threshold), 0.0 - threshold)
    new = shrunk / (curvature + alphas * penalty.l2[j] + 1e-300)
    return smaller(larger(new, penalty.lower[j]), penalty.upper[j])


@subroutine
def sparse_sweep(
    block: SparseBlock,
    roots: Floats,
    penalty: Penalty,
    alphas: Floats,
    w: Floats,
    residuals: Floats,
) -> None:
    """A step touches only its column's own rows. Until the end, the residuals' weighted mean
    stands in for centring them."""
    Z, mean, weight = block.Z, splat(0.0), 0.0
    for i in range(len(roots)):
        weight += roots[i] * roots[i]
    for column in range(len(block.norms)):
        if block.norms[column]:
            j, curvature = block.first + column, block.norms[column] * block.norms[column]
            entries = range(np.uintp(Z.starts[column]), np.uintp(Z.starts[column + 1]))
            old = load(w, j)
            pull = curvature * old - (weight * Z.drift[column]) * mean
            for e in entries:
                pull = pull + Z.values[e] * load(residuals, Z.rows[e])
            new = best_value(penalty, j, alphas, pull, splat(curvature))
            step = new - old
            if any_nonzero(step):
                store(w, j, new)
                for e in entries:
                    store(residuals, Z.rows[e], load(residuals, Z.rows[e]) - Z.values[e] * step)
                mean = mean - Z.drift[column] * step
    for i in range(len(roots) if any_nonzero(mean) else 0):
        store(residuals, i, load(residuals, i) - roots[i] * mean)


@subroutine
def gram_sweeps(
    gram: Floats,
    span: tuple[int, int],
    most: int,
    penalty: Penalty,
    alphas: Floats,
    w: Floats,
    gradients: Floats,
) -> None:
    """Sweep over a span of the dense columns until the steps are small beside the first."""
    largest = splat(0.0)
    for _ in range(most):
        moved = splat(0.0)
        for j in range(span[0], span[1]):
            old, row = load(w, j), gram[j]
            new = best_value(penalty, j, alphas, row[j] * old + load(gradients, j), splat(row[j]))
            step = new - old
            if any_nonzero(step):
                store(w, j, new)
                for other in range(np.uintp(span[0]), np.uintp(span[1])):
                    store(gradients, other, load(gradients, other) - row[other] * step)
                moved = moved + row[j] * step * step
        largest = larger(largest, moved)
        if not any_nonzero(larger(moved - 1e-4 * largest, 0.0)):
            break
