"""Sheets of xlsx, xls and ods workbooks."""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl

from riata.errors import InputError, suggestion
from riata.reading.files import File
from riata.reading.formats.frames import FrameChunk
from riata.reading.locating.footer import find_footer
from riata.reading.locating.layout import SAMPLE_ROWS, find_layout
from riata.reading.locating.rows import Row, is_value
from riata.reading.source import OpenRequest, Source, column_names, first_line, fold, listed, shown
from riata.reading.text.dialect import decimal_marks
from riata.reading.types.column_format import spelled

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_CELLS = 10**8
_DAY_ZERO = (datetime(1899, 12, 30), datetime(1900, 1, 1))  # where a time without a date falls
_BARE_TIME = "1899-12-31 "


def open_workbook(file: File, request: OpenRequest) -> Source:
    import fastexcel

    # fastexcel warns of each empty column. Its logger is the host's, so the filter is temporary.
    logger, silence = logging.getLogger("fastexcel.types.dtype"), logging.Filter("nothing")
    logger.addFilter(silence)
    try:
        _check_size(file)
        with file.open() as stream:  # as bytes, the format is told by content, not by suffix
            book = fastexcel.read_excel(stream.read())
        return _read_sheet(book, file.name, request)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {file.name} as a workbook: {first_line(error)}. If it has a password, "
            "save it without one."
        ) from None
    finally:
        logger.removeFilter(silence)


def _check_size(file: File) -> None:
    if file.read(0, 4) != MAGIC[0]:
        return
    with zipfile.ZipFile(file.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{file.name} unpacks to {size / 2**20:,.0f} MB, and the limit for a workbook is "
                f"{MAX_UNPACKED_BYTES / 2**20:,.0f} MB. Save the sheet as CSV or Parquet."
            )
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                _check_span(archive, member, file.name)


def _check_span(archive: zipfile.ZipFile, member: str, origin: str) -> None:
    """A sheet is loaded as the whole rectangle around its cells, however few they are."""
    with archive.open(member) as stream:
        declared = re.findall(rb'<dimension ref="[^"]*:([A-Z]+)([0-9]+)"', stream.read(2**12))
    if not declared or _span(declared) > MAX_SHEET_CELLS:
        # The declared rectangle includes cells that have nothing but a style.
        filled = re.finditer(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>', archive.read(member))
        if (cells := _span(cell.groups() for cell in filled)) > MAX_SHEET_CELLS:
            raise InputError(
                f"A sheet of {origin} spans {cells:,} cells, and the limit is {MAX_SHEET_CELLS:,}. "
                "Delete any stray cell far from the table, or save the sheet as CSV."
            )


def _span(references: Iterable[tuple[bytes, ...]]) -> int:
    """The cells from A1 to the last column and row of some references."""
    letters, rows = {b""}, 0
    for column, row in references:
        letters.add(column)
        rows = max(rows, int(row))
    last = max(letters, key=lambda column: (len(column), column))
    return rows * sum((code - 64) * 26**place for place, code in enumerate(reversed(last)))


def _read_sheet(book: Any, origin: str, request: OpenRequest) -> Source:
    sheet, text, notes = _choose_sheet(book, origin, request)
    text = text[: request.reading.last_row]
    skipped = request.reading.skip_rows or 0
    rows = _rows(text, skipped)
    layout = find_layout(rows, request, origin, "row")
    start = skipped + layout.start
    last_rows = (_stripped(row) for row in text[start:].reverse().iter_rows())
    footer = find_footer(last_rows, layout, request)
    text = text[start : text.height - footer.rows]
    names = column_names(layout.written)
    chunks = []
    possible_total, decimal = None, ""
    if text.height:
        frame, decimal = _typed(book, sheet, start, text, request.reading.decimal_mark)
        frame.columns = names
        numbers = pl.int_range(start + 1, start + 1 + text.height, eager=True)
        if not request.keep_every_row:
            filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
            frame, numbers = frame.filter(filled), numbers.filter(filled)
        chunks.append(FrameChunk(origin, names, frame, numbers))
        if summed := [names[index] for index in footer.summed]:
            possible_total = (summed, FrameChunk(origin, names, frame[:-1], numbers))
    return Source(
        origin,
        layout.header,
        names,
        list(chunks),
        0,
        notes + layout.notes + footer.notes,
        decimal=decimal,
        maybe_empty=[names[index] for index in layout.maybe_empty],
        possible_total=possible_total,
    )


def _choose_sheet(
    book: Any, origin: str, request: OpenRequest
) -> tuple[str, pl.DataFrame, list[str]]:
    """The sheet asked for, or the first visible one with a table; its cells as text; a note."""
    sheets: list[str] = book.sheet_names
    if request.reading.sheet is not None:
        asked = str(request.reading.sheet)
        matches = [name for name in sheets if fold(name) == fold(asked)]
        if not matches and asked.isdecimal() and 1 <= int(asked) <= len(sheets):
            matches = [sheets[int(asked) - 1]]
        if not matches:
            raise InputError(
                f"{origin} has no sheet {shown(asked)}; --sheet takes {listed(sheets, 10)}."
                + suggestion(asked, sheets)
            )
        return matches[0], _load(book, matches[0], dtypes="string").to_polars(), []
    expected = {fold(name) for name in request.expected}
    best = (-1, "", pl.DataFrame())
    for name in sheets:
        sheet = _load(book, name, dtypes="string")
        text = sheet.to_polars()
        rows = [row.cells for row in _rows(text, 0)]
        tabular = sum(sum(map(bool, row)) > 1 and any(map(is_value, row)) for row in rows)
        known = bool(expected) and any(fold(cell) in expected for row in rows[:20] for cell in row)
        merit = (1 + min(tabular, 5) + 5 * known) * (sheet.visible == "visible") * bool(rows)
        if merit > best[0]:
            best = (merit, name, text)
        if merit >= 6:
            break
    _, name, text = best
    notes = [f"Read sheet {shown(name)} of {listed(sheets)} (--sheet)"] if len(sheets) > 1 else []
    return name, text, notes


def _typed(
    book: Any, sheet: str, start: int, text: pl.DataFrame, decimal: str | None
) -> tuple[pl.DataFrame, str]:
    """The rows of `text` in their cells' types, and the decimal mark of numbers typed as text."""
    load = partial(_load, book, sheet, skip_rows=start, n_rows=text.height)
    columns = load(schema_sample_rows=None).to_polars().get_columns()
    written = {at: column for at, column in enumerate(columns) if column.dtype == pl.String}
    mixed = [at for at, column in written.items() if column.cast(pl.Float64, strict=False).count()]
    numbers = {}
    if mixed:
        # Among text, numbers come rounded to nine decimals. Only true numbers load as booleans.
        exact, truths = (load(dtypes=dtype).to_polars() for dtype in ("float", "boolean"))
        for at in mixed:
            is_number = truths.to_series(at).is_not_null() & ~written[at].is_in(["true", "false"])
            numbers[at] = exact.to_series(at).set(~is_number, None)
            written[at] = written[at].set(is_number.fill_null(False), None)
    marks = decimal_marks(_rows(pl.DataFrame(list(written.values())), 0))
    decimal = decimal or (marks.pop() if len(marks) == 1 else "")
    for at, column in enumerate(columns):
        if at in written:
            column = written[at].str.strip_prefix(_BARE_TIME)
        if at in numbers:
            # A fourth decimal keeps 1.234 from being taken for thousands.
            spelling = spelled(numbers[at]).str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}0")
            column = column.fill_null(spelling.str.replace(".", decimal or ".", literal=True))
        if column.dtype == pl.Datetime and column.is_between(*_DAY_ZERO, "left").all():
            column = column.dt.time()
        columns[at] = column.alias(str(at))
    return pl.DataFrame(columns), decimal


def _load(book: Any, sheet: str, *, skip_rows: int = 0, **options: Any) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=skip_rows, **options)


def _rows(text: pl.DataFrame, skipped: int) -> list[Row]:
    sample = text.slice(skipped, SAMPLE_ROWS).iter_rows()
    return [Row(number, _stripped(row)) for number, row in enumerate(sample, skipped + 1)]


def _stripped(row: tuple[str | None, ...]) -> list[str]:
    return [(cell or "").strip() for cell in row]
