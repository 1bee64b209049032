"""A linear model as one SELECT, in SQL that both SQLite and DuckDB run.

Numbers are read as numbers, dates as dates or ISO 8601 text, and a missing value as NULL or as
empty text. A number, a date or a boolean spelled some other way makes the prediction NULL.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from riata.arrays import Floats
from riata.errors import InputError
from riata.recipe.headroom import Headroom
from riata.recipe.levels import LevelIndex
from riata.recipe.recipe import Recipe
from riata.recipe.terms.number import Number

_NAME, _TEXT = '"', "'"
_TERMS_A_GROUP = 30  # both databases refuse expressions nested 1,000 deep
_BOOLEANS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], 1.0)
_BOOLEANS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n"], 0.0)

# Counting years from March puts the leap day last, so each month starts on a fixed day.
_MONTH_STARTS = dict(
    zip(
        [*range(3, 13), 1, 2],
        accumulate([0, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31]),
        strict=True,
    )
)
_EPOCH = 719_469  # the number of 1 January 1970, a Thursday, when 1 March of year 0 is day 1


def linear_sql(
    recipe: Recipe,
    intercept: float,
    coefs: Floats,
    *,
    table: str,
    log_cap: tuple[float, float] | None = None,
    headroom: Sequence[Headroom] = (),
) -> str:
    """A SELECT of every column of `table`, and `prediction`.

    With `log_cap`, the model is of a logarithm: its value is held in that range, then undone.
    """
    _check_expressible(recipe)
    writer, terms = _Writer(recipe), recipe.weighted(coefs).in_use.values()
    parts = [part for term, effects in terms for part in term.sql(writer, effects)]
    value = _sum([_number(intercept), *parts])
    if log_cap is not None:
        room = " + ".join(each.sql(writer) for each in headroom)
        value = f"EXP({_clamp(value, *log_cap, room)})"
    return f"SELECT *,\n  {value} AS prediction\nFROM {_quote(table, _NAME)} AS t"


def _check_expressible(recipe: Recipe) -> None:
    if recipe.missing == "knn":
        raise InputError(
            "SQL cannot express --missing knn, which fills from the nearest training rows. "
            "Fit again with --missing mean or --missing median."
        )
    spellings: dict[bytes, str] = {}
    for name in recipe.inputs:
        other = spellings.setdefault(name.encode().lower(), name)
        if other != name:
            raise InputError(
                f"SQL cannot tell the columns {other!r} and {name!r} apart, since it ignores "
                "case. Rename one, and fit again."
            )


class _Writer:
    def __init__(self, recipe: Recipe) -> None:
        self._numbers: dict[str, Number] = {term.source: term for term in recipe.numbers.terms}

    def literal(self, value: float) -> str:
        return _number(value)

    def number(self, source: str) -> str:
        kind = self._numbers[source].source_kind
        if kind == "number":
            # SQLite would silently cast "NA" to 0, and "1,200" to 1.
            numeric = f"LTRIM({_text(source)}, '0123456789+-.eE') = '' AND {_text(source)} <> ''"
            return f"CASE WHEN {numeric} THEN CAST({_column(source)} AS DOUBLE) END"
        if kind == "boolean":
            cases = ((_quote(word, _TEXT), _number(value)) for word, value in _BOOLEANS.items())
            return _case(f"LOWER({_text(source)})", cases, "NULL")
        return _if_iso(source, _days(source))

    def filled(self, source: str) -> str:
        term, value = self._numbers[source], self.number(source)
        value = _clamp(value, term.low, term.high) if term.is_held else value
        return self.if_missing(source, _number(term.fill), value)

    def if_missing(self, source: str, then: str, otherwise: str) -> str:
        return f"CASE WHEN COALESCE({_text(source)}, '') = '' THEN {then} ELSE {otherwise} END"

    def by_level(self, index: LevelIndex, values: Sequence[str]) -> str:
        name, other = index.source, values[-1]
        value_of = dict(zip(index.levels, values[:-1], strict=True))
        absent = value_of.pop(None, other)
        if index.part is not None:
            cases = [(str(level), value) for level, value in value_of.items()]
            value = _case(_calendar_part(name, index.part), cases, other)
            return self.if_missing(name, absent, _if_iso(name, value))
        # A database may hold the label 3 as the number 3.0, or the other way round.
        for label, value in list(value_of.items()):
            if whole := re.fullmatch(r"(-?\d+)(\.0)?", label):
                value_of.setdefault(whole[1] if whole[2] else f"{label}.0", value)
        cases = [(_quote(label, _TEXT), value) for label, value in value_of.items()]
        return self.if_missing(name, absent, _case(_text(name), cases, other))


def _calendar_part(name: str, part: str) -> str:
    if part == "weekday":
        return f"({_day_number(name)} + {(3 - _EPOCH) % 7}) % 7 + 1"
    return _digits(name, {"month": 6, "hour": 12}[part], 2)


def _days(name: str) -> str:
    """Days since 1970, with the time of day as a fraction."""
    seconds = (
        f"3600 * {_digits(name, 12, 2)} + 60 * {_digits(name, 15, 2)} + {_digits(name, 18, 9)}"
    )
    return f"({_day_number(name)} - {_EPOCH} + ({seconds}) / 86400)"


def _day_number(name: str) -> str:
    """By plain arithmetic, since the two databases share no date function."""
    month = _digits(name, 6, 2)
    year = f"({_digits(name, 1, 4)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    fourth, hundredth, four_hundredth = (f"({year} - {year} % {n}) / {n}" for n in (4, 100, 400))
    start = _case(month, ((str(number), str(day)) for number, day in _MONTH_STARTS.items()), "NULL")
    leap_days = f"{fourth} - {hundredth} + {four_hundredth}"
    return f"(365 * {year} + {leap_days} + {start} + {_digits(name, 9, 2)})"


def _digits(name: str, start: int, length: int) -> str:
    """A field of an ISO 8601 date, or 0 where the text ends before it."""
    return f"CAST('0' || SUBSTR({_text(name)}, {start}, {length}) AS DOUBLE)"


def _if_iso(name: str, value: str) -> str:
    return f"CASE WHEN {_text(name)} LIKE '____-__-__%' THEN {value} END"


def _case(subject: str, cases: Iterable[tuple[str, str]], otherwise: str) -> str:
    branches = " ".join(f"WHEN {label} THEN {value}" for label, value in cases)
    return f"CASE {subject} {branches} ELSE {otherwise} END"


def _clamp(value: str, low: float, high: float, room: str = "") -> str:
    # SQLite has no LEAST, and DuckDB no MIN of two values.
    floor, ceiling = _number(low), _number(high)
    if room:
        floor, ceiling = f"({floor} - ({room}))", f"({ceiling} + ({room}))"
    return (
        f"CASE WHEN {value} < {floor} THEN {floor} WHEN {value} > {ceiling} THEN {ceiling} "
        f"ELSE {value} END"
    )


def _sum(terms: list[str]) -> str:
    if len(terms) > _TERMS_A_GROUP:
        starts = range(0, len(terms), _TERMS_A_GROUP)
        return _sum([_sum(terms[start : start + _TERMS_A_GROUP]) for start in starts])
    return "(" + "\n  + ".join(terms) + ")"


def _text(name: str) -> str:
    return f"TRIM(CAST({_column(name)} AS VARCHAR))"


def _column(name: str) -> str:
    # Unqualified, SQLite would take the name of an absent column for a string.
    return f"t.{_quote(name, _NAME)}"


def _quote(text: str, mark: str) -> str:
    if not text or "\0" in text:
        raise InputError(f"SQL cannot express the name or label {text!r}. Choose another.")
    return mark + text.replace(mark, 2 * mark) + mark


def _number(value: float) -> str:
    # Without an exponent, DuckDB would read a decimal of fixed precision.
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"
