"""Typing a table's columns: tally how their cells are spelled, decide their formats, convert."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from riata.reading.small_files import joined_chunks
from riata.reading.source import Chunk, Reading, Source
from riata.reading.types import dates
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.conversion import convert
from riata.reading.types.inferring.table_formats import decide_formats
from riata.reading.types.inferring.tally import Tallier, Tally, merged
from riata.reading.types.parts import ChunkRows, Part, StreamedPart, TypedColumns, sliced

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def read_columns(
    sources: Sequence[Source],
    names: Sequence[str],
    *,
    reading: Reading,
    as_text: Collection[str],
    trained: Mapping[str, ColumnFormat],
    part_bytes: int,
    streamed: bool,
    mapper: Mapper = map,
) -> TypedColumns:
    """Type some columns, with the work on each chunk done by `mapper`."""
    chunks = list(joined_chunks(sources, part_bytes))
    trained = {name: trained[name] for name in names if name in trained}
    learned_formats = set(trained.values())
    na = sorted(
        {*reading.na, *(marker for form in learned_formats for marker in form.na.splitlines())}
    )
    patterns = {name: form.pattern for name, form in trained.items() if form.pattern}
    if reading.date_format:
        patterns = dict.fromkeys(names, reading.date_format)
    labels = {*as_text, *(name for name, form in trained.items() if form.kind == "text")}
    # Where training had decimal commas, 1.234 needs judging unless this file has them too.
    doubtful = None if all(source.decimal == "," for source in sources) else ","
    # These columns stay text until their formats are decided, however plain their numbers look.
    verbatim = labels | {
        name
        for name, form in trained.items()
        if form.kind != "number" or form.decimal == doubtful or form.lenient
    }
    percentages = {name for name, form in trained.items() if form.unit == "%"}
    seeks_serials = sources[0].laid_out and not trained  # other sources keep their dates' type
    count = Tallier(labels, na, patterns, percentages, not trained, seeks_serials)
    stored: dict[int, pl.DataFrame] = {}  # the cells of each chunk, unless they are streamed

    def hold_and_count(index: int) -> Tally:
        stored[index] = chunks[index].cells(names, verbatim)
        return count(stored[index], chunks[index])

    if streamed:
        total = _tally_streamed(chunks, names, verbatim, labels & trained.keys(), count, mapper)
    else:
        total = merged(mapper(hold_and_count, range(len(chunks))))
    digit_dates = {
        name: found.pop() for name, found in total.digit_patterns.items() if len(found) == 1
    }
    patterns = patterns | {name: pattern for name, pattern in digit_dates.items() if pattern}
    serials = set(filter(dates.is_name_of_dates, total.with_serials))
    # A column that is plain in one chunk and not in another is judged on all its text, so that
    # the verdict does not depend on where the rows were split. So are numbers that may be dates.
    mixed = [
        name
        for name in names
        if name not in labels
        if name in serials
        or digit_dates.get(name)
        or _needs_spelling(total.stored[name], trained.get(name))
    ]
    if mixed:
        verbatim |= set(mixed)
        count = replace(count, patterns=patterns, spells_all=True)
        recount = partial(_tally_chunk, mixed, verbatim, count)
        total.spellings.update(merged(mapper(recount, chunks)).spellings)
        for index, frame in stored.items():
            stored[index] = frame.with_columns(chunks[index].cells(mixed, verbatim))

    formats, notes = decide_formats(sources, names, total, count, trained, reading)

    def converted(index: int) -> pl.DataFrame:
        return convert(stored.pop(index), formats, chunks[index])

    if streamed:
        parts: list[Part] = [StreamedPart(each, formats, frozenset(verbatim)) for each in chunks]
        spans = [[ChunkRows(chunk)] for chunk in chunks]
    else:
        frames = list(mapper(converted, range(len(chunks))))
        parts, spans = sliced(frames, chunks, max(part_bytes // (8 * max(len(names), 1)), 1))
    return TypedColumns(formats, notes, parts, spans, len(sources) > 1, total.written)


def _tally_streamed(
    chunks: Sequence[Chunk],
    names: Sequence[str],
    verbatim: Collection[str],
    settled: Collection[str],
    count: Tallier,
    mapper: Mapper,
) -> Tally:
    """Read only the columns whose dtypes do not settle their kind."""
    one_a_file = {chunk.origin: chunk for chunk in chunks}.values()
    previews = [(chunk.preview(names), chunk) for chunk in one_a_file]
    known = merged(count(preview, chunk) for preview, chunk in previews if preview is not None)
    if all(preview is not None for preview, _ in previews):
        names = [
            name
            for name in names
            if name not in settled
            if "written" in known.stored[name]
            or ("number" in known.stored[name] and count.may_find_dates_in(name))
        ]
    if not names:
        return known
    return merged([known, merged(mapper(partial(_tally_chunk, names, verbatim, count), chunks))])


def _tally_chunk(
    names: Sequence[str],
    verbatim: Collection[str],
    count: Tallier,
    chunk: Chunk,
) -> Tally:
    return count(chunk.cells(names, verbatim), chunk)


def _needs_spelling(kinds: set[str], learned: ColumnFormat | None) -> bool:
    """Whether a column that is stored, at least in part, with a type must be judged as text."""
    kinds = kinds - {"empty"}
    if "nested" in kinds or kinds <= {"written"}:
        return False
    if learned and (kinds != {learned.kind} or learned.unit == "%"):
        return True
    return len(kinds) > 1 and "text" not in kinds
