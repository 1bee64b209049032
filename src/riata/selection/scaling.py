"""What each design column is divided by, learned from the training rows at hand."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.matrices.moments import Moments
from riata.selection.linear import Penalized
from riata.solvers.penalty import PenaltyForm
from riata.solvers.samples import MomentSample, RowSample, Sample
from riata.solvers.streaming import StreamedBlocks


class RangedSample(MomentSample):
    """Moments, with the largest absolute value of each column."""

    def __init__(
        self,
        moments: Moments,
        rows: Callable[[], RowSample] | None,
        largest: Floats,
        stream: StreamedBlocks | None = None,
    ) -> None:
        super().__init__(moments, rows, stream=stream)
        self.largest = largest


def largest_values(sample: Sample) -> Floats:
    if isinstance(sample, RangedSample):
        return sample.largest
    rows = sample.rows()
    X: Any = rows.matrix.values
    if not isinstance(X, np.ndarray):
        return abs(X[rows.indices]).max(axis=0).toarray().ravel()
    used = rows.row_weights()[:, None] > 0
    return np.maximum(X.max(axis=0, where=used, initial=0), -X.min(axis=0, where=used, initial=0))


class Scaling(NamedTuple):
    method: str  # standard, max, none, or fixed: by `fixed` alone
    fixed: Floats  # what stands for a column's standard deviation; NaN for its own

    def form(self, form: PenaltyForm, sample: Sample) -> PenaltyForm:
        """The same penalty, on scaled columns."""
        if self.method == "standard":
            return replace(form, standardize=True, scales=self.fixed)
        if self.method == "fixed":
            return replace(form, scales=self.fixed)
        return replace(form, scales=largest_values(sample)) if self.method == "max" else form

    def scales(self, sample: Sample) -> Floats:
        return self.form(PenaltyForm(), sample).column_scales(sample.problem(True))

    def in_each_fold(self, learner: Penalized) -> Penalized:
        """A penalty form finds standard deviations for itself, but not largest values."""
        if self.method != "max":
            return learner
        return _MaxScaled(**{each.name: getattr(learner, each.name) for each in fields(learner)})


@dataclass(eq=False)
class _MaxScaled(Penalized):
    def form_on(self, train: Sample) -> PenaltyForm:
        own = replace(self, form=replace(self.form, scales=largest_values(train)))
        return Penalized.form_on(own, train)
