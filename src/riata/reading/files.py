"""Files as bytes that can be read in any order: unpacked, and in UTF-8 if they are text."""

import codecs
import glob
import importlib
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

from riata.errors import InputError, suggestion
from riata.wording import first_line, listed

STDIN = "-"
_BLOCK = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NO_DATA = r"/$|^__MACOSX/|(?:^|/)\."  # folders and hidden files
_LOGGED_TABLES = {
    "_delta_log": ("a Delta Lake", "polars.read_delta"),
    "metadata/*.metadata.json": ("an Iceberg", "polars.scan_iceberg"),
    ".hoodie": ("a Hudi", "its own reader"),
}
_PACKED = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ\x00": "lzma"}


@dataclass(frozen=True)
class File:
    """A user's file, or a temporary copy that lasts as long as this object does."""

    name: str
    path: str
    _lines: dict[int, int] = field(default_factory=lambda: {0: 1}, compare=False, repr=False)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with open(self.path, "rb") as stream:
                yield stream
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from None

    def read(self, start: int, stop: int) -> bytes:
        with self.open() as stream:
            stream.seek(start)
            return stream.read(stop - start)

    def line_at(self, offset: int) -> int:
        """The line that holds this byte, counted on from the nearest one asked for before."""
        known = max(each for each in list(self._lines) if each <= offset)
        spans = ((at, min(at + _BLOCK, offset)) for at in range(known, offset, _BLOCK))
        line = self._lines[known] + sum(self.read(*span).count(b"\n") for span in spans)
        return self._lines.setdefault(offset, line)


def expand(patterns: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The files that paths and globs name. Matches are in natural order: 2 before 10."""
    paths = []
    for pattern in (os.path.expanduser(each) for each in patterns):
        if address := re.match(r"(\w[\w+]+)://", pattern):
            raise InputError(
                f"{pattern} is an address ({address[1]}://), and riata reads only local files. "
                "Download it, or in Python pass a data frame that reads it."
            )
        if os.path.isdir(pattern):
            _refuse_logged_table(pattern)
            matches = glob.glob(os.path.join(glob.escape(pattern), "*.parquet")) or glob.glob(
                os.path.join(glob.escape(pattern), "*=*", "**", "*.parquet"), recursive=True
            )
            if not matches:
                example = os.path.join(pattern, "*.csv")
                raise InputError(f"{pattern} is a folder. Name a file, or a glob like {example!r}.")
        elif pattern == STDIN or os.path.exists(pattern):
            matches = [pattern]
        else:
            matches = list(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        if not matches:
            beside = glob.glob(os.path.join(glob.escape(os.path.dirname(pattern)), "*"))
            raise InputError(f"No file matches {pattern!r}.{suggestion(pattern, beside[:2000])}")
        if len(matches) > 1:
            for folder in {parent for match in matches for parent in Path(match).parents}:
                _refuse_logged_table(str(folder))
        paths += sorted(matches, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path))
    return paths


def _refuse_logged_table(folder: str) -> None:
    """Such a table keeps the files of rows that were deleted, and only its log tells which."""
    for sign, (kind, reader) in _LOGGED_TABLES.items():
        if glob.glob(os.path.join(glob.escape(folder), sign)):
            raise InputError(
                f"{folder} is {kind} table, whose files may hold deleted rows. Export it as "
                f"Parquet, or in Python pass the frame that {reader} gives."
            )


def unpacked(path: str, name: str) -> File:
    """The file itself, or a copy if it is compressed or can be read only once."""
    file = File(name, os.path.abspath(path))
    if path == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file in place of '-'.")
        file = copied(name, iter(lambda: sys.stdin.buffer.read(_BLOCK), b""))
    elif not os.path.isfile(path):
        with file.open() as pipe:
            file = copied(name, iter(lambda: pipe.read(_BLOCK), b""))
    head = file.read(0, 10)
    if head.startswith(b"PK\x03\x04"):
        return _unzipped(file)
    for magic, module_name in _PACKED.items():
        if head.startswith(magic):
            module = importlib.import_module(module_name)
            try:
                with module.open(file.path) as stream:
                    return copied(name, iter(lambda: stream.read(_BLOCK), b""))
            except (OSError, EOFError, getattr(module, "LZMAError", zlib.error)) as error:
                raise InputError(f"Cannot unpack {name}: {first_line(error)}.") from None
    return file


def _unzipped(file: File) -> File:
    """The one file in a zip archive. A workbook is an archive too, and stays as it is."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            names = [name for name in archive.namelist() if not re.search(_NO_DATA, name)]
            if {"[Content_Types].xml", "mimetype"}.intersection(names):
                return file
            if len(names) != 1:
                raise InputError(
                    f"{file.name} is an archive of {len(names)} files: {listed(names)}. Unpack it "
                    "and name the table."
                )
            with archive.open(names[0]) as stream:
                return copied(file.name, iter(lambda: stream.read(_BLOCK), b""))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot unpack {file.name}: {first_line(error)}.") from None


def as_utf8(file: File, encoding: str | None) -> tuple[File, str]:
    """The file in UTF-8 with line feeds, and the encoding that it had."""
    head = file.read(0, _BLOCK)
    encoding = encoding or _find_encoding(file)
    if encoding != "utf_8" or (b"\r" in head and b"\n" not in head):
        with file.open() as stream:
            text = io.TextIOWrapper(stream, encoding)
            try:
                file = copied(file.name, iter(lambda: text.read(_BLOCK).encode(), b""))
            except UnicodeError:
                raise not_text(file.name) from None
    if file.read(0, 4096).count(b"\0") > 3:
        raise not_text(file.name)
    return file, encoding


def first_lines(file: File, count: int) -> File:
    with file.open() as stream:
        return copied(file.name, islice(stream, count))


def not_text(name: str) -> InputError:
    return InputError(
        f"Cannot read {name} as text, or as any format that riata knows. If it is text, name its "
        "encoding with --encoding."
    )


def _find_encoding(file: File) -> str:
    """Judge by the first block that is not ASCII, wherever it is."""
    with file.open() as stream:
        while block := stream.read(_BLOCK):
            if not block.isascii():
                from charset_normalizer import from_bytes

                if not block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    block += stream.readline(_BLOCK)  # so as not to end within a character
                matches = from_bytes(block, cp_isolation=_ENCODINGS, threshold=10)
                if not matches:
                    raise not_text(file.name)
                # Nearly any bytes pass for cp1252, so a match that is Unicode outranks it.
                return min((match.encoding for match in matches), key=_ENCODINGS.index)
    return "utf_8"


def copied(name: str, blocks: Iterable[bytes]) -> File:
    """A temporary file of these bytes."""
    try:
        handle, path = tempfile.mkstemp(prefix="riata-")
    except OSError as error:
        raise InputError(f"Cannot make a temporary copy of {name}: {error}. Set TMPDIR.") from None
    file = File(name, path)
    weakref.finalize(file, Path(path).unlink, missing_ok=True)
    room = shutil.disk_usage(path).free // 2
    with os.fdopen(handle, "wb") as stream:
        for block in blocks:
            if stream.tell() + len(block) > room:
                raise InputError(
                    f"A plain copy of {name} would take over half the free space in "
                    f"{os.path.dirname(path)}. Set TMPDIR to a folder with more room."
                )
            stream.write(block)
    return file
