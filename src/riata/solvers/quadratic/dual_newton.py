"""Newton's method on the n residuals, for elastic nets with far more active columns than rows.

With an L2 term on every column, the residual r fixes the coefficients,

    w(r) = clip(soft(A'r, alpha l1) / (alpha l2)),

and the optimal r minimises the convex, piecewise quadratic

    phi(r) = |r|^2 / 2 - y'r + sum_j f*_j(a_j'r),    with gradient r - y + A w(r).

Its Hessian is I + K / alpha, where K sums a_j a_j' / l2_j over the columns that are free to move.
K is updated as they come and go. The gap is taken from y - Aw, never from r: when the L2 term is
tiny the two differ, and the caller falls back on the Gram matrix.

A few columns may have no penalty. The proximal point method gives them a weak L2 term centred on
their last values, and solves again until they stop moving.
"""

import numpy as np
from scipy.linalg import lapack

from riata.arrays import Bools, Floats, Ints
from riata.compute.lapack import factorise
from riata.compute.rounding import gradient_noise
from riata.compute.threads import checkpoint
from riata.matrices.design import ColumnSelection, column_blocks
from riata.matrices.problem import Accuracy, RowProblem, Solutions
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.duality_gap import duality_gaps
from riata.solvers.thresholds import LARGEST_FACTOR

# A proximal term, as a share of its column's curvature once the penalised columns have adjusted.
_WEAK = 1e-2
_MOST_PROXIMAL_STEPS = 30


class DualNewton:
    run_length = 16

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Floats
    ) -> None:
        self.problem, self.columns, self.accuracy = problem, columns, accuracy
        self.kernel = np.zeros((problem.rows, problem.rows))
        self.free = np.zeros(0, dtype=bool)
        self.last = self.before = (np.inf, problem.target - columns.combine(start[None])[0])
        self.proximal, self.centres = np.zeros((2, 0))

    @staticmethod
    def can_solve(problem: RowProblem, penalty: Penalty, alphas: Floats) -> bool:
        """Every column needs an L2 term, but for a few that have no penalty at all."""
        plain = penalty.l2 == 0
        few = 2 * plain.sum() < problem.rows and not penalty.l1[plain].any()
        return bool(few and alphas.all() and not plain.all() and problem.rows <= LARGEST_FACTOR)

    def admit(self, support: Ints, penalty: Penalty) -> None:
        self.support, self.asked = support, penalty
        self.norms, self.unpenalised = self.problem.norms[support], np.flatnonzero(penalty.l2 == 0)
        self.free = np.pad(self.free, (0, len(support) - len(self.free)))

    def _typical_curvature(self) -> float:
        """K's mean eigenvalue, were all the penalised columns in it."""
        held = self.asked.l2 > 0
        return float(np.sum(self.norms[held] ** 2 / self.asked.l2[held]) / self.problem.rows)

    def _add_proximal_terms(self, alpha: float) -> None:
        """Set the penalty that is solved. K holds the earlier proximal terms, so those stay."""
        self.penalty, new = self.asked, self.unpenalised[len(self.proximal) :]
        if len(self.unpenalised):
            l2 = self.asked.l2.copy()
            typical = self._typical_curvature()
            terms = _WEAK * np.where(self.norms[new], self.norms[new] ** 2, 1) / (typical + alpha)
            self.proximal = l2[self.unpenalised] = np.append(self.proximal, terms)
            self.centres = np.pad(self.centres, (0, len(new)))
            self.penalty = self.asked._replace(l2=l2)

    def _coefs(self, u: Floats, alpha: float) -> Floats:
        l1, l2, lower, upper = self.penalty
        shrunk = u - np.minimum(np.maximum(u, -alpha * l1), alpha * l1)
        return np.minimum(np.maximum(shrunk / (alpha * l2), lower), upper)

    def _phi(self, r: Floats, u: Floats, w: Floats, alpha: float) -> float:
        return float(r @ (0.5 * r - self.problem.target) + u @ w - alpha * self.penalty.value(w))

    def _free(self, w: Floats) -> Bools:
        return (w != 0) & (w > self.penalty.lower) & (w < self.penalty.upper)

    def _factor(self, free: Bools, alpha: float) -> Floats:
        changed = np.flatnonzero(free != self.free)
        scales = np.where(free[changed], 1.0, -1.0) / self.penalty.l2[changed]
        for span, columns in column_blocks(self.problem.design, self.support[changed]):
            self.kernel += (columns.T * scales[span]) @ columns
        self.free = free
        hessian = self.kernel / alpha
        hessian.flat[:: len(hessian) + 1] += 1.0
        factorise(hessian)
        return hessian.T

    def _minimise(self, alpha: float, r: Floats) -> tuple[Floats, Floats, int]:
        u = self.columns.products(r[None])[0]
        u[self.unpenalised] += alpha * self.proximal * self.centres
        w, factor, previous = self._coefs(u, alpha), None, np.inf
        for rounds in range(1, min(self.accuracy.max_iter, 100) + 1):  # noqa: B007
            checkpoint()
            mismatch = self.problem.target - r - self.columns.combine(w[None])[0]
            free, size = self._free(w), float(np.linalg.norm(mismatch))
            if size <= 1e-12 * self.problem.target_norm:
                break
            if factor is None or (free != self.free).any():
                factor, previous = self._factor(free, alpha), np.inf
            elif 0.5 * previous < size < 1e-7 * self.problem.target_norm:
                break  # the same quadratic again, and only rounding is left
            previous = size
            direction = lapack.dpotrs(factor, mismatch, lower=True)[0]
            turn, start = self.columns.products(direction[None])[0], self._phi(r, u, w, alpha)
            for halvings in range(30):
                step = 0.5**halvings
                trial = r + step * direction, u + step * turn
                w = self._coefs(trial[1], alpha)
                allowed = 1e-13 * abs(start) - 1e-4 * step * (mismatch @ direction)
                if self._phi(*trial, w, alpha) - start <= allowed:
                    break
            r, u = trial
        return w, r, rounds

    def _proximal_point(self, alpha: float, r: Floats) -> tuple[Floats, Floats, int]:
        unpenalised, rounds, previous = self.unpenalised, 0, np.inf
        size = self.problem.target_norm or 1.0
        for _ in range(_MOST_PROXIMAL_STEPS):
            w, r, steps = self._minimise(alpha, r)
            moved = float(self.norms[unpenalised] @ np.abs(w[unpenalised] - self.centres)) / size
            self.centres, rounds = w[unpenalised], rounds + steps
            if not moved > 1e-10 or previous / 2 < moved < 1e-7:
                break
            previous = moved
        # The gap needs their slopes to be zero to rounding, which least squares on them gives.
        inside = unpenalised[self._free(w)[unpenalised]]
        if len(inside):
            units = self.problem.design.columns(self.support[inside]).T / self.norms[inside]
            residual = self.problem.target - self.columns.combine(w[None])[0]
            w[inside] += np.linalg.lstsq(units, residual, rcond=1e-7)[0] / self.norms[inside]
        return np.clip(w, self.penalty.lower, self.penalty.upper), r, rounds

    def _stops(self, alpha: float) -> list[float]:
        """Continuation steps down to alpha. In one, too many columns would meet bounds."""
        last = self.last[0]
        if last == np.inf:  # an L1 term has had waypoints of its own
            last = alpha if self.asked.l1.any() else self._typical_curvature()
        count = int(np.clip(np.log10(max(last, alpha) / alpha), 0, 30))
        return [*(last / 10.0**t for t in range(1, count)), alpha]

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        self._add_proximal_terms(alphas[0])
        minimise = self._proximal_point if len(self.unpenalised) else self._minimise
        coefs, rounds = np.empty((len(alphas), len(self.support))), np.empty(len(alphas), np.intp)
        for t, alpha in enumerate(alphas):
            for stop in self._stops(alpha):
                (last, r), (before, earlier) = self.last, self.before
                if stop < last < before < np.inf:
                    r = r + min((stop - last) / (last - before), 1.0) * (r - earlier)
                coefs[t], r, rounds[t] = minimise(stop, r)
                self.last, self.before = (stop, r), self.last
        residuals = self.problem.target - self.columns.combine(coefs)
        noises = gradient_noise(self.problem.target_norm, self.norms, coefs)
        gradients, squares = self.columns.products(residuals), np.vecdot(residuals, residuals)
        gaps = duality_gaps(self.asked, self.norms, alphas, coefs, gradients, squares, noises)
        return Solutions(coefs, gaps, rounds)
