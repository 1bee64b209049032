"""A quasi-Newton step on the active columns, from a Cholesky factor that outlives many alphas.

R'R is the Hessian under the rows' curvatures at some earlier model. Columns join and leave the
factor as they do in `quadratic/active_set_kernels.py`, whose state this shares, with the level as
column 0 and with g as the loss's gradient. Only the entries of `gram` that join it are computed.
"""

import numpy as np

from riata.arrays import Ints
from riata.compute.jit import subroutine
from riata.compute.substitution import solve_lower, solve_upper
from riata.solvers.proximal_newton.predictor_corrector.columns import DenseRows, fill_hessian
from riata.solvers.proximal_newton.predictor_corrector.secants import (
    OPEN,
    PAIRS,
    Secants,
    apply_inverse,
)
from riata.solvers.quadratic.active_set_coordinates import piece
from riata.solvers.quadratic.active_set_state import ACTIVE, DEFERRED, OUTSIDE, SIZE, NewtonState
from riata.solvers.quadratic.cholesky import extend_factor, prune

# Of the active columns' largest error. A smaller pull on another may well vanish as they settle.
_ENTERING = 0.3


@subroutine
def empty_factor(s: NewtonState, memory: Secants) -> None:
    for j in s.order[: s.counts[SIZE]]:
        s.status[j] = OUTSIDE
    s.counts[SIZE] = memory.counts[PAIRS] = memory.counts[OPEN] = 0
    memory.wasted[0], memory.scale[0] = 0.0, 1.0


@subroutine
def _drop_inactive(s: NewtonState, memory: Secants) -> None:
    size = s.counts[SIZE]
    prune(s)
    if s.counts[SIZE] < size:  # the coordinates have turned
        memory.counts[PAIRS] = memory.counts[OPEN] = 0


@subroutine
def update_factor(
    s: NewtonState, rows: DenseRows, memory: Secants, alpha: float, followed: Ints
) -> None:
    """Make the factor that of the columns that are between breakpoints, or are pulled off one.

    A column that depends on the active ones seems to be pulled while they are unsettled. So it is
    deferred until its error is far above theirs, and then enters alone, to take the place of one.
    """
    errors, unsettled, worst, exchanged = s.slope_error, 0.0, 0.0, -1
    for j in s.order[: s.counts[SIZE]]:
        low, high = piece(s, j, alpha)
        unsettled = max(unsettled, abs(errors[j]) / s.norm[j])
        if errors[j] == 0 and not low < s.w[j] < high:
            s.status[j] = OUTSIDE
    _drop_inactive(s, memory)
    start = end = s.counts[SIZE]
    for j in followed:
        if s.status[j] == OUTSIDE:
            low, high = piece(s, j, alpha)
            if abs(errors[j]) > _ENTERING * unsettled * s.norm[j] or low < s.w[j] < high:
                s.order[end], s.status[j] = j, ACTIVE
                end += 1
        elif s.status[j] == DEFERRED and abs(errors[j]) > max(worst, 10 * unsettled) * s.norm[j]:
            worst, exchanged = abs(errors[j]) / s.norm[j], j
    exchange = end == start and exchanged >= 0
    if exchange:
        s.order[end], s.status[exchanged] = exchanged, ACTIVE
        end += 1
    if end > start:
        fill_hessian(rows, s.order[:end], start, s.gram)
        extend_factor(s, end, alpha, not exchange)
        _drop_inactive(s, memory)


@subroutine
def take_step(s: NewtonState, memory: Secants, alpha: float) -> None:
    """Move w to the minimum of the quadratic. Whenever a coefficient would cross a breakpoint on
    the way, it stays there, and the minimum moves to that of the others."""
    size, x, reached, w = s.counts[SIZE], s.solved, s.direction, s.w
    low, high = s.previous_g, s.image  # spare vectors, for the breakpoints on either side
    for i in range(size):
        x[i] = s.slope_error[s.order[i]]
    solve_lower(s.factor, size, x)
    apply_inverse(memory, x, size)
    solve_upper(s.factor, size, x)
    for i in range(size):
        j = s.order[i]
        side = (w[j] if w[j] != 0 else -s.slope_error[j]) * (alpha * s.l1[j] > 0)
        low[j] = max(s.lower[j], 0.0 if side > 0 else -np.inf)
        high[j] = min(s.upper[j], 0.0 if side < 0 else np.inf)
        reached[j], w[j] = w[j], w[j] - x[i]
    while True:
        size, length, blocking = s.counts[SIZE], np.inf, -1
        for i in range(size):
            j = s.order[i]
            if (w[j] < low[j]) | (w[j] > high[j]):
                reach = (min(max(w[j], low[j]), high[j]) - reached[j]) / (w[j] - reached[j])
                if reach < length:
                    length, blocking = reach, i
        if blocking < 0:
            return
        # Holding one coefficient moves the minimum along its column of the inverse Hessian.
        for i in range(size):
            x[i] = i == blocking
        solve_lower(s.factor, size, x)
        solve_upper(s.factor, size, x)
        held = s.order[blocking]
        stop = min(max(w[held], low[held]), high[held])
        back = (stop - w[held]) / x[blocking]
        for i in range(size):
            j = s.order[i]
            reached[j] += length * (w[j] - reached[j])
            w[j] += back * x[i]
        w[held], s.status[held] = stop, OUTSIDE
        _drop_inactive(s, memory)
