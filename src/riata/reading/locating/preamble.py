"""Long descriptions above a table, as instruments, archives and weather services write them.

They may fill most of the first lines, so the table's shape is taken from the last of those.
"""

import re
from collections.abc import Sequence

from riata.reading.locating.rows import ABSENT, Row, is_comment, is_value, uncommented, usual_width
from riata.reading.text import dialect

_TAIL = 12  # lines that show the table's shape
_TITLES = 3  # so few lines are judged with the header
_HEADINGS = 3  # a header, and two rows of units


def preamble_length(lines: Sequence[str], separator: str | None) -> int:
    """How many of these first lines describe the table, and are no part of it."""
    filled = [line for line in lines if line.strip()]
    if len(filled) <= 2 * _TITLES:
        return 0
    tail = filled[-min(_TAIL, len(filled) // 8 + 2) :]
    separator = separator or dialect.find_separator(tail, ())
    last = dialect.sample_rows(tail, separator, 0)
    width = usual_width(last)
    last = [row for row in last if len(row.cells) == width]
    valued = [at for at in range(width)[:30] if all(_could_be_value(row.cells[at]) for row in last)]
    if width < 2 or 2 * len(last) <= len(tail) or not valued:
        return 0

    def is_data(row: Row) -> bool:
        cells = [row.cell(at) for at in valued]
        fits = len(row.cells) == width and all(map(_could_be_value, cells))
        return fits and any(map(is_value, cells))

    rows = [row for row in dialect.sample_rows(lines, separator, 0) if any(row.cells)]
    above = rows[: next((at for at, row in enumerate(rows) if is_data(row)), 0)]
    if len(above) <= _TITLES:
        return 0
    first = data = rows[len(above)]
    for _ in range(_HEADINGS):
        if not _could_head(above[-1], width) or (first != data and above[-1].line + 1 < first.line):
            break
        first = above.pop()
    remarks = [row for row in above if not is_comment(row.cells)]
    irregular = sum(len(row.cells) != width for row in remarks)
    if len(remarks) <= _TITLES or 4 * irregular < len(remarks):
        return 0
    if 2 * sum(2 * sum(map(is_value, row.cells)) > len(row.cells) for row in above) > len(above):
        return 0  # another table, between which and this one only the user can choose
    # Without a header to mark the start, the rows above might be ragged rows of the table.
    if first == data and (_has_values(above[-1]) or 2 * sum(map(_has_values, above)) > len(above)):
        return 0
    return first.line


def _could_be_value(cell: str) -> bool:
    return cell in ABSENT or is_value(cell)


def _could_head(row: Row, width: int) -> bool:
    is_marker = re.match(r"[-*=@]+\w", row.cells[0])  # such as -END HEADER-
    return len(uncommented(row, width)) == width and not (is_marker or _has_values(row))


def _has_values(row: Row) -> bool:
    return 3 * sum(map(is_value, row.cells)) >= len(row.cells)
