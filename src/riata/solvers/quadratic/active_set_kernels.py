"""Active-set Newton on a Gram matrix: the kernels.

At each alpha, minimise

    w'Gw / 2 - c'w + alpha * sum_j (l1_j |w_j| + l2_j w_j^2 / 2),    lower <= w <= upper.

A coefficient is *active* while it lies strictly between two breakpoints (zero and its bounds).
Over the active ones the objective is a quadratic, which Newton steps solve. A step ends where a
coefficient meets a breakpoint, and that one leaves; coordinate steps bring others in. The work
stops when every column meets its optimality condition on a freshly computed gradient
g = c - Gw, to within `slack` of its penalty's slope plus the rounding error of g.

The factor's L2 term goes stale as alpha falls, so the steps are conjugate gradients with the factor
as preconditioner; the difference being diagonal, they need no product with G.
"""

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel, subroutine
from riata.compute.rounding import ROUNDING
from riata.compute.substitution import solve_lower, solve_upper
from riata.solvers.quadratic.active_set_coordinates import enter, move, piece, recompute, refresh
from riata.solvers.quadratic.active_set_state import (
    ACTIVE,
    COLUMNS,
    DEFERRED,
    OUTSIDE,
    SIZE,
    STALE_STEPS,
    NewtonState,
)
from riata.solvers.quadratic.cholesky import extend_factor, outdated, prune, refactor

NEAR = 0.85  # of its threshold: a column this close to entering is followed between refreshes


@subroutine
def _settled(s: NewtonState, alpha: float, slack: float, noise: float) -> bool:
    """Whether the active columns are optimal. Leaves each one's error in `slope_error`."""
    settled = True
    for i in range(s.counts[SIZE]):
        j = s.order[i]
        slope = alpha * (np.copysign(s.l1[j], s.w[j]) + s.l2[j] * s.w[j])
        s.slope_error[i] = s.g[j] - slope
        settled &= abs(s.slope_error[i]) <= slack * abs(slope) + noise * s.norm[j]
    return settled


@subroutine
def _overshoot_cost(s: NewtonState, alpha: float, step: float, crossing: int) -> float:
    """The rise in the objective when, after `step`, those that crossed return to the breakpoint."""
    cost = 0.0
    for i in s.pending[:crossing]:
        j, back = s.order[i], s.solved[i] - s.w[s.order[i]] - step * s.direction[i]
        curved = s.image[i] + (alpha * s.l2[j] - s.added[i]) * s.direction[i]
        cost += back * (0.5 * alpha * s.l2[j] * back - s.slope_error[i] + step * curved)
        for other in s.pending[:crossing]:
            h = s.order[other]
            other_back = s.solved[other] - s.w[h] - step * s.direction[other]
            cost += 0.5 * back * s.gram[j, h] * other_back
    return cost


@subroutine
def _step(s: NewtonState, alpha: float, noise: float) -> bool:
    """Go along `direction` to the minimum or a breakpoint. True if it reached the minimum."""
    size = s.counts[SIZE]
    descent = factored = curvature = length = 0.0
    for i in range(size):
        d = s.direction[i]
        descent += d * s.slope_error[i]
        length += abs(d) * s.norm[s.order[i]]
        factored += d * s.image[i]
        curvature += d * d * (alpha * s.l2[s.order[i]] - s.added[i])
    flat = curvature < -0.9 * factored  # what is left of the curvature is mostly rounding
    # Rounding can also tilt a flat direction. Long steps would follow that tilt without end.
    stretch = 10.0 if descent > 16 * noise * length else 1.0
    step = descent / (factored / stretch if flat else factored + curvature)

    limit, blocking = step, -1
    crossing = 0
    for i in range(size):
        j, d = s.order[i], s.direction[i]
        low, high = piece(s, j, alpha)
        s.solved[i] = high if d > 0 else low
        if abs(s.solved[i] - s.w[j]) <= step * abs(d):
            s.pending[crossing] = i
            crossing += 1
            reach = (s.solved[i] - s.w[j]) / d if d != 0 else 0.0
            if reach <= limit or blocking < 0:
                limit, blocking = reach, i
    if crossing:
        # Going the whole way and returning all that crossed drops many for one solve.
        gain = 0.5 * descent * (step - limit) ** 2 / step
        if flat or _overshoot_cost(s, alpha, step, crossing) > 0.999 * gain:
            step, crossing, s.pending[0] = limit, 1, blocking
    for i in range(size):
        j = s.order[i]
        s.w[j] = min(max(s.w[j] + step * s.direction[i], s.lower[j]), s.upper[j])
        s.g[j] -= step * (s.image[i] - s.added[i] * s.direction[i])
    for i in s.pending[:crossing]:
        move(s, s.order[i], s.solved[i])
        s.status[s.order[i]] = OUTSIDE
    if crossing:
        prune(s)
    return not (crossing or flat)


@subroutine
def _newton(s: NewtonState, alpha: float, slack: float, noise: float, most_steps: int) -> None:
    """Descend over the active columns. Only their part of g is kept up to date."""
    steps, run, previous = 0, 0, 1.0
    while steps < most_steps and not _settled(s, alpha, slack, noise):
        size = s.counts[SIZE]
        # Factoring costs about size / 16 steps: pay for it once as many have been wasted.
        s.counts[STALE_STEPS] += run >= 4
        if s.counts[STALE_STEPS] > 2 + size // 16:
            refactor(s, alpha)
            run = 0
        for i in range(size):
            s.solved[i] = s.slope_error[i]
        solve_lower(s.factor, size, s.solved)
        energy = 0.0
        for i in range(size):
            energy += s.solved[i] * s.solved[i]
        solve_upper(s.factor, size, s.solved)
        carried = energy / previous if run else 0.0
        for i in range(size):
            s.direction[i] = s.solved[i] + carried * s.direction[i]
            s.image[i] = s.slope_error[i] + carried * s.image[i]
        previous = energy
        run = run + 1 if _step(s, alpha, noise) else 0
        steps += s.counts[SIZE] == size


@subroutine
def _extrapolate(s: NewtonState, alpha: float) -> None:
    """Continue the line through the last two solutions, along which g is linear too."""
    last, before = s.last_alphas[0], s.last_alphas[1]
    ahead = (alpha - last) / (last - before)
    if not (0 < ahead < 2 and alpha > 0):
        ahead = 0.0
    s.last_alphas[0], s.last_alphas[1] = alpha, last
    stray = 0
    for j in range(s.counts[COLUMNS]):
        w, g = s.w[j], s.g[j]
        onward = w + ahead * (w - s.previous_w[j])
        s.g[j] += ahead * (g - s.previous_g[j])
        s.previous_w[j], s.previous_g[j] = w, g
        low = high = w
        if s.status[j] == ACTIVE:
            low, high = piece(s, j, alpha)
        if not low < onward < high:
            s.status[j] = OUTSIDE
            if onward != w:
                s.pending[stray], s.solved[stray] = j, min(max(onward, low), high)
                stray += 1
        s.w[j] = onward
    for t in range(stray):
        move(s, s.pending[t], s.solved[t])
    prune(s)


@subroutine
def _restart(s: NewtonState, alpha: float, c: Floats, w: Floats, g: Floats) -> None:
    """Move to the point w of a problem with another c, keeping what still holds of the factor."""
    entering = 0
    for j in range(s.counts[COLUMNS]):
        s.c[j], s.w[j], s.g[j] = c[j], w[j], g[j]
        if not s.lower[j] < w[j] < s.upper[j] or (w[j] == 0 and alpha * s.l1[j] > 0):
            s.status[j] = OUTSIDE
        elif s.status[j] == OUTSIDE and s.norm[j] > 0:
            s.pending[entering] = j
            entering += 1
    prune(s)
    size = s.counts[SIZE]
    for t in range(entering):
        s.order[size + t], s.status[s.pending[t]] = s.pending[t], ACTIVE
    if entering:
        extend_factor(s, size + entering, alpha, True)
        prune(s)


@subroutine
def _follow_near_columns(s: NewtonState, alpha: float) -> bool:
    """Update g where it may matter soon, or everywhere if that costs no more. True if so."""
    near = 0
    for j in range(s.counts[COLUMNS]):
        s.pending[near] = j
        near += (s.status[j] != ACTIVE) & (abs(s.g[j]) >= NEAR * alpha * s.l1[j])
    if 2 * near + 16 > s.counts[SIZE]:
        refresh(s)
        return True
    for j in s.pending[:near]:
        recompute(s, j)
    return False


@lean_kernel
def follow_path(
    s: NewtonState,
    target_norm: float,
    alphas: Floats,
    slacks: Floats,
    max_rounds: int,
    correlations: Floats,
    coefs: Floats,
    gradients: Floats,
    noises: Floats,
    rounds: Ints,
) -> None:
    """Solve at each alpha in turn. Rounding may move gradients[t, j] by noises[t] * norm_j.

    If `correlations` has rows, each alpha has its own c, and starts from its row of `coefs`,
    with its row of `gradients` as g.
    """
    m = s.counts[COLUMNS]
    for t in range(len(alphas)):
        alpha, slack = alphas[t], slacks[t]
        if len(correlations):
            _restart(s, alpha, correlations[t], coefs[t], gradients[t])
        else:
            _extrapolate(s, alpha)
        fresh, stalls, noise = False, 0, 0.0
        rounds[t] = 0
        while True:
            magnitude = target_norm
            for j in range(m):
                magnitude += s.norm[j] * abs(s.w[j])
            # If steps keep failing to settle the same columns, rounding is larger than assumed.
            noise = ROUNDING * magnitude * max(1, stalls - 3) ** 2
            if rounds[t] >= max_rounds:
                if not fresh:
                    refresh(s)
                break
            moved = enter(s, alpha, slack, noise, OUTSIDE)
            if not moved and _settled(s, alpha, slack, noise):
                if not fresh:
                    refresh(s)
                    fresh = True
                    continue
                moved = enter(s, alpha, slack, noise, DEFERRED)
                if not moved:
                    break
            stalls = 0 if moved else stalls + 1
            rounds[t] += 1
            # Conjugate gradients make up for a stale factor only while no step is cut short.
            if outdated(s, alpha, 8.0 if rounds[t] < 8 else 1.01):
                refactor(s, alpha)
            # While columns are still entering, a rough solve is enough to find the next ones.
            _newton(s, alpha, 0.5 * slack, 0.5 * noise, 2 if moved else 40)
            if len(correlations) and slack < 1e-5 and not moved:
                break  # after so short a step, the next one can check the other columns
            fresh = _follow_near_columns(s, alpha)
        noises[t] = noise
        for j in range(m):
            coefs[t, j], gradients[t, j] = s.w[j], s.g[j]
