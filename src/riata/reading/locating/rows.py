"""What a row or a cell looks like at a glance, before the table and its types are known."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from riata.reading.types.cells import MISSING, PLACEHOLDERS
from riata.reading.types.numbers import possible_marks

# Looser than the parsers of dates and times, which cannot be asked about one cell at a time.
_OTHER_VALUE = re.compile(
    r"[-+]?\d+(?:[-+.,:/T]\d+|(?<=\d\d) \d\d?:\d\d)+(?: ?[A-Za-z]{1,4})?|[-+]?[iI]nf(?:inity)?"
    r"|(?:\d\d?[- ][A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?,)[- ]\d{2,4}|\d\d[A-Za-z]{3}\d{4}"
)
_REMARK = re.compile(
    r"[*†‡©]+(?: |$|[A-Za-z]+ )|copyright\b|(?:(?:data )?sources?|(?:foot)?notes?|table \w+) ?:",
    re.IGNORECASE,
)
ABSENT = frozenset(MISSING + PLACEHOLDERS + ("None",))


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]  # stripped

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def filled_cells(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time."""
    return cell.isdecimal() or bool(possible_marks(cell) or _OTHER_VALUE.fullmatch(cell))


def is_heading(cells: Sequence[str]) -> bool:
    """Whether a row could be a header: several different words, and no value."""
    words = {cell.strip() for cell in cells} - ABSENT
    return len(words) > 1 and not any(map(is_value, words))


def is_title(cells: Sequence[str]) -> bool:
    """Whether a row has one cell, which is no value."""
    filled = [cell for cell in map(str.strip, cells) if cell]
    return len(filled) == 1 and not is_value(filled[0])


def is_comment(cells: Sequence[str]) -> bool:
    return bool(cells) and cells[0].startswith(("#", "//", "% ")) and cells[0] not in MISSING


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of equals, the one met last, as titles come first."""
    filled = [row.cells for row in reversed(rows) if any(row.cells)]
    plain = [cells for cells in filled if not is_comment(cells)]
    widths = Counter(map(len, plain if len(plain) > 1 else filled))
    # Titles and footnotes have one field, and may outnumber the rows of a short table.
    return max(widths, key=lambda width: widths[width] * (0.4 if width == 1 else 1), default=0)


def uncommented(row: Row, width: int) -> list[str]:
    """The names in a header written as a comment, as NumPy writes it, or after a label."""
    first, *rest = row.cells
    if (first == "#" or first.endswith(":")) and len(rest) == width:
        return rest
    if first.startswith("# ") and len(row.cells) == width and all(rest) and ":" not in first:
        return row.cells if first.startswith("# of") else [first[2:], *rest]
    return row.cells


def is_remark(cell: str) -> bool:
    """Whether a line opens as a caption or a footnote does, whatever follows."""
    return _REMARK.match(cell) is not None


def is_prose(cell: str) -> bool:
    """Whether a cell reads as a remark rather than as a label."""
    return re.search(r"^\W|:|\s\S+\s|\.$", cell) is not None and cell not in ABSENT
