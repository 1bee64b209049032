"""Some rows of a data set, held as the rows themselves or as their moments."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import serial_blas
from riata.errors import InputError
from riata.matrices.matrix import Matrix
from riata.matrices.moments import Moments
from riata.matrices.problem import Problem, RowProblem, gram_problem
from riata.solvers.solution import Path
from riata.solvers.thresholds import moments_pay

if TYPE_CHECKING:
    from riata.solvers.least_squares.direct import LeastSquares
    from riata.solvers.streaming import StreamedBlocks

_BLOCK_CELLS = 1 << 17
_NINE_DIGITS = 1e9 * np.finfo(np.float64).eps


class RowSample:
    """The rows of `matrix` and `y` that have a weight above zero. None weighs all rows alike.

    `offset` is a known part of each row's linear predictor, for a loss with a link. With any other
    loss, it is taken from `y` beforehand.
    """

    has_rows = True
    stream = None

    def __init__(
        self,
        matrix: Matrix,
        y: Floats,
        weights: Floats | None = None,
        offset: Floats | None = None,
        *,
        problem: RowProblem | None = None,
    ) -> None:
        """`problem` is this sample's own, if the caller has made it already."""
        self.matrix, self.y, self.weights, self.offset = matrix, y, weights, offset
        self.n_features = matrix.shape[1]
        self.indices: Ints = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        self.count = len(self.indices)
        self.weight = float(len(y) if weights is None else weights.sum())
        self._problems: dict[tuple[bool, bool], Problem] = {}
        if problem is not None:
            self._problems[problem.design.centred, False] = problem

    def rows(self) -> "RowSample":
        return self

    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def moments(self) -> Moments:
        return self.matrix.moments(self.y[:, None], self.weights, [self.indices])[0]

    def prefers_moments(self, every_column: bool) -> bool:
        """`every_column` says that none will be left out, so a working set could save nothing."""
        n, p, sparse = self.count, self.n_features, self.matrix.sparse
        return moments_pay(n, p, sparse=sparse) or (every_column and not sparse and p <= n)

    def problem(self, fit_intercept: bool, every_column: bool = False) -> Problem:
        return self._problem(fit_intercept, self.prefers_moments(every_column))

    def row_problem(self, fit_intercept: bool) -> Problem:
        """The same, as a view of the rows whatever their shape."""
        return self._problem(fit_intercept, by_moments=False)

    def _problem(self, fit_intercept: bool, by_moments: bool) -> Problem:
        p, key = self.n_features, (fit_intercept, by_moments)
        if key not in self._problems:
            with serial_blas:  # its threads would wake for a few dot products, and then spin
                self._problems[key] = (
                    gram_problem(self.moments(), p, fit_intercept)
                    if by_moments
                    else self.matrix.problem(self.y, self.row_weights(), fit_intercept)
                )
        return self._problems[key]

    def least_squares(self, fit_intercept: bool) -> "LeastSquares":
        from riata.solvers.least_squares.direct import least_squares

        return least_squares(self.matrix.values, self.y[:, None], self.weights, fit_intercept)

    def residuals(self, path: Path, rows: Ints) -> Floats:
        """(rows, alphas)"""
        fitted = self.matrix.times(rows, path.support, path.values, path.centre)
        return np.subtract(self.y[rows, None] - path.levels, fitted, out=fitted)

    def mean_score(
        self, path: Path, score: Callable[[Floats, Floats], Floats] | None = None
    ) -> Floats:
        """The weighted mean of `score(y, eta)` at each alpha; by default, of the path's loss's."""

        def scores(rows: Ints) -> Floats:
            eta = self.matrix.times(rows, path.support, path.values, path.centre) + path.levels
            eta += 0.0 if self.offset is None else self.offset[rows, None]
            return (score or path.loss.score)(self.y[rows, None], eta)

        return self._mean(path, scores)

    def _mean(self, path: Path, by_row: Callable[[Ints], Floats]) -> Floats:
        total, weights = np.zeros(len(path.alphas)), self.row_weights()
        step = max(256, _BLOCK_CELLS // len(total))
        for first in range(0, self.count, step):
            rows = self.indices[first : first + step]
            total += weights[rows] @ by_row(rows)
        return total / self.weight

    def squared_errors(self, path: Path) -> Floats:
        """The weighted mean squared error at each alpha."""

        def squares(rows: Ints) -> Floats:
            residuals = self.residuals(path, rows)
            return np.square(residuals, out=residuals)

        return self._mean(path, squares)


class MomentSample:
    """`rows`, if given, fetches the same rows for the work that moments cannot do.

    The moments may be of several targets, of which this sample has the one numbered `target`.
    `stream` passes over the same rows, for a loss that moments do not describe.
    """

    def __init__(
        self,
        moments: Moments,
        rows: Callable[[], RowSample] | None = None,
        target: int = 0,
        targets: int = 1,
        stream: "StreamedBlocks | None" = None,
    ) -> None:
        self.stream = stream
        self._moments, self._rows, self._target = moments, rows, target
        self.n_features, self.has_rows = len(moments.mean) - targets, rows is not None
        self.count, self.weight = moments.rows, float(moments.weight)

    def rows(self) -> RowSample:
        if self._rows is None:
            raise InputError("This model needs all rows in memory. Raise --memory-limit.")
        return self._rows()

    def moments(self) -> Moments:
        whole, p = self._moments, self.n_features
        if len(whole.mean) == p + 1:
            return whole
        return whole.take(np.append(np.arange(p), p + self._target))

    def problem(self, fit_intercept: bool, every_column: bool = False) -> Problem:
        return gram_problem(self._moments, self.n_features, fit_intercept, self._target)

    def least_squares(self, fit_intercept: bool) -> "LeastSquares":
        from riata.solvers.least_squares.direct import least_squares_from_moments

        fit = least_squares_from_moments(self.moments(), self.n_features, fit_intercept)
        return fit if fit.trusted or not self._rows else self._rows().least_squares(fit_intercept)

    def squared_errors(self, path: Path) -> Floats:
        mean, scatter, y = self._moments.mean, self._moments.scatter, self.n_features + self._target
        used: Ints | slice = path.support
        w, p = path.values, self.n_features
        if len(path.support) == p and (path.support == np.arange(p)).all():
            used = slice(p)  # which copies nothing
        block = scatter[used][:, used]
        spread = scatter[y, y] + np.vecdot(w @ block - 2 * scatter[y, used], w)
        bias = mean[y] - path.levels - w @ (mean[used] - path.centre[used])
        errors = np.maximum(spread, 0.0) / self.weight + bias**2
        # A nearly perfect fit leaves a small difference of large terms.
        terms = (scatter[y, y] + np.vecdot(w * block.diagonal(), w)) / self.weight
        if self._rows and (cancelled := errors < _NINE_DIGITS * terms).any():
            errors[cancelled] = self._rows().squared_errors(path.take(cancelled))
        return errors

    def mean_score(self, path: Path) -> Floats:
        if self.stream is None:
            return self.rows().mean_score(path)
        return self.stream.total(partial(_total_score, path)) / self.weight


def _total_score(path: Path, rows: RowSample) -> Floats:
    return rows.weight * rows.mean_score(path)


Sample = RowSample | MomentSample
