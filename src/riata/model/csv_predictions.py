"""`riata predict`: predictions as CSV, beside any columns that are kept."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from riata.arrays import Floats
from riata.errors import InputError
from riata.model.fitted import FittedModel
from riata.model.predicting import Outputs, predict_parts
from riata.options.catalogue import Column, Options
from riata.outputs import PathLike, check_output, open_output
from riata.passes.rows.batches import NumberedPart
from riata.passes.workers.dispatch import workers_for
from riata.reading.types.column_format import spelled
from riata.watcher import Watcher

_DEFAULTS = Options()
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"  # noqa: RUF001
_NUMBER = r"^ *[-+]\p{Sc}?[0-9.,]*[0-9][0-9.,]*([eE][-+]?[0-9]+)? ?[%\p{Sc}]? *$"
_CONTROL = r"[\p{Cc}&&[^\n\t]]"


@dataclass(frozen=True)
class _CsvFormat:
    keep: Sequence[str]
    to_terminal: bool

    def rows(self, part: NumberedPart, outputs: list[Floats]) -> bytes:
        chunk = part.stored_chunk() if self.keep else None
        kept = chunk.cells(self.keep, self.keep).get_columns() if chunk else []
        return _csv([*map(self._as_text, kept), *map(pl.Series, outputs)])

    def header(self, own: Sequence[str]) -> bytes:
        kept = [f"{name}_kept" if name in own else name for name in self.keep]
        return _csv([self._as_text(pl.Series([name])) for name in (*kept, *own)])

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


def _csv(columns: Sequence[pl.Series]) -> bytes:
    frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    return frame.write_csv(include_header=False).encode()


def predict_file(
    model: FittedModel,
    data: Any,
    *,
    output: PathLike | None = None,
    keep: Sequence[Column] = (),
    interval: float | None = None,
    explain: bool = False,
    options: Options = _DEFAULTS,
    protected: Iterable[PathLike] = (),
    watcher: Watcher | None = None,
) -> list[str]:
    """Write CSV, to standard output by default. Returns the notes, which the watcher also gets."""
    contents = model.contents
    outputs = Outputs.of(contents, interval, explain=explain)
    inputs = [*protected, *model.inputs]
    if output is not None:
        check_output(output, inputs)
    with workers_for(data, options, watcher) as workers:
        # Kept cells are copied from the chunks as they are stored, which only streamed parts have.
        table = workers.open(data, options, contents.columns, stream=bool(keep))
        kept = list(dict.fromkeys(map(table.find, keep)))
        csv = _CsvFormat(kept, not output and sys.stdout.isatty())
        header = [csv.header(outputs.names)]
        with open_output(output, [*inputs, *table.paths]) as stream:

            def write(rows: bytes) -> None:
                # The header waits for the first rows, so that a refusal prints nothing.
                stream.writelines([*header, rows])
                header.clear()

            notes = predict_parts(contents, table, workers, outputs, write, csv.rows)
            stream.flush()
        for note in notes:
            workers.watcher.note(note)
    return notes
