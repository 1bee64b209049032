"""A column's recorded format, and the conversion of stored cells by it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from riata.errors import InputError
from riata.reading.source import Chunk, shown
from riata.reading.types import cells

DTYPES: dict[str, pl.DataType] = {
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Datetime("us"),
    "text": pl.String(),
}
CLOCK = "time of day"
"""The unit of a column of times, which are read as hours."""

_STORED_KINDS: dict[type, str] = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "date",
    pl.Categorical: "text",
    pl.Enum: "text",
    pl.String: "written",
    pl.Null: "empty",
}
_CHOICES = {"kind": tuple(DTYPES), "decimal": ("", ".", ","), "order": ("", "dmy", "mdy")}


@dataclass(frozen=True)
class ColumnFormat:
    """How a column was written. An empty field means that nothing was learned about it."""

    kind: str
    decimal: str = ""
    grouped: bool = False  # with thousands marks
    unit: str = ""
    separator: str = ""  # of the file: habits carry over only to files of the same dialect
    order: str = ""  # of day and month
    pattern: str = ""  # from --date-format
    na: str = ""  # from --na, one marker a line

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            wanted = bool if name == "grouped" else str
            if not isinstance(value, wanted) or value not in _CHOICES.get(name, (value,)):
                raise InputError(f"A column's format cannot have {shown(str(value))} as {name}.")
        if self.pattern:
            check_pattern(self.pattern)


def check_pattern(pattern: str) -> None:
    """Refuse what is not a strftime format."""
    try:
        cells.patterned(pl.Series(["1"]), pattern)
        valid = "%" in pattern
    except pl.exceptions.PolarsError:
        valid = False
    if not valid:
        raise InputError(f"--date-format takes a format such as %d/%m/%Y, not {shown(pattern)}.")


def stored_kind(dtype: pl.DataType) -> str:
    """The kind that a dtype settles; 'written' for strings, 'empty' and 'other' for none."""
    if dtype.is_numeric() or isinstance(dtype, pl.Time | pl.Duration):
        return "number"
    return _STORED_KINDS.get(type(dtype), "other")


def spelled(column: pl.Series) -> pl.Series:
    """Any column as text, the same for equal values of any dtype: 3.0 is '3'."""
    kind = stored_kind(column.dtype)
    if kind == "date":
        text = _native(column).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return text.str.strip_suffix(" 00:00:00")
    if kind == "number" and not column.dtype.is_integer() and column.dtype != pl.Time:
        column = column if column.dtype.is_float() else _native(column)
        return column.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    return column.cast(pl.String)


def convert(
    stored: pl.DataFrame, formats: Mapping[str, ColumnFormat], chunk: Chunk
) -> pl.DataFrame:
    """The stored cells of a chunk in the four dtypes of `DTYPES`.

    Columns of one format are stacked and converted together, so a wide table takes few calls.
    """
    columns = dict(zip(stored.columns, stored.get_columns(), strict=True))
    alike: dict[tuple[ColumnFormat, pl.DataType], list[str]] = defaultdict(list)
    for name, dtype in zip(stored.columns, stored.dtypes, strict=True):
        alike[formats[name], dtype].append(name)
    for (form, dtype), names in alike.items():
        markers = _numeric_markers(form)
        if form.kind == "number" and dtype == pl.Float64 and not markers:
            # A sum finds a NaN without the copy that replacing it takes.
            names = [name for name in names if (total := columns[name].sum()) != total]
        if not names:
            continue
        stack = pl.concat([columns[name] for name in names], rechunk=len(names) > 1)
        if stored_kind(dtype) == form.kind != "text":
            values = _native(stack)
        else:
            text = cells.labels(spelled(stack), form.na.splitlines())
            values = _parsed(text, form)
            if form.kind in ("number", "date") and values.null_count() > text.null_count():
                unread = (values.is_null() & ~cells.is_placeholder(text)).arg_true()
                if len(unread):
                    column, row = divmod(unread[0], stored.height)
                    raise misfit(chunk, row, names[column], text[unread[0]], form)
        if form.kind == "number":
            values = values.fill_nan(None)
            values = values.set(values.is_in(markers), None) if markers else values
        for index, name in enumerate(names):
            columns[name] = values.slice(index * stored.height, stored.height)
    return pl.DataFrame(columns)


def misfit(chunk: Chunk, row: int, name: str, cell: str, form: ColumnFormat) -> InputError:
    """The error for a cell that is not what its column holds."""
    if form.kind == "date":
        order = {"dmy": "day-first ", "mdy": "month-first ", "": ""}[form.order]
        holds, flag = f"{order}dates", ", --date-format if it is a date"
    else:
        holds = "times" if form.unit == CLOCK else "numbers"
        holds += f" in {form.unit}" if form.unit not in ("", CLOCK) else ""
        holds += " with a decimal comma" if form.decimal == "," else ""
        flag = ""
    return InputError(
        f"{chunk.origin}, {chunk.locate([row])[0]}: column {shown(name)} holds {holds}, but this "
        f"cell is {shown(cell)}. Correct it, or pass --na {shown(cell)} if it means missing{flag}, "
        f"or fit with --categorical {shown(name)} if the column holds labels."
    )


def _native(column: pl.Series) -> pl.Series:
    """A typed column in its kind's dtype. Times and durations are in hours."""
    if column.dtype == pl.Time:
        return column.cast(pl.Int64) / 3.6e12
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 3.6e9
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column.cast(DTYPES[stored_kind(column.dtype)])


def _parsed(text: pl.Series, form: ColumnFormat) -> pl.Series:
    if form.kind == "text":
        return text
    if form.kind == "boolean":
        return text.str.to_lowercase().replace_strict(
            cells.FLAGS, default=None, return_dtype=pl.Boolean
        )
    if form.kind == "date":
        distinct = text.drop_nulls().unique()
        values = cells.dates(distinct, form.order != "mdy", form.pattern)
        return text.replace_strict(distinct, values, default=None, return_dtype=DTYPES["date"])
    if form.unit == CLOCK:
        return cells.hours(text)
    parts = cells.amounts(text)
    values = cells.numbers(parts, form.decimal or ".")
    values = values.set(~parts["unit"].is_in(["", *cells.unit_spellings(form.unit)]), None)
    if values.null_count() > text.null_count():
        truth = text.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
        values = values.fill_null(cells.infinities(text)).fill_null(truth)
    return values


def _numeric_markers(form: ColumnFormat) -> Sequence[float]:
    """The --na markers that are numbers: -200 also stands for -200.0."""
    if not form.na or form.kind != "number":
        return []
    markers = pl.Series(form.na.splitlines())
    if form.decimal == ",":
        markers = markers.str.replace(",", ".", literal=True)
    return markers.cast(pl.Float64, strict=False).drop_nulls().to_list()
