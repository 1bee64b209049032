"""A shortcut for a few rows whose cells need no parsing, such as a service sends.

Reading a table takes milliseconds however small it is. The rules here take only cells that the
reader would leave as they are, and anything else is left to the reader.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from riata.reading.types.cells import FLAGS, MISSING, UNTIDY
from riata.reading.types.column_format import ColumnFormat

FEW_ROWS = 32

_MISSING = frozenset(MISSING)
_LARGEST = 2**53  # whole numbers up to here are floats exactly
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_YEAR, _CLOCK = (
    r"(?P<year>(?:19|20)[0-9]{2})",
    r"(?:[T ](?P<clock>(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){1,2}))?",
)
_YEAR_FIRST = re.compile(_YEAR + r"-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})" + _CLOCK)
_DATES_BY_ORDER = {
    order: re.compile(rf"(?P<{a}>[0-9]{{1,2}})([-/.])(?P<{b}>[0-9]{{1,2}})\2{_YEAR}{_CLOCK}")
    for order, a, b in [("dmy", "day", "month"), ("mdy", "month", "day")]
}
_DIGITS = {
    "%Y%m": re.compile(_YEAR + "(?P<month>[0-9]{2})"),
    "%Y%m%d": re.compile(_YEAR + "(?P<month>[0-9]{2})(?P<day>[0-9]{2})"),
}


class _NotReady(Exception):
    """A cell needs the reader."""


def ready_cells(data: Any, formats: Mapping[str, ColumnFormat]) -> dict[str, list[Any]] | None:
    """The typed cells of these columns, or None if `data` has to be read as a table."""
    if not (rows := _records(data)):
        return None
    try:
        columns = {
            name: [_typed(row[name], form) for row in rows] for name, form in formats.items()
        }
    except (KeyError, _NotReady):
        return None
    return columns


def _records(data: Any) -> Sequence[Mapping[Any, Any]]:
    if type(data) is dict:
        return [data]
    if isinstance(data, list | tuple):
        return data if len(data) <= FEW_ROWS and all(type(row) is dict for row in data) else ()
    if isinstance(data, pl.DataFrame):
        return data.to_dicts() if data.height <= FEW_ROWS else ()
    if hasattr(data, "iat") and data.ndim == 2 and len(data) <= FEW_ROWS and data.columns.is_unique:
        names = data.columns.tolist()
        return [dict(zip(names, row, strict=True)) for row in data.to_numpy(object).tolist()]
    return ()


def _typed(cell: Any, form: ColumnFormat) -> Any:
    if isinstance(cell, np.number | np.bool_):
        cell = cell.item()
    if cell is None or (isinstance(cell, float | datetime) and cell != cell):  # NaN or NaT
        return None
    if form.na and _may_be_marker(cell, form.na.splitlines()):
        raise _NotReady
    if (typed := _BY_KIND[form.kind](cell, form)) is None:
        raise _NotReady
    return typed


def _may_be_marker(cell: Any, markers: list[str]) -> bool:
    """The marker -200 also stands for -200.0, so numbers are compared by their digits alone."""
    digits = {re.sub("[^1-9]", "", marker) for marker in markers if re.search("[0-9]", marker)}
    return str(cell) in markers or re.sub("[^1-9]", "", str(cell)) in digits


def _number(cell: Any, form: ColumnFormat) -> float | None:
    if type(cell) is str:
        bare = form.decimal != "," and not (form.unit or form.multipliers)
        return float(cell) if bare and _PLAIN_NUMBER.fullmatch(cell) else None
    # Whether 0.05 stands for 5% is for the reader to judge.
    doubtful = form.unit == "%"
    ready = type(cell) in (float, int) and abs(cell) <= _LARGEST and not doubtful
    return float(cell) if ready else None


def _boolean(cell: Any, form: ColumnFormat) -> bool | None:
    return FLAGS.get(str(cell).lower()) if type(cell) in (bool, int, str) else None


def _date(cell: Any, form: ColumnFormat) -> datetime | None:
    if type(cell) in (str, int) and form.pattern in _DIGITS:
        found = _DIGITS[form.pattern].fullmatch(str(cell))
        return found and _date_of(found)
    if type(cell) is str and not form.pattern:
        found = _YEAR_FIRST.fullmatch(cell) or _DATES_BY_ORDER.get(
            form.order, _YEAR_FIRST
        ).fullmatch(cell)
        return found and _date_of(found)
    if type(cell) is date:
        return datetime(cell.year, cell.month, cell.day)
    plain = isinstance(cell, datetime) and cell.tzinfo is None
    return cell if plain and not getattr(cell, "nanosecond", 0) else None


def _date_of(found: re.Match[str]) -> datetime | None:
    fields = {"day": "1", "clock": "00"} | {k: v for k, v in found.groupdict().items() if v}
    try:
        return datetime.fromisoformat("{year}-{month:0>2}-{day:0>2} {clock}".format_map(fields))
    except ValueError:
        return None


def _text(cell: Any, form: ColumnFormat) -> str | None:
    if type(cell) in (int, float) and abs(cell) < 1e15 and cell == int(cell):
        return str(int(cell))
    if type(cell) is not str or cell in _MISSING or cell != cell.strip():
        return None
    return None if re.search(UNTIDY, cell) else cell


_BY_KIND: dict[str, Callable[[Any, ColumnFormat], Any]] = {
    "number": _number,
    "boolean": _boolean,
    "date": _date,
    "text": _text,
}
