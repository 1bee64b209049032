"""A table's typed columns, in parts that a pass loads: held in memory, or read again each time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from riata.reading.source import Chunk, ChunkHolder
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.conversion import convert
from riata.reading.types.written import WrittenCells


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


class ChunkRows(NamedTuple):
    """Consecutive rows of a chunk: by default, all."""

    chunk: Chunk
    first: int = 0
    length: int = np.iinfo(np.int32).max


@dataclass(frozen=True)
class TypedColumns:
    formats: dict[str, ColumnFormat]
    notes: list[str]
    parts: list[Part]
    _spans: list[list[ChunkRows]]  # where each part's rows came from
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


def sliced(
    frames: Sequence[pl.DataFrame], chunks: Sequence[Chunk], rows: int
) -> tuple[list[Part], list[list[ChunkRows]]]:
    """Parts of so many rows, as views of the frames, and where their rows came from."""
    whole = frames[0] if len(frames) == 1 else pl.concat(frames, rechunk=False)
    ends = np.cumsum([frame.height for frame in frames]).tolist()
    parts: list[Part] = []
    spans = []
    for start in range(0, max(whole.height, 1), rows):
        parts.append(LoadedPart(whole if whole.height <= rows else whole.slice(start, rows)))
        spans.append(
            [
                ChunkRows(chunk, max(start - first, 0), min(end, start + rows) - max(first, start))
                for chunk, first, end in zip(chunks, [0, *ends], ends, strict=False)
                if first < start + rows and end > start
            ]
        )
    return parts, spans
