"""Times whose zone is an offset such as +05:30, which polars cannot hold.

It panics on meeting one in a file's Arrow schema. So a zone of whole hours stands in for the
offset while the file is read, and the times then become text that shows their own offset.
"""

import re
from datetime import timedelta

import polars as pl

from riata.reading.types.dates import UTC, offset_minutes

# A string of the schema: its length in four bytes, its text, and a zero.
_ODD_OFFSET = re.compile(rb"\x06\0\0\0([-+]\d\d:(?!00)\d\d)\0")
_STAND_IN_HOURS = (12, 11, 2, 1)  # west of UTC, where few people live


def stand_ins(schema: bytes) -> dict[str, str]:
    """The offsets in an Arrow schema that need a stand-in, by the name of that zone."""
    offsets = sorted({offset.decode() for offset in _ODD_OFFSET.findall(schema)})
    pairs = zip(_STAND_IN_HOURS, offsets, strict=False)
    return {f"Etc/GMT+{hours}": offset for hours, offset in pairs}


def with_stand_ins(data: bytes, offsets: dict[str, str]) -> bytes:
    """Bytes that hold an Arrow schema, with each offset replaced by one as long."""
    for hours, offset in zip(_STAND_IN_HOURS, offsets.values(), strict=False):
        data = data.replace(b"\x06\0\0\0" + offset.encode(), b"\x06\0\0\0-%02d:00" % hours)
    return data


def with_own_offsets(frame: pl.DataFrame, offsets: dict[str, str]) -> pl.DataFrame:
    for column in frame if offsets else ():
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone in offsets:
            in_utc = column.dt.convert_time_zone(UTC)
            frame = frame.with_columns(as_text(in_utc, offsets[column.dtype.time_zone]))
    return frame


def as_text(in_utc: pl.Series, offset: str) -> pl.Series:
    local = in_utc.dt.replace_time_zone(None) + timedelta(minutes=offset_minutes(offset))
    return local.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + offset
