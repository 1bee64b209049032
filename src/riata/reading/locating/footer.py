"""What lies below a table: empty rows, footnotes and totals."""

import re
from collections.abc import Iterator
from itertools import tee
from typing import NamedTuple

from riata.reading.locating.layout import TableLayout
from riata.reading.locating.rows import ABSENT, is_comment, is_prose, is_remark, is_value
from riata.reading.source import OpenRequest, shown
from riata.reading.types.numbers import plain_value

_TOTAL = re.compile(
    r"(?:(?:grand |sub)?totals?|totale|sum|summe|gesamt|average|mean)(?: ?\(.*\))?:?", re.IGNORECASE
)
# Alone, these might be a person or a state; beside a total or set apart, they are not.
_STATISTIC = re.compile(
    r"min(?:imum)?|max(?:imum)?|median|count|n|var(?:iance)?|avg\.?|s\.?[de]\.?"
    r"|(?:std?\.?|standard) ?(?:dev\.?|deviation|err(?:or)?)?",
    re.IGNORECASE,
)
_HINT_OF_TOTAL = re.compile(r"tota|\bsum|gesamt|\ball\b|overall|world", re.IGNORECASE)
_ROW_COUNT = re.compile(r"\(\d+ rows?\b.*\)")  # from a database's shell


class Footer(NamedTuple):
    rows: int
    notes: list[str]
    summed: list[int]  # the columns of values in a last row that stands apart from the table


def find_footer(
    last_rows: Iterator[list[str]], layout: TableLayout, request: OpenRequest
) -> Footer:
    """Judge the rows at the end, which are given last first."""
    count, notes, summed = 0, [], []
    last_rows, ahead = tee(last_rows)
    statistics = 0 if request.keep_every_row else _count_statistics(ahead)
    for cells in last_rows:
        if len(cells) >= layout.width and request.keep_every_row:
            label = next(filter(None, cells), "")
            if _TOTAL.fullmatch(label) and _reason_to_skip(cells, layout):
                notes.append(f"The last row, {shown(label)}, is predicted like any other")
            break
        if any(cells):
            note = _reason_to_skip(cells, layout, among_statistics=count < statistics)
            if not note:
                if _stands_apart(cells, next(last_rows, cells), layout):
                    summed = [at for at, cell in enumerate(cells[: layout.width]) if is_value(cell)]
                break
            notes.append(note)
        count += 1
    return Footer(count, notes[::-1][:3], summed)


def _count_statistics(last_rows: Iterator[list[str]]) -> int:
    """How many of the last rows form a block that has a total, or an empty row above it."""
    count, filled = 0, False
    for seen, cells in enumerate(last_rows, 1):
        label = next(filter(None, cells), "")
        if _TOTAL.fullmatch(label) or (filled and not label):
            count = seen
        elif _STATISTIC.fullmatch(label):
            count = seen if count and filled else count
        elif any(map(is_value, cells)):
            break
        filled = filled or bool(_STATISTIC.fullmatch(label))
    return count


def _reason_to_skip(
    cells: list[str], layout: TableLayout, *, among_statistics: bool = False
) -> str:
    label, *others = filter(None, cells)
    column = cells.index(label)
    above = [row.cell(column) for row in layout.body]
    is_level = above.count(label) > 1
    only_values = all(is_value(cell) or cell in ABSENT for cell in others)
    sums_up = _TOTAL.fullmatch(label) or (among_statistics and _STATISTIC.fullmatch(label))
    if sums_up and only_values and not is_level:
        return f"Skipped the {shown(label)} row below the table"
    # A lone short label in a column of labels is a row whose other cells are missing.
    lone = not others and layout.width - len(layout.maybe_empty) > 1
    sparse = len(cells) < layout.width or (lone and (is_prose(label) or any(map(is_value, above))))
    leftmost = not any(any(row.cells[:column]) for row in layout.body)
    wordy = not any(is_value(cell) or cell in ABSENT for cell in (label, *others))
    remark = is_comment(cells) or _ROW_COUNT.fullmatch(label)
    # Among the first rows, several of full width that open so show that such labels are data.
    full = (row.cell(column) for row in layout.body if len(row.cells) == layout.width)
    opens_like_one = is_remark(label) and leftmost and sum(map(is_remark, full)) <= 1
    is_row = len(cells) == layout.width and sum(map(is_value, others)) > 1
    if (opens_like_one and not is_row) or (
        sparse and (remark or (wordy and leftmost and not is_level))
    ):
        return f"Skipped the footnote {shown(label)}"
    return ""


def _stands_apart(cells: list[str], previous: list[str], layout: TableLayout) -> bool:
    """After an empty row, without the label that other rows have, or like a total in some way."""
    start = next((at for at, cell in enumerate(previous) if cell), None)
    if start is None or start >= len(cells):
        return True
    unlabelled = not cells[start] and all(row.cell(start) for row in layout.body[:3])
    labelled = any(map(_HINT_OF_TOTAL.search, cells[:5]))
    return unlabelled or labelled or _dwarfs(cells, previous, layout)


def _dwarfs(cells: list[str], previous: list[str], layout: TableLayout) -> bool:
    """Whether each number exceeds the first rows' sum, and is no mere doubling of the last."""
    pairs = enumerate(zip(map(_size, cells), previous, strict=False))
    larger = [
        size > 2.1 * _size(before) and size > sum(_size(row.cell(at)) for row in layout.body[:4])
        for at, (size, before) in pairs
        if size
    ]
    return len(layout.body) > 5 and len(larger) > 1 and all(larger)


def _size(cell: str) -> float:
    return abs(plain_value(cell) or 0.0)
