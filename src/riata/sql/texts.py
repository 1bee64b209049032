"""A text column of the database's table: its levels and its words, as `predict` finds them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase
from unicodedata import normalize

import polars as pl

from riata.reading.types.cells import FLAGS, MISSING, labels
from riata.reading.types.column_format import ColumnFormat
from riata.recipe.levels import UNFAMILIAR, LevelIndex
from riata.sql.dialect import SqlDialect, case, when
from riata.sql.steps import QuerySteps

_MANY_LABELS, _LABELS_A_BRANCH = 1_000, 40
_MOST_DEPTH, _PLACES_TRIED = 4, 60  # SQL Server nests CASE ten deep at most
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_SEPARATOR_GLOB = "[\t-/:-@[-`{-~]"
_SEPARATOR_REGEX = r"[\x01-/:-@\[-`{-~]"
_NO_BREAK = "\N{NO-BREAK SPACE}"


class TextCell:
    """`spellings` are the training cells that differed from their labels."""

    def __init__(
        self,
        sql: SqlDialect,
        steps: QuerySteps,
        column: str,
        form: ColumnFormat,
        spellings: Sequence[str],
    ) -> None:
        self._sql, self._steps, self.form, self._odd_spellings = sql, steps, form, spellings
        self._text = steps.shared(sql.text(column))
        usual = [each for each in MISSING if each != "NA" or not form.na_is_label]
        self._markers = [*usual, *form.na.splitlines()]

    def by_level(self, index: LevelIndex, values: Sequence[str]) -> str:
        other = values[UNFAMILIAR]
        codes, subject = self._spellings(index), self._text
        # Databases differ in which letters LOWER changes, so both outcomes are listed.
        lowered = {
            (lower, code)
            for text, code in codes.items()
            for lower in (text.lower(), text.translate(_ASCII_LOWER))
        }
        if len(dict(lowered)) == len(lowered):
            codes, subject = dict(sorted(lowered)), f"LOWER({subject})"
        own = {text: values[at] for text, at in codes.items() if values[at] != other}
        subject = self._steps.shared(f"COALESCE({subject}, '')")
        # Databases count the characters of other scripts in different ways.
        plain = {text: value for text, value in own.items() if text.isascii()}
        if len(plain) <= _MANY_LABELS:
            return self._listed(subject, own, other)
        rest = {text: value for text, value in own.items() if text not in plain}
        return f"COALESCE({self._branched(subject, plain)}, {self._listed(subject, rest, other)})"

    def _listed(self, subject: str, values: dict[str, str], otherwise: str = "NULL") -> str:
        quoted = {self._sql.string(text): value for text, value in values.items()}
        return case(subject, quoted, otherwise)

    def _branched(self, subject: str, values: dict[str, str], depth: int = _MOST_DEPTH) -> str:
        """A database tries a CASE's branches in turn, so one telling character goes first."""
        if len(values) <= _LABELS_A_BRANCH or not depth:
            return self._listed(subject, values)

        def sizes_squared(place: int) -> int:
            return sum(n * n for n in Counter(text[place : place + 1] for text in values).values())

        place = min(range(min(max(map(len, values)), _PLACES_TRIED)), key=sizes_squared)
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        for text, value in values.items():
            groups[text[place : place + 1].strip()][text] = value
        branches = {key: self._branched(subject, own, depth - 1) for key, own in groups.items()}
        blank = branches.pop("", "NULL")  # some databases take a space for '', and '' for NULL
        return self._listed(self._sql.piece(subject, place + 1, 1), branches, blank)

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
        missing = f"{self._text} IS NULL OR {sql.among(self._text, self._markers)}"
        return self._steps.shared(when({missing: "''"}, sql.joined("' '", text, "' '")))

    def _spellings(self, index: LevelIndex) -> dict[str, int]:
        """The code of each text that the database may hold for a level, or for a missing value."""
        codes = dict.fromkeys(self._markers, index.code(None))
        raw = pl.Series(self._odd_spellings, dtype=pl.String)
        read = labels(raw, self.form.na.splitlines(), na_is_label=self.form.na_is_label)
        codes |= {text: index.code(label) for text, label in zip(raw, read, strict=True)}
        levels = {level: code for code, level in enumerate(index.levels) if level is not None}
        codes |= levels
        for level, code in levels.items():
            for text in _typed_spellings(level):
                codes.setdefault(text, code)
        return codes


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
