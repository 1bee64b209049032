"""The Cholesky factor that active-set Newton keeps along a whole path.

R'R = G_AA + diag(added), over the active columns A. `added` is the L2 term at the time of factoring
plus a trace of G's diagonal, so no pivot is ever refused.
"""

import numpy as np

from riata.compute.jit import subroutine
from riata.compute.rounding import JITTER
from riata.compute.simd import LANES
from riata.compute.substitution import solve_lanes
from riata.solvers.quadratic.active_set_state import (
    ACTIVE,
    DEFERRED,
    SIZE,
    STALE_STEPS,
    NewtonState,
)

DEPENDENT = 1e-9  # a squared pivot below this share of G's diagonal


@subroutine
def extend_factor(s: NewtonState, end: int, alpha: float, defer_dependent: bool) -> None:
    """Bring order[size:end] into the factor. A deferred column gets a row that affects no other."""
    R, panel = s.factor, s.panel
    for first in range(s.counts[SIZE], end, LANES):
        last = min(first + LANES, end)
        for lane in range(LANES):
            row = s.gram[s.order[min(first + lane, last - 1)]]
            for i in range(last):
                panel[i, lane] = row[np.uintp(s.order[i])]
        solve_lanes(R, first, last, panel)
        for i in range(last):
            above = R[i, first:last]
            for lane in range(len(above)):
                above[lane] = panel[i, lane]
        for new in range(first, last):
            j = s.order[new]
            s.added[new] = alpha * s.l2[j] + JITTER * s.gram[j, j]
            R[new, new] += s.added[new]
        for new in range(first, last):
            j = s.order[new]
            row = R[new, new:last]
            pivot = np.sqrt(max(row[0], s.added[new]))
            scale = 1 / pivot
            if defer_dependent and row[0] < DEPENDENT * s.gram[j, j]:
                s.status[j] = DEFERRED
                pivot, scale = s.norm[j], 0.0
            for t in range(len(row)):
                row[t] *= scale
            row[0] = pivot
            for below in range(1, len(row)):
                multiple, source, target = row[below], row[below:], R[new + below, new + below :]
                for t in range(len(source)):
                    target[t] -= multiple * source[t]
    s.counts[SIZE] = end


@subroutine
def prune(s: NewtonState) -> None:
    """Take the columns that are no longer active out of the factor, by Givens rotations."""
    R = s.factor
    for gone in range(s.counts[SIZE] - 1, -1, -1):
        if s.status[s.order[gone]] == ACTIVE:
            continue
        size = s.counts[SIZE] - 1
        s.counts[SIZE] = size
        for i in range(gone + 1):
            row = R[i, gone:]
            for t in range(size - gone):
                row[t] = row[t + 1]
        for i in range(gone, size):
            s.order[i], s.added[i] = s.order[i + 1], s.added[i + 1]
            top, bottom = R[i, i:], R[i + 1, i:]
            length = np.sqrt(top[0] * top[0] + bottom[1] * bottom[1])
            cosine, sine = top[0] / length, bottom[1] / length
            for t in range(size - i):
                x, y = top[t], bottom[t + 1]
                top[t] = cosine * x + sine * y
                bottom[t] = cosine * y - sine * x


@subroutine
def refactor(s: NewtonState, alpha: float) -> None:
    size = s.counts[SIZE]
    s.counts[SIZE] = s.counts[STALE_STEPS] = 0
    extend_factor(s, size, alpha, False)


@subroutine
def outdated(s: NewtonState, alpha: float, ratio: float) -> bool:
    """Whether some L2 term in the factor is off by more than this ratio."""
    stale = False
    for i in range(s.counts[SIZE]):
        j = s.order[i]
        now = alpha * s.l2[j] + JITTER * s.gram[j, j]
        stale |= (s.added[i] > ratio * now) | (now > ratio * s.added[i])
    return stale
