"""Reading a whole table into plain lists, for the tests of the readers."""

import polars as pl
from openpyxl import Workbook

from riata.reading.source import Reading
from riata.reading.table import open_table


def gathered(columns):
    return pl.concat([part.load() for part in columns.parts]).to_dict(as_series=False)


def read(source, *, memory_limit=None, as_text=(), trained=None, **overrides):
    """Every column as a list. With `trained`, a source, it is read as for prediction."""
    formats = expected = None
    if trained is not None:
        training = open_table(trained)
        expected, formats = training.names, training.read(training.names).formats
    table = open_table(source, Reading(**overrides), memory_limit=memory_limit, expected=expected)
    return gathered(table.read(table.names, as_text=as_text, formats=formats))


def notes_of(source, **overrides):
    table = open_table(source, Reading(**overrides))
    return "\n".join([*table.notes, *table.read(table.names).notes])


def column(folder, cells, name="table.csv", separator=","):
    """A file whose column x has these cells, beside a column y of whole numbers."""
    rows = (f'"{cell}"{separator}{number}\n' for number, cell in enumerate(cells))
    return write(folder, f"x{separator}y\n" + "".join(rows), name)


def save_workbook(folder, merged=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def write(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
