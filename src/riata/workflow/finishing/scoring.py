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
from riata.passes.batches import Batch, Sieve, Slot
from riata.passes.error_sums import Lag, Losses, Marked, Spread, Worst
from riata.passes.study import Study
from riata.reading.source import shown
from riata.recipe.recipe import Novelties
from riata.selection.folds import Folds, sampled
from riata.solvers.solution import Path

SAMPLE_ROWS = 25_000
_SAMPLE_CELLS = 2_500_000
_LEAST_SAMPLE_ROWS = 1_000

FITTED, HELD_OUT, NESTED = range(3)

Predictions = Callable[[Batch, Ints], Floats]
"""From training rows and their blocks to (3, rows) in the target's units: by the final model, out
of fold, and out of fold with the search itself repeated. NaN where there is none."""


class Entrant(NamedTuple):
    predictor: Predictor
    predictions: Predictions
    sweep: Path | None  # other models, whose test errors are wanted too


class Score(NamedTuple):
    """One model on training rows."""

    losses: tuple[Losses, ...]  # of each kind of prediction
    lag: Lag
    worst: Worst
    sample: Floats  # (3, sampled rows)


class TrainingScores(NamedTuple):
    spread: Spread
    sample: Marked
    sample_weights: Floats
    sample_frames: list[pl.DataFrame]
    scores: list[Score]


class TestScore(NamedTuple):
    """One model on test rows."""

    losses: Losses
    sweep_squares: Floats
    capped: int


class TestScores(NamedTuple):
    spread: Spread
    novelties: Novelties
    scores: list[TestScore]


@dataclass(frozen=True)
class _Pass:
    sieve: Sieve
    folds: Folds
    entrants: Sequence[Entrant]
    sample: Callable[[Ints], Any]

    def __call__(self, slot: Slot) -> tuple[TrainingScores, TestScores]:
        train, test, _ = self.sieve.sort(slot)
        return self._score(train), _score_test(self.sieve, self.entrants, test)

    def _score(self, batch: Batch) -> TrainingScores:
        y, weights, count = batch.y, _weights(batch), self.folds.blocks
        blocks = self.folds.assign(batch.numbers, batch.keys)
        marked = Marked(batch.numbers, np.full(len(y), batch.slot.position), batch.places, y)
        chosen = np.flatnonzero(self.sample(batch.numbers))
        scores = []
        for entrant in self.entrants:
            predicted = entrant.predictions(batch, blocks)
            losses = tuple(Losses.of(y - each, weights, blocks, count) for each in predicted)
            honest = np.where(np.isnan(predicted[HELD_OUT]), predicted[FITTED], predicted[HELD_OUT])
            worst = Worst.of(marked, honest)
            scores.append(Score(losses, Lag.of(y - honest), worst, predicted[:, chosen]))
        frame = batch.frame if len(chosen) == len(y) else _detached(batch.frame[chosen])
        spread = Spread.of(y, weights, blocks, count)
        return TrainingScores(spread, marked.take(chosen), weights[chosen], [frame], scores)


def score(study: Study, entrants: Sequence[Entrant]) -> tuple[TrainingScores, TestScores | None]:
    """Score every model in one pass over the table, and one over the --test table."""
    cells = max(_SAMPLE_CELLS // len(study.roles.features), _LEAST_SAMPLE_ROWS)
    size, seed = min(SAMPLE_ROWS, cells), study.options.seed
    sample = partial(sampled, count=size, rows=study.count, seed=seed)
    run = _Pass(study.rows.sieve, study.folds, entrants, sample)
    training, test = study.rows.reduce("Scoring", run, _merge_both)
    if (rows := study.test) is not None:
        test = rows.reduce("Testing", partial(_score_file, rows.sieve, entrants), _merge_tests)
        if not test.spread.rows[0]:
            raise InputError(
                f"No row of {rows.table.name} can be scored: each lacks the target "
                f"{shown(study.roles.target)}, or is left out. Use riata predict for such rows."
            )
    if not test.spread.rows[0]:
        return training, None
    for note in test.novelties.notes():
        study.note(f"Among the test rows, {note}")
    if len(entrants) == 1 and (capped := test.scores[0].capped):
        study.note(f"Among the test rows, {capped_note(capped)}")
    return training, test


def _score_file(sieve: Sieve, entrants: Sequence[Entrant], slot: Slot) -> TestScores:
    return _score_test(sieve, entrants, sieve.sort(slot).train)


def _score_test(sieve: Sieve, entrants: Sequence[Entrant], batch: Batch) -> TestScores:
    y, weights = batch.y, _weights(batch)
    blocks, novelties = np.zeros(len(y), np.intp), Novelties()
    if len(y):
        batch.require_finite()
        novelties = entrants[0].predictor.recipe.novelties(batch.frame)
    scores = []
    for predictor, _, sweep in entrants:
        values = predictor.values(batch.frame) if len(y) else y
        squares = np.zeros(len(sweep.alphas) if sweep else 0)
        for rows in pieces(predictor.recipe, len(y)) if sweep else ():
            assert sweep is not None
            fitted = sweep.predict(predictor.recipe.matrix(piece_of(batch.frame, rows)))
            squares += weights[rows] @ (sieve.as_fitted(y[rows])[:, None] - fitted) ** 2
        losses = Losses.of(y - predictor.restore(values), weights, blocks, 1)
        scores.append(TestScore(losses, squares, predictor.capped(values)))
    return TestScores(Spread.of(y, weights, blocks, 1), novelties, scores)


def _weights(batch: Batch) -> Floats:
    return np.ones(len(batch.y)) if batch.weights is None else batch.weights


def _detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows' labels would otherwise keep all the text of their part alive."""
    labels = (column for column in frame.get_columns() if type(column.dtype) is pl.String)
    copies = [pl.Series(column.name, column.to_list(), pl.String) for column in labels]
    return frame.with_columns(copies) if copies else frame


def _merge_both(
    a: tuple[TrainingScores, TestScores], b: tuple[TrainingScores, TestScores]
) -> tuple[TrainingScores, TestScores]:
    return _merge_training(a[0], b[0]), _merge_tests(a[1], b[1])


def _merge_training(a: TrainingScores, b: TrainingScores) -> TrainingScores:
    scores = [
        Score(
            tuple(map(Losses.merge, first.losses, later.losses)),
            first.lag.merge(later.lag),
            first.worst.merge(later.worst),
            np.hstack([first.sample, later.sample]),
        )
        for first, later in zip(a.scores, b.scores, strict=True)
    ]
    return TrainingScores(
        a.spread.merge(b.spread),
        a.sample.merge(b.sample),
        np.append(a.sample_weights, b.sample_weights),
        a.sample_frames + b.sample_frames,
        scores,
    )


def _merge_tests(a: TestScores, b: TestScores) -> TestScores:
    scores = [
        TestScore(x.losses.merge(y.losses), x.sweep_squares + y.sweep_squares, x.capped + y.capped)
        for x, y in zip(a.scores, b.scores, strict=True)
    ]
    return TestScores(a.spread.merge(b.spread), a.novelties + b.novelties, scores)
