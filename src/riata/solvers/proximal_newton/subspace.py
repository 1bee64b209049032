"""Making up for a Hessian that was taken at another model.

The change in a model's gradient over its last few steps gives the true curvature along them. So
the objective can be minimised over the span of those steps, with no pass over the rows, before the
next step is taken from there. On a quadratic this is the method of conjugate gradients, with the
borrowed Hessian as its preconditioner.
"""

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel, subroutine

_DEPTH = 5  # steps remembered
_FURTHEST = 8.0  # times a known step; where the loss is flat, its curvature says little beyond
_STEP, _CHANGE, _CURVED = 0, 1, 2  # the rows of a direction: see `_direction`


@subroutine
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@subroutine
def _direction(earlier: Floats, now: Floats, alpha: float, l2: Floats, out: Floats) -> None:
    """The step to an earlier model, the change in the gradient, and that with the L2 term."""
    for j in range(now.shape[1]):
        out[_STEP, j] = earlier[0, j] - now[0, j]
        out[_CHANGE, j] = earlier[1, j] - now[1, j]
        out[_CURVED, j] = out[_CHANGE, j] + (alpha * l2[j - 1] * out[_STEP, j] if j else 0.0)


@lean_kernel
def _minimise(
    visited: Floats,
    counts: Ints,
    which: Ints,
    alphas: Floats,
    lengths: Floats,
    l2: Floats,
    errors: Floats,
    directions: Floats,
    points: Floats,
) -> None:
    for t in range(len(which)):
        if lengths[t] < 1:  # the last step failed, so the quadratic is not to be trusted
            counts[which[t]] = 0
            continue
        past, count, point = visited[which[t]], counts[which[t]], points[t]
        now = past[count % len(past)]
        for j in range(now.shape[1]):
            now[0, j], now[1, j] = point[0, j], point[1, j]
        for kept in range(min(count, _DEPTH)):
            new = directions[kept]
            _direction(past[(count - 1 - kept) % len(past)], now, alphas[t], l2, new)
            before = _dot(new[_STEP], new[_CURVED])
            for old in directions[:kept]:  # make it conjugate to the others
                share = _dot(old[_STEP], new[_CURVED]) / _dot(old[_STEP], old[_CURVED])
                for row in range(3):
                    for j in range(new.shape[1]):
                        new[row, j] -= share * old[row, j]
            curvature = _dot(new[_STEP], new[_CURVED])
            if not curvature > 1e-2 * abs(before):  # what is new in it is mostly not quadratic
                break
            length = min(max(-_dot(new[_STEP], errors[t]) / curvature, -_FURTHEST), _FURTHEST)
            for j in range(new.shape[1]):
                point[0, j] += length * new[_STEP, j]
                point[1, j] += length * new[_CHANGE, j]
        counts[which[t]] += 1


class StepMemory:
    """The models that each alpha has visited lately, with their gradients."""

    def __init__(self, count: int, l2: Floats) -> None:
        self._visited = np.empty((count, _DEPTH + 1, 2, 1 + len(l2)))
        self._directions = np.empty((_DEPTH, 3, 1 + len(l2)))
        self._counts, self._l2 = np.zeros(count, np.intp), l2

    def forget(self) -> None:
        self._counts[:] = 0

    def improve(
        self, which: Ints, alphas: Floats, lengths: Floats, errors: Floats, points: Floats
    ) -> None:
        """Remember `points`, which are pairs of a model and its gradient (models, 2, 1 + columns),
        and overwrite them with better ones. `errors` are their subgradients of least size."""
        memory = (self._visited, self._counts, which)
        _minimise(*memory, alphas, lengths, self._l2, errors, self._directions, points)
