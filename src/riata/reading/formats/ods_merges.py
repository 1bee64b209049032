"""The merged cells of an OpenDocument sheet, which calamine gives only for Excel's formats."""

import re
import zipfile
from collections.abc import Iterator

from riata.reading.files import File

MergedRange = tuple[tuple[int, int], tuple[int, int]]  # first and last cell: row and column, from 0

_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)([\s/][^>]*)?>")
_COUNT = re.compile(rb'table:number-(\w+-\w+)="(\d{1,9})"')


def merged_downwards(file: File, sheet: int) -> Iterator[MergedRange]:
    """The ranges of several rows in the sheet at this position, from 0."""
    with zipfile.ZipFile(file.path) as archive:
        content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return
    sheets = row = next_row = column = 0
    for tag in _TAG.finditer(content):
        sheets += tag[1] == b"table"
        if sheets != sheet + 1 or tag[1] == b"table":
            continue
        counts = {name: int(count) for name, count in _COUNT.findall(tag[2] or b"")}
        if tag[1] == b"table-row":
            row, next_row, column = next_row, next_row + counts.get(b"rows-repeated", 1), 0
            continue
        if (height := counts.get(b"rows-spanned", 1)) > 1:
            yield (row, column), (row + height - 1, column)
        column += counts.get(b"columns-repeated", 1)
