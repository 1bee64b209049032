"""Reading one range of delimited text.

polars reads a range when it can vouch for every row. It pads short rows, keeps blank lines and
names no line in its errors, so any doubt sends that range to the csv module instead.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np
import polars as pl

from riata.errors import InputError
from riata.reading.files import File, not_text
from riata.reading.locating.rows import is_comment, is_heading, is_title, is_value
from riata.reading.source import BLANKS, Chunk, second_table
from riata.reading.text import dialect
from riata.reading.types.cells import MISSING
from riata.wording import counted, plural

_LINES_SHOWN = 8
_SAMPLE_ROWS = 2000
_RECENT_ROWS = 6  # enough to reach back past a title and the notes above it
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")
_Text = TypeVar("_Text", pl.Expr, pl.Series)


@dataclass(frozen=True)
class TextChunk(Chunk):
    file: File
    start: int
    stop: int
    separator: str
    plain: frozenset[int]  # columns that began with plain numbers
    unproven: frozenset[int]  # those of them whose mark might yet be one of thousands
    decimal: str  # the mark of those numbers
    header: list[str] | None  # skipped if it comes again, as where files were joined
    needed: int  # fields that a row must have: the rest are unnamed and empty
    na: tuple[str, ...]
    markers: tuple[str, ...]  # of missing values, as far as the first rows show them
    keep_empty_rows: bool

    def file_path(self) -> str:
        return self.file.path

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        data = self.file.read(self.start, self.stop)
        if len(data) != self.stop - self.start:
            raise InputError(f"{self.origin} changed while it was being read.")
        numeric = {self.names[index] for index in self.plain}.intersection(names)
        numeric.difference_update(verbatim)
        frame = self._read(data, names, numeric)
        unproven = numeric.intersection(self.names[index] for index in self.unproven)
        if unproven and self.decimal.encode() in data:
            doubtful = _could_be_thousands(frame, unproven)
            frame = self._read(data, names, numeric - doubtful) if doubtful else frame
        return frame

    def locate(self, rows: Sequence[int]) -> list[str]:
        return [f"line {line}" for line in self.lines(rows)]

    def lines(self, rows: Sequence[int]) -> list[int]:
        records = self._records(self.file.read(self.start, self.stop))
        lines = [line for line, _ in islice(records, max(rows, default=0) + 1)]
        first = self._first_line()
        return [first + lines[min(row, len(lines) - 1)] for row in rows]

    def _read(self, data: bytes, names: Sequence[str], numeric: Collection[str]) -> pl.DataFrame:
        frame = self._read_with_polars(data, numeric)
        packed = data if frame is not None or len(self.names) == 1 else _without_blank_lines(data)
        if packed is not data:
            frame = self._read_with_polars(packed, numeric)
        if frame is not None:
            return frame[list(names)]
        frame = self._read_with_polars(packed, set()) if numeric else None
        frame = (self._read_by_record(data) if frame is None else frame)[list(names)]
        columns = frame.get_columns()
        return pl.DataFrame(
            [self._cast(each) if each.name in numeric else each for each in columns]
        )

    def _read_with_polars(self, data: bytes, numeric: Collection[str]) -> pl.DataFrame | None:
        separator = self.separator.encode()
        quoted = b'"' in data
        if self.separator == BLANKS:
            if quoted:
                return None
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        if quoted and (separator + b' "' in data or b'\n "' in data or data.count(b'"') % 2):
            return None
        # polars compares every cell with every marker, and all of them would double its time.
        frame = self._parse(data, numeric, self.markers)
        if frame is None and numeric:
            frame = self._parse(data, numeric, (*MISSING[1:], *self.na))
        if frame is None or (frame.width == 1 and b"#" in data):
            return None
        # A header parses as a row only if no column of numbers has a word for its name.
        if self.header and all(map(is_value, numeric)) and self._may_repeat_header(frame):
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

    def _parse(
        self, data: bytes, numeric: Collection[str], markers: Sequence[str]
    ) -> pl.DataFrame | None:
        # With commas and points swapped, 1,5 is a number and 1.234 fails, as it should.
        swap = self.decimal == "," and bool(numeric)
        marks = _SWAPPED_MARKS if swap else None
        markers = [each.encode().translate(marks).decode() for each in markers]
        parse = partial(
            pl.read_csv,
            data.translate(marks) if swap else data,
            has_header=False,
            separator=self.separator.encode().translate(marks).decode(),
            schema={name: pl.Float64 if name in numeric else pl.String for name in self.names},
        )
        try:
            if len(markers) == 1 and numeric:
                frame = parse(null_values=dict.fromkeys(numeric, markers[0]))
            else:
                frame = parse(null_values=markers if numeric and markers else None)
                # Several markers cannot be kept to some columns, and in text NA may be a label.
                if numeric and "NA" in markers:
                    texts = (at for at, name in enumerate(self.names) if name not in numeric)
                    gaps = [at for at in texts if frame.to_series(at).has_nulls()]
                    frame = frame.with_columns(parse(columns=gaps)) if gaps else frame
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        return frame.with_columns(_swapped(pl.col(pl.String))) if swap else frame

    def _read_by_record(self, data: bytes) -> pl.DataFrame:
        width = len(self.names)
        cells: list[str] = []
        ragged: list[tuple[int, int]] = []  # the line and the number of fields
        for line, fields in self._records(data):
            if len(fields) != width:
                if len(fields) < self.needed or any(map(str.strip, fields[width:])):
                    ragged.append((self._first_line() + line, len(fields)))
                fields = (fields + [""] * width)[:width]
            cells += fields
        if ragged:
            raise self._ragged_rows(ragged)
        flat = pl.Series(cells, dtype=pl.String)
        return pl.DataFrame(
            {name: flat.gather_every(width, at) for at, name in enumerate(self.names)}
        )

    def _ragged_rows(self, ragged: Sequence[tuple[int, int]]) -> InputError:
        (line, fields), *others = ragged
        lines = ", ".join(str(line) for line, _ in others[:_LINES_SHOWN])
        lines += f" and {len(others) - _LINES_SHOWN:,} more" * (len(others) > _LINES_SHOWN)
        also = f" So too on {plural(len(others), 'line', 'lines')} {lines}." * bool(others)
        return InputError(
            f"{self.origin}, line {line}: found {counted(fields, 'field')} where the table has "
            f"{len(self.names)}.{also} Correct or remove {plural(len(ragged), 'it', 'them')}, or "
            "pass --separator or --skip-rows if the table was misread."
        )

    def _records(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """The records that are rows of the table."""
        width = len(self.names)
        recent: deque[tuple[int, list[str]]] = deque(maxlen=_RECENT_ROWS)
        try:
            for line, fields in dialect.records(decoded_lines(data, self.origin), self.separator):
                if not any(map(str.strip, fields)):
                    if self.keep_empty_rows and (len(fields) > 1 or width == 1):
                        yield line, [""] * width
                elif len(fields) == width or not is_comment(fields):
                    repeats = self._is_header(fields)
                    if recent and (repeats or not len(fields) == len(recent[-1][1]) == width):
                        self._refuse_second_table(recent, line, fields, repeats)
                    if not repeats:
                        recent.append((line, fields))
                        yield line, fields
        except dialect.UnclosedQuote as error:
            raise InputError(
                f"{self.origin}, line {self._first_line() + error.args[0]}: a quotation mark "
                "opens a field and is not closed. Close or remove it."
            ) from None

    def _refuse_second_table(
        self, recent: Sequence[tuple[int, list[str]]], line: int, fields: list[str], repeats: bool
    ) -> None:
        """A header after a title starts another table, as does one with other fields.

        The table's own header alone `repeats` where files were joined.
        """
        if not (repeats or is_heading(fields)):
            return
        has_title = is_title(recent[-1][1])
        if not (has_title or (not repeats and len(fields) != len(self.names))):
            return
        if above := [at for at, cells in recent if any(map(is_value, map(str.strip, cells)))]:
            first = self._first_line()
            place = f"{self.origin}, line {first + (recent[-1][0] if has_title else line)}"
            raise second_table(place, [first + above[-1], first + line])

    def _may_repeat_header(self, frame: pl.DataFrame) -> bool:
        pairs = enumerate(self.header or ())
        index, name = next((at, name) for at, name in pairs if name and not is_value(name))
        column = frame.to_series(index)
        return column.dtype == pl.String and (column.str.strip_chars() == name).any()

    def _is_header(self, fields: list[str]) -> bool:
        if not self.header or fields[-1].strip() != self.header[-1]:
            return False
        return [field.strip().strip('\ufeff"') for field in fields] == self.header

    def _cast(self, column: pl.Series) -> pl.Series:
        """The column as numbers if all its cells are plain, and otherwise as it is."""
        text = column.str.strip_chars()
        text = text.set(text.is_in([*MISSING, *self.na]), None)
        try:
            return (_swapped(text) if self.decimal == "," else text).cast(pl.Float64)
        except pl.exceptions.InvalidOperationError:
            return column

    def _first_line(self) -> int:
        return self.file.line_at(self.start)


def decoded_lines(data: bytes, origin: str) -> list[str]:
    try:
        return [line.decode() for line in data.splitlines(keepends=True)]
    except UnicodeDecodeError:
        raise not_text(origin) from None


def _without_blank_lines(data: bytes) -> bytes:
    """On Windows, Python's csv module often leaves one after every row. Those in quotes stay."""
    lines = data.splitlines()
    if all(lines) or any(line.count(b'"') % 2 for line in lines):
        return data
    return b"\n".join(filter(None, lines))


def _could_be_thousands(frame: pl.DataFrame, names: Collection[str]) -> set[str]:
    """Those columns that may have been written like 850 and 1.680, so must be judged as text."""
    pairs = zip(frame.columns, frame.dtypes, strict=True)
    parsed = [name for name, dtype in pairs if name in names and dtype == pl.Float64]
    if not parsed or not frame.height:
        return set()
    values = frame[parsed][:: frame.height // _SAMPLE_ROWS + 1].to_numpy()
    values = np.nan_to_num(values, posinf=0, neginf=0)
    is_whole = values == np.rint(values)
    suspects = np.flatnonzero(~is_whole.all(axis=0) & (values.max(axis=0) < 1000))
    values, wholes = values[:, suspects], (values * is_whole)[:, suspects]
    # Of numbers with three decimals, one in a thousand is whole by chance: in a wide table, a few
    # in some short column.
    count, large = (wholes > 0).sum(axis=0), wholes.max(axis=0) >= 100
    doubtful = (count >= 0.005 * len(values)) & (large | (count >= min(5, 0.05 * len(values))))
    doubtful &= large | (values != values.round(2)).any(axis=0)
    doubtful &= (values == values.round(3)).all(axis=0)
    return {parsed[at] for at in suspects[doubtful]}


def _swapped(text: _Text) -> _Text:
    return text.str.replace_many([",", "."], [".", ","])


def _count_separators(data: bytes, separator: bytes, quoted: bool) -> int:
    codes = np.frombuffer(data, np.uint8)
    found = codes == ord(separator)
    if quoted:
        found &= ~np.logical_xor.accumulate(codes == ord('"'))
    return int(np.count_nonzero(found))
