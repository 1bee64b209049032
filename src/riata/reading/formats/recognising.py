"""Telling a file's format by its first bytes, and handing it to the reader of that format."""

import re
from collections.abc import Sequence

from riata.errors import InputError
from riata.reading.files import File, as_utf8
from riata.reading.formats import whole_files
from riata.reading.formats.delimited import open_delimited
from riata.reading.formats.parquet import open_parquet
from riata.reading.formats.workbook import open_workbook
from riata.reading.source import OpenRequest, Source

_HEAD_BYTES = 2**16
_BINARY = {
    "Arrow": rb"ARROW1",
    "an Arrow stream": rb"\xff\xff\xff\xff",
    "Avro": rb"Obj\x01",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_TEXT = {
    "JSON": rb'\s*(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*\[[^\]]*\]\s*,\s*\[',
    "ARFF": rb"(?i)(?:\s*+%.*+)*+\s*@relation\s",
    "libsvm": rb"(?:#.*\n)*+(?: *[-+.\deE]+ *\r?\n)*+ *[-+.\deE]+(?:[ \t]+qid:\d+)?"
    rb"(?:[ \t]+\d+:[-+.\deE]+)++[ \t]*(?:#.*)?(?:\r?\n|\Z)",
}
_UNREAD = {
    "HTML or XML": rb"(?i)\s*<(?:\?xml|!doctype|html|table)\b",
    "Matrix Market": rb"%%MatrixMarket",
    "an SQLite database": rb"SQLite format 3",
    "a DuckDB database": rb"(?s).{8}DUCK",
    "R's data": rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "HDF5": rb"\x89HDF",
    "MATLAB's data": rb"MATLAB \d\.\d MAT-file",
    "ORC": rb"ORC[^ -~\r\t]",
    "a PDF": rb"%PDF-",
    "Zstandard-packed data": rb"\x28\xb5\x2f\xfd",
}


def open_file(file: File, request: OpenRequest, folders: Sequence[str]) -> Source:
    """`folders` lead from a data set to this file."""
    head = file.read(0, 256)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_workbook(file, request)
    if head.startswith(b"PAR1") or file.name.lower().endswith(".parquet"):
        return open_parquet(file, request, folders)
    if name := _match(_BINARY, head):
        return whole_files.open_whole(file, name, request)
    if not request.reading.skip_rows and (name := _match(_UNREAD, head.lstrip(b"\xef\xbb\xbf"))):
        raise InputError(f"{file.name} holds {name}. Save the table as CSV, Parquet or xlsx.")
    file, encoding = as_utf8(file, request.reading.encoding)
    head = file.read(0, _HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    name = "" if request.reading.separator else _match(_TEXT, head)
    if name and (name != "libsvm" or _is_libsvm(head)):
        return whole_files.open_whole(file, name, request)
    return open_delimited(file, encoding, request)


def _match(openings: dict[str, bytes], head: bytes) -> str:
    return next((name for name, opening in openings.items() if re.match(opening, head)), "")


def _is_libsvm(head: bytes) -> bool:
    """A number and times of day, as in '12 8:30', would pass for a target and its features."""
    return re.search(rb"\s\d+:(?![0-5]\d\s)|\s\d{3,}:", head + b"\n") is not None
