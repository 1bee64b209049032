"""A column of numbers, booleans or dates in the database's table, read as `predict` would."""

import re
from collections.abc import Sequence
from functools import cached_property

from riata.reading.types.cells import FLAGS
from riata.reading.types.column_format import CLOCK, ColumnFormat
from riata.reading.types.numbers import plain_value
from riata.recipe.levels import UNFAMILIAR, LevelIndex
from riata.sql import numbers
from riata.sql.dates import DateCell
from riata.sql.dialect import SqlDialect, case, literal, when
from riata.sql.steps import QuerySteps

_MISSING_WITH_DIGITS = ("#DIV/0!", "0000-00-00", "0000-00-00 00:00:00")
_NUMERIC_TYPES = ("integer", "real", "DOUBLE", "BIGINT", "INTEGER")  # SQLite's, then DuckDB's


class ValueCell:
    """`shapes` are those of the training cells, with 1 for every digit."""

    def __init__(
        self,
        sql: SqlDialect,
        steps: QuerySteps,
        column: str,
        form: ColumnFormat,
        shapes: Sequence[str],
    ) -> None:
        self._sql, self._steps, self._column, self.form = sql, steps, column, form
        self._shapes = [re.sub(r"\s", " ", shape).strip() for shape in shapes]
        text = sql.text(column)
        if blanks := {each: " " for each in sorted({*"".join(shapes)} - {" "}) if each.isspace()}:
            text = sql.write("TRIM({0})", sql.replaced(text, blanks))
        self._text = text = steps.shared(text)
        if form.na:
            self._text = steps.shared(when({sql.among(text, form.na.splitlines()): "NULL"}, text))

    @property
    def is_time(self) -> bool:
        typed = any(re.fullmatch(r"\d\d:\d\d:\d\d", shape) for shape in self._shapes)
        return self.form.kind == "number" and (
            self.form.unit == CLOCK or (typed and not self.form.lenient)
        )

    @cached_property
    def number(self) -> str:
        """As `Columns.numbers` has it, with NULL for a cell that is missing or `unreadable`."""
        sql, form = self._sql, self.form
        if form.kind == "boolean":
            lower = self._steps.shared(f"LOWER({self._text})")
            words = {flag: [word for word in FLAGS if FLAGS[word] == flag] for flag in (1, 0)}
            value = when({sql.among(lower, own): str(flag) for flag, own in words.items()})
        else:
            value = self.date.days if form.kind == "date" else self._amount()
        # The marker -200 also stands for -200.0.
        markers = [plain_value(each) for each in form.na.splitlines() if form.kind == "number"]
        for marker in markers:
            value = value if marker is None else f"NULLIF({value}, {literal(marker)})"
        return self._steps.shared(value)

    @cached_property
    def date(self) -> DateCell:
        return DateCell(self._sql, self._steps, self._text, self.form, self._shapes)

    @property
    def unreadable(self) -> str | None:
        """A condition for a cell with digits that make no value, where those are not missing."""
        if self.form.lenient or self.form.kind == "boolean":
            return None
        markers = _MISSING_WITH_DIGITS[: 1 if self.form.kind == "number" else None]
        unread = self.is_missing if self.form.kind == "date" else f"{self._amount()} IS NULL"
        sql, text = self._sql, self._text
        return f"{unread} AND {sql.has_digit(text)} AND NOT {sql.among(text, markers)}"

    @property
    def is_missing(self) -> str:
        return f"NOT {self.date.is_valid}" if self.form.kind == "date" else f"{self.number} IS NULL"

    def by_level(self, index: LevelIndex, values: Sequence[str]) -> str:
        """By a calendar part of the date."""
        levels = zip(index.levels, values, strict=False)
        own = {str(level): value for level, value in levels if level is not None}
        value = case(self.date.part(str(index.part)), own, values[UNFAMILIAR])
        return when({self.is_missing: values[index.code(None)]}, value)

    def _amount(self) -> str:
        sql, steps, text, form = self._sql, self._steps, self._text, self.form
        value = numbers.plain_number(sql, text)
        if self.is_time:
            value = numbers.hours(sql, steps, text)
        elif not numbers.is_plain(form, self._shapes):
            written = numbers.amount(sql, steps, text, form, self._shapes)
            is_text = sql.is_text(self._column)
            value = when({is_text: written}, value) if is_text else written
        if sql.name in (None, "sqlite", "duckdb"):
            # Text is slow to parse, and SQLite's keeps only 15 digits of a number.
            typed = sql.real(self._column)
            is_typed = f"TYPEOF({self._column}) IN {_NUMERIC_TYPES}"
            value = when({is_typed: when({f"ABS({typed}) < 1e308": typed})}, value)
        return steps.shared(value)


def mistakable_for_typed(form: ColumnFormat) -> bool:
    """Whether a typed number, such as 1.234, would mean something else as this column's text."""
    return form.needs_unit or (form.decimal == "," and form.grouped)
