"""One column of the database's table, read as `predict` would read it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase
from unicodedata import normalize

import polars as pl

from riata.reading.types.cells import FLAGS, MISSING, labels
from riata.reading.types.column_format import CLOCK, ColumnFormat
from riata.reading.types.numbers import plain_value
from riata.recipe.levels import UNFAMILIAR, LevelIndex
from riata.sql import numbers
from riata.sql.dates import DateCell
from riata.sql.dialect import SqlDialect, case, literal
from riata.sql.steps import QuerySteps

_MISSING_WITH_DIGITS = ("#DIV/0!", "0000-00-00", "0000-00-00 00:00:00")
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_SEPARATOR_GLOB = "[\t-/:-@[-`{-~]"
_SEPARATOR_REGEX = r"[\x01-/:-@\[-`{-~]"
_NUMERIC_TYPES = ("integer", "real", "DOUBLE", "BIGINT", "INTEGER")  # SQLite's, then DuckDB's
_NO_BREAK = "\N{NO-BREAK SPACE}"


class Cell:
    """`written` holds the odd spellings of a text's labels, or the shapes of any other cells."""

    def __init__(
        self,
        sql: SqlDialect,
        steps: QuerySteps,
        column: str,
        form: ColumnFormat,
        written: Sequence[str],
    ) -> None:
        self._sql, self._steps, self._column, self.form = sql, steps, column, form
        self._written, text = written, sql.text(column)
        if form.kind != "text":
            blanks = {each: " " for each in sorted({*"".join(written)} - {" "}) if each.isspace()}
            text = sql.write("TRIM({0})", sql.replaced(text, blanks)) if blanks else text
            self._written = [re.sub(r"\s", " ", shape).strip() for shape in written]
        self._text = text = steps.shared(text)
        if form.na and form.kind != "text":
            self._text = steps.shared(case("", {self._among(form.na.splitlines()): "NULL"}, text))

    @property
    def is_time(self) -> bool:
        typed = any(re.fullmatch(r"\d\d:\d\d:\d\d", shape) for shape in self._written)
        return self.form.kind == "number" and (
            self.form.unit == CLOCK or (typed and not self.form.lenient)
        )

    @cached_property
    def number(self) -> str:
        """As `Columns.numbers` has it, with NULL for a cell that is missing or `unreadable`."""
        sql, form = self._sql, self.form
        if form.kind == "boolean":
            lower = self._steps.shared(f"LOWER({self._text})")
            words = (", ".join(sql.string(w) for w in FLAGS if FLAGS[w] == flag) for flag in (1, 0))
            value = "CASE WHEN {0} IN ({1}) THEN 1 WHEN {0} IN ({2}) THEN 0 END".format(
                lower, *words
            )
        else:
            value = self.date.days if form.kind == "date" else self._amount()
        # The marker -200 also stands for -200.0.
        markers = [plain_value(each) for each in form.na.splitlines() if form.kind == "number"]
        for marker in markers:
            value = value if marker is None else f"NULLIF({value}, {literal(marker)})"
        return self._steps.shared(value)

    @cached_property
    def date(self) -> DateCell:
        return DateCell(self._sql, self._steps, self._text, self.form, self._written)

    @property
    def unreadable(self) -> str | None:
        """A condition for a cell with digits that make no value, where those are not missing."""
        if self.form.lenient or self.form.kind in ("text", "boolean"):
            return None
        markers = _MISSING_WITH_DIGITS[: 1 if self.form.kind == "number" else None]
        unread = self.is_missing if self.form.kind == "date" else f"{self._amount()} IS NULL"
        return f"{unread} AND {self._sql.has_digit(self._text)} AND NOT {self._among(markers)}"

    @property
    def is_missing(self) -> str:
        if self.form.kind == "text":
            return f"({self._text} IS NULL OR {self._among(self._markers)})"
        return f"NOT {self.date.is_valid}" if self.form.kind == "date" else f"{self.number} IS NULL"

    def by_level(self, index: LevelIndex, values: Sequence[str]) -> str:
        other, absent = values[UNFAMILIAR], values[index.code(None)]
        if index.part is not None:
            levels = zip(index.levels, values, strict=False)
            own = {str(level): value for level, value in levels if level is not None}
            return case("", {self.is_missing: absent}, case(self.date.part(index.part), own, other))
        codes, subject = self._spellings(index), self._text
        # Databases differ in which letters LOWER changes, so both outcomes are listed.
        lowered = {
            (lower, code)
            for text, code in codes.items()
            for lower in (text.lower(), text.translate(_ASCII_LOWER))
        }
        if len(dict(lowered)) == len(lowered):
            codes, subject = dict(sorted(lowered)), f"LOWER({subject})"
        own = {
            self._sql.string(text): values[at] for text, at in codes.items() if values[at] != other
        }
        return case(self._steps.shared(f"COALESCE({subject}, '')"), own, other)

    def has_word(self, word: str) -> str:
        sql, tests = self._sql, []
        for spelling in dict.fromkeys([word, normalize("NFD", word)]):
            # SQLite lowers only ASCII letters, as does PostgreSQL in some locales.
            wide = (letter for letter in spelling if not letter.isascii())
            capitals = {
                each.upper(): each for each in wide if each.upper().lower() == each != each.upper()
            }
            subject = sql.replaced(self._spaced, capitals)
            if sql.has_regex:
                tests.append(f"{subject} LIKE {sql.string(f'% {spelling} %')}")
            else:
                pattern = f"*{_SEPARATOR_GLOB}{spelling}{_SEPARATOR_GLOB}*"
                tests.append(f"{subject} GLOB {sql.string(pattern)}")
        return f"({' OR '.join(tests)})"

    @cached_property
    def _spaced(self) -> str:
        """The text in lower case, with a separator before and after every word."""
        sql = self._sql
        text = sql.replaced(f"LOWER({self._text})", {_NO_BREAK: " "})
        if sql.has_regex:
            text = sql.write(
                "REGEXP_REPLACE({0}, {1}, ' ', 'g')", text, sql.string(_SEPARATOR_REGEX)
            )
        return self._steps.shared(case("", {self.is_missing: "''"}, sql.joined("' '", text, "' '")))

    @property
    def _markers(self) -> list[str]:
        usual = [each for each in MISSING if each != "NA" or not self.form.na_is_label]
        return [*usual, *self.form.na.splitlines()]

    def _among(self, texts: Sequence[str]) -> str:
        return f"{self._text} IN ({', '.join(map(self._sql.string, texts))})"

    def _amount(self) -> str:
        sql, steps, text, form = self._sql, self._steps, self._text, self.form
        value = numbers.plain_number(sql, text)
        if self.is_time:
            value = numbers.hours(sql, steps, text)
        elif not numbers.is_plain(form, self._written):
            written = numbers.amount(sql, steps, text, form, self._written)
            is_text = sql.is_text(self._column)
            value = case("", {is_text: written}, value) if is_text else written
        if sql.name in (None, "sqlite", "duckdb"):
            # Text is slow to parse, and SQLite's keeps only 15 digits of a number.
            typed = sql.real(self._column)
            is_typed = f"TYPEOF({self._column}) IN {_NUMERIC_TYPES}"
            value = case("", {is_typed: case("", {f"ABS({typed}) < 1e308": typed})}, value)
        return steps.shared(value)

    def _spellings(self, index: LevelIndex) -> dict[str, int]:
        """The code of each text that the database may hold for a level, or for a missing value."""
        codes = dict.fromkeys(self._markers, index.code(None))
        raw = pl.Series(self._written, dtype=pl.String)
        read = labels(raw, self.form.na.splitlines(), na_is_label=self.form.na_is_label)
        codes |= {text: index.code(label) for text, label in zip(raw, read, strict=True)}
        levels = {level: code for code, level in enumerate(index.levels) if level is not None}
        codes |= levels
        for level, code in levels.items():
            for text in _typed_spellings(level):
                codes.setdefault(text, code)
        return codes


def mistakable_for_typed(form: ColumnFormat) -> bool:
    """Whether a typed number, such as 1.234, would mean something else as this column's text."""
    return form.needs_unit or (form.decimal == "," and form.grouped)


def _typed_spellings(label: str) -> list[str]:
    """What becomes of a label such as 02134, 1.50 or True in a column that has a type."""
    with suppress(ValueError):
        if re.fullmatch(r"[-+]?[0-9.]{1,15}", label):
            text = repr(float(label))
            return [text, text.removesuffix(".0")]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", label):
        return [f"{label} 00:00:00"]
    truth = FLAGS.get(label.lower())
    return [] if truth is None else [str(truth).lower(), str(int(truth))]
