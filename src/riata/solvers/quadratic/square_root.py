"""An active-set method on a square root of the Gram matrix, for L2 terms that G cannot resolve.

The loss is |q - Rw|^2 / 2, where R comes from a QR factorisation of the rows. Columns are scaled to
unit size. On a *face*, where some coefficients are free and have fixed signs, a pivoted QR splits
the free columns into a basis and exact combinations T of it:

    R_free = Q R1 [I T].

Rounding in the dependent columns is dropped there, before a tiny penalty can magnify it. With
w = s v, where s_j = l2_j^-1/2, the penalty is alpha |v|^2 / 2, and the loss sees v only through
C = [I T] diag(s). A second QR, C' = V U, splits v into V t and a part that only the penalty sees.
What is left is ridge regression in t on independent columns, which a third QR solves.
Unpenalised columns are projected out first.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from riata.arrays import Bools, Floats, Ints
from riata.compute.rounding import ROUNDING
from riata.compute.threads import checkpoint
from riata.solvers.least_squares.rank_revealing import combinations, graded_qr, pivoted_qr
from riata.solvers.penalty import Penalty

_TIE = 1e-13  # slopes that agree to this share of their terms are equal
_MOST_ENTERING = 16


class SquareRoot(NamedTuple):
    """The loss is (|q - Rw|^2 + rss) / 2, for w in units that give R's columns a norm near 1."""

    R: Floats
    q: Floats
    rss: float
    tolerance: float  # a combination of columns this small is zero
    most_rank: int


def shared_out(root: SquareRoot, l2: Floats, coefs: Floats) -> Floats:
    """For each row of `coefs`, the coefficients with the same fit and the least L2 term.
    R must be triangular, with its dependent columns last."""
    T = combinations(root.R[:, : len(root.R)], root.R[:, len(root.R) :])
    if not T.size:
        return coefs
    roots = np.sqrt(l2)
    Q = graded_qr(np.vstack([-T, np.eye(T.shape[1])]) * roots[:, None])[0]
    return coefs - (coefs * roots) @ Q @ Q.T / roots


class Face:
    """The factorisations for one set of free columns. They serve every alpha."""

    def __init__(self, root: SquareRoot, free: Ints, l2: Floats) -> None:
        self.root = root
        # Unpenalised columns lead the basis. Any that depend on one another keep their values.
        plain, penalised = free[l2[free] == 0], free[l2[free] > 0]
        Q0, R0, pivots = pivoted_qr(root.R[:, plain], root.tolerance, root.most_rank)
        plain, rest = plain[pivots[: len(R0)]], root.R[:, penalised]
        for _ in range(2 if len(plain) else 0):  # twice makes them orthogonal to rounding
            rest -= Q0 @ (Q0.T @ rest)
        Q1, R1, pivots = pivoted_qr(rest, root.tolerance, root.most_rank - len(plain))
        self.plain, self.columns = len(plain), np.concatenate([plain, penalised[pivots]])
        self.Q, rank = np.hstack([Q0, Q1]), len(R1)
        self.R = np.vstack([Q0.T @ root.R[:, self.columns], np.pad(R1, ((0, 0), (len(plain), 0)))])
        self.R1 = np.triu(self.R[:, : len(self.R)])
        self.T = combinations(self.R1, self.R[:, len(self.R) :])

        self.s = 1 / np.sqrt(l2[self.columns[self.plain :]])
        if self.T[self.plain :].size:
            transposed = np.vstack([np.eye(rank), self.T[self.plain :].T]) * self.s[:, None]
            self.V, U, order = graded_qr(transposed)
            rotation, self.L = qr(R1[:, order] @ U.T, check_finite=False)
            self.Q_of_L = Q1 @ rotation
        else:
            self.V, self.L, self.Q_of_L = (
                np.eye(len(self.s), rank),
                R1[:, :rank] * self.s[:rank],
                Q1,
            )

    def _with_plain(self, penalised: Floats, projected: Floats | float) -> Floats:
        """Put the unpenalised coefficients, by least squares on what is left, before these."""
        k = self.plain
        plain = solve_triangular(self.R1[:k, :k], projected - self.R[:k, k:] @ penalised)
        return np.concatenate([plain, penalised])

    def _ridge_factor(self, alpha: float, q: Floats) -> tuple[Floats, Floats]:
        """The R of the QR of L stacked on sqrt(alpha) I, and the Q' of q stacked on zeros."""
        rank = len(self.L)
        upper, lower = np.zeros((2, rank + 1, rank + 1)).transpose(0, 2, 1)
        upper[:rank, :rank], upper[:rank, rank] = self.L, q @ self.Q_of_L
        lower[range(rank), range(rank)] = np.sqrt(alpha)
        panel = min(32, rank + 1)
        R = lapack.dtpqrt(rank + 1, panel, upper, lower, overwrite_a=True, overwrite_b=True)[0]
        return R[:rank, :rank], R[:rank, rank]

    def minimiser(self, alpha: float, q: Floats, slopes: Floats) -> Floats:
        """Over `columns`, with the linear term alpha * slopes'w in place of the L1 term."""
        R, rotated = self._ridge_factor(alpha, q)
        if slopes.any():
            linear = alpha * (slopes[self.plain :] * self.s) @ self.V
            rotated = rotated - solve_triangular(R, linear, trans="T")
        v = self.V @ solve_triangular(R, rotated)
        # Along a dependence, the L1 slopes either cancel exactly or must be met by the L2 term.
        basic, dependent = np.split(slopes, [len(self.T)])
        left = dependent - basic @ self.T
        left *= np.abs(left) > _TIE * (np.abs(basic) @ np.abs(self.T))
        if left.any():
            push = np.append(np.zeros(len(R)), left) * self.s
            v -= push - self.V @ (push @ self.V)
        return self._with_plain(self.s * v, q @ self.Q[:, : self.plain])

    def gradient(self, others: Ints, q: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """R'(q - Rw) on other columns at the minimiser, and its rounding error.

        The residual itself would cancel. But the part of a column within the basis's span has the
        gradient of that combination, and the basis's gradients are the penalty's `slopes`.
        """
        columns = self.root.R[:, others]
        within = self.Q.T @ columns
        beyond = columns - self.Q @ within
        independent = np.linalg.norm(beyond, axis=0) > self.root.tolerance
        independent &= len(within) < self.root.most_rank
        T, own = combinations(self.R1, within), slopes[: len(within)]
        gradient = own @ T + independent * ((q - self.Q @ (q @ self.Q)) @ beyond)
        error = _TIE * np.abs(own) @ np.abs(T) + independent * ROUNDING * np.linalg.norm(q)
        return gradient, error

    def inverse_root(self, alpha: float) -> Floats:
        """M, by `columns`, such that MM' inverts the Hessian wherever the loss curves."""
        R, k = self._ridge_factor(alpha, self.root.q)[0], self.plain
        penalised = solve_triangular(R, (self.V * self.s[:, None]).T, trans="T").T
        plain = np.pad(np.linalg.inv(self.R1[:k, :k]), ((0, len(self.s)), (0, 0)))
        return np.hstack([plain, self._with_plain(penalised, 0.0)])

    def gap(self, alpha: float, w: Floats) -> float:
        """A bound on the objective's excess at the minimiser w, from QR's backward error E.

        The Newton decrement there is at most |Ew| + |H^-1/2 E'r|, for Hessian H and residual r.
        """
        root = self.root
        residual = np.sqrt(root.rss + np.sum((root.q - root.R @ w) ** 2))
        reach = np.linalg.norm(self.inverse_root(alpha))
        size = np.linalg.norm(root.q) + np.abs(w).sum() + residual * reach
        return float((ROUNDING * size) ** 2 / 2)


class SquareRootSolver:
    """Keeps the last face, which the next alpha often shares."""

    def __init__(self, root: SquareRoot, penalty: Penalty) -> None:
        self.root, self.penalty = root, penalty
        self._free = np.arange(0)
        self.face = Face(root, self._free, penalty.l2)

    def solve(self, alpha: float, start: Floats, most_steps: int) -> tuple[Floats, int]:
        """The optimum from a feasible start, and the steps taken: `most_steps` if it failed."""
        l1, _, lower, upper = self.penalty
        w, signs, seen = start.copy(), np.sign(start), set()
        free = (w > lower) & (w < upper) & ((w != 0) | (l1 == 0))
        for steps in range(1, most_steps + 1):  # noqa: B007
            checkpoint()
            if not np.array_equal(self._free, np.flatnonzero(free)):
                self._free = np.flatnonzero(free)
                self.face = Face(self.root, self._free, self.penalty.l2)
            columns, fixed = self.face.columns, w.copy()
            fixed[columns] = 0.0
            q = self.root.q - self.root.R @ fixed
            target = self.face.minimiser(alpha, q, (l1 * signs)[columns])
            if len(blocked := self._step(w, columns, signs[columns], target)):
                free[blocked] = False
                continue
            # The objective falls from face to face, so only rounding could lead back to one.
            if (key := (free.tobytes(), (signs * free).tobytes(), fixed.tobytes())) in seen:
                break
            seen.add(key)
            if not self._enter(alpha, w, q, free, signs):
                break
        return w, steps

    def _step(self, w: Floats, columns: Ints, signs: Floats, target: Floats) -> Ints:
        """Move w towards `target` as far as its first breakpoint. Returns those that met it."""
        l1, _, lower, upper = self.penalty.take(columns)
        lower = np.where((l1 > 0) & (signs > 0), np.maximum(lower, 0.0), lower)
        upper = np.where((l1 > 0) & (signs < 0), np.minimum(upper, 0.0), upper)
        now, ends = w[columns], np.clip(target, lower, upper)
        crossing = ends != target
        reach = np.where(crossing, (ends - now) / np.where(crossing, target - now, 1.0), np.inf)
        if not crossing.any():
            w[columns] = target
            return columns[:0]
        first = reach <= reach.min()
        moved = np.clip(now + reach.min() * (target - now), lower, upper)
        w[columns] = np.where(first, ends, moved)
        return columns[first]

    def _enter(self, alpha: float, w: Floats, q: Floats, free: Bools, signs: Floats) -> bool:
        """Free the columns that break their optimality condition most. Were there any?"""
        others, columns = np.flatnonzero(~free), self.face.columns
        slopes = alpha * (self.penalty.l1 * signs + self.penalty.l2 * w)[columns]
        gradient, error = self.face.gradient(others, q, slopes)
        (l1, l2, lower, upper), own = self.penalty.take(others), w[others]
        pull = gradient - alpha * l2 * own
        up, down = np.where(own >= 0, 1.0, -1.0), np.where(own > 0, 1.0, -1.0)  # the signs there
        rising = np.where(own < upper, pull - alpha * l1 * up, 0.0)
        falling = np.where(own > lower, alpha * l1 * down - pull, 0.0)
        violation = np.maximum(rising, falling) - error
        worst = np.argsort(-violation, kind="stable")[:_MOST_ENTERING]
        worst = worst[violation[worst] > 0]
        free[others[worst]] = True
        signs[others[worst]] = np.where(rising > falling, up, down)[worst]
        return bool(len(worst))
