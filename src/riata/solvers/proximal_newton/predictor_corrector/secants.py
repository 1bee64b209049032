"""Limited-memory BFGS, which makes up for the age of a Cholesky factor R of the Hessian.

It works in the coordinates Rw, where the Hessian is nearly a multiple of the identity. Those of the
older columns stay as they are when the factor is extended, so the memory outlasts entering columns.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import subroutine

_DEPTH = 8  # pairs remembered
PAIRS, OPEN = 0, 1  # places in `Secants.counts`


class Secants(NamedTuple):
    """The last steps, and the changes in the gradient over them. Each is a ring of rows."""

    steps: Floats
    changes: Floats
    curvatures: Floats  # the product of each pair
    shares: Floats  # scratch
    scale: Floats  # one number: the inverse Hessian, over that of the factor
    counts: Ints  # of the pairs; and whether the next awaits only the gradient at its end
    wasted: Floats  # one number: the rounds lost to the factor's age


def empty_secants(size: int) -> Secants:
    """There is no factor yet, so one is overdue."""
    steps, changes = np.zeros((2, _DEPTH + 1, size))
    curvatures, shares = np.zeros((2, _DEPTH + 1))
    scale, wasted = np.array([[1.0], [np.inf]])
    return Secants(steps, changes, curvatures, shares, scale, np.zeros(2, np.intp), wasted)


@subroutine
def _dot(a: Floats, b: Floats, size: int) -> float:
    product = 0.0
    for i in range(size):
        product += a[i] * b[i]
    return product


@subroutine
def _add_multiple(x: Floats, multiple: float, other: Floats, size: int) -> None:
    for i in range(size):
        x[i] += multiple * other[i]


@subroutine
def apply_inverse(memory: Secants, x: Floats, size: int) -> None:
    """Turn the gradient x into minus the step, by the two-loop recursion, and remember both."""
    steps, changes, ring = memory.steps, memory.changes, len(memory.steps)
    if memory.counts[OPEN]:
        k = memory.counts[PAIRS] % ring
        _add_multiple(changes[k], 1.0, x, size)
        memory.curvatures[k] = _dot(steps[k], changes[k], size)
        scale = memory.curvatures[k] / _dot(changes[k], changes[k], size)
        if 1e-3 < scale < 1e3:
            memory.counts[PAIRS] += 1
            memory.scale[0] = scale
    pairs = memory.counts[PAIRS]
    step, change = steps[pairs % ring], changes[pairs % ring]
    for i in range(len(change)):
        step[i], change[i] = 0.0, -x[i] if i < size else 0.0
    for pair in range(pairs - 1, max(pairs - _DEPTH, 0) - 1, -1):
        k = pair % ring
        memory.shares[k] = _dot(steps[k], x, size) / memory.curvatures[k]
        _add_multiple(x, -memory.shares[k], changes[k], size)
    _add_multiple(x, memory.scale[0] - 1, x, size)
    for pair in range(max(pairs - _DEPTH, 0), pairs):
        k = pair % ring
        back = _dot(changes[k], x, size) / memory.curvatures[k]
        _add_multiple(x, memory.shares[k] - back, steps[k], size)
    _add_multiple(step, -1.0, x, size)
    memory.counts[OPEN] = 1
