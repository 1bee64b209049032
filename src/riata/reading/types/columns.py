"""Typed columns, in parts: one pass tallies the spellings, and loading a part converts it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from riata.reading.small_files import joined_chunks
from riata.reading.source import Chunk, ChunkHolder, Reading, Source, shown
from riata.reading.types import dates
from riata.reading.types.column_format import ColumnFormat, check_pattern
from riata.reading.types.conversion import convert
from riata.reading.types.inferring.decimal_marks import DecimalMarks
from riata.reading.types.inferring.findings import Findings
from riata.reading.types.inferring.inference import Inference
from riata.reading.types.inferring.tally import Tally, merged, tally
from riata.reading.types.written import WrittenCells

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


class Part(ChunkHolder):
    """Consecutive rows. It pickles, so any process can load it."""

    def load(self) -> pl.DataFrame:
        """The rows as Float64, Boolean, Datetime("us") and String; what is missing is null."""
        raise NotImplementedError

    def with_chunk(self, chunk: Chunk) -> "Part":
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class LoadedPart(Part):
    frame: pl.DataFrame

    def load(self) -> pl.DataFrame:
        return self.frame


@dataclass(frozen=True, eq=False)
class StreamedPart(Part):
    chunk: Chunk
    formats: dict[str, ColumnFormat]
    verbatim: frozenset[str]

    def load(self) -> pl.DataFrame:
        stored = self.chunk.cells(list(self.formats), self.verbatim)
        return convert(stored, self.formats, self.chunk)

    def stored_chunk(self) -> Chunk:
        return self.chunk

    def with_chunk(self, chunk: Chunk) -> Part:
        return replace(self, chunk=chunk)


@dataclass(frozen=True)
class TypedColumns:
    formats: dict[str, ColumnFormat]
    notes: list[str]
    parts: list[Part]
    _spans: list[list[tuple[Chunk, int, int]]]  # each part's chunks, first rows and lengths
    _several_files: bool
    written: WrittenCells

    def locate(self, part_index: int, rows_in_part: np.ndarray) -> list[str]:
        """Where a person finds these rows: 'line 17', 'row 17' or 'b.csv line 17'."""
        rows = np.asarray(rows_in_part, dtype=np.int64)
        places = np.empty(len(rows), dtype=object)
        for chunk, first, length in self._spans[part_index]:
            inside = (rows >= 0) & (rows < length)
            if inside.any():
                own = (rows[inside] + first).tolist()
                found = chunk.locate(own)
                if self._several_files:
                    found = list(map(" ".join, zip(chunk.origins(own), found, strict=True)))
                places[inside] = found
            rows = rows - length
        return list(places)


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
    pattern = reading.date_format or max((form.pattern for form in learned_formats), default="")
    if pattern:
        check_pattern(pattern)
    labels = {*as_text, *(name for name, form in trained.items() if form.kind == "text")}
    # Where training had decimal commas, 1.234 needs judging unless this file has them too.
    doubtful = None if all(source.decimal == "," for source in sources) else ","
    verbatim = labels | {
        name
        for name, form in trained.items()
        if form.kind != "number" or form.decimal == doubtful or form.lenient
    }
    percentages = {name for name, form in trained.items() if form.unit == "%"}
    count = partial(
        tally,
        labels=labels,
        na=na,
        pattern=pattern,
        percentages=percentages,
        seek_serials=sources[0].laid_out and not trained,  # other sources keep their dates' type
        training=not trained,
    )

    stored: dict[int, pl.DataFrame] = {}  # the cells of each chunk, unless they are streamed

    def hold_and_count(index: int) -> Tally:
        stored[index] = chunks[index].cells(names, verbatim)
        return count(stored[index], chunks[index])

    if streamed:
        total = _tally_streamed(chunks, names, verbatim, labels & trained.keys(), count, mapper)
    else:
        total = merged(mapper(hold_and_count, range(len(chunks))))
    serials = set(filter(dates.is_name_of_dates, total.with_serials))
    # A column that is plain in one chunk and not in another is judged on all its text, so that
    # the verdict does not depend on where the rows were split.
    mixed = [
        name
        for name in names
        if name not in labels
        if name in serials or _needs_spelling(total.stored[name], trained.get(name))
    ]
    if mixed:
        verbatim |= set(mixed)
        recount = partial(_tally_chunk, mixed, verbatim, partial(count, spell_all=True))
        total.spellings.update(merged(mapper(recount, chunks)).spellings)
        for index, frame in stored.items():
            stored[index] = frame.with_columns(chunks[index].cells(mixed, verbatim))

    formats, notes = _formats(sources, names, total, labels, trained, reading, "\n".join(na))

    def converted(index: int) -> pl.DataFrame:
        return convert(stored.pop(index), formats, chunks[index])

    if streamed:
        parts: list[Part] = [StreamedPart(each, formats, frozenset(verbatim)) for each in chunks]
        spans = [[(chunk, 0, np.iinfo(np.int32).max)] for chunk in chunks]
    else:
        frames = list(mapper(converted, range(len(chunks))))
        parts, spans = _sliced(frames, chunks, max(part_bytes // (8 * max(len(names), 1)), 1))
    return TypedColumns(formats, notes, parts, spans, len(sources) > 1, total.written)


def _tally_streamed(
    chunks: Sequence[Chunk],
    names: Sequence[str],
    verbatim: Collection[str],
    settled: Collection[str],
    count: Callable[[pl.DataFrame, Chunk], Tally],
    mapper: Mapper,
) -> Tally:
    """Read only the columns whose dtypes do not settle their kind."""
    one_a_file = {chunk.origin: chunk for chunk in chunks}.values()
    previews = [(chunk.preview(names), chunk) for chunk in one_a_file]
    known = merged(count(preview, chunk) for preview, chunk in previews if preview is not None)
    if all(preview is not None for preview, _ in previews):
        names = [name for name in names if "written" in known.stored[name] and name not in settled]
    if not names:
        return known
    return merged([known, merged(mapper(partial(_tally_chunk, names, verbatim, count), chunks))])


def _tally_chunk(
    names: Sequence[str],
    verbatim: Collection[str],
    count: Callable[[pl.DataFrame, Chunk], Tally],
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


def _formats(
    sources: Sequence[Source],
    names: Sequence[str],
    total: Tally,
    labels: Collection[str],
    trained: Mapping[str, ColumnFormat],
    reading: Reading,
    na: str,
) -> tuple[dict[str, ColumnFormat], list[str]]:
    """Each column's format, and the notes. An error names all that stands in the way."""
    first, findings = sources[0], Findings()
    texts = {name: total.seen(name) for name in names if name in total.spellings}
    parsed = [name for name in names if name not in texts and name not in labels]
    marks = DecimalMarks.of(reading, sources, texts, parsed)
    inference = Inference(reading, marks, findings, bool(first.separator) and first.decimal == ",")

    @cache
    def plain(kind: str) -> ColumnFormat:
        if kind == "number" and first.separator:
            return ColumnFormat(kind, first.decimal or ".", separator=first.separator, na=na)
        return ColumnFormat(kind, na=na)

    formats = {}
    for name in names:
        kinds, learned = total.stored[name] - {"empty"}, trained.get(name)
        if "nested" in kinds:
            form = plain("text")
            findings.problems.append(
                f"{first.name}: column {shown(name)} holds lists or other objects, not numbers, "
                "dates or text. Leave it out with --drop."
            )
        elif name in labels or ("text" in kinds and not learned):
            form = learned or plain("text")
        elif name in texts or "written" in kinds:
            form = inference.format(name, total.seen(name), learned)
        else:
            form = learned or plain(kinds.pop() if kinds else "number")
            if form.kind == "date" and not learned:
                form = replace(form, zone=total.zones.get(name, dates.LOCAL))
        if name in total.with_serials and form.kind == "number":
            hint = "Read as numbers, which could be a spreadsheet's dates (put date in the name)"
            findings.note(hint, name)
        # Where empty cells mark what is missing, or the levels are declared, NA is one of them.
        beside_blanks = name in total.with_na and name in total.with_blanks
        if form.kind == "text" and not learned and (beside_blanks or "text" in kinds):
            form = replace(form, na_is_label="NA" not in reading.na)
            if beside_blanks and form.na_is_label:
                findings.note("Read 'NA' as a label, since other cells are empty (--na)", name)
        formats[name] = form if form.na == na else replace(form, na=na)
    findings.problems += filter(None, [marks.disagreement(first.name)])
    if first.laid_out and first.header is None and reading.header is None:
        findings.question_first_row(first.chunks[0])
    return formats, findings.notes()


def _sliced(
    frames: Sequence[pl.DataFrame], chunks: Sequence[Chunk], rows: int
) -> tuple[list[Part], list[list[tuple[Chunk, int, int]]]]:
    """Parts of so many rows, as views of the frames, and where their rows came from."""
    whole = frames[0] if len(frames) == 1 else pl.concat(frames, rechunk=False)
    ends = np.cumsum([frame.height for frame in frames]).tolist()
    parts: list[Part] = []
    spans = []
    for start in range(0, max(whole.height, 1), rows):
        parts.append(LoadedPart(whole if whole.height <= rows else whole.slice(start, rows)))
        spans.append(
            [
                (chunk, max(start - first, 0), min(end, start + rows) - max(first, start))
                for chunk, first, end in zip(chunks, [0, *ends], ends, strict=False)
                if first < start + rows and end > start
            ]
        )
    return parts, spans
