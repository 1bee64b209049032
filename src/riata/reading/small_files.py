"""A table in many small files, read as a few chunks: each chunk costs milliseconds in each pass."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import polars as pl

from riata.reading.source import Chunk, Source

_FEW_FILES = 16
_LARGEST_JOINED = 2**22  # bytes: more would gain little, and leave fewer chunks for the threads


@dataclass(frozen=True)
class JoinedChunk(Chunk):
    members: Sequence[Chunk]
    _heights: list[int] = field(default_factory=list)  # of the members, once they have been read

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        frames = [member.cells(names, verbatim) for member in self.members]
        dtypes = zip(names, *(frame.dtypes for frame in frames), strict=True)
        # Text comes as numbers only from those files in which it is plain.
        if uneven := [name for name, *own in dtypes if len(set(own)) > 1]:
            frames = [member.cells(names, {*verbatim, *uneven}) for member in self.members]
        self._heights[:] = [frame.height for frame in frames]
        return pl.concat(frames, rechunk=True)

    def preview(self, names: Sequence[str]) -> pl.DataFrame | None:
        return self.members[0].preview(names)

    def origins(self, rows: Sequence[int]) -> list[str]:
        return [self.members[at].origin for at, _ in self._owners(rows)]

    def locate(self, rows: Sequence[int]) -> list[str]:
        owners, by_member = self._owners(rows), defaultdict(list)
        for at, row in owners:
            by_member[at].append(row)
        places = {at: iter(self.members[at].locate(own)) for at, own in by_member.items()}
        return [next(places[at]) for at, _ in owners]

    def lines(self, rows: Sequence[int]) -> list[int] | None:
        members, own = zip(*self._owners(rows), strict=True)
        return self.members[members[0]].lines(own) if len(set(members)) == 1 else None

    def _owners(self, rows: Sequence[int]) -> list[tuple[int, int]]:
        """The member that holds each row, and the row's place in it."""
        if not self._heights:
            self._heights[:] = [member.cells(member.names[:1]).height for member in self.members]
        starts = np.cumsum([0, *self._heights[:-1]])
        members = starts.searchsorted(rows, side="right") - 1
        return list(zip(members.tolist(), (rows - starts[members]).tolist(), strict=True))


def joined_chunks(sources: Sequence[Source], part_bytes: int) -> Iterator[Chunk]:
    """All the sources' chunks. The first source's stay apart, as they show how the table starts."""
    room = min(part_bytes, _LARGEST_JOINED) if len(sources) > _FEW_FILES else 0
    yield from sources[0].chunks
    for storage, alike in groupby(filter(lambda each: each.chunks, sources[1:]), _storage):
        for run in _runs(alike, room if storage else 0):
            chunks = [chunk for source in run for chunk in source.chunks]
            first = chunks[0]
            yield from [JoinedChunk(first.origin, first.names, chunks)] if len(run) > 1 else chunks


def _storage(source: Source) -> object:
    """What files must share for their cells to be joined; None if that is not known unread."""
    first = source.chunks[0]
    if (preview := first.preview(first.names)) is not None:
        return preview.schema
    return (source.separator, source.decimal) if source.separator else None


def _runs(sources: Iterator[Source], room: int) -> Iterator[list[Source]]:
    """Consecutive sources whose sizes add up to less than `room`, and larger ones alone."""
    run: list[Source] = []
    size = 0
    for source in sources:
        if run and size + source.size >= room:
            yield run
            run, size = [], 0
        run.append(source)
        size += source.size
    yield run
