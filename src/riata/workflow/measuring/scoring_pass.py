"""The last pass over a table: every model's errors, its worst rows, and a sample of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Floats, Ints
from riata.errors import InputError
from riata.model.predictor import Predictor, capped_note, piece_of, pieces
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch, NumberedPart, RowFilter
from riata.passes.sums.deviance_sums import unit_deviances
from riata.passes.sums.error_sums import ErrorSums, LagSums, LargestErrors, LocatedRows, TargetSums
from riata.recipe.columns import Columns
from riata.recipe.novelties import Novelties
from riata.selection.folds import Folds, sampled
from riata.solvers.solution import Path
from riata.wording import shown
from riata.workflow.training.base import FITTED, HELD_OUT, Predictions

SAMPLE_ROWS = 25_000
_SAMPLE_CELLS = 2_500_000
_LEAST_SAMPLE_ROWS = 1_000


class TunedModel(NamedTuple):
    predictor: Predictor
    predictions: Predictions
    sweep: Path | None  # other models, whose test errors are wanted too


class TrainingErrors(NamedTuple):
    """One model on training rows."""

    sums: tuple[ErrorSums, ...]  # of each kind of prediction
    lag: LagSums
    worst: LargestErrors
    sample: Floats  # (3, sampled rows)


class TrainingResults(NamedTuple):
    target: TargetSums
    sample: LocatedRows
    sample_weights: Floats
    sample_keys: Floats  # times or groups, if rows have them
    sample_blocks: Ints
    sample_frames: list[pl.DataFrame]
    errors: list[TrainingErrors]


class TestErrors(NamedTuple):
    """One model on test rows."""

    sums: ErrorSums
    sweep_deviances: Floats
    capped: int


class TestResults(NamedTuple):
    target: TargetSums
    novelties: Novelties
    errors: list[TestErrors]


@dataclass(frozen=True)
class _MeasuringPass:
    row_filter: RowFilter
    folds: Folds
    tuned: Sequence[TunedModel]
    sample: Callable[[Ints], Any]

    def __call__(self, part: NumberedPart) -> tuple[TrainingResults, TestResults]:
        train, test, _ = self.row_filter.apply(part)
        return self._measure_training(train), _measure_test(self.row_filter, self.tuned, test)

    def _measure_training(self, batch: Batch) -> TrainingResults:
        y, weights, count = batch.y, batch.weights_or_ones, self.folds.blocks
        blocks = self.folds.assign(batch.numbers, batch.keys)
        marked = LocatedRows(batch.numbers, np.full(len(y), batch.part.position), batch.places, y)
        chosen = np.flatnonzero(in_sample := self.sample(batch.numbers))
        loss, errors = self.row_filter.loss, []
        for model in self.tuned:
            predicted = model.predictions(batch, blocks)
            sums = tuple(ErrorSums.of(y, each, weights, blocks, count, loss) for each in predicted)
            honest = np.where(np.isnan(predicted[HELD_OUT]), predicted[FITTED], predicted[HELD_OUT])
            worst = LargestErrors.of(marked, honest)
            errors.append(TrainingErrors(sums, LagSums.of(y - honest), worst, predicted[:, chosen]))
        frame = batch.take(in_sample).detached_frame()
        target = TargetSums.of(y, weights, blocks, count, loss, batch.offsets)
        keys = batch.keys[chosen] if len(batch.keys) else batch.keys
        sample = marked.take(chosen), weights[chosen], keys, blocks[chosen], [frame]
        return TrainingResults(target, *sample, errors)


def measure(
    setup: FitSetup, tuned: Sequence[TunedModel]
) -> tuple[TrainingResults, TestResults | None]:
    """Measure every model in one pass over the table, and one over the --test table."""
    cells = max(_SAMPLE_CELLS // len(setup.roles.features), _LEAST_SAMPLE_ROWS)
    size, seed = min(SAMPLE_ROWS, cells), setup.options.seed
    sample = partial(sampled, count=size, rows=setup.count, seed=seed)
    run = _MeasuringPass(setup.rows.row_filter, setup.folds, tuned, sample)
    training, test = setup.rows.reduce("Scoring", run, _merge_both)
    if (rows := setup.test) is not None:
        test = rows.reduce("Testing", partial(_measure_file, rows.row_filter, tuned), _merge_tests)
        if not test.target.rows[0]:
            raise InputError(
                f"No row of {rows.table.name} can be scored: each lacks the target "
                f"{shown(setup.roles.target)}, or is left out. Use riata predict for such rows."
            )
    if not test.target.rows[0]:
        return training, None
    for note in test.novelties.notes():
        setup.note(f"Among the test rows, {note}")
    if len(tuned) == 1 and (capped := test.errors[0].capped):
        setup.note(f"Among the test rows, {capped_note(capped)}")
    return training, test


def _measure_file(
    row_filter: RowFilter, tuned: Sequence[TunedModel], part: NumberedPart
) -> TestResults:
    return _measure_test(row_filter, tuned, row_filter.apply(part).train)


def _measure_test(row_filter: RowFilter, tuned: Sequence[TunedModel], batch: Batch) -> TestResults:
    y, weights = batch.y, batch.weights_or_ones
    blocks, novelties = np.zeros(len(y), np.intp), Novelties()
    if len(y):
        batch.require_finite()
        novelties = tuned[0].predictor.recipe.novelties(batch.frame)
    errors = []
    for predictor, _, sweep in tuned:
        columns = Columns(batch.frame)  # each recipe fills its gaps in its own way
        predicted, capped = predictor.restored(columns, predictor.values(columns) if len(y) else y)
        deviances = np.zeros(len(sweep.alphas) if sweep else 0)
        for rows in pieces(predictor.recipe, len(y)) if sweep else ():
            assert sweep is not None
            X = predictor.recipe.matrix(piece_of(batch.frame, rows))
            means = sweep.predict(X, None if batch.offsets is None else batch.offsets[rows])
            actual = row_filter.scale.as_fitted(y[rows])[:, None]
            deviances += weights[rows] @ unit_deviances(row_filter.loss, actual, means)
        sums = ErrorSums.of(y, predicted, weights, blocks, 1, row_filter.loss)
        errors.append(TestErrors(sums, deviances, capped))
    target = TargetSums.of(y, weights, blocks, 1, row_filter.loss, batch.offsets)
    return TestResults(target, novelties, errors)


def _merge_both(
    a: tuple[TrainingResults, TestResults], b: tuple[TrainingResults, TestResults]
) -> tuple[TrainingResults, TestResults]:
    return _merge_training(a[0], b[0]), _merge_tests(a[1], b[1])


def _merge_training(a: TrainingResults, b: TrainingResults) -> TrainingResults:
    errors = [
        TrainingErrors(
            tuple(map(ErrorSums.merge, first.sums, later.sums)),
            first.lag.merge(later.lag),
            first.worst.merge(later.worst),
            np.hstack([first.sample, later.sample]),
        )
        for first, later in zip(a.errors, b.errors, strict=True)
    ]
    return TrainingResults(
        a.target.merge(b.target),
        a.sample.merge(b.sample),
        np.append(a.sample_weights, b.sample_weights),
        np.append(a.sample_keys, b.sample_keys),
        np.append(a.sample_blocks, b.sample_blocks),
        a.sample_frames + b.sample_frames,
        errors,
    )


def _merge_tests(a: TestResults, b: TestResults) -> TestResults:
    errors = [
        TestErrors(x.sums.merge(y.sums), x.sweep_deviances + y.sweep_deviances, x.capped + y.capped)
        for x, y in zip(a.errors, b.errors, strict=True)
    ]
    return TestResults(a.target.merge(b.target), a.novelties + b.novelties, errors)
