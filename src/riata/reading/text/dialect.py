"""Splitting delimited text into records, and finding the separator that does it best."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from types import ModuleType

from riata.reading.locating.rows import Row, is_comment, is_value, usual_width
from riata.reading.names import caseless
from riata.reading.source import BLANKS
from riata.reading.types.numbers import possible_marks, proven_mark

ONE_COLUMN = "\x1f"
"""A separator that no text holds."""

SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", BLANKS: "blanks"}


def _private_csv() -> ModuleType:
    """The csv module's parser, loaded anew so that raising its limit affects nobody else."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**30)
    return module


csv = _private_csv()


class UnclosedQuote(Exception):
    """A quotation mark that swallows the lines after it. Its argument is the line it is on."""


def records(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, counted from 0, and its fields."""
    if separator == BLANKS:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first = 0
    for fields in reader:
        if reader.line_num > first + 1:
            # Quotes may be sloppy within a line, but only sound ones may join lines.
            spanned = lines[first : reader.line_num]
            try:
                next(csv.reader(spanned, reader.dialect, strict=True))
            except csv.Error:
                raise UnclosedQuote(first) from None
        yield first, fields
        first = reader.line_num


def padded_cells(lines: Sequence[str], separator: str) -> dict[str, str]:
    """Each cell of these lines as it is written, by what it is without its outer blanks."""
    if separator == BLANKS:
        return {}
    return {cell.strip(): cell for row in csv.reader(lines, delimiter=separator) for cell in row}


def sample_rows(lines: Sequence[str], separator: str, first_line: int) -> list[Row]:
    """The records of some lines, up to any that the end of the sample has cut short."""
    rows = []
    try:
        for line, fields in records(lines, separator):
            rows.append(Row(first_line + line, [field.strip() for field in fields]))
    except UnclosedQuote:
        pass
    return rows


def separator_between(names: Sequence[str], line: str) -> str | None:
    """The separator at which a line splits into just these names, as a later file's does."""
    for separator in SEPARATOR_NAMES if len(names) > 1 else ():
        if [row.cells for row in sample_rows([line], separator, 1)] == [list(names)]:
            return separator
    return None


def find_separator(lines: Sequence[str], expected: Sequence[str]) -> str:
    """The separator that shows most known names; then, the steadiest rows and the most values."""
    text = "".join(lines)
    known = {caseless(name) for name in expected}
    present = [
        each for each in SEPARATOR_NAMES if each in text or (each == BLANKS and "\t" in text)
    ]

    def score(separator: str) -> tuple[float, float]:
        rows = [row for row in sample_rows(lines, separator, 1) if any(row.cells)]
        width = usual_width(rows)
        if not rows or (width == 1) != (separator == ONE_COLUMN):
            return -1, 0
        tops = rows[:5] if known else []
        names: float = max((len(known & set(map(caseless, row.cells))) for row in tops), default=0)
        rows = [row for row in rows if not is_comment(row.cells)] or rows
        regular = [row.cells for row in rows if len(row.cells) == width]
        cells = [cell for row in regular[1:][-15:] or regular for cell in row[:30] if cell]
        # Left inside cells, these are likelier to be separators that were missed than text.
        unsplit = sum(map("".join(cells).count, "\t;|"))
        if separator == BLANKS:
            unsplit += sum("," in cell and not possible_marks(cell) for cell in cells)
        values = sum(map(is_value, cells)) / max(len(cells) + 2 * unsplit, 1)
        # A header may be one field short, and the rows of a table may be ragged by a little.
        near = sum(len(row.cells) > 1 and abs(len(row.cells) - width) == 1 for row in rows)
        steadiness = (len(regular) + near / 2) / len(rows)
        merit = steadiness * (0.5 + values)
        if separator == ONE_COLUMN:
            column = [row.cells[0] for row in rows]
            first_value = next((at for at, cell in enumerate(column) if is_value(cell)), 0)
            top = column[max(first_value - 1, 0)]
            values -= sum(map(_is_several_numbers, cells)) / max(len(cells), 1)
            # Cells such as 1,5 are numbers under a single name, and pairs under anything else.
            merit = values * (0.7 if "," in top or " " in top else 1.5)
            names *= 1.5  # a known name alone on its line heads one column, whatever is below
        elif separator == BLANKS:
            merit *= 0.9
        elif values and regular and _is_headed(rows, width):
            merit *= 2  # a mark within cells may split the rows evenly, but not their header too
        return names, merit

    return max([*present, ONE_COLUMN], key=score)


def _is_headed(rows: Sequence[Row], width: int) -> bool:
    """Whether the first row of this width holds names, and the next row is as wide."""
    names, *below = (row.cells for row in dropwhile(lambda row: len(row.cells) != width, rows))
    if not below or len(below[0]) != width or re.search("[\t;|]", "".join(names)):
        return False
    return all(names[1:]) and not any(map(is_value, names[:30]))


def _is_several_numbers(cell: str) -> bool:
    return is_value(cell) and bool(re.search(r"\d,[-.\d]", cell)) and not possible_marks(cell)


def decimal_marks(rows: Sequence[Row]) -> set[str]:
    """The decimal marks that some rows prove."""
    marked = (cell for row in rows for cell in row.cells if "." in cell or "," in cell)
    return set(map(proven_mark, islice(marked, 400))) - {""}
