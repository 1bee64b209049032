"""A row of names among the values starts another table, so is not a few unreadable cells."""

import polars as pl

from riata.reading.locating.rows import is_title, is_value
from riata.reading.names import caseless
from riata.reading.source import Chunk, second_table

_ROWS_TRIED = 20
_TITLE_ROWS = 5  # that may lie between the values of two tables


def refuse_second_header(stored: pl.DataFrame, distinct: pl.DataFrame, chunk: Chunk) -> None:
    """`distinct` has each distinct `cell` of each `column`, its `tag`, `count` and first `row`.

    A header has words in columns of values, and no value. The words are several and its own, or
    it repeats a column's name, or it follows an empty row.
    """
    is_word, count = pl.col("tag") == "word", pl.col("count")
    if distinct.select(is_word.all() | ~is_word.any()).item():
        return
    among_values = (2 * count.filter(is_word).sum() < count.sum()).over("column")
    words = distinct.filter(is_word & among_values & pl.col("row").is_between(2, stored.height - 2))
    suspects = (
        words.group_by("row")
        .agg(names=pl.col("cell").n_unique(), together=count.min() == count.max())
        .filter("together")
        .sort("names", "row", descending=[True, False])
    )

    def cells(row: int) -> list[str]:
        return ["" if cell is None else str(cell).strip() for cell in stored.row(row)]

    def has_values(row: int) -> bool:
        return any(map(is_value, cells(row)))

    for row, names, _ in suspects.head(_ROWS_TRIED).rows():
        below = range(row + 1, min(row + _TITLE_ROWS, stored.height))
        if has_values(row) or not any(map(has_values, below)):  # the latter is a footnote
            continue
        pairs = zip(stored.columns, cells(row), strict=True)
        repeats = any(caseless(name) == caseless(cell) for name, cell in pairs)
        last = next(filter(has_values, range(row - 1, max(row - _TITLE_ROWS, 0), -1)), row - 1)
        lines = chunk.lines([last - 1, last, row, row + 1])
        after_gap = lines and lines[2] - lines[1] > (row - last) * (lines[1] - lines[0])
        if names > 1 or repeats or after_gap:
            is_above_header = stored.width > 1 and is_title(cells(row))
            raise second_table(chunk.place(row), lines and [lines[1], lines[2 + is_above_header]])
