"""Opening delimited text: its first and last lines decide how the rest is read."""

import codecs
import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import polars as pl

from riata.errors import InputError
from riata.reading.files import File, first_lines
from riata.reading.locating.footer import Footer, find_footer
from riata.reading.locating.layout import SAMPLE_ROWS, TableLayout, find_layout, skipped_above
from riata.reading.locating.preamble import preamble_length
from riata.reading.locating.rows import is_value
from riata.reading.names import column_names
from riata.reading.source import OpenRequest, Reading, Source
from riata.reading.text import dialect
from riata.reading.text.byte_ranges import RANGE_BYTES, record_boundaries
from riata.reading.text.quotes import requoted
from riata.reading.text.text_chunk import TextChunk, decoded_lines
from riata.reading.types.cells import MISSING
from riata.reading.types.dates import patterned
from riata.reading.types.numbers import plain_pattern, proven_mark

MAX_LINE_BYTES = 2**24
_SAMPLE_BYTES = 2**16
_ENCODING_ADVICE = (
    "It was read as Windows-1252. If the names are garbled, pass its --encoding, such as cp1250, "
    "cp1251, cp949, gbk or shift_jis."
)


def open_delimited(file: File, encoding: str, request: OpenRequest) -> Source:
    """`file` is in UTF-8, and `encoding` is what it was in."""
    reading = request.reading
    if reading.last_row:
        file = first_lines(file, reading.last_row)
    start, first_line, declared = _start_of_text(file, reading)
    file, notes = requoted(file, start, _head(file, start))
    if encoding != "utf_8":
        notes.insert(0, f"Encoding: {encoding} (--encoding)")
    head = _head(file, start)
    lines = decoded_lines(b"".join(head), file.name)
    known = dialect.separator_between(request.expected, "".join(lines[:1]))
    separator = reading.separator or declared or known
    searching = reading.skip_rows is None and not known and sum(map(len, head)) < 4 * _SAMPLE_BYTES
    if searching and (skipped := preamble_length(lines, separator)):
        start, first_line = start + sum(map(len, head[:skipped])), first_line + skipped
        notes.append(skipped_above(next(filter(None, map(str.strip, lines))), f"line {first_line}"))
        head = _head(file, start)
        lines = decoded_lines(b"".join(head), file.name)
    separator = separator or dialect.find_separator(lines, request.expected)
    rows = dialect.sample_rows(lines, separator, first_line)
    layout = find_layout(rows, request, file.name, "line")
    above = layout.body[0].line - first_line if layout.body else 0
    if layout.body:
        start += sum(map(len, head[:above]))
    else:  # the rest of the sample is either nothing or a record that does not end in it
        spanned = sum(cell.count("\n") for cell in rows[-1].cells)
        start += sum(map(len, head[: rows[-1].line - first_line + 1 + spanned]))
    stop, footer = _end_of_data(file, start, separator, layout, request)

    if separator not in (",", dialect.ONE_COLUMN):
        spoken = dialect.SEPARATOR_NAMES.get(separator, repr(separator))
        notes.append(f"Fields are separated by {spoken} (--separator)")
    names = column_names(layout.written)
    marks = dialect.decimal_marks(layout.body)
    decimal = reading.decimal_mark or ("," if marks == {","} else ".")
    plain = _plain_columns(layout, separator, decimal, marks, reading)
    if decimal == ",":
        notes.append("Numbers have a decimal comma (--decimal)")
    empty = layout.maybe_empty
    needed = max(set(range(layout.width)).difference(empty), default=0) + 1
    cell_bytes = max(sum(map(len, head)) / len(rows) / layout.width, 1)
    # polars pays for each column of each range, so the ranges of a wide table are longer.
    longest = max(RANGE_BYTES, layout.width * 2**13)
    step = min(longest, int(request.part_bytes / 8 * cell_bytes) + 1)
    distinctive = sum(map(bool, layout.written)) > 1 and not all(
        map(is_value, filter(None, layout.written))
    )
    header = layout.header if distinctive else None
    sampled = {cell for row in layout.body for cell in row.cells}
    markers = tuple(sampled.intersection((*MISSING[1:], *reading.na)))
    chunk = partial(
        TextChunk,
        file.name,
        names,
        file,
        separator=separator,
        plain=frozenset(plain),
        unproven=frozenset(() if reading.decimal_mark else (at for at in plain if not plain[at])),
        decimal=decimal,
        header=header,
        needed=needed,
        na=reading.na,
        markers=markers,
        keep_empty_rows=request.keep_every_row,
    )
    text_share = 1 - len(plain) / layout.width
    chunks = [
        chunk(*span) for span in pairwise(record_boundaries(file, start, stop, step, separator))
    ]
    return Source(
        file.name,
        layout.header,
        names,
        list(chunks),
        int((stop - start) * (8 / cell_bytes + text_share * (1 + 8 / cell_bytes))),
        notes + layout.notes + footer.notes,
        separator=separator,
        decimal=reading.decimal_mark or (marks.pop() if len(marks) == 1 else ""),
        maybe_empty=[names[index] for index in empty],
        total_hints=footer.total_hints,
        proofs={names[index]: proof for index, proof in plain.items() if proof},
        advice=_ENCODING_ADVICE if encoding == "cp1252" and not reading.encoding else "",
        laid_out=True,
        padded=dialect.padded_cells(lines[:above], separator),
    )


def _start_of_text(file: File, reading: Reading) -> tuple[int, int, str | None]:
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
        while line := stream.readline(MAX_LINE_BYTES):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(
                    f"{file.name} has a line of over {MAX_LINE_BYTES // 2**20} MB, which is the "
                    "limit. Write one row on each line, or save the table as Parquet."
                )
            lines += line.splitlines(keepends=True)
            counted += bool(line.strip()) and not line.startswith(b"#")
            size += len(line)
            enough = counted >= SAMPLE_ROWS or (counted >= 6 and size > 4 * _SAMPLE_BYTES)
            if enough or len(lines) > 50 * SAMPLE_ROWS:
                break
    return lines


def _end_of_data(
    file: File, start: int, separator: str, layout: TableLayout, request: OpenRequest
) -> tuple[int, Footer]:
    """The offset at which the last line of data ends, and what lies below it."""
    size = os.path.getsize(file.path)
    offset = max(start, size - max(_SAMPLE_BYTES, 64 * layout.width))
    lines = file.read(offset, size).splitlines(keepends=True)[offset > start :]

    def last_rows() -> Iterator[list[str]]:
        for line in reversed(lines):
            if line.count(b'"') % 2:  # perhaps the end of a field with line breaks
                return
            row = dialect.sample_rows([line.decode(errors="replace")], separator, 1)[0].cells
            yield row or [""] * (layout.width == 1)

    footer = find_footer(last_rows(), layout, request)
    kept = len(lines) - footer.rows
    return size - sum(map(len, lines[kept:])), footer


def _plain_columns(
    layout: TableLayout, separator: str, decimal: str, marks: set[str], reading: Reading
) -> dict[int, str]:
    """The columns that polars may parse, being plain numbers whose mark can only be decimal.

    Each comes with a cell that proves the mark, or with '' if the first rows have none.
    """
    doubtful = not reading.decimal_mark and (len(marks) > 1 or (separator == ";" and not marks))
    is_plain = re.compile(plain_pattern(decimal)).fullmatch
    rows = [row.cells for row in layout.body if len(row.cells) == layout.width]
    absent = {*MISSING, *reading.na}
    plain = {}
    for index, column in enumerate(zip(*rows[: max(2, 2000 // layout.width)], strict=True)):
        present = [cell for cell in column if cell not in absent]
        if not all(map(is_plain, present)):
            continue
        proof = next(filter(proven_mark, present), "")
        if doubtful and not proof:
            continue
        pattern = reading.date_format
        if not (pattern and present and patterned(pl.Series(present[:1]), pattern)[0]):
            plain[index] = proof
    return plain
