"""The loop's questions, put to rows in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from riata.arrays import Bools, Floats, Ints, frozen
from riata.compute.median import weighted_median
from riata.compute.rounding import ROUNDING
from riata.compute.simd import LANES, lane_array
from riata.compute.simd_products import from_lanes, to_lanes
from riata.compute.threads import parallel_map, spans
from riata.compute.tracing import Formula, formula
from riata.matrices.matrix import Matrix, as_matrix
from riata.matrices.moments import Moments
from riata.matrices.problem import RowProblem
from riata.solvers.losses import Loss
from riata.solvers.proximal_newton.rows.protocol import Answer, Question
from riata.solvers.proximal_newton.rows.sums import (
    GRADIENT,
    Pass,
    Targets,
    add_dense_sums,
    add_sparse_sums,
    gather_centred,
)
from riata.solvers.samples import RowSample
from riata.solvers.thresholds import FEW_COLUMNS, StepMethod, corrector_pays, step_method

_BLOCK_CELLS = 4096  # of X, which with their linear predictors fit the first-level cache
_MOST_COPIED_CELLS = 2**23


def targets_of(sample: RowSample) -> Targets:
    rows = sample.indices
    offset = np.zeros(len(rows)) if sample.offset is None else sample.offset[rows]
    return Targets(sample.y[rows], sample.row_weights()[rows], offset)


def working_weights(loss: Loss, y: Floats, eta: Floats, damping: float) -> Floats:
    """Each row's curvature in a Newton step.

    Where a loss is nearly straight, Newton's step is far too long. So the curvature is at least
    `damping` times that of the parabola with the row's value and slope whose minimum is zero.
    """
    with np.errstate(all="ignore"):
        value, slope, curvature = loss.derivatives(y, eta)
        least = damping * slope * (slope / (2 * np.abs(value) + ROUNDING * curvature))
        weights = np.fmin(np.fmax(np.fmax(curvature, least), 1e-200), 1e100)
    # A gradient's rounding, divided by any less curvature, would make a wild step.
    return np.maximum(weights, 30 * ROUNDING * weights.mean())


def _padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


@dataclass(eq=False)
class HeldRows:
    """Rows in memory: those of `matrix` that `indices` lists."""

    matrix: Matrix
    indices: Ints
    targets: Targets
    centre: Floats
    fit_intercept: bool = True
    origin: float = 0.0
    # X itself, where it is a dense, centred copy of just these rows, which a pass need not gather.
    gathered: Floats | None = None
    columns: Ints | None = None  # always, since `on` makes a copy

    def __post_init__(self) -> None:
        n, p, sparse = len(self.indices), len(self.centre), self.matrix.sparse
        self.method = step_method(n, p, self.matrix.values.size if sparse else None)
        self.hessian_cost = 3 + p / 50 if self.method is StepMethod.GRAM else 2.5

    @classmethod
    def of(cls, sample: RowSample, loss: Loss, centre: Floats, fit_intercept: bool) -> "HeldRows":
        rows, (y, weights, offset), origin = sample.indices, targets_of(sample), 0.0
        if fit_intercept:
            origin = -float(offset.mean())
            offset += origin
            if loss.link_name == "identity":
                middle = loss.null_intercept(y, weights)
                y, origin = y - middle, origin + middle
        return cls(sample.matrix, rows, Targets(y, weights, offset), centre, fit_intercept, origin)

    def on(self, columns: Ints) -> "HeldRows":
        if not (self.matrix.sparse and len(columns)):
            return self._dense(columns)
        X, every = self.matrix.values[:, columns], np.arange(len(self.indices))
        X = X if len(every) == X.shape[0] else X[self.indices]
        return replace(self, matrix=as_matrix(X), indices=every, centre=self.centre[columns])

    def compact(self) -> "HeldRows":
        """The same rows, as a copy that passes read sooner, if X is awkward and not large."""
        X, p = self.matrix.values, len(self.centre)
        awkward = p <= FEW_COLUMNS if self.matrix.sparse else not X.flags.c_contiguous
        return self._copy if awkward and len(self.indices) * p <= _MOST_COPIED_CELLS else self

    @cached_property
    def _copy(self) -> "HeldRows":
        return self._dense(np.arange(len(self.centre)))

    def _dense(self, columns: Ints) -> "HeldRows":
        block, every = np.empty((len(self.indices), len(columns))), np.arange(len(self.indices))
        if len(columns):
            self.gather(columns, np.arange(len(columns)), block.T)
        centre = np.zeros(len(columns))
        return replace(self, matrix=as_matrix(block), indices=every, centre=centre, gathered=block)

    def suits_corrector(self, columns: Ints) -> bool:
        entries = int(self._entries(columns).sum()) if self.matrix.sparse else None
        return corrector_pays(len(self.indices), len(columns), entries)

    def in_best_order(self, columns: Ints, used: Bools) -> Ints:
        """Sparse loops run far quicker if neighbouring columns take the same branches."""
        if not self.matrix.sparse:
            return columns
        return columns[np.lexsort((-self._entries(columns), ~used))]

    def _entries(self, columns: Ints) -> Ints:
        starts = self.matrix.values.indptr
        return starts[columns + 1] - starts[columns]

    def gather(self, columns: Ints, places: Ints, out: Floats) -> None:
        """Write these columns, centred, at the start of the rows `places` of `out`."""
        X, centre = self.matrix.values, self.centre[columns]
        if self.matrix.sparse:
            X, columns = frozen(X[:, columns].toarray(order="F")), np.arange(len(columns))
        gather_centred(X, self.indices, columns, centre, places, out.T)

    def null_level(self, loss: Loss) -> float:
        return loss.null_intercept(*self.targets)

    def typical_residual(self, loss: Loss, model: Floats) -> float:
        return weighted_median(*self.residual_sizes(loss, model))

    def residual_sizes(self, loss: Loss, model: Floats) -> tuple[Floats, Floats]:
        """The sizes of this model's residuals, and weights that leave out those that are zero."""
        y, weights, offset = self.targets
        eta = self.by_row(loss, model[None])[0, 0] if model[1:].any() else offset + model[0]
        return np.abs(y - eta), weights * (y != eta)

    def mean_offset(self) -> float:
        return float(np.average(self.targets.offset, weights=self.targets.weights))

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        """They are all about one loss, and their models share the lanes of one pass."""
        if self.method is not StepMethod.GRAM:
            return [self._answer_with_rows(question) for question in questions]
        models = np.concatenate([question.models for question in questions])
        starts = np.cumsum([0, *(len(question.models) for question in questions)])
        anchors = np.zeros(len(models), bool)
        for start, question in zip(starts, questions, strict=False):
            if question.anchor is not None:
                anchors[start + question.anchor] = True
        order = np.argsort(~anchors, kind="stable")  # a pass keeps the rows of its first models
        found, (eta, _) = self.sums(questions[0].loss, models[order], int(anchors.sum()))
        sums, etas = found[order.argsort()], iter(eta)
        return [
            Answer(
                sums[start:end], None if each.anchor is None else self._hessian(each, next(etas))
            )
            for each, (start, end) in zip(questions, pairwise(starts), strict=True)
        ]

    def _answer_with_rows(self, question: Question) -> Answer:
        sums, by_row = self.sums(question.loss, question.models, len(question.models))
        if question.anchor is None:
            return Answer(sums, None, by_row)
        return Answer(sums, self._hessian(question, by_row[0, question.anchor]), by_row)

    def _hessian(self, question: Question, eta: Floats) -> Moments | RowProblem:
        weights, no_target = np.zeros((2, self.matrix.shape[0]))
        curvature = working_weights(question.loss, self.targets.y, eta, question.damping)
        weights[self.indices] = self.targets.weights * curvature
        if self.method is StepMethod.GRAM:
            return self.matrix.moments(no_target[:, None], weights, [self.indices])[0]
        return self.matrix.problem(no_target, weights, self.fit_intercept)

    def by_row(self, loss: Loss, models: Floats) -> Floats:
        """The linear predictors and the weighted slopes: (2, models, rows)."""
        return self.sums(loss, models, len(models))[1]

    def sums(self, loss: Loss, models: Floats, watched: int) -> tuple[Floats, Floats]:
        """Each model's sums, and `by_row` of the first `watched`."""
        n, p, lanes = len(self.indices), len(self.centre), to_lanes(models)
        compiled, kept = formula(loss, "derivatives", 3), np.empty((2, watched, n))
        add_up = self._sparse_sums if self.matrix.sparse else self._dense_sums
        height = 128 if self.matrix.sparse else _BLOCK_CELLS // (p + LANES) // LANES * LANES

        def of_rows(span: slice) -> Floats:
            sums = lane_array(len(lanes), GRADIENT + 1 + _padded(p))
            eta = lane_array(min(max(height, 32), 256))
            add_up(compiled, Pass(span.start, span.stop, lanes, sums, eta, kept))
            return sums[:, : GRADIENT + 1 + p]

        shares = spans(n, 4 * len(lanes) * (40 * n + self.matrix.values.size))
        first, *others = parallel_map(of_rows, shares) if len(shares) > 1 else [of_rows(shares[0])]
        with np.errstate(all="ignore"):  # a step that was too long overflows, and is taken back
            return np.ascontiguousarray(from_lanes(sum(others, first), len(models))), kept

    def _dense_sums(self, loss: Formula, work: Pass) -> None:
        X, space, height = self.matrix.values, self.gathered, len(work.eta)
        if space is None and X.flags.f_contiguous and not X.flags.c_contiguous:
            width = _padded(X.shape[1])
            space = lane_array(width, height // LANES | 1).reshape(width, -1).T
        elif space is None:
            space = lane_array(height, _padded(X.shape[1]) // LANES).reshape(height, -1)
        rows = (X, self.indices, self.centre, space, self.gathered is not None)
        add_dense_sums(loss, *rows, self.targets, work)

    def _sparse_sums(self, loss: Formula, work: Pass) -> None:
        X, centre = self.by_rows
        add_sparse_sums(loss, *self._structure, X.data, centre, self.targets, work)

    @cached_property
    def by_rows(self) -> tuple[Any, Floats]:
        """A sparse matrix as CSR, and the part of the centre that is yet to be taken from it.

        Only a column without gaps can be far from zero for its spread. It is centred as stored.
        """
        X = self.matrix.values
        if len(self.indices) < X.shape[0]:
            X = X[self.indices]
        full, X = np.diff(X.indptr) == X.shape[0], X.tocsr()
        if full.any():
            X.data -= (self.centre * full)[X.indices]
        return X, self.centre * ~full

    @cached_property
    def _structure(self) -> tuple[Ints, Any]:
        X, _ = self.by_rows
        return X.indptr.astype(np.intp), X.indices.astype(np.uint32)
