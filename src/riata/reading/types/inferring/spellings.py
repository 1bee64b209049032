"""The ways in which a column's cells are spelled: what each could be, and how many there are."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import polars as pl

from riata.reading.source import Chunk
from riata.reading.types import cells, dates, numbers

EXAMPLES = 12
"""Distinct cells kept of each spelling: enough to tell a few codes from a measurement."""

NUMBERS = ("whole", ".", ",", ".?", ",?")
"""Tags of numbers. 'whole' reads the same under either decimal mark, '.' and ',' under that mark
only, and '.?' and ',?' (1.234 and 1,234) under both, differently."""

DATES = ("date", "dmy", "mdy", "date?", "ymd")
"""Tags of dates. 'date' reads the same with the day or the month first, 'dmy' and 'mdy' in that
order only, 'date?' in both, differently, and 'ymd' in neither. The other tags are 'clock',
'placeholder' and 'word'."""

KEY = ("tag", "suffix", "grouped", "alternative")
_DATE_LIKE = "[0-9][-/.:,T 年년].*[0-9]|[- ][0-9]{4}$|[0-9][A-Za-z]{3}[0-9]{4}|" + dates.PERIOD
_DURATION_LIKE = r"(?i)^pt?[0-9]|^[0-9.,]+ ?[dhm][a-z.,]* ?[0-9]"
_NUMBER_LIKE = f"[0-9\uff10-\uff19]|^- *{numbers.CURRENCY}$|^{numbers.CURRENCY} *-$"
_A_WORD = [  # how `classified` describes a cell that no parser reads
    pl.Series("tag", ["word"]),
    pl.Series("suffix", [""]),
    pl.Series("grouped", [False]),
    pl.Series("alternative", [""]),
    pl.Series("size", [None], pl.Float64),
    pl.Series("short_date", [None], pl.String),
]


@dataclass(frozen=True)
class Spelling:
    """Cells of one column that the parsers treat alike."""

    tag: str
    count: int
    chunk: Chunk  # of the first such cell
    row: int
    examples: list[str]  # the first comes first
    suffix: str = ""  # of a number, or a time's offset from UTC
    grouped: bool = False  # with thousands marks
    alternative: str = ""  # 'ymd' if a date may have its year first, 'date' if a number may be one
    # The least and the greatest size of numbers other than 0, with a doubtful mark as decimal.
    low: float | None = None
    high: float | None = None
    short_dates: frozenset[str] = frozenset()  # each date with a two-digit year, as 'a b c'

    @property
    def key(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in KEY)

    @property
    def place(self) -> str:
        return self.chunk.place(self.row)

    def __add__(self, later: "Spelling") -> "Spelling":
        sizes = [size for size in (self.low, self.high, later.low, later.high) if size]
        return replace(
            self,
            count=self.count + later.count,
            examples=list(dict.fromkeys(self.examples + later.examples))[:EXAMPLES],
            low=min(sizes, default=None),
            high=max(sizes, default=None),
            short_dates=self.short_dates | later.short_dates,
        )


def tagged(seen: Iterable[Spelling], tags: Collection[str | None]) -> list[Spelling]:
    return [spelling for spelling in seen if spelling.tag in tags]


def count(seen: Iterable[Spelling]) -> int:
    return sum(spelling.count for spelling in seen)


def examples(seen: Iterable[Spelling]) -> set[str]:
    """Distinct cells in lower case: all of them, if there are fewer than EXAMPLES."""
    return {cell.lower() for spelling in seen for cell in spelling.examples}


def classified(text: pl.Series, pattern: str) -> pl.DataFrame:
    """The fields of KEY for each cell, a number's `size` and any `short_date`.

    A parser sees only cells that might suit it, as most are words. `pattern` is --date-format.
    """
    found = {each.name: each.new_from_index(0, len(text)) for each in _A_WORD}

    def record(at: pl.Series, fields: pl.DataFrame) -> pl.Series:
        """Keep the fields of the cells that got a tag, and return the places of the others."""
        known = fields["tag"].is_not_null()
        for column in fields.filter(known) if known.any() else ():
            found[column.name].scatter(at.filter(known), column)
        return at.filter(~known)

    found["tag"] = found["tag"].set(cells.is_placeholder(text), "placeholder")
    found["tag"] = found["tag"].set(numbers.infinities(text).is_not_null(), "whole")
    at = text.str.contains(_NUMBER_LIKE).arg_true()
    if not len(at):
        return pl.DataFrame(found)
    has_colon = text[at].str.contains(":", literal=True)
    at, timed = at.filter(~has_colon), at.filter(has_colon)
    if len(at):
        others = record(at, _as_numbers(text[at]))
        like = text[others].str.contains(f"{_DURATION_LIKE}|(?-i){_DATE_LIKE}")
        at = at if pattern else others.filter(like)
    if len(timed) and not pattern:  # programs write most times so, and they parse quickly
        timed = record(
            timed,
            pl.select(tag=pl.when(dates.iso_times(text[timed]).is_not_null()).then(pl.lit("date"))),
        )
    at = pl.concat([at, timed]).sort()
    if len(at):
        at = record(at, _as_dates(text[at], pattern))
    if len(at):
        clock = pl.when(dates.hours(text[at]).is_not_null()).then(pl.lit("clock"))
        record(at, pl.select(tag=pl.when(found["tag"][at] == "word").then(clock)))
    return pl.DataFrame(found)


def _as_numbers(text: pl.Series) -> pl.DataFrame:
    parts = numbers.amounts(text)
    point, comma = pl.col("point"), pl.col("comma")
    digits, suffix = pl.col("digits"), pl.col("suffix")
    either = pl.when(digits.str.contains(",")).then(pl.lit(",?")).otherwise(pl.lit(".?"))
    marks = pl.when(point.is_null()).then(digits.str.contains("[.' ]"))
    size = pl.min_horizontal(point.abs(), comma.abs())
    is_period = (suffix != "") & pl.lit(text).str.contains(dates.PERIOD)
    parts = parts.with_columns(point=numbers.values(parts, "."), comma=numbers.values(parts, ","))
    return parts.select(
        tag=_compared(point, comma, ("whole", ".", ","), either),
        suffix=suffix,
        grouped=marks.otherwise(digits.str.contains("[,' ]")) & (point == comma).fill_null(True),
        alternative=pl.when(is_period).then(pl.lit("date")).otherwise(pl.lit("")),
        size=pl.when(size > 0).then(size),
    )


def _as_dates(text: pl.Series, pattern: str) -> pl.DataFrame:
    parts = dates.date_parts(text)

    def read(order: str) -> pl.Expr:
        return pl.lit(dates.assembled(text, parts, dates.DateStyle(order, pattern)))

    short = (pl.col("a").str.len_bytes() != 4) & (pl.col("c").str.len_bytes() <= 2)
    day_first = read("dmy")
    month_first = day_first if (parts["a"].str.len_bytes() == 4).all() else read("mdy")
    year_first = dates.could_be_year_first()
    if parts.select(year_first.any()).item():
        year_first &= read("ymd").is_not_null()
    tag = _compared(day_first, month_first, ("date", "dmy", "mdy"), pl.lit("date?"))
    offsets = {each: dates.offset_text(each) for each in parts["offset"].drop_nulls().unique()}
    return parts.select(
        tag=tag.fill_null(pl.when(year_first).then(pl.lit("ymd"))),
        suffix=pl.col("offset").replace_strict(offsets, default="", return_dtype=pl.String),
        grouped=pl.lit(False),
        alternative=pl.when(year_first).then(pl.lit("ymd")).otherwise(pl.lit("")),
        short_date=pl.when(short).then(pl.concat_str("a", "b", "c", separator=" ")),
    )


def _compared(
    first: pl.Expr, second: pl.Expr, tags: tuple[str, str, str], differing: pl.Expr
) -> pl.Expr:
    """The tag for two readings that agree, for only the first, the second, or that differ."""
    return (
        pl.when(first == second)
        .then(pl.lit(tags[0]))
        .when(first != second)
        .then(differing)
        .when(first.is_not_null())
        .then(pl.lit(tags[1]))
        .when(second.is_not_null())
        .then(pl.lit(tags[2]))
    )
