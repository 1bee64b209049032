"""Active-set Newton's coordinate steps, which bring columns in, and its gradient g = c - Gw."""

import numpy as np

from riata.compute.jit import subroutine
from riata.solvers.quadratic.active_set_state import (
    ACTIVE,
    COLUMNS,
    DEFERRED,
    OUTSIDE,
    SIZE,
    NewtonState,
)
from riata.solvers.quadratic.cholesky import extend_factor, prune


@subroutine
def move(s: NewtonState, j: int, value: float) -> None:
    change = value - s.w[j]
    s.w[j] = value
    row, g = s.gram[j], s.g
    for i in range(s.counts[COLUMNS]):
        g[i] -= change * row[i]


@subroutine
def recompute(s: NewtonState, j: int) -> None:
    row, w = s.gram[j], s.w
    total = 0.0
    for i in range(s.counts[COLUMNS]):
        total += row[i] * w[i]
    s.g[j] = s.c[j] - total


@subroutine
def refresh(s: NewtonState) -> None:
    """Compute g from scratch, four rows of G at a time."""
    m, w, g, used = s.counts[COLUMNS], s.w, s.g, s.pending
    count = 0
    for j in range(m):
        g[j] = s.c[j]
        used[count] = j
        count += w[j] != 0
    for t in range(0, count - 3, 4):
        a, b, c, d = used[t], used[t + 1], used[t + 2], used[t + 3]
        wa, wb, wc, wd = w[a], w[b], w[c], w[d]
        ra, rb, rc, rd = s.gram[a], s.gram[b], s.gram[c], s.gram[d]
        for i in range(m):
            g[i] -= wa * ra[i] + wb * rb[i] + wc * rc[i] + wd * rd[i]
    for t in range(count - count % 4, count):
        weight, row = w[used[t]], s.gram[used[t]]
        for i in range(m):
            g[i] -= weight * row[i]


@subroutine
def piece(s: NewtonState, j: int, alpha: float) -> tuple[float, float]:
    """The breakpoints on either side of w_j; one of them is w_j itself if it sits on one."""
    low, high = s.lower[j], s.upper[j]
    if alpha * s.l1[j] > 0:
        if s.w[j] >= 0 and low < 0:
            low = 0.0
        if s.w[j] <= 0 and high > 0:
            high = 0.0
    return low, high


@subroutine
def _best_value(s: NewtonState, j: int, alpha: float) -> float:
    """The minimiser over w_j alone."""
    diagonal = s.norm[j] * s.norm[j]
    pull = s.g[j] + diagonal * s.w[j]
    shrunk = np.copysign(max(abs(pull) - alpha * s.l1[j], 0.0), pull)
    return min(max(shrunk / (diagonal + alpha * s.l2[j]), s.lower[j]), s.upper[j])


@subroutine
def _violation(s: NewtonState, j: int, alpha: float, slack: float, noise: float) -> float:
    """By how much an inactive column breaks its optimality condition, in the target's units."""
    w = s.w[j]
    if s.norm[j] == 0 or _best_value(s, j, alpha) == w:
        return 0.0
    slope = alpha * (np.copysign(s.l1[j], w if w != 0 else s.g[j]) + s.l2[j] * w)
    return (abs(s.g[j] - slope) - slack * alpha * s.l1[j]) / s.norm[j] - noise


@subroutine
def enter(s: NewtonState, alpha: float, slack: float, noise: float, kind: int) -> bool:
    """Take coordinate steps on the violators with this status, worst first. Did any move?

    A column that depends on the active ones may only seem to violate while they are unsettled.
    It is deferred, and later enters alone; the next step then exchanges it for another. So the
    active columns stay independent, and rounding does not choose among equally good answers.
    """
    waiting = 0
    for j in range(s.counts[COLUMNS]):
        close = abs(s.g[j]) > alpha * s.l1[j] or s.w[j] != 0
        if close and s.status[j] == kind:
            s.pending[waiting] = j
            waiting += 1
    start = end = s.counts[SIZE]
    moved = False
    for _ in range(1 if kind == DEFERRED else waiting):
        chosen = -1
        worst, kept = 0.0, 0
        for j in s.pending[:waiting]:
            violation = _violation(s, j, alpha, slack, noise) if s.status[j] == kind else 0.0
            if violation > 0:
                s.pending[kept] = j
                kept += 1
                if violation > worst * (1 + 1e-4):  # of equals, the first
                    chosen, worst = j, violation
        waiting = kept
        if chosen < 0:
            break
        recompute(s, chosen)
        before = s.w[chosen]
        move(s, chosen, _best_value(s, chosen, alpha))
        moved = True
        low, high = piece(s, chosen, alpha)
        if low < s.w[chosen] < high:
            s.status[chosen] = ACTIVE
            s.order[end], s.solved[end] = chosen, before
            end += 1
    if end > start:
        extend_factor(s, end, alpha, kind == OUTSIDE)
        for i in range(start, end):
            if s.status[s.order[i]] == DEFERRED:
                move(s, s.order[i], s.solved[i])
        prune(s)
    return moved
