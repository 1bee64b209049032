"""Where the table lies among the rows of a text file or a sheet.

Only the first rows are looked at. Columns that hold values (numbers or dates) show which
row is the header, since it has words in those places.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from riata.errors import InputError
from riata.reading.locating.rows import (
    Row,
    filled_cells,
    is_comment,
    is_prose,
    is_remark,
    is_value,
    uncommented,
    usual_width,
)
from riata.reading.locating.shape import TableShape
from riata.reading.names import caseless, column_names, is_unnamed
from riata.reading.source import OpenRequest
from riata.wording import shown

SAMPLE_ROWS = 100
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
    shape = TableShape(filled, request.reading.na)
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
    header: Row, rows: Sequence[Row], shape: TableShape, expected: Sequence[str]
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


def _find_header(rows: Sequence[Row], shape: TableShape, request: OpenRequest) -> Row | None:
    """The row that has the names expected, or else the likeliest of those above the first data."""
    reading = request.reading
    if reading.header is False:
        return None
    if reading.skip_rows is not None:
        rows = rows[:1]
    expected = {caseless(name) for name in request.expected}
    for row in rows[:20] if expected else ():
        known = sum(caseless(cell) in expected for cell in row.cells)
        if 2 * known > min(filled_cells(row), len(expected)) and (
            known > 1 or not shape.is_title(row)
        ):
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
        """Best is a row as wide as the table, with the most names, that adjoins the data."""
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

    header = (
        above[0]
        if shape.values(above[0]) and filled_cells(above[0]) >= shape.filled_width
        else None
    )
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
