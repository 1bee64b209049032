"""The duality gap: a bound on how far an objective is above its minimum.

With residual r = y - Xw, g = X'r, column j's penalty f_j on its interval and its conjugate f*_j,
every s in [0, 1] gives a dual point s r, and

    gap(s) = (1 - s)^2 |r|^2 / 2 + sum_j [f_j(w_j) + f*_j(s g_j) - s g_j w_j].

We take the better of s = 1 and the largest s that keeps each |s g_j| within its L1 threshold
wherever no bound stops w_j. An unpenalised column needs g_j = 0, which float64 cannot deliver.
So g_j is first moved towards its optimal value by at most its own rounding error e_j, and the
gap is charged sum_j e_j |w_j| for it. That charge is also the accuracy of the sums themselves.
At s = 1, a column that this makes optimal can be charged 2 e_j^2 over its L2 term instead.
"""

import numpy as np

from riata.arrays import Floats
from riata.compute.jit import lean_kernel, subroutine
from riata.solvers.penalty import Penalty


@subroutine
def penalty_excess(w: float, v: float, l1: float, l2: float, lower: float, upper: float) -> float:
    """f(w) + f*(v) - v w, through the point u at which the conjugate is attained."""
    pull = abs(v) - l1
    u = min(max(np.copysign(pull / l2, v) if pull > 0 else 0.0, lower), upper)
    if abs(u) == np.inf:
        return np.inf
    return l1 * (abs(w) - abs(u)) + (w - u) * (0.5 * l2 * (w + u) - v)


@lean_kernel
def _fill_gaps(
    penalty: Penalty,
    norms: Floats,
    alphas: Floats,
    coefs: Floats,
    gradients: Floats,
    squares: Floats,
    noises: Floats,
    gaps: Floats,
) -> None:
    for t in range(len(alphas)):
        alpha, w, g = alphas[t], coefs[t], gradients[t]
        shrink, charge, refund = 1.0, 0.0, 0.0
        for j in range(len(w)):
            l1 = alpha * penalty.l1[j]
            if w[j] == 0 and abs(g[j]) <= l1:
                continue
            error = noises[t] * norms[j]
            charge += error * abs(w[j])
            ideal = np.copysign(l1, w[j]) + alpha * penalty.l2[j] * w[j] if w[j] != 0 else 0.0
            g[j] = ideal if abs(g[j] - ideal) <= error else g[j] - np.copysign(error, g[j] - ideal)
            if g[j] == ideal and alpha * penalty.l2[j] > 0:
                refund += max(error * abs(w[j]) - 2 * error * error / (alpha * penalty.l2[j]), 0.0)
            if abs(g[j]) > l1 and abs(penalty.upper[j] if g[j] > 0 else penalty.lower[j]) == np.inf:
                shrink = min(shrink, l1 / abs(g[j]) * (1 - 4e-16))
        whole, shrunk = 0.0, 0.5 * (1 - shrink) ** 2 * max(squares[t], 0.0)
        for j in range(len(w)):
            l1, l2 = alpha * penalty.l1[j], alpha * penalty.l2[j]
            if w[j] != 0 or abs(g[j]) > l1:
                whole += penalty_excess(w[j], g[j], l1, l2, penalty.lower[j], penalty.upper[j])
                shrunk += penalty_excess(
                    w[j], shrink * g[j], l1, l2, penalty.lower[j], penalty.upper[j]
                )
        gaps[t] = min(max(whole, 0.0) + max(charge - refund, 0.0), max(shrunk, 0.0) + charge)


def duality_gaps(
    penalty: Penalty,
    norms: Floats,
    alphas: Floats,
    coefs: Floats,
    gradients: Floats,
    squares: Floats,
    noises: Floats,
) -> Floats:
    """The gap of each row of `coefs`, given its X'r (overwritten), |r|^2 and e_j / norms_j."""
    gaps = np.empty(len(alphas))
    coefs, gradients = np.ascontiguousarray(coefs), np.ascontiguousarray(gradients)
    _fill_gaps(penalty, norms, alphas, coefs, gradients, squares, noises, gaps)
    return gaps
