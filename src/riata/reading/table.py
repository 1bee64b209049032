"""Open files or frames as one table, whose columns are typed when they are asked for."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any

import polars as pl

from riata.errors import InputError, suggestion
from riata.reading import files
from riata.reading.formats.frames import open_frame
from riata.reading.formats.recognising import open_file
from riata.reading.locating.totals import drop_totals
from riata.reading.names import caseless, is_unnamed
from riata.reading.source import OpenRequest, Reading, Source
from riata.reading.types.column_format import ColumnFormat, check_pattern
from riata.reading.types.columns import Mapper, read_columns
from riata.reading.types.parts import TypedColumns
from riata.reading.types.written import Written
from riata.wording import listed, shown

PART_BYTES = 2**25
_PARTS_IN_LIMIT = 16  # a part is held several times over as it is parsed and expanded
_AS_FOUND = Reading()


@dataclass
class Table:
    name: str
    paths: list[Path]
    names: list[str]
    has_header: bool
    unnamed: list[str]  # names made up for blank cells of the header
    notes: list[str]
    streamed: bool  # parts are read again on every pass
    _sources: list[Source] = field(repr=False)
    _request: OpenRequest = field(repr=False)

    def written(self, columns: TypedColumns, names: Sequence[str]) -> dict[str, Written]:
        """For those of these columns whose header or cells were not as they were read."""
        first = self._sources[0]
        headers = [first.padded.get(cell, cell) for cell in first.header or first.names]
        # A blank or repeated header names no column, so the name that was made up stays.
        uses = Counter(headers)
        own = {
            name: header
            for name, header in zip(first.names, headers, strict=True)
            if header != name and header.strip() and uses[header] == 1
        }
        cells = {name: columns.written.of_kind(name, columns.formats[name].kind) for name in names}
        return {
            name: Written(own.get(name, ""), cells[name])
            for name in names
            if name in own or cells[name]
        }

    @property
    def copies(self) -> list[str]:
        """The temporary files that are read in place of packed, piped or recoded ones."""
        read = {chunk.file_path() for source in self._sources for chunk in source.chunks}
        return sorted(filter(None, read - set(map(os.path.abspath, self.paths))))

    def find(self, column: str | int) -> str:
        """The column with this name, with nearly this name, or at this position from 1."""
        asked = str(column)
        matches = self._by_caseless_name.get(caseless(asked), [])
        if asked in matches and isinstance(column, str):
            return asked
        position = int(asked) if asked.strip().isdecimal() else 0
        in_range = 1 <= position <= len(self.names)
        if len(matches) == 1 and (isinstance(column, str) or not in_range):
            return matches[0]
        if in_range:
            return self.names[position - 1]
        if matches:
            raise InputError(
                f"{shown(asked)} could be {listed(matches)} in {self.name}. Give the exact name."
            )
        hint = suggestion(asked, self.names) or f" Its columns are {listed(self.names, 12)}."
        advice = self._sources[0].advice
        raise InputError(f"{self.name} has no column {shown(asked)}.{hint} {advice}".rstrip())

    def read(
        self,
        names: Sequence[str],
        *,
        as_text: Collection[str] = (),
        formats: Mapping[str, ColumnFormat] | None = None,
        mapper: Mapper = map,
    ) -> TypedColumns:
        """Type these columns. `formats` replays past decisions; `mapper` works on the chunks."""
        known = set(self.names)
        trained = dict(formats or {})
        for name in trained.keys() - known:
            if len(matches := self._by_caseless_name.get(caseless(name), [])) == 1:
                trained.setdefault(matches[0], trained[name])
        return read_columns(
            self._sources,
            list(dict.fromkeys(name if name in known else self.find(name) for name in names)),
            reading=self._request.reading,
            as_text=as_text,
            trained=trained,
            part_bytes=self._request.part_bytes,
            streamed=self.streamed,
            mapper=mapper,
        )

    @cached_property
    def _by_caseless_name(self) -> dict[str, list[str]]:
        by_caseless = defaultdict(list)
        for name in self.names:
            by_caseless[caseless(name)].append(name)
        return by_caseless


def open_table(
    source: Any,
    reading: Reading = _AS_FOUND,
    *,
    memory_limit: int | None = None,
    expected: Sequence[str] | None = None,
    target: str | int | None = None,
    stream: bool = False,
) -> Table:
    """Open a path, '-', a glob, a list of those, a data frame or an array.

    Files that would take more than `memory_limit` bytes are streamed. `expected` holds the
    training table's names when predicting: they help to find the header, and every record is kept.
    The `target` helps to choose a workbook's sheet.
    """
    part_bytes = PART_BYTES
    if memory_limit is not None:
        part_bytes = max(min(part_bytes, memory_limit // _PARTS_IN_LIMIT), 2**10)
    largest = max(part_bytes, (memory_limit or 2**31) // 4)
    if reading.date_format:
        check_pattern(reading.date_format)
    request = OpenRequest(
        reading, part_bytes, largest, expected or (), expected is not None, str(target or "")
    )
    given = source if isinstance(source, list | tuple) else [source]
    if given and all(isinstance(each, str | os.PathLike) for each in given):
        paths = files.expand(given)
        above = set.intersection(*(set(Path(each).parts) for each in [*given, *paths]))
        sources = [_open_file(paths[0], request, above)]
        if sources[0].header and not expected:
            request = replace(request, expected=sources[0].names)
        sources += [_open_file(path, request, above) for path in paths[1:]]
    else:
        paths, sources = [], [open_frame(source)]

    first = sources[0]
    name = first.name if len(sources) == 1 else f"{first.name} and {len(sources) - 1} more"
    if not any(each.chunks for each in sources):
        raise InputError(f"{name} has no rows of data.")
    size = sum(each.size for each in sources)
    streamed = stream or first.remote or (memory_limit is not None and size > memory_limit)
    for each in sources:
        if each.whole and not streamed:
            each.chunks = [each.whole]
    empty = [set(_empty_columns(each)).difference(expected or ()) for each in sources]
    if first.header is None:
        empty = [set.intersection(*empty)] * len(sources)
    names = [column for column in first.names if column not in empty[0]]
    for other, absent in zip(sources[1:], empty[1:], strict=True):
        _align(other, absent, names, first.name)
    notes = list(dict.fromkeys(note for each in sources for note in each.notes))[:10]
    if empty[0]:
        notes.append(f"Skipped unnamed columns that are empty or beside the table: {len(empty[0])}")
    written = dict(zip(first.names, first.header or first.names, strict=True))
    return Table(
        name,
        [Path(path) for path in paths if path != files.STDIN],
        names,
        first.header is not None,
        [column for column in names if is_unnamed(written[column])],
        notes,
        streamed,
        sources,
        request,
    )


def _open_file(path: str, request: OpenRequest, above: Collection[str]) -> Source:
    """`above` holds the folders that lead to the data, and so are no part of it."""
    file = files.unpacked(path, "standard input" if path == files.STDIN else path)
    folders = [folder for folder in Path(path).parent.parts if folder not in above]
    source = open_file(file, request, folders)
    drop_totals(source, request)
    return source


def _empty_columns(source: Source) -> list[str]:
    """The unnamed columns that are empty to the last row, and jottings beyond such a column."""
    names = source.maybe_empty
    for chunk in source.chunks:
        if names:
            text = chunk.cells(names, names).cast(pl.String)
            names = [each.name for each in text if not (each.str.strip_chars() != "").any()]
    if not names or not source.header:
        return names
    named = max((at for at, cell in enumerate(source.header) if not is_unnamed(cell)), default=0)
    empty = set(names)
    return [*names, *dropwhile(lambda name: name not in empty, source.names[named + 1 :])]


def _align(source: Source, empty: set[str], names: list[str], first_file: str) -> None:
    """Give a later file's columns the first file's names, in whatever order it has them."""
    known = set(names)
    by_caseless = {caseless(name): name for name in names}
    own = [
        name if name in known else by_caseless.get(caseless(name), name) for name in source.names
    ]
    kept = [name for name in own if name not in empty]
    if sorted(kept) != sorted(names):
        missing = sorted(known.difference(kept))
        extra = [name for name in kept if name not in known]
        faults = [f"lacks {listed(missing)}"] * bool(missing)
        faults += [f"has {listed(extra)} too"] * bool(extra)
        raise InputError(
            f"The columns of {source.name} differ from those of {first_file}: it "
            f"{' and '.join(faults) or 'repeats one'}. Correct it, or leave it out."
        )
    source.chunks = [replace(chunk, names=own) for chunk in source.chunks]
