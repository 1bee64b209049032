"""Predictions for a table, part by part: into an array, or into CSV."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Floats
from riata.errors import InputError
from riata.model.model_file import Contents
from riata.model.predictor import Predictor, capped_note, width_at
from riata.options.catalogue import Column, Options, options_from
from riata.outputs import PathLike, check_output, open_output
from riata.passes.batches import NumberedPart, naming_rows, numbered_parts, require_finite
from riata.passes.dispatch import workers_for
from riata.passes.matching import read_as_trained
from riata.passes.workers import Workers
from riata.reading.table import Reading, Table
from riata.reading.types.column_format import spelled
from riata.recipe.recipe import Novelties
from riata.watcher import Watcher

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_OPTIONS = {*Reading.__annotations__, "threads", "memory_limit", "scheduler"}
_DEFAULTS = Options()
_OWN_NAMES = ("prediction", "lower", "upper")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"  # noqa: RUF001
_NUMBER = r"^ *[-+]\p{Sc}?[0-9.,]*[0-9][0-9.,]*([eE][-+]?[0-9]+)? ?[%\p{Sc}]? *$"
_CONTROL = r"[\p{Cc}&&[^\n\t]]"


class _Result(NamedTuple):
    rows: Any  # an array, or CSV
    novelties: Novelties
    capped: int


@dataclass(frozen=True)
class _Job:
    predictor: Predictor
    width: float | None  # of an interval, each way
    noting: bool
    csv: bool = False
    keep: Sequence[str] = ()
    to_terminal: bool = False

    def __call__(self, part: NumberedPart) -> _Result:
        frame, predictor = part.load(), self.predictor
        require_finite(frame, part.position)
        values = predictor.values(frame)
        margins = [0.0] if self.width is None else [0.0, -self.width, self.width]
        rows: Any = np.column_stack([predictor.scale.restore(values, margin) for margin in margins])
        if self.csv:
            chunk = part.stored_chunk() if self.keep else None
            kept = chunk.cells(self.keep, self.keep).get_columns() if chunk else []
            rows = self.as_csv([*kept, *map(pl.Series, rows.T)])
        novelties = predictor.recipe.novelties(frame) if self.noting else Novelties()
        return _Result(rows, novelties, predictor.scale.capped(values))

    def as_csv(self, columns: Sequence[pl.Series]) -> bytes:
        safe = [*map(self._as_text, columns[: len(self.keep)]), *columns[len(self.keep) :]]
        frame = pl.DataFrame({str(position): column for position, column in enumerate(safe)})
        return frame.write_csv(include_header=False).encode()

    def _as_text(self, column: pl.Series) -> pl.Series:
        """The cells as they came, but with nothing that a spreadsheet or a terminal would run."""
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise InputError(f"CSV cannot hold the column {column.name!r}. Take it out of --keep.")
        text = spelled(column.alias("text"))
        if self.to_terminal:
            text = text.str.replace_all(_CONTROL, "\N{REPLACEMENT CHARACTER}")
        if column.dtype.is_numeric():
            return text
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
        return ("'" + text).zip_with(runs.fill_null(False), text)


def predict_rows(
    contents: Contents,
    data: Any,
    given: Mapping[str, Any],
    level: float | None = None,
    *,
    noting: bool = False,
) -> tuple[Floats, list[str]]:
    """(rows, 1) predictions, or (rows, 3) with an interval's ends; and the notes."""
    options = options_from(given)
    if stray := sorted(given.keys() - _OPTIONS):
        raise InputError(f"{stray[0]} is an option of fitting, not of predicting. Leave it out.")
    job = _Job(
        contents.predictor, None if level is None else width_at(contents.widths, level), noting
    )
    blocks: list[Floats] = []
    with workers_for(data, options, None) as workers:
        table = workers.open(data, options, contents.columns)
        notes = _run(contents, table, workers, job, blocks.append)
    return np.concatenate(blocks), notes


def predict_file(
    model: FittedModel,
    data: Any,
    *,
    output: PathLike | None = None,
    keep: Sequence[Column] = (),
    interval: float | None = None,
    options: Options = _DEFAULTS,
    protected: Iterable[PathLike] = (),
    watcher: Watcher | None = None,
) -> list[str]:
    """Write CSV, to standard output by default. Returns the notes, which the watcher also gets."""
    contents = model.contents
    width = None if interval is None else width_at(contents.widths, interval)
    inputs = [*protected, *model.inputs]
    if output is not None:
        check_output(output, inputs)
    with workers_for(data, options, watcher) as workers:
        # Kept cells are copied from the chunks as they are stored, which only streamed parts have.
        table = workers.open(data, options, contents.columns, stream=bool(keep))
        kept = list(dict.fromkeys(map(table.find, keep)))
        job = _Job(contents.predictor, width, True, True, kept, not output and sys.stdout.isatty())
        own = _OWN_NAMES[: 1 if width is None else 3]
        names = [f"{name}_kept" if name in own else name for name in kept]
        header = [job.as_csv([pl.Series([name]) for name in (*names, *own)])]
        with open_output(output, [*inputs, *table.paths]) as stream:

            def write(rows: bytes) -> None:
                # The header waits for the first rows, so that a refusal prints nothing.
                stream.writelines([*header, rows])
                header.clear()

            notes = _run(contents, table, workers, job, write)
            stream.flush()
        for note in notes:
            workers.watcher.note(note)
    return notes


def _run(
    contents: Contents, table: Table, workers: Workers, job: _Job, take: Callable[[Any], None]
) -> list[str]:
    columns = read_as_trained(table, contents.formats, contents.layouts, workers)
    novelties, capped = Novelties(), 0

    def consume(result: _Result) -> None:
        nonlocal novelties, capped
        take(result.rows)
        novelties, capped = novelties + result.novelties, capped + result.capped

    with naming_rows(table.name, columns):
        workers.each("Predicting", job, numbered_parts(columns), consume)
    return [*table.notes, *columns.notes, *novelties.notes(), *[capped_note(capped)] * bool(capped)]
