"""Huber's loss, r^2 / 2 up to a threshold d and linear beyond it, by reweighting.

Each round gives row i a weight v_i and the target fit_i + clip(r_i) / v_i, so that the squared
loss has Huber's slope at the current fit, and solves that problem exactly. With v = d / |r| on
the outliers, the objective must fall. With far less it is Newton's method, which is tried first.

The round's weighted residuals u are optimal for the penalty, so s u, with s = d / max|u| at most
1, is a dual point, and

    gap <= sum_i [huber(r_i) + (s u_i)^2 / 2 - s u_i r_i] + (1 - s) penalty + the round's own gap.
"""

from dataclasses import replace

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import checkpoint, serial_blas
from riata.matrices.problem import Accuracy
from riata.solvers.engine import as_path, solve
from riata.solvers.penalty import Penalty, PenaltyForm
from riata.solvers.refits import pilot_ridge
from riata.solvers.samples import RowSample
from riata.solvers.solution import Path, joined

# 1.345 standard deviations keep 95% of least squares' efficiency on normal errors, whose median
# size is 0.6745 of one.
_MEDIANS = 1.345 / 0.6745
_BOLDEST = 1e-4


def huber_loss(residuals: Floats, threshold: float) -> Floats:
    slopes = np.minimum(np.abs(residuals), threshold)
    return slopes * (np.abs(residuals) - slopes / 2)


def _median(values: Floats, weights: Floats) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])


class _Reweighting:
    """Starts from the median alone, and keeps its residuals from one solve to the next."""

    def __init__(self, sample: RowSample, fit_intercept: bool) -> None:
        self.sample, self.fit_intercept = sample, fit_intercept
        self.weights, self.y = sample.row_weights()[sample.indices], sample.y[sample.indices]
        self.deviations = self.y - (_median(self.y, self.weights) if fit_intercept else 0.0)
        self.residuals = self.deviations
        self.threshold = self._scale()

    def _scale(self) -> float:
        sizes = np.abs(self.residuals)
        some = sizes > 0
        return _MEDIANS * _median(sizes[some], self.weights[some]) if some.any() else 1.0

    def learn_threshold(self) -> float:
        """From the residuals of a robust ridge fit, so it is the same at every alpha."""
        form, alpha = pilot_ridge(self.sample)
        penalty = form.on(self.sample.problem(self.fit_intercept))
        for _ in range(8):
            self.minimise(penalty, alpha[0], Accuracy(1e-3, 10))
            before, self.threshold = self.threshold, self._scale()
            if self.threshold > 0.8 * before:
                break
        return self.threshold

    def minimise(self, penalty: Penalty, alpha: float, accuracy: Accuracy) -> Path:
        d, total = self.threshold, self.sample.weight
        null = float(self.weights @ huber_loss(self.deviations, d))
        trust, objective = 1.0, np.inf
        for rounds in range(1, accuracy.max_iter + 1):
            checkpoint()
            path, own_gap, r, u = self._round(penalty, alpha, trust)
            cost = total * alpha * penalty.value(path.coef(0))
            losses = huber_loss(r, d)
            reached = float(self.weights @ losses) + cost
            if trust < 1 and not reached <= objective * (1 + 1e-13):
                trust = min(1.0, 30 * trust)
                continue
            s = d / max(d, float(np.abs(u).max()))
            gap = float(self.weights @ (losses + s * u * (s * u / 2 - r))) + (1 - s) * cost
            gap += own_gap
            best, share = path, max(gap, 0.0) / null if null else 0.0
            trust = _BOLDEST if rounds == 1 else max(_BOLDEST, trust / 10)
            self.residuals, objective = r, reached
            if share <= accuracy.tol:
                break
        counts = np.array([rounds])
        return replace(best, gaps=np.array([share]), rounds=counts, null_objective=null / total)

    def _round(
        self, penalty: Penalty, alpha: float, trust: float
    ) -> tuple[Path, float, Floats, Floats]:
        """The new model, its gap, its residuals, and those of the working target times v."""
        sample, r, d = self.sample, self.residuals, self.threshold
        v = np.where(np.abs(r) > d, trust * d / np.maximum(np.abs(r), d), 1.0)
        moves = r.clip(-d, d) / v - r
        y, weights = np.zeros((2, len(sample.y)))
        y[sample.indices], weights[sample.indices] = self.y + moves, self.weights * v
        working = RowSample(sample.matrix, y, weights)
        problem = working.problem(self.fit_intercept, every_column=not penalty.l1.any())
        alphas = np.array([alpha])
        support, solutions = solve(problem, penalty, alphas * sample.weight, Accuracy())
        path = as_path(problem, alphas, support, solutions)
        residuals = sample.residuals(path, sample.indices)[:, 0]
        return path, solutions.gaps[0], residuals, v * (residuals + moves)


def huber_threshold(sample: RowSample, fit_intercept: bool) -> float:
    """Where the loss turns linear, in the target's units."""
    with serial_blas:
        return _Reweighting(sample, fit_intercept).learn_threshold()


def clipped_sample(sample: RowSample, fit_intercept: bool) -> RowSample:
    """The rows with the slopes of the loss at the empty model as target, for sizing a grid."""
    state, y = _Reweighting(sample, fit_intercept), np.zeros(len(sample.y))
    threshold = state.learn_threshold()
    y[sample.indices] = state.deviations.clip(-threshold, threshold)
    return RowSample(sample.matrix, y, sample.weights)


def huber_path(
    sample: RowSample, form: PenaltyForm, fit_intercept: bool, alphas: Floats, accuracy: Accuracy
) -> Path:
    """Minimise the weighted mean of Huber's loss plus the penalty, at each alpha."""
    with serial_blas:
        state, penalty = _Reweighting(sample, fit_intercept), form.on(sample.problem(fit_intercept))
        state.learn_threshold()
        return joined([state.minimise(penalty, alpha, accuracy) for alpha in alphas])
