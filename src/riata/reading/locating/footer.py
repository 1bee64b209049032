"""What lies below a table: empty rows, footnotes and totals."""

import re
from collections.abc import Iterator
from itertools import tee
from typing import NamedTuple

from riata.reading.locating.layout import TableLayout
from riata.reading.locating.rows import ABSENT, is_comment, is_prose, is_remark, is_value
from riata.reading.source import OpenRequest, TotalHints
from riata.reading.types.numbers import plain_value
from riata.wording import shown

_TOTAL = re.compile(
    r"(?:(?:grand |sub)?totals?|totale|sum|summe|gesamt|average|mean)(?: ?\(.*\))?:?", re.IGNORECASE
)
# Alone, these might be a person or a state; beside a total or set apart, they are not.
_STATISTIC = re.compile(
    r"min(?:imum)?|max(?:imum)?|median|count|n|var(?:iance)?|avg\.?|s\.?[de]\.?"
    r"|(?:std?\.?|standard) ?(?:dev\.?|deviation|err(?:or)?)?",
    re.IGNORECASE,
)
LABEL_COLUMNS = 5
_SIZED_COLUMNS = 60
_WORD_FOR_TOTAL = r"\b(?:sub)?total(?:s|e|t)?|\btotaal|\bsum|summe|gesamt|[合小总][計计]"
MENTIONS_TOTAL = rf"(?i)^.{{0,40}}(?:{_WORD_FOR_TOTAL})\b.{{0,40}}$"
_HINT_OF_TOTAL = re.compile(r"tota|\bsum|gesamt|\ball\b|overall|world", re.IGNORECASE)
_ROW_COUNT = re.compile(r"\(\d+ rows?\b.*\)")  # from a database's shell


class Footer(NamedTuple):
    rows: int
    notes: list[str]
    total_hints: TotalHints | None


def find_footer(
    last_rows: Iterator[list[str]], layout: TableLayout, request: OpenRequest
) -> Footer:
    """Judge the rows at the end, which are given last first."""
    count, notes, apart = 0, [], False
    judged = []
    last_rows, ahead = tee(last_rows)
    statistics = 0 if request.keep_every_row else _count_statistics(ahead)
    for cells in last_rows:
        if len(cells) >= layout.width and request.keep_every_row:
            label = next(filter(None, cells), "")
            if _TOTAL.fullmatch(label) and _reason_to_skip(cells, layout):
                notes.append(f"The last row, {shown(label)}, is predicted like any other")
            if not label or any(row.cells == [""] * layout.width for row in layout.body):
                notes.append("Rows of empty cells are predicted like any other")
            break
        if any(cells):
            judged.append(cells)
            note = _reason_to_skip(cells, layout, among_statistics=count < statistics)
            if not note:
                apart = _stands_apart(cells, next(last_rows, cells), layout)
                break
            notes.append(note)
        count += 1
    hints = None if request.keep_every_row else _total_hints(layout, judged, apart)
    return Footer(count, notes[::-1][:3], hints)


def _total_hints(layout: TableLayout, last_rows: list[list[str]], apart: bool) -> TotalHints | None:
    """`last_rows` are the footer's and then the last row of data, which may stand `apart`."""
    body = [row.cells for row in layout.body if any(row.cells)]
    if not body or not last_rows:
        return None
    first_row = any(map(_HINT_OF_TOTAL.search, body[0][:LABEL_COLUMNS]))
    labels = (cell for cells in (*body, *last_rows[-1:]) for cell in cells[:LABEL_COLUMNS])
    if not (apart or first_row or any(map(re.compile(MENTIONS_TOTAL).search, labels))):
        return None
    pairs = zip(last_rows[-1][: layout.width], body[0], strict=False)
    value_columns = [
        at
        for at, cells in enumerate(pairs)
        if is_value(cells[0]) or (not apart and is_value(cells[1]))
    ]
    label = next(filter(None, body[0]))
    is_total = bool(re.search(MENTIONS_TOTAL, label)) and _sums_up(body[0], layout)
    return TotalHints(value_columns, first_row, is_total, apart)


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


def _sums_up(cells: list[str], layout: TableLayout, *, among_statistics: bool = False) -> bool:
    """Whether a row is of numbers, under a label such as Total that the first rows do not share."""
    label, *others = filter(None, cells)
    is_level = [row.cell(cells.index(label)) for row in layout.body].count(label) > 1
    named = _TOTAL.fullmatch(label) or (among_statistics and _STATISTIC.fullmatch(label))
    return bool(named) and not is_level and all(is_value(each) or each in ABSENT for each in others)


def _reason_to_skip(
    cells: list[str], layout: TableLayout, *, among_statistics: bool = False
) -> str:
    label, *others = filter(None, cells)
    column = cells.index(label)
    above = [row.cell(column) for row in layout.body]
    is_level = above.count(label) > 1
    if _sums_up(cells, layout, among_statistics=among_statistics):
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
    if (
        (opens_like_one and not is_row)
        or (sparse and (remark or (wordy and leftmost and not is_level)))
        or (wordy and _is_under_values(cells, layout))
    ):
        return f"Skipped the footnote {shown(label)}"
    return ""


def _is_under_values(cells: list[str], layout: TableLayout) -> bool:
    """Whether all that a row holds lies in columns of values, as remarks on those columns do."""
    first_rows = layout.body[: len(layout.body) - 1][:10]
    counts = (
        sum(is_value(row.cell(at)) for row in first_rows) for at, cell in enumerate(cells) if cell
    )
    return layout.width > 1 and all(2 * count > len(first_rows) > 2 for count in counts)


def _stands_apart(cells: list[str], previous: list[str], layout: TableLayout) -> bool:
    """Whether a last row might be a total, which its arithmetic must then show.

    It might if it follows an empty row, lacks the label that other rows have, has a label such as
    'All', or has far larger numbers.
    """
    start = next((at for at, cell in enumerate(previous) if cell), None)
    if start is None or start >= len(cells):
        return True
    unlabelled = not cells[start] and all(row.cell(start) for row in layout.body[:3])
    labelled = any(map(_HINT_OF_TOTAL.search, cells[:LABEL_COLUMNS]))
    labelled = labelled or any(map(_TOTAL.fullmatch, cells))
    return unlabelled or labelled or _is_far_larger(cells, previous, layout)


def _is_far_larger(cells: list[str], previous: list[str], layout: TableLayout) -> bool:
    """Whether each number exceeds the first rows' sum, and is no mere doubling of the last."""
    pairs = enumerate(zip(map(_size, cells[:_SIZED_COLUMNS]), previous, strict=False))
    larger = [
        size > 2.1 * _size(before) and size > sum(_size(row.cell(at)) for row in layout.body[:4])
        for at, (size, before) in pairs
        if size
    ]
    return len(layout.body) > 5 and len(larger) > 1 and all(larger)


def _size(cell: str) -> float:
    return abs(plain_value(cell) or 0.0)
