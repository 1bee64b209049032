"""Where the table lies among the rows of a text file or a sheet.

Only the first rows are looked at. Columns that hold values (numbers or dates) show which
row is the header, since it has words in those places.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from riata.errors import InputError
from riata.reading.locating.rows import (
    ABSENT,
    Row,
    is_comment,
    is_prose,
    is_remark,
    is_value,
    uncommented,
    usual_width,
)
from riata.reading.source import OpenRequest, column_names, fold, is_unnamed, shown
from riata.reading.types.numbers import plain_value

SAMPLE_ROWS = 100
_SAMPLE_COLUMNS = 60
_DATE = re.compile(r"\d+([-/.])\d\d?\1\d+")
_RULE = re.compile(r"[-=+:| ]*(?:--|==)[-=+:| ]*")


@dataclass(frozen=True)
class TableLayout:
    header: list[str] | None  # as wide as the table
    width: int
    body: list[Row]  # the first rows of data
    start: int  # how many of the rows given lie above the data
    notes: list[str]

    @property
    def written(self) -> list[str]:
        return self.header or [""] * self.width

    @property
    def maybe_empty(self) -> list[int]:
        """Columns without a name or, so far, a value."""
        return [
            index
            for index, name in enumerate(self.written)
            if is_unnamed(name) and not any(row.cell(index) for row in self.body)
        ]


def find_layout(rows: Sequence[Row], request: OpenRequest, origin: str, unit: str) -> TableLayout:
    """Split the first rows into titles, header and data. `unit` is 'line' or 'row'."""
    filled = [row for row in rows if any(row.cells)]
    if not filled:
        if request.reading.skip_rows:
            raise InputError(f"{origin} is empty past the rows skipped. Lower --skip-rows.")
        raise InputError(f"{origin} is empty. Check that it was saved, and is the right file.")
    shape = _Shape(filled, request.reading.na)
    header = _find_header(filled, shape, request)
    notes = []
    if header is None:
        fixed = request.reading.skip_rows is not None
        first = filled[0] if fixed else next(filter(shape.could_be_data, filled), filled[0])
        start, names, width = rows.index(first), None, shape.width
        while request.keep_every_row and start and len(rows[start - 1].cells) == width:
            if is_comment(rows[start - 1].cells) or is_prose(rows[start - 1].cells[0]):
                break
            start -= 1
        first = next(row for row in rows[start:] if any(row.cells))
        called = f"columns are c1 to c{width}" if width > 1 else "column is c1"
        notes.append(f"No header: the {called} (--header)")
    else:
        first, header, start = _with_headings(header, rows, shape, request.expected)
        if first.line != header.line:
            notes.append(
                f"Took the names from {unit}s {first.line} and {header.line} (--skip-rows)"
            )
        for row in rows[start:-1][:2]:  # survey tools write two rows under the names
            if not _RULE.fullmatch("".join(row.cells)):
                if not shape.is_units(row):
                    break
                notes.append(f"Skipped the units or descriptions in {unit} {row.line}")
            start += 1
        below = [row for row in rows[start:] if any(row.cells)]
        names = _aligned(header, below, f"{origin}, {unit} {header.line}")
        width = len(names)
        if width > len(header.cells) and names[0] != header.cells[0]:
            notes.append("The header is one field short, so the first column holds row names")
        if request.reading.header is None and shape.values(header) > shape.words(header):
            notes.append(f"Took the numbers in {unit} {header.line} as names (--no-header)")
    if titles := filled[: filled.index(first)]:
        notes.insert(0, skipped_above(next(filter(None, titles[0].cells)), f"{unit} {first.line}"))
    return TableLayout(names, width, list(rows[start:]), start, notes)


def _with_headings(
    header: Row, rows: Sequence[Row], shape: "_Shape", expected: Sequence[str]
) -> tuple[Row, Row, int]:
    """The header's first row, its names, and how many rows lie above the data.

    Headings may span several columns, whose own names are in the next row. Those names are used,
    after their heading where they repeat.
    """
    at = rows.index(header)
    for lower_at in (at + 1, at):
        if not 0 < lower_at < len(rows) - 1:
            continue
        upper, lower = rows[lower_at - 1 : lower_at + 1]
        headed = [index for index, cell in enumerate(upper.cells) if cell]
        if len(upper.cells) != len(lower.cells) or len(headed) < 2 - (lower_at > at):
            continue
        spanning = any(
            cell and not upper.cells[i] for i, cell in enumerate(lower.cells) if i > headed[0]
        )
        if not spanning or (not shape.could_name(lower) if lower_at > at else headed == [0, 1]):
            continue
        uses = Counter(lower.cells)
        headings: Iterable[str] = accumulate(upper.cells, lambda left, own: own or left)
        names = [
            (name if uses[name] == 1 else f"{heading} {name}".strip()) if name else above
            for name, above, heading in zip(lower.cells, upper.cells, headings, strict=True)
        ]
        new, old = (len({*column_names(each)} & {*expected}) for each in (names, header.cells))
        if new >= old and not is_comment(upper.cells):
            return upper, Row(lower.line, names), lower_at + 1
    return header, header, at + 1


def skipped_above(title: str, place: str) -> str:
    return f"Skipped {shown(title)} and all else above {place} (--skip-rows)"


class _Shape:
    """What the later rows of the sample look like, and how another row compares."""

    def __init__(self, rows: Sequence[Row], na: Sequence[str]) -> None:
        self.width = usual_width(rows)
        self.absent = ABSENT.union(na)
        regular = [row for row in rows if len(row.cells) == self.width]
        self.later = regular[len(regular) // 2 :][-20:]
        self.used = max(_filled(row) for row in self.later)
        self.value_columns = []
        half = _SAMPLE_COLUMNS // 2
        for index in sorted({*range(self.width)[:half], *range(self.width)[-half:]}):
            present = [row.cells[index] for row in self.later]
            present = [cell for cell in present if cell not in self.absent]
            if present and 2 * sum(map(is_value, present)) >= len(present):
                self.value_columns.append(index)

    def values(self, row: Row) -> int:
        return sum(map(is_value, self._telling(row)))

    def words(self, row: Row) -> int:
        return len(self._telling(row)) - self.values(row)

    def is_title(self, row: Row) -> bool:
        """A comment, or a row that starts with a word and is mostly empty."""
        label = next(filter(None, row.cells))
        if is_comment(row.cells) and (len(row.cells) != self.width or _filled(row) < self.used):
            return True
        if self.used == 2 and len(row.cells) > 1 and not row.cells[0]:
            return False  # an unnamed index and one column
        return 2 * _filled(row) <= self.used and not is_value(label) and label not in self.absent

    def could_be_data(self, row: Row) -> bool:
        if is_comment(row.cells) and not self.values(row):
            return False
        return not self.is_title(row) or (len(row.cells) == self.width and self.values(row) > 0)

    def is_data(self, row: Row) -> bool:
        return not self.is_title(row) and self.values(row) > 0 and not self.words(row)

    def is_units(self, row: Row) -> bool:
        """Words over every column of values, where a row of data would have its labels too."""
        if not any(row.cells) or any(map(is_value, row.cells)) or not self.words(row):
            return False
        others = {cell for at, cell in enumerate(row.cells) if at not in self.value_columns}
        return self.words(row) > 1 or (len(row.cells) > 1 and others <= {""})

    def could_name(self, row: Row) -> bool:
        """Whether a row under headings could hold names: words, or years over other numbers."""

        def are_years(row: Row) -> bool:
            return all(re.fullmatch(r"(19|20)\d\d", cell) for cell in self._telling(row))

        only_here = not any(are_years(other) for other in self.later if other != row)
        return self.is_units(row) or (self.values(row) > 1 and are_years(row) and only_here)

    def has_numbers_as_names(self, row: Row) -> bool:
        """Dates, years, wavelengths or 0, 1, 2: a run that the rows below do not resemble."""
        if len(dated := self._dates(row)) > 1 and self.later[-1] != row:
            plain = not any(self._dates(other) for other in self.later if other != row)
            return plain and len(dated) == self.values(row)
        run = self._run(row)
        if len(run) < 2 or any(self._run(other) == run for other in self.later if other != row):
            return False
        below = [other for other in self.later if other != row]
        cells = [cell for other in below for cell in self._telling(other)]
        numbers = [value for value in map(plain_value, cells) if value is not None]
        whole = all(number.is_integer() for number in run)
        if whole and all(1900 <= number <= 2100 for number in run):
            return (
                bool(below) and sum(1900 <= number <= 2100 for number in numbers) <= len(cells) / 4
            )
        if run == list(range(len(run))):  # as pandas names the columns of an array
            if not row.cells[0] and row.cells[1] == "0" and all(each.cells[0] for each in below):
                return True
            if len(run) > 5 or (len(run) > 3 and not any(map(self._run, below))):
                return True
            return len(run) > 2 and not any(number.is_integer() for number in numbers)
        return len(run) >= 8 and bool(below) and not any(map(self._run, below))

    def _dates(self, row: Row) -> list[str]:
        return list(filter(_DATE.match, self._telling(row)))

    def _run(self, row: Row) -> list[float]:
        try:
            run = [float(cell) for cell in self._telling(row) if is_value(cell)]
        except ValueError:
            return []
        steps = {(b > a) - (b < a) for a, b in pairwise(run)}
        return run if steps in ({1}, {-1}) else []

    def _telling(self, row: Row) -> list[str]:
        cells = (row.cell(index) for index in self.value_columns)
        return [cell for cell in cells if cell not in self.absent]


def _find_header(rows: Sequence[Row], shape: _Shape, request: OpenRequest) -> Row | None:
    reading = request.reading
    if reading.header is False:
        return None
    if reading.skip_rows is not None:
        rows = rows[:1]
    expected = {fold(name) for name in request.expected}
    for row in rows[:20] if expected else ():
        known = sum(fold(cell) in expected for cell in row.cells)
        if 2 * known > min(_filled(row), len(expected)) and (known > 1 or not shape.is_title(row)):
            return row
    above: list[Row] = []
    for row in rows:
        if shape.is_data(row):
            if reading.header and not above:
                return row
            if shape.has_numbers_as_names(row) and not any(
                shape.words(other) > 1 for other in above
            ):
                return row
            break
        if not shape.is_title(row) or uncommented(row, shape.width) != row.cells:
            above.append(row)
            if not shape.value_columns:
                break
    if not above:
        return rows[0] if reading.header or shape.words(rows[0]) == len(rows[0].cells) > 1 else None

    def rank(row: Row) -> tuple[bool, int, bool, bool, bool]:
        cells = uncommented(row, shape.width)
        fits = len(cells) - shape.width in (0, -1) or not any(cells[shape.width :])
        follows = any(other.line == row.line + 1 for other in rows)
        named = min(sum(map(bool, cells)), shape.width)
        plain = not (is_comment(row.cells) or is_remark(" ".join(row.cells[:2])))
        # Names that end in commas were written as a list, and not in the table's own dialect.
        plain &= len(cells) < 2 or not all(cell.endswith(",") for cell in cells[:-1])
        between = (other for other in rows if row.line < other.line < above[-1].line)
        adjoins = not any(map(shape.is_title, between))
        return fits and not shape.values(row), named, plain, adjoins, follows

    header = above[0] if shape.values(above[0]) and _filled(above[0]) >= shape.used else None
    header = header if header and len(above) == 1 else max(above[:20], key=rank)
    if not reading.header:
        headless = bool(expected) and all(re.fullmatch(r"c\d+", name) for name in expected)
        if headless and not shape.words(header):
            return None
        numbers = [cell for cell in header.cells if is_value(cell)]
        like_names = len(set(numbers)) == len(numbers) and all(map(str.isalnum, numbers))
        mostly_values = shape.values(header) >= max(shape.words(header), 1)
        if mostly_values and not like_names and not shape.has_numbers_as_names(header):
            return None  # a row of data with a stray word
    return header


def _aligned(header: Row, below: Sequence[Row], place: str) -> list[str]:
    """The header's cells, one over each field of the rows below."""
    width = usual_width(below) or len(header.cells)
    names = uncommented(header, width)
    if any(len(row.cells) == len(names) for row in below) and width != len(names) + 1:
        return names
    if not any(names[width:]) and not any(any(row.cells[len(names) :]) for row in below):
        return [*names, *[""] * width][:width]
    if len(names) == width - 1 and all(len(row.cells) != len(names) for row in below):
        if len({row.cells[0] for row in below}) == len(below):
            return ["", *names]
    elif len(names) == width - 1:
        return names
    raise InputError(
        f"{place}: the header has {len(names)} fields, but line {below[0].line} has "
        f"{len(below[0].cells)}. Correct it, or pass --separator or --skip-rows."
    )


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")
