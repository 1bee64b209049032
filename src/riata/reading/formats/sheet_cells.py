"""The cells of one sheet, as Python values: as text for a glance, and as typed columns."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

from riata.reading.files import File
from riata.reading.formats.ods_merges import merged_downwards
from riata.reading.locating.rows import Row
from riata.reading.text.dialect import decimal_marks

Grid = list[list[Any]]
"""Rows from the sheet's first, of None, numbers, booleans, text, dates, times and durations."""

_NUMBERS = {int, float, bool}
_DAY_ZERO = datetime(1899, 12, 31)  # a time of over 24 hours may come as a date just after it
_PROOFS = 100  # cells of text that are asked for the decimal mark, in each column


def load_grid(book: Any, file: File, name: str) -> Grid:
    """A cell that is merged downwards gives its value to each row that it spans."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = merged_downwards(file, book.sheet_names.index(name))
    grid = sheet.to_python(skip_empty_area=False, empty_as_none=True) if sheet.start else []
    # A row with nothing of its own is the lower half of the row above, and no second record.
    fills = [
        (row, left, grid[top][left])
        for (top, left), (bottom, _) in merged
        for row in grid[top + 1 : bottom + 1]
        if left < len(row) and not is_empty(row)
    ]
    for row, column, value in fills:
        row[column] = value
    margin = sheet.start[1] if grid else 0
    return [row[margin:] for row in grid] if margin else grid


def is_empty(row: Sequence[Any]) -> bool:
    return all(cell is None or (type(cell) is str and not cell.strip()) for cell in row)


def row_text(row: Sequence[Any]) -> list[str]:
    return [_text(cell).strip() for cell in row]


def typed_columns(rows: Grid, decimal: str) -> tuple[pl.DataFrame, str]:
    """The rows in their cells' types, and the decimal mark of numbers that were typed as text."""
    columns = list(zip(*rows, strict=True))
    types = [set(map(type, column)) - {type(None)} for column in columns]
    if not decimal:
        written = [column for column, own in zip(columns, types, strict=True) if str in own]
        samples = (
            [cell.strip() for cell in each[:_PROOFS] if type(cell) is str] for each in written
        )
        marks = decimal_marks([Row(0, sample) for sample in samples])
        decimal = marks.pop() if len(marks) == 1 else ""
    series = [_series(*each, decimal or ".") for each in zip(columns, types, strict=True)]
    return pl.DataFrame({str(at): column for at, column in enumerate(series)}), decimal


def _series(cells: Sequence[Any], types: set[type], decimal: str) -> pl.Series:
    if types in ({bool}, {time}, {str}):
        return pl.Series(cells)
    if types <= _NUMBERS:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if types <= {date, datetime}:
        return pl.Series([cell and _as_datetime(cell) for cell in cells], dtype=pl.Datetime("us"))
    if types <= {time, timedelta, date, datetime}:
        spans = [None if cell is None else _as_duration(cell) for cell in cells]
        if all(span is None or span.days < 31 for span in spans) or not types & {date, datetime}:
            return pl.Series(spans, dtype=pl.Duration("us"))
    return pl.Series([_among_text(cell, decimal) for cell in cells], dtype=pl.String)


def _among_text(cell: Any, decimal: str) -> str | None:
    if type(cell) is not float:
        return None if cell is None else _text(cell)
    # A fourth decimal keeps 1.234 from being taken for thousands.
    return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", _text(cell)).replace(".", decimal)


def _text(cell: Any) -> str:
    if cell is None or isinstance(cell, bool):
        return "" if cell is None else str(cell).lower()
    if isinstance(cell, float):
        return repr(cell + 0.0).removesuffix(".0")
    return str(_as_datetime(cell) if isinstance(cell, date) else cell)


def _as_datetime(cell: date) -> datetime:
    return cell if isinstance(cell, datetime) else datetime.combine(cell, time())


def _as_duration(cell: time | timedelta | date) -> timedelta:
    if isinstance(cell, timedelta):
        return cell
    moment = datetime.combine(_DAY_ZERO, cell) if isinstance(cell, time) else _as_datetime(cell)
    return moment - _DAY_ZERO
