"""`riata.Model` and `riata.Comparison`: all that a user can do with what was fitted."""

from __future__ import annotations

import copy
import io
import warnings
from typing import Any, BinaryIO, NamedTuple, Unpack

import polars as pl

from riata.api.scoring import score_with
from riata.arrays import Floats
from riata.model.fitted import Contest, FittedModel
from riata.model.model_file import model_bytes, read_model, write_model
from riata.model.predicting import Outputs, note_novelties, predict_rows, table_options
from riata.options.keywords import TableKeywords, python_entry
from riata.outputs import PathLike


class Intervals(NamedTuple):
    prediction: Floats
    lower: Floats
    upper: Floats


class Model(FittedModel):
    """What `riata.fit` and `riata.load` return."""

    @property
    def intercept(self) -> float | None:
        """None for nearest neighbours and trees."""
        return self.contents.summary["intercept"]

    @property
    def coefficients(self) -> dict[str, float] | None:
        """By design column, in the data's original units. None for nearest neighbours and trees."""
        return copy.copy(self.contents.summary["coefficients"])

    @python_entry
    def predict(self, rows: Any, **options: Unpack[TableKeywords]) -> Floats:
        """One prediction for each row of a path, a glob, a frame or a 2-D array.

        Columns are matched by name or, where they have none, by position. The keywords are the
        options for reading and scale, such as `separator` and `scheduler`.
        """
        return predict_rows(self.contents, Outputs.of(self.contents), rows, options)[0]

    @python_entry
    def intervals(
        self, rows: Any, level: float = 0.9, **options: Unpack[TableKeywords]
    ) -> Intervals:
        """Predictions, with ranges that hold this share of targets like those of training."""
        outputs = Outputs.of(self.contents, level)
        return Intervals(*predict_rows(self.contents, outputs, rows, options))

    @python_entry
    def novelties(self, rows: Any, **options: Unpack[TableKeywords]) -> list[str]:
        """The notes that `riata predict` prints: unseen levels, values out of range and so on."""
        return note_novelties(self.contents, rows, options)

    @python_entry
    def explain(self, rows: Any, **options: Unpack[TableKeywords]) -> pl.DataFrame:
        """`base` and each term's share. A row sums to the prediction on the scale fitted."""
        outputs = Outputs.of(self.contents, explain=True)
        shares = predict_rows(self.contents, outputs, rows, options)[1:]
        return pl.DataFrame(dict(zip(self.contents.explainer.names(), shares, strict=True)))

    @python_entry
    def score(
        self, rows: Any, report: PathLike | None = None, **options: Unpack[TableKeywords]
    ) -> dict[str, Any]:
        """The object that `riata score --json` prints: the errors on new rows, and their drift."""
        return score_with(self, rows, table_options(options), report)

    def save(self, path: PathLike) -> None:
        """Write the model file, which is JSON."""
        write_model(path, self.contents, self.inputs)

    def report(self, path: PathLike) -> None:
        """Write a self-contained HTML report."""
        from riata.report.page.html import write_report

        write_report(path, self, self.inputs)

    @python_entry
    def to_sql(self, table: str = "data", dialect: str | None = None) -> str:
        """A SELECT of every column of `table`, or of schema.table, and `prediction`.

        Without a `dialect`, such as "postgres", it runs on both SQLite and DuckDB. It warns of any
        column that must be converted first.
        """
        from riata.sql.query import model_query

        query = model_query(self.contents, table, dialect)
        for note in query.notes:
            warnings.warn(note, stacklevel=3)
        return query.text

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the model file and the name `riata.load`, so later versions can open it.
        return load, (io.BytesIO(model_bytes(self.contents)),)

    def __repr__(self) -> str:
        summary = self.contents.summary
        error = summary["nested"] or summary["cv"]
        estimate = f", cross-validated RMSE {error['rmse']:.4g}" if error else ""
        return (
            f"<{summary['model']} of {summary['target']!r} on {summary['rows']:,} rows{estimate}>"
        )

    def _repr_html_(self) -> str:
        from riata.report.page.html import fragment

        return fragment(self)


class Comparison(Contest[Model]):
    """What `riata.compare` returns."""

    def report(self, path: PathLike) -> None:
        """Write a self-contained HTML report."""
        from riata.report.page.html import write_report

        write_report(path, self, self.best.inputs)

    def __repr__(self) -> str:
        return f"<comparison of {len(self.models)} models, won by {self.best!r}>"

    def _repr_html_(self) -> str:
        from riata.report.page.html import fragment

        return fragment(self)


def load(path: PathLike | BinaryIO) -> Model:
    """Read a model file, by its path or open in binary. It is plain data: nothing in it is run."""
    return Model(read_model(path))


load.__module__ = "riata"  # the name that pickles record
