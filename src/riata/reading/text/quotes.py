"""Unusual quoting, rewritten once so that every reader meets only that of RFC 4180."""

import re
from collections.abc import Callable, Iterator, Sequence

from riata.reading.files import File, copied

_SINGLE = re.compile(rb"(?<![^,;|\s])'((?:[^'\\\r\n]|''|\\.)*+)'(?![^,;|\s])")
_ESCAPE = re.compile(rb"'(')|\\(['\"\\])")
# A spreadsheet that expects another separator loads each line into one cell, and saves it so.
_WHOLE_LINE = re.compile(rb'"((?:[^"]|"")*+)"(\s*)')
_SEVERAL_NAMES = re.compile(rb"[A-Za-z].*[,;\t][^ ]")


def requoted(file: File, start: int, head: Sequence[bytes]) -> tuple[File, list[str]]:
    """The file, or a copy with usual quotes from offset `start` on; and a note if it is a copy."""
    lines = [line for line in head if line.strip() and not line.startswith((b"#", b"%"))]
    if (
        len(lines) > 1
        and all(map(_WHOLE_LINE.fullmatch, lines))
        and _SEVERAL_NAMES.search(lines[0])
    ):
        return _rewritten(file, start, _unwrapped), ["Removed the quotes around whole lines"]
    text = b"".join(lines)
    if b"'" in text:
        rest, fields = _SINGLE.subn(b"", text)
        if fields and b"'" not in rest and b'"' not in rest:
            return _rewritten(file, start, _double_quoted), ["Fields are in single quotes"]
    return file, []


def _rewritten(file: File, start: int, rewrite: Callable[[bytes], bytes]) -> File:
    def blocks() -> Iterator[bytes]:
        with file.open() as stream:
            yield stream.read(start)
            while lines := stream.readlines(2**20):
                yield b"".join(map(rewrite, lines))

    return copied(file.name, blocks())


def _unwrapped(line: bytes) -> bytes:
    match = _WHOLE_LINE.fullmatch(line)
    return match[1].replace(b'""', b'"') + match[2] if match else line


def _double_quoted(line: bytes) -> bytes:
    def field(match: re.Match[bytes]) -> bytes:
        return b'"%s"' % _ESCAPE.sub(rb"\1\2", match[1]).replace(b'"', b'""')

    return _SINGLE.sub(field, line) if b"'" in line else line
