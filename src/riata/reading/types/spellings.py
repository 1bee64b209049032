"""A tally of how the cells of each column are spelled, which adds up over chunks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from riata.errors import InputError
from riata.reading.source import Chunk, shown
from riata.reading.types import cells
from riata.reading.types.column_format import spelled, stored_kind

EXAMPLES = 12
"""Distinct cells kept of each spelling: enough to tell a few codes from a measurement."""

_DATE_LIKE = "[0-9][-/.:,T 年년].*[0-9]|[- ][0-9]{4}$|[0-9][A-Za-z]{3}[0-9]{4}|^[A-Za-z]+-[0-9]{2}$"


@dataclass(frozen=True)
class Spelling:
    """Cells of one column that the parsers treat alike.

    Tags of numbers: 'whole' reads the same under either decimal mark, '.' and ',' under that
    mark only, and '.?' and ',?' (1.234 and 1,234) under both, differently. Tags of dates: 'date'
    reads the same in either order, 'dmy' and 'mdy' in that order only, and 'date?' in both,
    differently. The rest: 'clock', 'placeholder' and 'word'.
    """

    tag: str
    unit: str
    grouped: bool
    count: int
    chunk: Chunk  # of the first such cell
    row: int
    examples: list[str]  # the first comes first


@dataclass
class Tally:
    """For each column, the kinds that it is stored as and the spellings of its text."""

    stored: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    spellings: dict[str, dict[tuple[str, str, bool], Spelling]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def add(self, name: str, new: Spelling) -> None:
        key = (new.tag, new.unit, new.grouped)
        if old := self.spellings[name].get(key):
            examples = list(dict.fromkeys(old.examples + new.examples))[:EXAMPLES]
            new = Spelling(*key, old.count + new.count, old.chunk, old.row, examples)
        self.spellings[name][key] = new


def merged(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for one in tallies:
        for name, kinds in one.stored.items():
            total.stored[name] |= kinds
        for name, spellings in one.spellings.items():
            for spelling in spellings.values():
                total.add(name, spelling)
    return total


def tally(
    stored: pl.DataFrame,
    chunk: Chunk,
    *,
    labels: Collection[str],
    na: Sequence[str],
    pattern: str,
    spell_all: bool = False,
) -> Tally:
    """Tally one chunk. Columns known to be `labels` need only a dtype that can be read."""
    result = Tally()
    written = []
    for column, dtype in zip(stored.get_columns(), stored.dtypes, strict=True):
        kind = stored_kind(dtype)
        if kind == "other":
            raise InputError(
                f"{chunk.origin}: column {shown(column.name)} holds {dtype}, not numbers, dates "
                "or text. Leave it out with --drop."
            )
        result.stored[column.name].add(kind)
        if (kind == "written" or spell_all) and column.name not in labels:
            written.append(spelled(column))
    if not written or not stored.height:
        return result
    place = pl.col("place")
    distinct = (
        cells.labels(pl.concat(written), na)
        .to_frame("cell")
        .with_row_index("place")
        .drop_nulls()
        .group_by("cell", column=place // stored.height)
        .agg(place.min(), count=pl.len())
        .sort("place")
    )
    groups = (
        _tagged(distinct, pattern)
        .group_by("column", "tag", "unit", "grouped", maintain_order=True)
        .agg(pl.col("count").sum(), place.first() % stored.height, pl.col("cell").head(EXAMPLES))
        .sort("column", "place")
    )
    for index, tag, unit, grouped, count, row, examples in groups.iter_rows():
        result.add(written[index].name, Spelling(tag, unit, grouped, count, chunk, row, examples))
    return result


def _tagged(distinct: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """Add each cell's tag. A parser sees only cells that might suit it, as most are words."""
    text = distinct["cell"]
    tags = pl.repeat("word", len(text), eager=True)
    units = pl.repeat("", len(text), eager=True)
    grouped = pl.repeat(False, len(text), eager=True)
    tags = tags.set(cells.is_placeholder(text), "placeholder")
    tags = tags.set(cells.infinities(text).is_not_null(), "whole")

    at = text.str.contains(
        f"[0-9\uff10-\uff19]|^- *{cells.CURRENCY}$|^{cells.CURRENCY} *-$"
    ).arg_true()
    timed = text[at].str.contains(":", literal=True)
    at, later = at.filter(~timed), at.filter(timed)
    if len(at):
        parts = cells.amounts(text[at])
        point, comma = cells.numbers(parts, "."), cells.numbers(parts, ",")
        digits = pl.lit(parts["digits"])
        either = pl.when(digits.str.contains(",")).then(pl.lit(",?")).otherwise(pl.lit(".?"))
        found = _compared(point, comma, ("whole", ".", ","), either)
        marks = pl.when(point.is_null()).then(digits.str.contains("[.' ]"))
        tags.scatter(at, found.fill_null(tags[at]))
        units.scatter(at, parts["unit"].set(found.is_null(), "").fill_null(""))
        in_groups = marks.otherwise(digits.str.contains("[,' ]")) & ~found.str.ends_with("?")
        grouped.scatter(at, pl.select(in_groups.fill_null(False)).to_series())
        if not pattern:
            at = at.filter(found.is_null() & text[at].str.contains(_DATE_LIKE))
    at = pl.concat([at, later]).sort()
    if len(at):
        first = second = cells.dates(text[at], True, pattern)
        if not text[at].str.contains("^[0-9]{4}").all():
            second = cells.dates(text[at], False, pattern)
        found = _compared(first, second, ("date", "dmy", "mdy"), pl.lit("date?"))
        if found.has_nulls():
            found = found.set(found.is_null() & cells.hours(text[at]).is_not_null(), "clock")
        tags.scatter(at, found.fill_null(tags[at]))
    return distinct.with_columns(tag=tags, unit=units, grouped=grouped)


def _compared(
    first: pl.Series, second: pl.Series, tags: tuple[str, str, str], differing: pl.Expr
) -> pl.Series:
    """The tag for two readings that agree, for only the first, the second, or that differ."""
    return pl.select(
        pl.when(first == second)
        .then(pl.lit(tags[0]))
        .when(first != second)
        .then(differing)
        .when(first.is_not_null())
        .then(pl.lit(tags[1]))
        .when(second.is_not_null())
        .then(pl.lit(tags[2]))
    ).to_series()
