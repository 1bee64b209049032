"""A tally of how each column is stored and spelled, which adds up over chunks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from riata.reading.source import Chunk
from riata.reading.types import cells
from riata.reading.types.column_format import spelled, stored_kind
from riata.reading.types.dates import RECENT_SERIALS, SERIALS, digits_pattern, is_name_of_dates
from riata.reading.types.inferring.second_header import refuse_second_header
from riata.reading.types.inferring.spellings import EXAMPLES, KEY, Spelling, classified
from riata.reading.types.written import WrittenCells

_LONG_COLUMN, _GLANCE = 10_000, 500  # rows
_FREE_TEXT_SHARE = 0.9


@dataclass
class Tally:
    """By column: the kinds that it is stored as, the spellings of its text, and other signs."""

    stored: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    spellings: dict[str, dict[object, Spelling]] = field(default_factory=lambda: defaultdict(dict))
    zones: dict[str, str] = field(default_factory=dict)  # of typed times
    with_na: set[str] = field(default_factory=set)  # columns of text with the cell NA
    with_serials: set[str] = field(default_factory=set)  # typed numbers that may be dates
    with_blanks: set[str] = field(default_factory=set)
    # Under the name of a date: each chunk's `dates.digits_pattern`.
    digit_patterns: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    written: WrittenCells = field(default_factory=WrittenCells)

    def add(self, name: str, new: Spelling) -> None:
        old = self.spellings[name].get(new.key)
        self.spellings[name][new.key] = old + new if old else new

    def seen(self, name: str) -> list[Spelling]:
        return list(self.spellings[name].values())


def merged(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for one in tallies:
        for name, kinds in one.stored.items():
            total.stored[name] |= kinds
        for name, spellings in one.spellings.items():
            for spelling in spellings.values():
                total.add(name, spelling)
        for name, patterns in one.digit_patterns.items():
            total.digit_patterns[name] |= patterns
        total.zones = one.zones | total.zones
        total.with_na |= one.with_na
        total.with_serials |= one.with_serials
        total.with_blanks |= one.with_blanks
        total.written.update(one.written)
    return total


@dataclass(frozen=True)
class Tallier:
    """Tallies the chunks of one table."""

    labels: Collection[str]  # columns that are known to be text, whose spellings do not matter
    na: Sequence[str]
    patterns: Mapping[str, str]  # of dates, by column
    percentages: Collection[str]  # in training; of such a column that is typed, only sizes matter
    training: bool
    seeks_serials: bool
    spells_all: bool = False  # typed columns too are judged as text

    def __call__(self, stored: pl.DataFrame, chunk: Chunk) -> Tally:
        result = Tally(written=WrittenCells.of(stored, self.na)) if self.training else Tally()
        by_pattern = defaultdict(list)
        firsts = stored.row(0) if self.seeks_serials and stored.height else [None] * stored.width
        for column, dtype, first in zip(stored.get_columns(), stored.dtypes, firsts, strict=True):
            name, kind = column.name, stored_kind(dtype)
            result.stored[name].add(kind)
            if kind == "written":
                result.with_na.update([name] * (column == "NA").any())
                result.with_blanks.update([name] * (column.has_nulls() or (column == "").any()))
            elif self.seeks_serials and dtype == pl.Float64 and _could_be_serials(column, first):
                result.with_serials.add(name)
            elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
                result.zones[name] = dtype.time_zone
            if name in self.labels or kind == "nested":
                continue
            if kind in ("number", "written") and self.may_find_dates_in(name):
                result.digit_patterns[name].update(_digit_patterns(column))
            if name in self.percentages and dtype.is_numeric():
                result.add(name, _by_size(column, chunk))
            elif kind == "written" or self.spells_all:
                text, pattern = spelled(column), self.patterns.get(name, "")
                if words := _as_free_text(text, chunk, self.na, pattern):
                    result.add(name, words)
                else:
                    by_pattern[pattern].append(text)
        for pattern, texts in by_pattern.items() if stored.height else ():
            distinct = _distinct_cells(texts, self.na, pattern)
            if not self.spells_all:
                refuse_second_header(stored, distinct, chunk)
            for index, spelling in _spellings(distinct, chunk):
                result.add(texts[index].name, spelling)
        return result

    def may_find_dates_in(self, name: str) -> bool:
        """Whether numbers such as 20240314 in this column would be taken for dates."""
        return self.training and name not in self.patterns and is_name_of_dates(name)


def _distinct_cells(texts: Sequence[pl.Series], na: Sequence[str], pattern: str) -> pl.DataFrame:
    """Each different `cell` of each `column`, classified, with its `count` and first `row`."""
    place, height = pl.col("place"), len(texts[0])
    distinct = (
        cells.labels(pl.concat(texts), na)
        .to_frame("cell")
        .with_row_index("place")
        .drop_nulls()
        .group_by("cell", column=place // height)
        .agg(place.min(), count=pl.len())
        .sort("place")
    )
    return distinct.hstack(classified(distinct["cell"], pattern)).with_columns(row=place % height)


def _spellings(distinct: pl.DataFrame, chunk: Chunk) -> Iterator[tuple[int, Spelling]]:
    """Each spelling, after the position of its column."""
    groups = distinct.group_by("column", *KEY, maintain_order=True).agg(
        pl.col("count").sum(),
        pl.col("row").first(),
        examples=pl.col("cell").head(EXAMPLES),
        low=pl.col("size").min(),
        high=pl.col("size").max(),
        short_dates=pl.col("short_date").drop_nulls().unique(),
    )
    for fields in groups.iter_rows(named=True):
        fields["short_dates"] = frozenset(fields["short_dates"])
        yield fields.pop("column"), Spelling(chunk=chunk, **fields)


def _as_free_text(
    text: pl.Series, chunk: Chunk, na: Sequence[str], pattern: str
) -> Spelling | None:
    """All the cells of a long column as words, if nearly all of a sample are different words.

    Such are ids, names and comments, in which the parsers would look for numbers and dates in vain.
    """
    if len(text) < _LONG_COLUMN:
        return None
    step = len(text) // _GLANCE
    if 2 * (sample := text.gather_every(step)).n_unique() < _GLANCE:
        return None
    sample = cells.labels(sample, na)
    words = (sample.is_not_null() & (classified(sample, pattern)["tag"] == "word")).arg_true()
    if len(words) <= _FREE_TEXT_SHARE * sample.count():
        return None
    examples = sample[words].unique(maintain_order=True).head(EXAMPLES).to_list()
    count = len(text) * sample.count() // len(sample)
    return Spelling("word", count, chunk, words[0] * step, examples)


def _digit_patterns(column: pl.Series) -> list[str]:
    """The `digits_pattern` of a chunk's cells, unless they are all missing or words."""
    if column.dtype == pl.String:
        column = column.filter(column.str.contains("[1-9]")).str.strip_chars()
    elif column.dtype.is_temporal():
        return [""]
    numbers = column.drop_nulls().cast(pl.Float64, strict=False).drop_nans()
    if numbers.has_nulls():  # some dates are written in another way
        return [""]
    return [digits_pattern(column.name, numbers)] if len(numbers) else []


def _could_be_serials(column: pl.Series, first: float | None) -> bool:
    """Whether these may be a spreadsheet's dates. The `first` cell rules out most columns."""
    if first is not None and not SERIALS[0] <= first <= SERIALS[1]:
        return False
    ends = SERIALS if is_name_of_dates(column.name) else RECENT_SERIALS
    return bool(column.count()) and column.is_between(*ends).all()


def _by_size(column: pl.Series, chunk: Chunk) -> Spelling:
    sizes = column.cast(pl.Float64).fill_nan(None).abs()
    row = sizes.arg_max() or 0
    high = sizes[row] or None if len(sizes) else None
    return Spelling("whole", len(sizes), chunk, row, [str(high)], low=high, high=high)
