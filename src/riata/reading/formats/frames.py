"""Tables whose columns already have types: frames and arrays."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

import numpy as np
import polars as pl

from riata.errors import InputError
from riata.reading.formats.offsets import as_text
from riata.reading.names import column_names
from riata.reading.source import Chunk, Source
from riata.reading.types.column_format import spelled
from riata.reading.types.dates import UTC, offset_text
from riata.wording import first_line, listed

_FRAME = "the data frame"
PANDAS_INDEX = "__index_level_"


@dataclass(frozen=True)
class FrameChunk(Chunk):
    frame: pl.DataFrame
    numbers: pl.Series | None = None  # of the rows in their sheet

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        return renamed(self.frame, self.names)[list(names)]

    def locate(self, rows: Sequence[int]) -> list[str]:
        return [f"row {row + 1 if self.numbers is None else self.numbers[row]}" for row in rows]

    def lines(self, rows: Sequence[int]) -> list[int] | None:
        return None if self.numbers is None else self.numbers.gather(list(rows)).to_list()


@dataclass(frozen=True)
class PartitionChunk(Chunk):
    """One partition of a Dask frame."""

    partition: Any  # a dask.delayed pandas frame
    number: int  # from 0, as Dask counts them
    meta: Any  # no rows, and the columns that the frame declares

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        try:
            frame = self.partition.compute(scheduler="synchronous")
        except Exception as error:  # the graph is the user's own, and may raise anything
            raise InputError(
                f"Cannot compute partition {self.number} of {self.origin}: {first_line(error)}."
            ) from error
        if set(frame.columns) != set(self.meta.columns):
            raise InputError(
                f"Partition {self.number} of {self.origin} has the columns "
                f"{listed(list(map(str, frame.columns)))}, which differ from those it declares."
            )
        in_order = frame.columns.equals(self.meta.columns)
        frame = frame if in_order else frame[self.meta.columns]
        return self._selected(frame.rename_axis(index=self.meta.index.names), names)

    def preview(self, names: Sequence[str]) -> pl.DataFrame | None:
        empty = self._selected(self.meta, names)
        return None if pl.Null in empty.dtypes else empty

    def _selected(self, frame: Any, names: Sequence[str]) -> pl.DataFrame:
        by_name = dict(zip(self.names, _pandas_columns(frame)[1], strict=True))
        return pl.DataFrame({name: _series(by_name[name]) for name in names})

    def locate(self, rows: Sequence[int]) -> list[str]:
        return [f"partition {self.number} row {row + 1}" for row in rows]


@dataclass(frozen=True)
class NamedFrame:
    """A frame, and what messages and summaries call it."""

    name: str
    frame: pl.DataFrame


def open_frame(data: Any) -> Source:
    """A polars, pandas or Dask frame, columns in a dict, rows in a list, or a 2-D array."""
    origin, data = (data.name, data.frame) if isinstance(data, NamedFrame) else (_FRAME, data)
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        written, _ = _pandas_columns(data._meta)
        names = column_names(written)
        partitions: list[Chunk] = [
            PartitionChunk(_FRAME, names, partition, number, data._meta)
            for number, partition in enumerate(data.to_delayed())
        ]
        return Source(_FRAME, written, names, partitions, 0, remote=True)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.Series) or (hasattr(data, "iloc") and data.ndim == 1):
        data = data.to_frame()
    header, frame = (data.columns, data) if isinstance(data, pl.DataFrame) else _gathered(data)
    names = column_names(header or [""] * frame.width)
    chunks: list[Chunk] = [FrameChunk(origin, names, frame)] if frame.height else []
    return Source(origin, header, names, chunks, 0)


def as_frame(data: Any) -> pl.DataFrame:
    """Columns in a dict, or rows in a list of dicts."""
    header, frame = _gathered(data)
    return renamed(frame, header or frame.columns)


def _gathered(data: Any) -> tuple[list[str] | None, pl.DataFrame]:
    header, columns = _columns(data)
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns differ in length. Give each one value for every row.")
    return header, pl.DataFrame({str(at): _series(column) for at, column in enumerate(columns)})


def _columns(data: Any) -> tuple[list[str] | None, list[Any]]:
    if hasattr(data, "iloc"):
        return _pandas_columns(data)
    if isinstance(data, Mapping):
        columns = [each if np.ndim(each) else [each] for each in data.values()]
        return list(map(str, data)), columns
    if isinstance(data, np.ndarray) and data.dtype.names:
        return list(data.dtype.names), [data[name] for name in data.dtype.names]
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        keys = list(dict.fromkeys(key for row in data for key in row))
        return list(map(str, keys)), [[row.get(key) for row in data] for key in keys]
    if hasattr(data, "__arrow_c_stream__"):
        try:
            frame = pl.DataFrame(data)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                f"Cannot read this {type(data).__name__}: {first_line(error)}. Pass it as a pandas "
                "frame."
            ) from None
        return frame.columns, frame.get_columns()
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else data
    if isinstance(array, np.ndarray) and array.ndim == 2:
        return None, list(array.T)
    raise InputError(
        f"Cannot read a table from this {type(data).__name__}. Pass a path, a data frame, a dict "
        "of columns or a 2-D array."
    )


def _pandas_columns(frame: Any) -> tuple[list[str], list[Any]]:
    """Names and columns, led by the levels of the index that have a name or hold dates."""
    header = [
        " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        for label in frame.columns
    ]
    columns = [column for _, column in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        name = "date" if index.name is None and index.dtype.kind == "M" else index.name
        if name is not None and str(name) not in header:
            header.insert(0, str(name))
            columns.insert(0, index.to_series())
    return header, columns


def _series(column: Any) -> pl.Series:
    """One column of any library. pandas goes by way of NumPy, so pyarrow is not needed."""
    if isinstance(column, pl.Series):
        return column
    if hasattr(column, "iloc"):
        if column.dtype.name == "category":
            levels = spelled(_series(column.cat.categories.to_series()))
            codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
            return levels.gather(codes).cast(pl.Categorical)
        if zone := getattr(column.dtype, "tz", None):
            return _zoned(column, zone)
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            column = column.to_numpy()
        elif column.dtype.kind in "biuf" or column.dtype.name in ("str", "string"):
            return pl.Series(column.to_numpy(object, na_value=None).tolist())
        else:
            column = column.astype(object).where(column.notna(), None).tolist()
    if isinstance(column, np.ndarray) and column.ndim == 1:
        if column.dtype.kind in "mM":
            return pl.Series(column.astype(f"{column.dtype.kind}8[us]"))
        if column.dtype.kind in "biuf":
            return pl.Series(column if column.itemsize <= 8 else column.astype(np.float64))
    return _from_objects(column)


def _zoned(times: Any, zone: tzinfo) -> pl.Series:
    """A pandas column of times with a zone. polars knows named zones, but not every offset."""
    in_utc = _series(times.dt.tz_convert(None))
    if (offset := zone.utcoffset(None)) is not None and offset:
        return as_text(in_utc, offset_text(offset.total_seconds() / 60))
    name = UTC if offset is not None else getattr(zone, "key", None) or getattr(zone, "zone", None)
    if not name:
        return pl.Series(times.astype(str).where(times.notna(), "").tolist(), dtype=pl.String)
    return in_utc.dt.replace_time_zone(UTC).dt.convert_time_zone(name)


def _from_objects(column: Any) -> pl.Series:
    values = [each.item() if isinstance(each, np.number | np.bool_) else each for each in column]
    values = [None if isinstance(each, float) and each != each else each for each in values]
    values = [each.decode(errors="replace") if type(each) is bytes else each for each in values]
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(each, datetime) for each in types):
        # polars would move times with a mere offset to UTC, and lose their local hours.
        zones = {getattr(each, "tzinfo", None) for each in values if each is not None}
        if len(zones) > 1 or any(zone and not hasattr(zone, "key") for zone in zones):
            types.add(str)
    try:
        if types == {int, float}:
            return pl.Series(values, dtype=pl.Float64, strict=False)
        if len(types) <= 1 and (series := pl.Series(values)).dtype != pl.Object:
            return series
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    return pl.Series([None if each is None else str(each) for each in values], dtype=pl.String)


def renamed(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    if frame.columns != names:
        frame = frame.clone()
        frame.columns = list(names)
    return frame
