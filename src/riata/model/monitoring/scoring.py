"""`riata score`: one pass over new rows, for a model's errors on them and for what has drifted."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from riata.errors import InputError
from riata.model.model_file import Contents
from riata.model.monitoring import alerts
from riata.model.monitoring.drift import ColumnSums, Reference
from riata.model.monitoring.rough_reference import rough_reference
from riata.model.predicting import ABSURD_PREDICTION
from riata.model.predictor import capped_note
from riata.options.catalogue import LARGEST, Options
from riata.passes.rows.batches import (
    BadRow,
    Batch,
    NumberedPart,
    RowFilter,
    incomplete,
    naming_rows,
    numbered_parts,
    require_finite,
)
from riata.passes.rows.matching import has_column, read_as_trained
from riata.passes.rows.roles import Roles
from riata.passes.sums.error_sums import ErrorSums, TargetSums, error_figures
from riata.passes.workers.dispatch import workers_for
from riata.passes.workers.local import Workers
from riata.reading.table import Table
from riata.reading.types.column_format import ColumnFormat
from riata.recipe.columns import Columns
from riata.recipe.novelties import Novelties
from riata.recipe.profile import only
from riata.recipe.target_scale import Logarithm, TargetScale
from riata.solvers.losses import loss_named
from riata.watcher import Watcher
from riata.wording import counted, shown

Score = dict[str, Any]


class _KnownTargetSums(NamedTuple):
    """On the rows whose target is known."""

    target: TargetSums
    errors: ErrorSums
    excess: float  # of the weighted predictions over the targets
    squared_weights: float
    inside: int  # rows within their interval
    capped: int
    distribution: ColumnSums | None  # of the target
    left_out: Counter[str]

    def merge(self, other: _KnownTargetSums) -> _KnownTargetSums:
        first, later = self.distribution, other.distribution
        return _KnownTargetSums(
            self.target.merge(other.target),
            self.errors.merge(other.errors),
            self.excess + other.excess,
            self.squared_weights + other.squared_weights,
            self.inside + other.inside,
            self.capped + other.capped,
            first and later and first.merge(later),
            self.left_out + other.left_out,
        )


class _ScoreSums(NamedTuple):
    rows: int
    compared: int  # fewer if training left out incomplete rows, since then so does this
    columns: list[ColumnSums]
    novelties: Novelties
    errors: _KnownTargetSums | None

    def merge(self, other: _ScoreSums) -> _ScoreSums:
        return _ScoreSums(
            self.rows + other.rows,
            self.compared + other.compared,
            list(map(ColumnSums.merge, self.columns, other.columns)),
            self.novelties + other.novelties,
            self.errors and other.errors and self.errors.merge(other.errors),
        )


@dataclass(frozen=True)
class _ScoringPass:
    contents: Contents
    reference: Reference
    row_filter: RowFilter | None  # None without the target
    quantile: float | None  # None without intervals

    def __call__(self, part: NumberedPart) -> _ScoreSums:
        frame = part.load()
        require_finite(frame, part.position)
        columns, errors = Columns(frame), None
        if self.row_filter is not None:
            batch, _, left_out = self.row_filter.apply(part, frame)
            errors = self._errors(self.row_filter, batch, left_out)
        recipe = self.contents.predictor.recipe
        novelties = recipe.novelties(columns)
        if recipe.missing == "drop":
            columns = Columns(frame.filter(~incomplete(only(frame, recipe.inputs))))
        sums = [column.sums(columns) for column in self.reference.columns]
        return _ScoreSums(frame.height, columns.height, sums, novelties, errors)

    def _errors(
        self, row_filter: RowFilter, batch: Batch, left_out: Counter[str]
    ) -> _KnownTargetSums:
        predictor, y, columns = self.contents.predictor, batch.y, Columns(batch.frame)
        with np.errstate(over="ignore", invalid="ignore"):
            values = predictor.values(columns) if len(y) else y
            (predicted, capped), inside = predictor.restored(columns, values), 0
        if not (squarable := np.abs(predicted) <= LARGEST).all():
            row = int(batch.places[squarable.argmin()])
            raise BadRow(batch.part.position, row, ABSURD_PREDICTION)
        if self.quantile is not None:
            ends = self.contents.intervals.ends(predictor.scale, columns, predicted, self.quantile)
            inside = int(np.count_nonzero((ends[0] <= y) & (y <= ends[1])))
        weights, blocks, loss = batch.weights_or_ones, np.zeros(len(y), np.intp), row_filter.loss
        return _KnownTargetSums(
            TargetSums.of(y, weights, blocks, 1, loss, batch.offsets),
            ErrorSums.of(y, predicted, weights, blocks, 1, loss),
            float(weights @ (predicted - y)),
            float(weights @ weights),
            inside,
            capped,
            self.reference.target and self.reference.target.sums_of(y),
            left_out,
        )


def score_table(
    contents: Contents, data: Any, options: Options, watcher: Watcher | None = None
) -> tuple[Score, Table]:
    """The object that `riata score --json` prints, and the table that it is of."""
    reference = contents.reference or rough_reference(contents.predictor, contents.summary)
    with workers_for(data, options, watcher) as workers:
        table = workers.open(data, options, contents.columns)
        answers = _answer_formats(contents, table, workers)
        typed = read_as_trained(table, contents.formats | answers, contents.layouts, workers)
        row_filter = _row_filter(contents, reference, answers) if answers else None
        run = _ScoringPass(contents, reference, row_filter, _quantile(contents))
        with naming_rows(table.name, typed):
            sums = workers.reduce("Scoring", run, numbered_parts(typed), _ScoreSums.merge)
    score = _result(run, sums, table.name)
    score["notes"] = [*table.notes, *typed.notes, *sums.novelties.notes(), *_notes(run, sums)]
    return score, table


def _answer_formats(contents: Contents, table: Table, workers: Workers) -> dict[str, ColumnFormat]:
    """Of the target and the weights, as far as the table has them. Weights alone are no use."""
    target = contents.summary["target"]
    if not has_column(table, target, contents.columns):
        return {}
    if formats := contents.answer_formats:
        return {
            name: formats[name] for name in formats if has_column(table, name, contents.columns)
        }
    # Format 1 did not record how the target was written.
    own = table.find(target if table.has_header else contents.columns.index(target) + 1)
    found = table.read([own], mapper=workers.map).formats[own]
    return {target: found if found.kind == "boolean" else replace(found, kind="number")}


def _row_filter(
    contents: Contents, reference: Reference, answers: dict[str, ColumnFormat]
) -> RowFilter:
    summary, predictor = contents.summary, contents.predictor
    weight = reference.weight if reference.weight in answers else None
    scale = predictor.scale
    roles = Roles(summary["target"], predictor.recipe.inputs, weight, exposure=scale.exposure)
    if isinstance(scale, Logarithm):  # it cannot be fitted to a 0, but can be wrong on one
        scale = TargetScale()
    required = roles.features if predictor.recipe.missing == "drop" else ()
    return RowFilter(roles, scale, required, loss=loss_named(reference.loss, summary["power"]))


def _quantile(contents: Contents) -> float | None:
    try:
        return contents.intervals.quantile(contents.predictor.scale, alerts.LEVEL)
    except InputError:
        return None


def _result(run: _ScoringPass, sums: _ScoreSums, source: str) -> Score:
    summary, reference, errors = run.contents.summary, run.reference, sums.errors
    columns = list(map(reference.compare, reference.columns, sums.columns if sums.compared else ()))
    drift = {column["name"]: column["drift"] for column in _worst_first(columns)}
    score: Score = {}
    warnings = list(alerts.about_gaps(1 - sums.compared / sums.rows, sums.rows, summary, reference))
    if errors is not None and errors.target.rows[0]:
        score = _figures(run, errors)
        effective_rows = errors.target.weight[0] ** 2 / errors.squared_weights
        warnings += alerts.about_errors(score, summary, reference, effective_rows)
        if reference.target and errors.distribution:
            columns.append(reference.compare(reference.target, errors.distribution))
    columns = _worst_first(columns)
    return score | {
        "drift": drift,
        "warnings": warnings + alerts.about_columns(columns, summary["target"]),
        "columns": columns,
        "target": summary["target"],
        "source": source,
        "rows_read": sums.rows,
    }


def _worst_first(columns: list[Score]) -> list[Score]:
    return sorted(columns, key=lambda column: -column["drift"])


def _figures(run: _ScoringPass, sums: _KnownTargetSums) -> Score:
    summary, reference, target = run.contents.summary, run.reference, sums.target
    weight, validated = float(target.weight[0]), summary["nested"] or summary["cv"] or {}
    score: Score = error_figures(target, sums.errors, [0])
    score |= dict.fromkeys(["baseline_rmse", "baseline_deviance"])
    if reference.null_predictions:
        mean, rate = reference.null_predictions
        squares = target.squares_about(mean, [0])
        deviance = squares if target.null is None else target.null.deviance_about(rate, [0])
        score |= {
            "baseline_rmse": (squares / weight) ** 0.5,
            "baseline_deviance": deviance / weight,
        }
    averages = (key for key in score if key in validated and key not in ("rss", "rows"))
    expected = {key: validated[key] for key in averages}
    return score | {
        "expected_rmse": validated.get("rmse"),
        "bias": sums.excess / weight,
        "coverage": None if run.quantile is None else sums.inside / score["rows"],
        "mean": float(target.mean[0]),
        "expected": expected | {"bias": reference.bias},
    }


def _notes(run: _ScoringPass, sums: _ScoreSums) -> list[str]:
    notes, target = [], shown(run.contents.summary["target"])
    if run.contents.reference is None:
        notes.append(
            "This model's file keeps little of how its columns were distributed, so only a gross "
            "drift will show. Fit it again to see more."
        )
    if sums.errors is None or run.row_filter is None:
        return [*notes, f"There is no column {target}, so only drift is measured."]
    for reason, rows in sorted(sums.errors.left_out.items()):
        notes.append(f"The errors leave out {counted(rows, 'row')} with {reason}.")
    if (weight := run.reference.weight) and run.row_filter.roles.weight is None:
        notes.append(f"There is no column {shown(weight)}, so every row has the same weight.")
    capped = sums.errors.capped
    return notes + [capped_note(capped)] * bool(capped)
