"""Find the columns whose training cells the query could not read, before a database meets them.

A model records the shape of each way in which a column's cells were written. They are read both by
riata and by the query, in the SQLite that comes with Python, and the two must agree.
"""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from riata.reading.types.cells import labels
from riata.reading.types.column_format import CLOCK, ColumnFormat
from riata.reading.types.conversion import parsed
from riata.reading.types.dates import LOCAL
from riata.recipe.columns import Columns
from riata.sql.cells import ValueCell, mistakable_for_typed
from riata.sql.dialect import SqlDialect, when
from riata.sql.steps import QuerySteps
from riata.wording import shown

_UNREADABLE = -7.0  # which no shape can mean


class Misreading(NamedTuple):
    cell: str
    gives_a_value: bool  # whether any such cell is taken for something else, not just unread


def first_misreading(
    sql: SqlDialect, form: ColumnFormat, shapes: Sequence[str]
) -> Misreading | None:
    """A cell like those of training that the query would not read as riata does."""
    if sql.is_text("") is None and mistakable_for_typed(form):
        return Misreading(shapes[-1] if shapes else "1.111,11", True)
    if form.serial:
        return Misreading("45000", False)
    if not shapes:
        return None
    # A shape has 1 for every digit, which makes no year, and no unit such as m2.
    if form.kind == "date":
        examples = [re.sub(r"(?<!\d)1111(?=(1111)?(?!\d))", "2011", shape) for shape in shapes]
    else:
        examples = [shape.replace(re.sub(r"\d", "1", form.unit), form.unit) for shape in shapes]

    sqlite = SqlDialect("sqlite")
    steps = QuerySteps(sqlite)
    cell = ValueCell(sqlite, steps, "t.cell", form, shapes)
    value = when({cell.unreadable or "0": str(_UNREADABLE)}, cell.number)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE cells (cell TEXT)")
        database.executemany("INSERT INTO cells VALUES (?)", zip(examples))
        found = np.array([row[1] for row in database.execute(steps.select(value, "cells"))], float)
    values = parsed(
        labels(pl.Series(examples), ()), replace(form, unit=CLOCK) if cell.is_time else form
    )
    expected = Columns(values.to_frame("cell")).numbers("cell")
    wrong = np.flatnonzero(~np.isclose(found, expected, rtol=1e-12, atol=0, equal_nan=True))
    if not len(wrong):
        return None
    unread = np.isnan(found[wrong]) | (found[wrong] == _UNREADABLE)
    return Misreading(examples[wrong[0]], not unread.all())


def conversion_note(name: str, form: ColumnFormat, cell: str) -> str:
    if form.kind == "date":
        wanted = "dates, or text such as 2024-03-14 18:30:00"
        wanted += f", on the clock of {form.zone} and without an offset" * (form.zone != LOCAL)
    elif form.kind == "boolean":
        wanted = "1 and 0"
    else:
        unit = "hours" if form.unit == CLOCK else form.unit
        wanted = "plain numbers" + f", in {shown(unit)}" * bool(unit)
    return (
        f"The query cannot read cells of {shown(name)} that are written like {shown(cell)}, and "
        f"predicts NULL for their rows. Convert that column to {wanted}."
    )


def local_time_note(name: str) -> str:
    return (
        f"The model reads {shown(name)} in local time, and the query predicts NULL for times in "
        "UTC. Store that column as text, or set the session's time zone to that of the data."
    )
