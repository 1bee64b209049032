"""Cutting delimited text into ranges of bytes that end where records end."""

import re
from collections.abc import Iterator

from riata.reading.files import File
from riata.reading.source import BLANKS

RANGE_BYTES = 2**24


def record_boundaries(
    file: File, start: int, stop: int, step: int, separator: str
) -> Iterator[int]:
    """Offsets about `step` apart at which records start, and then `stop`."""
    edge = re.escape(separator.encode()) + (rb"\t" if separator == BLANKS else b"")
    # A quote opens a field only at its start; elsewhere, as in 5" pipe, it is a character.
    opens = rb"(?:(?<![^%s\n])|(?<=[%s] ))" % (edge, edge)
    closed = re.compile(rb'(?:[^"]++|%s"(?:[^"]++|"")*+"|(?!%s)")*+' % (opens, opens))
    yield start
    with file.open() as stream:
        while start + step < stop:
            stream.seek(start)
            quoted = any(b'"' in stream.read(min(2**18, step - at)) for at in range(0, step, 2**18))
            stream.seek(start + step)
            end = start + step + len(rest := stream.readline())
            if quoted or b'"' in rest:
                stream.seek(start)
                data = stream.read(end - start)
                while (match := closed.match(data)) and match.end() < len(data):
                    more = stream.read(len(data) - match.end()) + stream.readline()
                    if not more or len(data) - match.end() > RANGE_BYTES:
                        break  # never closed: reading the range will name the line
                    data += more
                end = start + len(data)
            if end >= stop:
                break
            yield (start := end)
    if stop > start:
        yield stop
