"""Parquet files, cut into chunks along their row groups."""

import base64
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from urllib.parse import unquote

import polars as pl

from riata.errors import InputError
from riata.reading.files import File, copied
from riata.reading.formats.frames import PANDAS_INDEX, renamed
from riata.reading.formats.offsets import stand_ins, with_own_offsets, with_stand_ins
from riata.reading.names import column_names
from riata.reading.source import Chunk, OpenRequest, Source
from riata.wording import first_line

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError)


@dataclass(frozen=True)
class ParquetChunk(Chunk):
    file: File
    empty: pl.DataFrame  # the file's own names and dtypes
    keys: dict[str, str]  # the columns that its folders' names hold
    offsets: dict[str, str]  # by the zone that stands in for each
    start: int
    length: int
    size: int  # in memory
    # Part of a row group costs the memory of all of it, so is read a few columns at a time.
    batches: int = 1

    def file_path(self) -> str:
        return self.file.path

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        stored = dict(zip(self.names, self.empty.columns, strict=True))
        wanted, step = [stored[name] for name in names], len(self.names) // self.batches + 1
        rows = _scan(self.file, self.keys).slice(self.start, self.length)
        try:
            parts = [
                rows.select(pl.selectors.by_name(wanted[first : first + step])).collect()
                for first in range(0, len(wanted) or 1, step)
            ]
        except _FAULTS as error:
            raise _corrupt(self.file, error) from None
        frame = reduce(pl.DataFrame.hstack, map(pl.DataFrame.get_columns, parts[1:]), parts[0])
        return renamed(with_own_offsets(frame, self.offsets), names)

    def loaded_bytes(self) -> int:
        return self.size

    def locate(self, rows: Sequence[int]) -> list[str]:
        return [f"row {self.start + row + 1}" for row in rows]

    def preview(self, names: Sequence[str]) -> pl.DataFrame:
        return renamed(self.empty, self.names)[list(names)]


def open_parquet(file: File, request: OpenRequest, folders: Sequence[str]) -> Source:
    """`folders` lead from a data set to this file. One named city=Lyon stands for a column."""
    try:
        file, offsets = _with_whole_hours(file)
        schema = _scan(file, {}).collect_schema()
        height = _scan(file, {}).select(pl.len()).collect().item()
        pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
        keys = {key: value.replace(_NO_VALUE, "") for key, value in pairs if key not in schema}
        header = [*keys, *(name for name in schema if not name.startswith(PANDAS_INDEX))]
        empty = pl.DataFrame(schema={**schema, **dict.fromkeys(keys, pl.String)})[header]
        empty = with_own_offsets(empty, offsets)
        row_bytes = sum(32 if dtype == pl.String else 8 for dtype in empty.dtypes) or 1
        groups = _row_groups(file, height) if height * row_bytes > request.part_bytes else [height]
    except _FAULTS as error:
        raise _corrupt(file, error) from None
    names = column_names(header)

    def chunk(start: int, length: int, batches: int = 1) -> Chunk:
        return ParquetChunk(
            file.name, names, file, empty, keys, offsets, start, length, length * row_bytes, batches
        )

    usual, most = (max(size // row_bytes, 1) for size in (request.part_bytes, request.largest_part))
    chunks = [chunk(*run) for run in _chunk_spans(groups, usual, most)]
    whole = chunk(0, height) if height else None
    return Source(file.name, header, names, chunks, height * row_bytes, whole=whole)


def _chunk_spans(groups: Sequence[int], usual: int, most: int) -> Iterator[tuple[int, int, int]]:
    """Each chunk's first row, its length, and the batches in which to read its columns.

    Cutting a row group means decoding it twice. So small ones are gathered up to `usual` rows, and
    only one of over `most` rows is cut.
    """
    start = gathered = 0
    for rows in groups:
        if gathered and gathered + rows > usual:
            yield start, gathered, 1
            start, gathered = start + gathered, 0
        if rows <= most:
            gathered += rows
            continue
        pieces = -(-rows // most)
        for piece in range(pieces):
            first, end = rows * piece // pieces, rows * (piece + 1) // pieces
            yield start + first, end - first, 2 * pieces
        start += rows
    if gathered:
        yield start, gathered, 1


def _row_groups(file: File, height: int) -> list[int]:
    """The rows in each group. They decide only where it is cheapest to cut the file."""
    try:  # polars has no public call for them, and pyarrow would add 180 MB to an install
        footer = json.loads(pl._plr._parquet_metadata_pruned_json(file.path, [], []))
        return [group["num_rows"] for group in footer["row_groups"]]
    except (AttributeError, KeyError, TypeError):
        return [height]


def _with_whole_hours(file: File) -> tuple[File, dict[str, str]]:
    """The file, or a copy in which zones stand in for offsets such as +05:30; and those offsets."""
    encoded = pl.read_parquet_metadata(file.path).get("ARROW:schema", "").encode()
    schema = base64.b64decode(encoded)
    if not (offsets := stand_ins(schema)):
        return file, {}
    with file.open() as stream:
        stream.seek(-8, os.SEEK_END)  # the footer's length, and four bytes more
        footer_start = stream.seek(-8 - int.from_bytes(stream.read(4), "little"), os.SEEK_END)
        footer = stream.read().replace(encoded, base64.b64encode(with_stand_ins(schema, offsets)))
    blocks = (file.read(at, min(at + 2**20, footer_start)) for at in range(0, footer_start, 2**20))
    return copied(file.name, chain(blocks, [footer])), offsets


def _scan(file: File, keys: dict[str, str]) -> pl.LazyFrame:
    # polars would take keys from every folder above the file, even those above the data set.
    rows = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
    constants = [pl.lit(value).alias(key) for key, value in keys.items()]
    return rows.with_columns(constants) if constants else rows


def _corrupt(file: File, error: BaseException) -> InputError:
    return InputError(
        f"Cannot read {file.name} as Parquet: {first_line(error)}. Write it again, or leave it out."
    )
