"""Delimited text, as ranges of bytes that end where records end.

polars reads a range when it can vouch for every row. It pads short rows, keeps blank lines and
names no line in its errors, so any doubt sends that range to the csv module instead.
"""

import codecs
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from riata.errors import InputError
from riata.tables import dialect
from riata.tables.cells import MISSING, patterned
from riata.tables.files import File, as_utf8, not_text
from riata.tables.layout import SAMPLE_ROWS, Layout, count_footer, find_layout, is_comment
from riata.tables.source import BLANKS, Chunk, Reading, Request, Source, column_names

_RANGE_BYTES = 2**24
_SAMPLE_BYTES = 2**16
_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class TextChunk(Chunk):
    file: File
    start: int
    stop: int
    separator: str
    plain: frozenset[int]  # columns that began with plain numbers
    needed: int  # fields that a row must have: the rest are unnamed and empty
    na: tuple[str, ...]
    keep_empty_rows: bool

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        data = self.file.read(self.start, self.stop)
        if len(data) != self.stop - self.start:
            raise InputError(f"{self.origin} changed while it was being read.")
        numeric = {self.names[index] for index in self.plain}.intersection(names)
        numeric.difference_update(verbatim)
        frame = self._read_quickly(data, numeric)
        if frame is not None:
            return frame[list(names)]
        frame = self._read_quickly(data, set()) if numeric else None
        frame = (self._read_carefully(data) if frame is None else frame)[list(names)]
        columns = frame.get_columns()
        return pl.DataFrame(
            [self._cast(each) if each.name in numeric else each for each in columns]
        )

    def locate(self, rows: Sequence[int]) -> list[str]:
        lines = [line for line, _ in self._records(self.file.read(self.start, self.stop))]
        first = self._first_line()
        return [f"line {first + lines[min(row, len(lines) - 1)]}" for row in rows]

    def _read_quickly(self, data: bytes, numeric: Collection[str]) -> pl.DataFrame | None:
        separator = self.separator.encode()
        quoted = b'"' in data
        if self.separator == BLANKS:
            if quoted:
                return None
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        if quoted and (separator + b' "' in data or b'\n "' in data):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema={name: pl.Float64 if name in numeric else pl.String for name in self.names},
                null_values=[*MISSING[1:], *self.na] if numeric else None,
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.width == 1 and b"#" in data:
            return None
        if frame.to_series(-1).has_nulls() or (quoted and b'""' in data):
            # No row is too long, so the count of separators shows whether one is too short.
            if _count_separators(data, separator, quoted) != frame.height * (frame.width - 1):
                return None
            empty = pl.all_horizontal(pl.all().cast(pl.String).fill_null("") == "")
            first = frame.to_series(0)
            suspects = (
                first.is_null() | (first == "") if first.dtype == pl.String else first.is_null()
            )
            if suspects.any() and frame.filter(suspects).select(empty.any()).item():
                return None
        return frame

    def _read_carefully(self, data: bytes) -> pl.DataFrame:
        width = len(self.names)
        cells: list[str] = []
        for line, fields in self._records(data):
            if len(fields) != width:
                if len(fields) < self.needed or any(map(str.strip, fields[width:])):
                    raise InputError(
                        f"{self.origin}, line {self._first_line() + line}: found {len(fields)} "
                        f"field{'s' * (len(fields) != 1)} where the table has {width}. Correct or "
                        "remove that line, or pass --separator or --skip-rows if the table was "
                        "misread."
                    )
                fields = (fields + [""] * width)[:width]
            cells += fields
        flat = pl.Series(cells, dtype=pl.String)
        return pl.DataFrame(
            {name: flat.gather_every(width, at) for at, name in enumerate(self.names)}
        )

    def _records(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """The records that are rows of the table."""
        width = len(self.names)
        try:
            for line, fields in dialect.records(_lines(data, self.origin), self.separator):
                if not any(map(str.strip, fields)):
                    if self.keep_empty_rows and (len(fields) > 1 or width == 1):
                        yield line, [""] * width
                elif len(fields) == width or not is_comment(fields):
                    yield line, fields
        except dialect.UnclosedQuote as error:
            raise InputError(
                f"{self.origin}, line {self._first_line() + error.args[0]}: a quotation mark "
                "opens a field and is not closed. Close or remove it."
            ) from None

    def _cast(self, column: pl.Series) -> pl.Series:
        """The column as numbers if all its cells are plain, and otherwise as it is."""
        text = column.str.strip_chars()
        try:
            return text.set(text.is_in([*MISSING, *self.na]), None).cast(pl.Float64)
        except pl.exceptions.InvalidOperationError:
            return column

    def _first_line(self) -> int:
        return 1 + sum(block.count(b"\n") for block in self.file.blocks(self.start))


def open_delimited(file: File, request: Request) -> Source:
    reading = request.reading
    file, encoding = as_utf8(file, reading.encoding)
    start, first_line, declared = _preamble(file, reading)
    head = _head(file, start)
    lines = _lines(b"".join(head), file.name)
    separator = reading.separator or declared or dialect.find_separator(lines, request.expected)
    rows = dialect.sample_rows(lines, separator, first_line)
    layout = find_layout(rows, request, file.name, "line")
    if layout.body:
        start += sum(map(len, head[: layout.body[0].line - first_line]))
    else:  # the rest of the sample is either nothing or a record that does not end in it
        spanned = sum(cell.count("\n") for cell in rows[-1].cells)
        start += sum(map(len, head[: rows[-1].line - first_line + 1 + spanned]))
    stop, footer_notes = _end_of_data(file, start, separator, layout, request)

    notes = [] if encoding == "utf_8" else [f"Encoding: {encoding} (--encoding)"]
    if separator not in (",", dialect.ONE_COLUMN):
        spoken = dialect.SEPARATOR_NAMES.get(separator, repr(separator))
        notes.append(f"Fields are separated by {spoken} (--separator)")
    names = column_names(layout.written)
    marks = dialect.decimal_marks(layout.body)
    plain = _plain_columns(layout, separator, marks, reading)
    empty = layout.maybe_empty
    needed = max(set(range(layout.width)).difference(empty), default=0) + 1
    cell_bytes = max(sum(map(len, head)) / len(rows) / layout.width, 1)
    # polars pays for each column of each range, so the ranges of a wide table are longer.
    longest = max(_RANGE_BYTES, layout.width * 2**13)
    step = min(longest, int(request.part_bytes / 8 * cell_bytes) + 1)
    fixed = (separator, plain, needed, reading.na, request.keep_every_row)
    text_share = 1 - len(plain) / layout.width
    return Source(
        file.name,
        layout.header,
        names,
        [
            TextChunk(file.name, names, file, *span, *fixed)
            for span in pairwise(_cuts(file, start, stop, step, separator))
        ],
        int((stop - start) * (8 / cell_bytes + text_share * (1 + 8 / cell_bytes))),
        notes + layout.notes + footer_notes,
        separator,
        marks.pop() if len(marks) == 1 else "",
        [names[index] for index in empty],
    )


def _lines(data: bytes, origin: str) -> list[str]:
    try:
        return [line.decode() for line in data.splitlines(keepends=True)]
    except UnicodeDecodeError:
        raise not_text(origin) from None


def _preamble(file: File, reading: Reading) -> tuple[int, int, str | None]:
    """The offset and line after a byte-order mark, skipped lines and Excel's 'sep=;' line."""
    with file.open() as stream:
        if stream.read(3) != codecs.BOM_UTF8:
            stream.seek(0)
        skipped = 0
        while skipped < (reading.skip_rows or 0) and stream.readline():
            skipped += 1
        start = stream.tell()
        if hint := re.fullmatch(rb'"?sep=([\t -~])"?[,;]*\r?\n', stream.readline(200)):
            return stream.tell(), skipped + 2, hint[1].decode()
    return start, skipped + 1, None


def _head(file: File, start: int) -> list[bytes]:
    """The first lines: fewer if they are long, and more if they are blank or comments."""
    lines: list[bytes] = []
    counted = size = 0
    with file.open() as stream:
        stream.seek(start)
        for line in stream:
            lines += line.splitlines(keepends=True)
            counted += bool(line.strip()) and not line.startswith(b"#")
            size += len(line)
            enough = counted >= SAMPLE_ROWS or (counted >= 6 and size > 4 * _SAMPLE_BYTES)
            if enough or len(lines) > 50 * SAMPLE_ROWS:
                break
    return lines


def _end_of_data(
    file: File, start: int, separator: str, layout: Layout, request: Request
) -> tuple[int, list[str]]:
    size = os.path.getsize(file.path)
    offset = max(start, size - max(_SAMPLE_BYTES, 64 * layout.width))
    lines = file.read(offset, size).splitlines(keepends=True)[offset > start :]

    def last_rows() -> Iterator[list[str]]:
        for line in reversed(lines):
            if line.count(b'"') % 2:  # perhaps the end of a field with line breaks
                return
            row = dialect.sample_rows([line.decode(errors="replace")], separator, 1)[0].cells
            yield row or [""] * (layout.width == 1)

    count, notes = count_footer(last_rows(), layout, request)
    return size - sum(map(len, lines[len(lines) - count :])), notes


def _plain_columns(
    layout: Layout, separator: str, marks: set[str], reading: Reading
) -> frozenset[int]:
    """The columns that polars may parse: plain numbers, where a point can only be decimal."""
    if reading.decimal == ",":
        return frozenset()
    doubtful = reading.decimal is None and ("," in marks or (separator == ";" and not marks))
    rows = [row.cells for row in layout.body if len(row.cells) == layout.width]
    absent = {*MISSING, *reading.na}
    plain = set()
    for index, column in enumerate(zip(*rows[: max(2, 2000 // layout.width)], strict=True)):
        present = [cell for cell in column if cell not in absent]
        if not all(map(_PLAIN.fullmatch, present)):
            continue
        if doubtful and not any(map(dialect.decimal_mark, present)):
            continue
        pattern = reading.date_format
        if not (pattern and present and patterned(pl.Series(present[:1]), pattern)[0]):
            plain.add(index)
    return frozenset(plain)


def _cuts(file: File, start: int, stop: int, step: int, separator: str) -> Iterator[int]:
    """Offsets about `step` apart at which records start, and then `stop`."""
    edge = re.escape(separator.encode()) + (rb"\t" if separator == BLANKS else b"")
    # A quote opens a field only at its start; elsewhere, as in 5" pipe, it is a character.
    opens = rb"(?:(?<![^%s\n])|(?<=[%s] ))" % (edge, edge)
    closed = re.compile(rb'(?:[^"]++|%s"(?:[^"]++|"")*+"|(?!%s)")*+' % (opens, opens))
    yield start
    with file.open() as stream:
        while start + step < stop:
            stream.seek(start)
            quoted = any(b'"' in stream.read(min(2**18, step - at)) for at in range(0, step, 2**18))
            end = start + step + len(rest := stream.readline())
            if quoted or b'"' in rest:
                stream.seek(start)
                data = stream.read(end - start)
                while (match := closed.match(data)) and match.end() < len(data):
                    more = stream.read(len(data) - match.end()) + stream.readline()
                    if not more or len(data) - match.end() > _RANGE_BYTES:
                        break  # never closed: reading the range will name the line
                    data += more
                end = start + len(data)
            if end >= stop:
                break
            yield (start := end)
    if stop > start:
        yield stop


def _count_separators(data: bytes, separator: bytes, quoted: bool) -> int:
    codes = np.frombuffer(data, np.uint8)
    found = codes == ord(separator)
    if quoted:
        found &= ~np.logical_xor.accumulate(codes == ord('"'))
    return int(np.count_nonzero(found))
