"""The loop's questions, put to rows that come in batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.proximal_newton.rows.held import HeldRows, targets_of
from riata.solvers.proximal_newton.rows.protocol import Answer, Question
from riata.solvers.samples import RowSample
from riata.solvers.streamed_median import streamed_median
from riata.solvers.streaming import StreamedBlocks
from riata.solvers.thresholds import StepMethod

_HESSIAN_BYTES = 2**28  # of all that one pass takes, or a quarter of the memory limit if more
_COPIES = 4  # of each: a batch's, the total, the last one and its factor


@dataclass(eq=False)
class StreamedRows:
    stream: StreamedBlocks
    every_centre: Floats
    columns: Ints | None = None

    origin = 0.0
    method = StepMethod.GRAM
    hessian_cost = 0.0  # it is the passes that count

    @property
    def centre(self) -> Floats:
        return self.every_centre if self.columns is None else self.every_centre[self.columns]

    @property
    def runs_at_once(self) -> int:
        """How many Hessians this fit may ask of one pass."""
        each = 8 * _COPIES * (len(self.centre) + 1) ** 2
        passes = self.stream.passes
        return max(int(max(_HESSIAN_BYTES, passes.memory / 4) / (each * passes.fits)), 1)

    def on(self, columns: Ints) -> "StreamedRows":
        return replace(self, columns=columns if self.columns is None else self.columns[columns])

    def suits_corrector(self, columns: Ints) -> bool:
        return False

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        work = partial(_answers, questions, self.every_centre)
        return [Answer(*each) for each in self.stream.total(work)]

    def typical_residual(self, loss: Loss, model: Floats) -> float:
        return streamed_median(
            self.stream, partial(_residual_sizes, loss, model, self.every_centre)
        )

    def null_level(self, loss: Loss) -> float:
        if loss.scale is not None:
            return streamed_median(self.stream, _targets)
        weight, targets, offsets = self.stream.total(partial(_null_sums, loss))
        # Where every target is 1, the sums may still differ by their rounding.
        mean = 1.0 if abs(targets - weight) < 1e-14 * weight else targets / weight
        return float(loss.link(np.array(mean)) - loss.link(np.array(offsets / weight)))

    def mean_offset(self) -> float:
        weight, _, offsets = self.stream.total(partial(_null_sums, SQUARED))
        return float(offsets / weight)


def _answers(questions: Sequence[Question], centre: Floats, batch: RowSample) -> list[Answer]:
    whole = HeldRows(batch.matrix, batch.indices, targets_of(batch), centre)
    whole.method = StepMethod.GRAM
    if all(question.columns is None for question in questions):
        return whole.answer(questions)
    return [_on_its_columns(whole, question) for question in questions]


def _on_its_columns(whole: HeldRows, question: Question) -> Answer:
    assert question.columns is not None
    rows = whole.on(question.columns)
    rows.method = StepMethod.GRAM
    (answer,) = rows.answer([question])
    if answer.hessian is not None:
        # The copy may have been centred, and the loop knows the columns as they were.
        answer.hessian.mean[: len(rows.centre)] += whole.centre[question.columns] - rows.centre
    return answer


def _targets(batch: RowSample) -> tuple[Floats, Floats]:
    y, weights, offset = targets_of(batch)
    return y - offset, weights


def _residual_sizes(
    loss: Loss, model: Floats, centre: Floats, batch: RowSample
) -> tuple[Floats, Floats]:
    return HeldRows(batch.matrix, batch.indices, targets_of(batch), centre).residual_sizes(
        loss, model
    )


def _null_sums(loss: Loss, batch: RowSample) -> Floats:
    y, weights, offset = targets_of(batch)
    return np.array([weights.sum(), weights @ y, weights @ loss.mean(offset)])
