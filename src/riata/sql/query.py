"""A linear model as one SELECT of every column of a table, and `prediction`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from riata.errors import InputError
from riata.model.model_file import Contents
from riata.model.predictor import Linear, Predictor
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.dates import OFFSET
from riata.reading.types.written import Written
from riata.recipe.levels import LevelIndex
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import LARGEST_LOGARITHM, Logarithm, Logit, LogLink, TargetScale
from riata.sql.cells import ValueCell
from riata.sql.checking import conversion_note, first_misreading, local_time_note
from riata.sql.dialect import SqlDialect, clamped, literal, when
from riata.sql.steps import QuerySteps
from riata.sql.texts import TextCell
from riata.wording import shown

_TERMS_A_GROUP = 30  # SQLite and DuckDB refuse expressions nested 1,000 deep
_PADDED = r"^[\s\pZ]*{}[\s\pZ]*$"


class Query(NamedTuple):
    text: str
    notes: list[str]  # the columns to convert first, which the text opens with as comments


def model_query(contents: Contents, table: str, dialect: str | None) -> Query:
    if not isinstance(contents.predictor.core, Linear):
        raise InputError(
            f"SQL export is for linear models, and this is --model "
            f"{contents.summary['model']}. Fit a linear one, or use riata predict."
        )
    return linear_query(contents.predictor, contents.formats, contents.written, table, dialect)


def linear_query(
    predictor: Predictor,
    formats: Mapping[str, ColumnFormat],
    written: Mapping[str, Written],
    table: str = "data",
    dialect: str | None = None,
) -> Query:
    """It reads only the columns that have a weight. A cell that it cannot read makes a NULL."""
    sql, recipe, model = SqlDialect(dialect), predictor.recipe, predictor.weighted
    assert model is not None
    if recipe.missing == "knn":
        raise InputError(
            "SQL cannot express --missing knn, which fills from the nearest training rows. "
            "Fit again with --missing mean or --missing median."
        )
    writer = _TableWriter(sql, recipe, formats, written)
    terms = model.in_use.values()
    parts = [part for term, effects in terms for part in term.sql(writer, effects)]
    value = _sum([sql.real(literal(model.intercept)), *parts, *writer.guards()])
    prediction = _restored(sql, writer, predictor.scale, writer.shared(value))
    query = writer.steps.select(prediction, sql.table(table))
    return Query("".join(f"-- {note}\n" for note in writer.notes) + query, writer.notes)


class _TableWriter:
    """The `SqlWriter` that terms are given."""

    def __init__(
        self,
        sql: SqlDialect,
        recipe: Recipe,
        formats: Mapping[str, ColumnFormat],
        written: Mapping[str, Written],
    ) -> None:
        self._sql, self._formats, self._written = sql, formats, written
        self._numbers = {term.source: term for term in recipe.numbers.terms}
        self._cells: dict[str, ValueCell] = {}
        self._text = cache(self._text_cell)
        self._headers: dict[bytes, str] = {}
        self._slips = {term.source: term.index.respelled for term in recipe.categories}
        self._misreading = cache(first_misreading)
        self.steps = QuerySteps(sql)
        self.notes: list[str] = []

    def literal(self, value: float) -> str:
        return literal(value)

    def shared(self, expression: str) -> str:
        return self.steps.shared(expression)

    def number(self, source: str) -> str:
        return self._cell(source).number

    def filled(self, source: str) -> str:
        term, value = self._numbers[source], self.number(source)
        if term.is_held:
            value = clamped(value, literal(term.low), literal(term.high))
        return self.shared(f"COALESCE({value}, {literal(term.fill)})")

    def if_missing(self, source: str, then: str, otherwise: str) -> str:
        return when({self._cell(source).is_missing: then}, otherwise)

    def by_level(self, index: LevelIndex, values: Sequence[str]) -> str:
        cell = self._text(index.source) if index.part is None else self._cell(index.source)
        return cell.by_level(index, values)

    def has_word(self, source: str, word: str) -> str:
        return self._text(source).has_word(word)

    def guards(self) -> list[str]:
        """For each column read so far, NULL where its cell cannot be read and otherwise 0."""
        faults = filter(None, (cell.unreadable for cell in self._cells.values()))
        return [when({fault: "NULL"}, "0") for fault in faults]

    def _text_cell(self, source: str) -> TextCell:
        written = self._written.get(source, Written())
        column, spellings = self._column(written.header or source), self._slips.get(source, ())
        return TextCell(
            self._sql, self.steps, column, self._formats[source], (*written.cells, *spellings)
        )

    def _cell(self, source: str) -> ValueCell:
        if source not in self._cells:
            form, written = self._formats[source], self._written.get(source, Written())
            if misreading := self._misreading(self._sql, form, written.cells):
                self.notes.append(conversion_note(source, form, misreading.cell))
                # Such a cell must come out as unreadable: neither missing nor another value.
                form = replace(form, lenient=False)
                if misreading.gives_a_value:
                    form = ColumnFormat(form.kind, na=form.na, zone=form.zone)
                    written = replace(written, cells=())
            elif form.kind == "date" and re.fullmatch(OFFSET, form.zone):
                self.notes.append(local_time_note(source))
            column = self._column(written.header or source)
            self._cells[source] = ValueCell(self._sql, self.steps, column, form, written.cells)
        return self._cells[source]

    def _column(self, header: str) -> str:
        other = self._headers.setdefault(header.encode().lower(), header)
        if other != header and self._sql.name != "postgres":
            raise InputError(
                f"SQL cannot tell the columns {shown(other)} and {shown(header)} apart, since it "
                "ignores case. Rename one, and fit again."
            )
        if self._sql.name == "duckdb" and header != header.strip():
            # DuckDB trims the names of a CSV file, but not those of any other table.
            name = re.sub(r"[^\w\s\x80-\U0010ffff]", r"\\\g<0>", header.strip())
            return self.steps.column(f"COLUMNS({self._sql.string(_PADDED.format(name))})")
        # Unqualified, SQLite would take the name of an absent column for a string.
        return f"t.{self._sql.identifier(header)}"


def _restored(sql: SqlDialect, writer: _TableWriter, scale: TargetScale, value: str) -> str:
    """As `TargetScale.restore`."""

    def exp(power: str) -> str:
        """In PostgreSQL, a result too large or too small for a float is an error."""
        most = literal(LARGEST_LOGARITHM)
        return sql.write("EXP({0})", clamped(power, f"-{most}", most))

    if isinstance(scale, Logarithm):
        low, high = map(literal, scale.bounds)
        if scale.headroom:
            room = writer.shared(_sum([each.sql(writer) for each in scale.headroom]))
            most = literal(LARGEST_LOGARITHM - scale.bounds[1])
            room = writer.shared(when({f"{room} > {most}": most}, room))
            low, high = f"({low} - {room})", f"({high} + {room})"
        held = writer.shared(clamped(value, low, high))
        return f"{literal(scale.correction)} * {exp(held)}"
    if isinstance(scale, Logit):
        return f"1 / (1 + {exp(writer.shared(f'(0 - {value})'))})"
    if isinstance(scale, LogLink):
        exposure = "" if scale.exposure is None else f" * {writer.number(scale.exposure)}"
        return exp(value) + exposure
    return value


def _sum(terms: list[str]) -> str:
    if len(terms) > _TERMS_A_GROUP:
        starts = range(0, len(terms), _TERMS_A_GROUP)
        return _sum([_sum(terms[start : start + _TERMS_A_GROUP]) for start in starts])
    return "(" + "\n  + ".join(terms) + ")"
