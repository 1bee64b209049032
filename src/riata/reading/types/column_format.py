"""How a column was written, as a model records it in order to read new rows alike."""

import re
from dataclasses import MISSING, dataclass, fields
from typing import Any

import polars as pl

from riata.errors import InputError
from riata.reading.types import dates, numbers
from riata.wording import shown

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
_CHOICES = {
    "kind": tuple(DTYPES),
    "decimal": ("", ".", ","),
    "order": ("", "dmy", "mdy", "ymd"),
    "last_year": range(2200),
}


@dataclass(frozen=True)
class ColumnFormat:
    """How a column was written. An empty field means that nothing was learned about it.

    A field that a model file lacks has its default, so a new field's default must keep the
    reading that there was before it.
    """

    kind: str
    decimal: str = ""
    grouped: bool = False  # with thousands marks
    unit: str = ""
    separator: str = ""  # of the file: the decimal mark carries over only to files that share it
    order: str = ""  # of day, month and year
    pattern: str = ""  # from --date-format
    na: str = ""  # from --na, one marker a line
    na_is_label: bool = False  # NA is a level, such as North America
    lenient: bool = False  # cells that cannot be read are missing
    multipliers: str = ""  # the keys of numbers.MULTIPLIERS that apply, between blanks
    flagged: bool = False  # numbers may carry a flag, as in 85.3 p
    needs_unit: bool = False  # a bare number may be on another scale, so cannot be read
    largest: float = 0.0  # about the greatest size of numbers that had a suffix
    serial: bool = False  # dates may be a spreadsheet's numbers for them
    last_year: int = 0  # of the hundred that two digits stand for
    # The clock of times that come with an offset. UTC or a name such as Europe/Paris converts
    # them, and 'local' leaves them as written. So does '+01:00', but it moves those in UTC.
    zone: str = dates.UTC

    def __post_init__(self) -> None:
        for name, wanted in _TYPES.items():
            value = getattr(self, name)
            if type(value) is not wanted or value not in _CHOICES.get(name, (value,)):
                raise InputError(f"A column's format cannot have {shown(str(value))} as {name}.")
        if not numbers.MULTIPLIERS.keys() >= set(self.multipliers.split()):
            raise InputError(f"A column's format cannot multiply by {shown(self.multipliers)}.")
        if self.zone not in (dates.UTC, dates.LOCAL) and not re.fullmatch(dates.OFFSET, self.zone):
            _check_zone(self.zone)
        if self.pattern:
            check_pattern(self.pattern)

    @property
    def date_style(self) -> dates.DateStyle:
        return dates.DateStyle(self.order, self.pattern, self.last_year, self.zone)

    def factor(self, suffix: str) -> float | None:
        """What to multiply a number with this suffix by, or None if it is not this column's."""
        units = numbers.unit_spellings(self.unit) | {""}
        if suffix in units:
            return 1.0
        multiplier, rest = numbers.split_multiplier(suffix)
        if multiplier in self.multipliers.split() and rest in units:
            return numbers.MULTIPLIERS[multiplier]
        return 1.0 if self.flagged and numbers.split_flag(suffix)[1] in units else None

    def to_json(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value != _DEFAULTS[name]}

    @classmethod
    def from_json(cls, entry: Any) -> "ColumnFormat":
        """The format in an object of a model file, which may have other keys too."""
        if type(entry) is not dict or "kind" not in entry:
            raise InputError("A column's format has no kind.")
        return cls(**{name: entry[name] for name in _TYPES if name in entry})


_DEFAULTS = {each.name: each.default for each in fields(ColumnFormat)}
_TYPES = {name: str if value is MISSING else type(value) for name, value in _DEFAULTS.items()}


def _check_zone(name: str) -> None:
    try:
        pl.Series([0]).cast(pl.Datetime("us")).dt.convert_time_zone(name)
    except (pl.exceptions.PolarsError, ValueError):
        raise InputError(f"A column's format cannot have {shown(name)} as zone.") from None


def check_pattern(pattern: str) -> None:
    """Refuse what is not a strftime format."""
    try:
        dates.patterned(pl.Series(["1"]), pattern)
        valid = "%" in pattern
    except pl.exceptions.PolarsError:
        valid = False
    if not valid:
        raise InputError(f"--date-format takes a format such as %d/%m/%Y, not {shown(pattern)}.")


def stored_kind(dtype: pl.DataType) -> str:
    """The kind that a dtype settles; 'written' for strings, 'empty' and 'nested' for none."""
    if dtype.is_numeric() or isinstance(dtype, pl.Time | pl.Duration):
        return "number"
    return _STORED_KINDS.get(type(dtype), "nested")


def spelled(column: pl.Series) -> pl.Series:
    """Any column as text, the same for equal values of any dtype: 3.0 is '3'."""
    kind = stored_kind(column.dtype)
    if kind == "date":
        text = native(column).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return text.str.strip_suffix(" 00:00:00")
    if kind == "number" and not column.dtype.is_integer() and column.dtype != pl.Time:
        column = column if column.dtype.is_float() else native(column)
        return column.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    return column.cast(pl.String)


def native(column: pl.Series, zone: str = dates.UTC) -> pl.Series:
    """A typed column in its kind's dtype. Times and durations are in hours."""
    if column.dtype == pl.Time:
        return column.cast(pl.Int64) / 3.6e12
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 3.6e9
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        column = dates.without_zone(column, zone)
    return column.cast(DTYPES[stored_kind(column.dtype)])
