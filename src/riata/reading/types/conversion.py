"""From stored cells to typed columns, by formats that are already decided."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

from riata.errors import InputError
from riata.reading.source import Chunk
from riata.reading.types import cells, dates, numbers
from riata.reading.types.column_format import (
    CLOCK,
    DTYPES,
    ColumnFormat,
    native,
    spelled,
    stored_kind,
)
from riata.wording import shown

_ORDERS = {"dmy": "day-first ", "mdy": "month-first ", "ymd": "year-first ", "": ""}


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
    converted = {}
    for (form, dtype), names in alike.items():
        markers = _numeric_markers(form)
        if form.kind == "number" and dtype == pl.Float64 and not markers:
            # A sum finds a NaN without the copy that replacing it takes.
            names = [name for name in names if (total := columns[name].sum()) != total]
        if not names:
            continue
        stack = pl.concat([columns[name] for name in names], rechunk=len(names) > 1)
        if stored_kind(dtype) == form.kind != "text":
            values = native(stack, form.zone)
        else:
            text = cells.labels(spelled(stack), form.na.splitlines(), na_is_label=form.na_is_label)
            values = parsed(text, form)
            must_fit = form.kind in ("number", "date") and not form.lenient
            if must_fit and values.null_count() > text.null_count():
                unread = (values.is_null() & ~cells.is_placeholder(text)).arg_true()
                if len(unread):
                    column, row = divmod(unread[0], stored.height)
                    raise InputError(misfit(chunk.place(row), names[column], text[unread[0]], form))
        if form.kind == "number":
            values = values.fill_nan(None)
            values = values.set(values.is_in(markers), None) if markers else values
        for index, name in enumerate(names):
            converted[name] = values.slice(index * stored.height, stored.height)
    return pl.DataFrame(columns | converted) if converted else stored


def misfit(place: str, name: str, cell: str, form: ColumnFormat, *, are_few: bool = True) -> str:
    """The message for a cell that is not what its column holds. Only a few can mean missing."""
    remedies = ["Correct it" if are_few else "Write them all one way"]
    remedies += [f"pass --na {shown(cell)} if it means missing"] * are_few
    if form.kind == "date":
        holds = f"{_ORDERS[form.order]}dates"
        is_serial = dates.SERIALS[0] <= (numbers.plain_value(cell) or 0) <= dates.SERIALS[1]
        how = "format it as one in the spreadsheet" if is_serial else "pass --date-format"
        remedies.append(f"{how} if it is a date")
    else:
        holds = "times" if form.unit == CLOCK else "numbers"
        holds += f" in {form.unit}" if form.unit not in ("", CLOCK) else ""
        holds += " with a decimal comma" if form.decimal == "," else ""
    remedies.append(f"fit with --categorical {shown(name)} if the column holds labels")
    cells_are = "this cell is" if are_few else "many cells are like"
    return (
        f"{place}: column {shown(name)} holds {holds}, but {cells_are} {shown(cell)}. "
        f"{', or '.join(remedies)}."
    )


def parsed(text: pl.Series, form: ColumnFormat) -> pl.Series:
    if form.kind == "text":
        return text
    if form.kind == "boolean":
        lower = text.str.to_lowercase()
        return lower.replace_strict(cells.FLAGS, default=None, return_dtype=pl.Boolean)
    if form.kind == "date":
        distinct = text.drop_nulls().unique()
        values = dates.dates(distinct, form.date_style)
        if form.serial:
            days = distinct.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            values = values.fill_null(dates.from_serials(days))
        return text.replace_strict(distinct, values, default=None, return_dtype=DTYPES["date"])
    return dates.hours(text) if form.unit == CLOCK else _numbers(text, form)


def _numbers(text: pl.Series, form: ColumnFormat) -> pl.Series:
    parts = numbers.amounts(text)
    values, suffixes = numbers.values(parts, form.decimal or "."), parts["suffix"].fill_null("")
    factors = {suffix: form.factor(suffix) for suffix in suffixes.unique()}
    if set(factors.values()) != {1.0}:
        factor = suffixes.replace_strict(factors, return_dtype=pl.Float64)
        # In binary, 4.1 * 1e6 falls just short of 4,100,000.
        values = (values * factor).round(4).zip_with(factor.fill_null(0) != 1, values)
    if form.needs_unit:
        values = values.set((suffixes == "") & (values != 0), None)
    if values.null_count() > text.null_count():
        truth = text.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
        values = values.fill_null(numbers.infinities(text)).fill_null(truth)
    return values


def _numeric_markers(form: ColumnFormat) -> Sequence[float]:
    """The --na markers that are numbers: -200 also stands for -200.0."""
    if not form.na or form.kind != "number":
        return []
    markers = pl.Series(form.na.splitlines())
    if form.decimal == ",":
        markers = markers.str.replace(",", ".", literal=True)
    return markers.cast(pl.Float64, strict=False).drop_nulls().to_list()
