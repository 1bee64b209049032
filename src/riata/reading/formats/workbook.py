"""Sheets of xlsx, xls and ods workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterable
from typing import Any

import polars as pl

from riata.errors import InputError, suggestion
from riata.reading.files import File
from riata.reading.formats.frames import FrameChunk
from riata.reading.formats.sheet_cells import Grid, is_empty, load_grid, row_text, typed_columns
from riata.reading.locating.footer import find_footer
from riata.reading.locating.layout import SAMPLE_ROWS, find_layout
from riata.reading.locating.rows import Row, is_title, is_value
from riata.reading.names import caseless, column_names
from riata.reading.source import Chunk, OpenRequest, Source, second_table
from riata.wording import first_line, listed, shown

MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_CELLS = 10**8
_HEADER_ROWS = 20  # of a sheet, in which known names are looked for
_TABULAR_ROWS = 5  # so many rows of values make a sheet a table


def open_workbook(file: File, request: OpenRequest) -> Source:
    import python_calamine as calamine

    try:
        _check_size(file)
        with file.open() as stream:  # from a stream, the format is told by content, not by suffix
            book = calamine.CalamineWorkbook.from_filelike(stream)
        grid, notes = _choose_sheet(book, file, request)
    except calamine.PasswordError:
        raise InputError(f"{file.name} has a password. Save it without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {file.name} as a workbook: {first_line(error)}. Save it again, without "
            "any password, or save the sheet as CSV."
        ) from None
    source = _read_sheet(grid[: request.reading.last_row], file.name, request)
    source.notes[:0] = notes
    if len(book.sheet_names) > 1:
        source.advice = f"--sheet takes {listed(book.sheet_names, 10)}."
    return source


def _check_size(file: File) -> None:
    if file.read(0, 4) != b"PK\x03\x04":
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


def _read_sheet(grid: Grid, origin: str, request: OpenRequest) -> Source:
    skipped = request.reading.skip_rows or 0
    layout = find_layout(_first_rows(grid, skipped), request, origin, "row")
    start = skipped + layout.start
    footer = find_footer(map(row_text, reversed(grid[start:])), layout, request)
    kept = list(range(start, len(grid) - footer.rows))
    if not request.keep_every_row:
        kept = [at for at in kept if not is_empty(grid[at])]
    if layout.header:
        kept = _without_repeats(grid, kept, layout.header, origin)
    names = column_names(layout.written)
    chunks: list[Chunk] = []
    decimal = ""
    if kept:
        frame, decimal = typed_columns([grid[at] for at in kept], request.reading.decimal_mark)
        chunks.append(FrameChunk(origin, names, frame, pl.Series(kept) + 1))
    return Source(
        origin,
        layout.header,
        names,
        chunks,
        0,
        layout.notes + footer.notes,
        decimal=decimal,
        maybe_empty=[names[index] for index in layout.maybe_empty],
        total_hints=footer.total_hints,
        laid_out=True,
        padded={cell.strip(): cell for row in grid[:start] for cell in row if type(cell) is str},
    )


def _without_repeats(grid: Grid, rows: list[int], header: list[str], origin: str) -> list[int]:
    """The rows but for repeats of the header. After a title, one starts another table."""
    column = next((at for at, name in enumerate(header) if name and not is_value(name)), None)
    if column is None or sum(map(bool, header)) < 2:
        return rows
    kept: list[int] = []
    for at in rows:
        if grid[at][column] != header[column] or row_text(grid[at]) != header:
            kept.append(at)
        elif len(kept) > 1 and is_title(row_text(grid[kept[-1]])):
            raise second_table(f"{origin}, row {kept[-1] + 1}", [kept[-2] + 1, at + 1])
    return kept


def _choose_sheet(book: Any, file: File, request: OpenRequest) -> tuple[Grid, list[str]]:
    """The sheet asked for, or the first visible one with a table and the names wanted; a note."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets: list[str] = book.sheet_names
    if request.reading.sheet is not None:
        name = _named_sheet(sheets, str(request.reading.sheet), file.name)
        return load_grid(book, file, name), []
    by_name = request.target and not request.target.isdecimal()
    wanted = {caseless(name) for name in request.expected or [request.target] * bool(by_name)}
    best: tuple[int, str, Grid] = (-1, "", [])
    for sheet in book.sheets_metadata:
        grid = load_grid(book, file, sheet.name) if sheet.typ == SheetTypeEnum.WorkSheet else []
        rows = [row.cells for row in _first_rows(grid, 0)]
        tabular = sum(sum(map(bool, row)) > 1 and any(map(is_value, row)) for row in rows)
        known = any(caseless(cell) in wanted for row in rows[:_HEADER_ROWS] for cell in row)
        # A sheet of notes may mention the target, so a name counts only above some values.
        named = known and bool(tabular or request.expected)
        merit = 1 + min(tabular, _TABULAR_ROWS) + _TABULAR_ROWS * named
        merit *= bool(rows) and sheet.visible == SheetVisibleEnum.Visible
        if merit > best[0]:
            best = (merit, sheet.name, grid)
        if tabular >= _TABULAR_ROWS and merit and (known or not wanted):
            break
    _, name, grid = best
    notes = [f"Read sheet {shown(name)} of {listed(sheets)} (--sheet)"] if len(sheets) > 1 else []
    return grid, notes


def _named_sheet(sheets: list[str], asked: str, origin: str) -> str:
    matches = [name for name in sheets if caseless(name) == caseless(asked)]
    if not matches and asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        matches = [sheets[int(asked) - 1]]
    if not matches:
        raise InputError(
            f"{origin} has no sheet {shown(asked)}; --sheet takes {listed(sheets, 10)}."
            + suggestion(asked, sheets)
        )
    return matches[0]


def _first_rows(grid: Grid, skipped: int) -> list[Row]:
    sample = grid[skipped : skipped + SAMPLE_ROWS]
    return [Row(number, row_text(row)) for number, row in enumerate(sample, skipped + 1)]
