"""Predictions for some rows, with their intervals and each term's share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.errors import InputError
from riata.model.explaining import Explainer
from riata.model.intervals import IntervalModel
from riata.model.model_file import Contents
from riata.model.predictor import Predictor, capped_note
from riata.options.catalogue import Options, options_from
from riata.passes.rows.batches import (
    BadRow,
    NumberedPart,
    naming_rows,
    numbered_parts,
    require_finite,
)
from riata.passes.rows.matching import read_as_trained
from riata.passes.workers.dispatch import workers_for
from riata.passes.workers.local import Workers
from riata.reading.source import Reading
from riata.reading.table import Table
from riata.reading.types.ready_cells import ready_cells
from riata.recipe.columns import Columns
from riata.recipe.novelties import Novelties
from riata.wording import shown

ABSURD_PREDICTION = (
    "the prediction is too large to work with. Check that row's numbers. If they are right, the "
    "model file is damaged: fit the model again."
)

_TABLE_OPTIONS = {*Reading.__annotations__, "threads", "memory_limit", "scheduler"}


@dataclass(frozen=True)
class Outputs:
    """What is wanted for each row: the prediction, then any interval, then any explanation."""

    predictor: Predictor
    intervals: IntervalModel
    quantile: float | None
    explainer: Explainer | None

    @classmethod
    def of(
        cls, contents: Contents, level: float | None = None, *, explain: bool = False
    ) -> Outputs:
        predictor, intervals = contents.predictor, contents.intervals
        quantile = None if level is None else intervals.quantile(predictor.scale, level)
        return cls(predictor, intervals, quantile, contents.explainer if explain else None)

    @property
    def names(self) -> list[str]:
        names = ["prediction"] if self.quantile is None else ["prediction", "lower", "upper"]
        return names + (self.explainer.names(*names) if self.explainer else [])

    def compute(self, columns: Columns, part: int = 0) -> tuple[list[Floats], int]:
        """One array for each name, and how many predictions were capped."""
        with np.errstate(over="ignore", invalid="ignore"):
            values, scale = self.predictor.values(columns), self.predictor.scale
            predictions, capped = self.predictor.restored(columns, values)
        if not np.isfinite(predictions).all():
            row = int(np.isfinite(predictions).argmin())
            raise BadRow(part, row, _why_no_prediction(scale.exposure, columns, row))
        outputs = [predictions]
        if self.quantile is not None:
            outputs += self.intervals.ends(scale, columns, predictions, self.quantile)
        return outputs + (self.explainer.shares(columns, values) if self.explainer else []), capped


def _why_no_prediction(exposure: str | None, columns: Columns, row: int) -> str:
    if exposure is None or columns.numbers(exposure)[row] >= 0:
        return ABSURD_PREDICTION
    return f"the exposure {shown(exposure)} is missing or negative. Give it; 1 gives the rate."


def table_options(given: Mapping[str, Any]) -> Options:
    """From the keywords of a model's method."""
    options = options_from(given)
    if stray := sorted(given.keys() - _TABLE_OPTIONS):
        raise InputError(f"{stray[0]} is an option of fitting, not of predicting. Leave it out.")
    return options


def predict_rows(
    contents: Contents, outputs: Outputs, data: Any, given: Mapping[str, Any]
) -> list[Floats]:
    """One array for each of the outputs' names."""
    if not given and (cells := ready_cells(data, contents.formats)):
        with suppress(BadRow):  # the table's reader will name it
            return outputs.compute(Columns(cells))[0]
    options = table_options(given)
    parts: list[list[Floats]] = []
    with workers_for(data, options, None) as workers:
        table = workers.open(data, options, contents.columns)
        predict_parts(contents, table, workers, outputs, parts.append, noting=False)
    return [np.concatenate(output) for output in zip(*parts, strict=True)]


def note_novelties(contents: Contents, data: Any, given: Mapping[str, Any]) -> list[str]:
    options = table_options(given)
    with workers_for(data, options, None) as workers:
        table = workers.open(data, options, contents.columns)
        return predict_parts(contents, table, workers, Outputs.of(contents), lambda rows: None)


class _PartResult(NamedTuple):
    rows: Any
    novelties: Novelties
    capped: int


_Packing = Callable[[NumberedPart, list[Floats]], Any]


def predict_parts(
    contents: Contents,
    table: Table,
    workers: Workers,
    outputs: Outputs,
    take: Callable[[Any], None],
    pack: _Packing | None = None,
    *,
    noting: bool = True,
) -> list[str]:
    """Give `take` each part's outputs in turn, packed where they were made. Returns the notes."""
    typed = read_as_trained(table, contents.formats, contents.layouts, workers)
    novelties, capped = Novelties(), 0

    def consume(result: _PartResult) -> None:
        nonlocal novelties, capped
        take(result.rows)
        novelties, capped = novelties + result.novelties, capped + result.capped

    predict = partial(_predict_part, outputs, pack, noting)
    with naming_rows(table.name, typed):
        workers.each("Predicting", predict, numbered_parts(typed), consume)
    return [*table.notes, *typed.notes, *novelties.notes(), *[capped_note(capped)] * bool(capped)]


def _predict_part(
    outputs: Outputs, pack: _Packing | None, noting: bool, part: NumberedPart
) -> _PartResult:
    frame = part.load()
    require_finite(frame, part.position)
    columns = Columns(frame)
    rows, capped = outputs.compute(columns, part.position)
    novelties = outputs.predictor.recipe.novelties(columns) if noting else Novelties()
    return _PartResult(pack(part, rows) if pack else rows, novelties, capped)
