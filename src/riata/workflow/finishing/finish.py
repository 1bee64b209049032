"""From tuned models to finished ones: scored, summarised and diagnosed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import polars as pl

from riata.compute.blas_threads import serial_blas
from riata.diagnostics import diagnose
from riata.matrices.matrix import as_matrix
from riata.model.evidence import Evidence, SampledRows, WorstRows
from riata.model.fitted import FittedModel
from riata.passes.fit_setup import FitSetup
from riata.recipe.columns import Columns
from riata.selection.folds import Split
from riata.solvers.samples import MomentSample, RowSample
from riata.workflow.finishing.assembling import contents_of
from riata.workflow.measuring.naive_forecasts import look_back
from riata.workflow.measuring.scoring_pass import (
    TrainingErrors,
    TrainingResults,
    TunedModel,
    measure,
)
from riata.workflow.measuring.summary import Summary, summarize
from riata.workflow.measuring.totals import with_right_totals
from riata.workflow.training.base import FITTED, HELD_OUT, Fit
from riata.workflow.training.gathering import Gathered
from riata.workflow.tuning.outcome import Outcome


class Measured(NamedTuple):
    """A model whose errors are known. Only one that is kept needs its warnings and intervals."""

    summary: Summary
    finish: Callable[[], FittedModel]
    sample: Gathered  # the training rows that were kept for those


def measure_all(setup: FitSetup, outcomes: Sequence[Outcome], command: str) -> list[Measured]:
    tuned = [
        TunedModel(
            outcome.training.predictor(outcome.core),
            outcome.training.predictions(_fits(outcome)),
            outcome.sweep and outcome.sweep.path,
        )
        for outcome in outcomes
    ]
    tuned = with_right_totals(setup, tuned)
    training, test = measure(setup, tuned)
    frames = training.sample_frames
    frame = frames[0] if len(frames) == 1 else pl.concat(frames, rechunk=True)
    _note_what_is_kept(setup, outcomes, frame.height)
    tables = [rows.table for rows in (setup.rows, setup.test) if rows]
    time, forecasts = look_back(setup, training.sample.numbers)

    columns = Columns(frame)
    by_row = training.sample.y, training.sample_weights, training.sample_blocks
    sample = Gathered.of(setup, frame, *by_row, training.sample_keys)

    def finish(position: int, summary: Summary) -> FittedModel:
        outcome, model, own = outcomes[position], tuned[position], training.errors[position]
        evidence = replace(_evidence(outcome, frame, training, own), forecasts=forecasts)
        summary["warnings"] += diagnose(summary, evidence, setup.options)
        with serial_blas:  # its many small products would only wait for BLAS's threads
            contents = contents_of(setup, summary, model.predictor, training, own, columns)
        inputs = tuple(path.absolute() for table in tables for path in table.paths)
        return FittedModel(contents, evidence, inputs, tuple(outcome.warnings))

    measured = []
    for position, outcome in enumerate(outcomes):
        tested = test and (test.target, test.errors[position])
        summary = summarize(outcome, training.target, training.errors[position], tested, command)
        summary["time"] = time
        measured.append(Measured(summary, cache(partial(finish, position, summary)), sample))
    return measured


def _fits(outcome: Outcome) -> list[list[Fit]]:
    """Behind each kind of prediction: FITTED, HELD_OUT and NESTED."""
    everything = outcome.training.everything
    return [[Fit(Split(everything, everything), outcome.core)], outcome.held_out, outcome.nested]


def _note_what_is_kept(setup: FitSetup, outcomes: Sequence[Outcome], sampled: int) -> None:
    if sampled < setup.count:
        setup.note(f"Diagnostics, intervals and plots use a seeded sample of {sampled:,} rows")
    if any(outcome.training.recipe.donors for outcome in outcomes):
        setup.note("With --missing knn, a saved model holds the numbers of training rows")
    if [outcome.kind.name for outcome in outcomes] == ["knn"]:
        setup.note("A saved knn model holds every training row")


def _evidence(
    outcome: Outcome, frame: pl.DataFrame, training: TrainingResults, own: TrainingErrors
) -> Evidence:
    setup, recipe, whole = outcome.training.setup, outcome.training.recipe, outcome.training.whole
    sample, worst, locator = training.sample, own.worst.rows, setup.rows.locator
    rows = SampledRows(
        frame,
        sample.y,
        training.sample_weights,
        sample.numbers,
        own.sample[FITTED],
        own.sample[HELD_OUT],
        frame.height < setup.count,
        locator(sample.parts, sample.places),
    )
    evidence = Evidence(
        recipe,
        setup.counts.survey,
        rows,
        WorstRows(worst.numbers, worst.y, own.worst.predicted, locator(worst.parts, worst.places)),
        own.lag.correlation(),
        whole.moments() if isinstance(whole, MomentSample) else None,
        outcome.tuning,
        outcome.path,
        outcome.descent and outcome.descent.loss_curve,
        None,
        outcome.penalty,
    )
    if (solve := outcome.refit) is None:
        return evidence
    matrix = cache(lambda: as_matrix(recipe.matrix(frame)))
    resample = partial(
        RowSample, y=setup.scale.as_fitted(sample.y), offset=setup.scale.offsets(frame)
    )
    return replace(evidence, refit=lambda weights: solve(resample(matrix(), weights=weights)))
