"""When each row happened: by a date, a plain number, or a year with its month and day."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, floats, require
from riata.recipe.columns import Columns
from riata.recipe.levels import LevelIndex
from riata.recipe.profile import Kind

if TYPE_CHECKING:
    from riata.recipe.terms.sql_writer import SqlWriter

DAYS_A_YEAR = 365.2425
DAYS_IN = {"quarter": DAYS_A_YEAR / 4, "month": DAYS_A_YEAR / 12, "week": 7.0, "day": 1.0}
YEARS = (1600, 2200)  # the numbers that may be years

_EPOCH_YEAR = 1970


class Subdivision(NamedTuple):
    """A column that counts, from 1, the quarters, months or weeks of a year or a month's days."""

    source: str
    unit: str  # a key of DAYS_IN
    labels: LevelIndex | None = None  # if it is text
    counts: tuple[float, ...] = ()  # what each label stands for

    def days(self, columns: Columns) -> Floats:
        """Since the year or the month began. A missing or unknown cell counts as the first."""
        if self.labels is None:
            counts = np.nan_to_num(columns.numbers(self.source), nan=1.0)
        else:
            counts = np.append(self.counts, 1.0)[columns.codes(self.labels)]
        return (counts - 1) * DAYS_IN[self.unit]

    def sql(self, writer: SqlWriter) -> str:
        if self.labels is None:
            count = f"COALESCE({writer.number(self.source)}, 1)"
        else:
            count = writer.by_level(self.labels, [*map(writer.literal, (*self.counts, 1.0))])
        return f"({count} - 1) * {writer.literal(DAYS_IN[self.unit])}"

    def to_json(self) -> dict[str, Any]:
        labels = {"labels": self.labels.to_json(), "counts": [*self.counts]} if self.labels else {}
        return {"source": self.source, "unit": self.unit, **labels}

    @classmethod
    def from_json(cls, data: Any) -> Subdivision:
        source, unit = field(data, "source", str), field(data, "unit", str)
        require(unit in DAYS_IN, f"{source!r} is no known part of a year")
        if "labels" not in data:
            return cls(source, unit)
        labels = LevelIndex.from_json(data["labels"])
        require(labels.source == source and labels.part is None, f"{source!r} has others' labels")
        counts = floats(data.get("counts"), len(labels.levels), f"the counts of {source!r}")
        return cls(source, unit, labels, tuple(counts.tolist()))


@dataclass(frozen=True)
class Clock:
    """Dates and years become days since 1970, taking every year and month to be of mean length."""

    source: str
    unit: Literal["date", "year", "number"]
    subdivisions: tuple[Subdivision, ...] = ()  # of a year

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source, *(each.source for each in self.subdivisions))

    def times(self, columns: Columns) -> Floats:
        """With NaN where the date or the year is missing."""
        times = columns.numbers(self.source)
        if self.unit == "year":
            times = (times - _EPOCH_YEAR) * DAYS_A_YEAR
        return sum((each.days(columns) for each in self.subdivisions), times)

    def as_shown(self, times: Floats) -> np.ndarray:
        """For people: dates, years with a fraction, or the numbers themselves."""
        if self.unit == "date":
            return np.round(times * 86_400).astype(np.int64).astype("datetime64[s]")
        return times / DAYS_A_YEAR + _EPOCH_YEAR if self.unit == "year" else times

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        """Whether it can read columns of these kinds."""
        wanted = {each.source: "text" if each.labels else "number" for each in self.subdivisions}
        wanted[self.source] = "date" if self.unit == "date" else "number"
        return all(kinds.get(name) == kind for name, kind in wanted.items())

    def sql(self, writer: SqlWriter) -> str:
        time = writer.number(self.source)
        if self.unit == "year":
            time = f"({time} - {_EPOCH_YEAR}) * {writer.literal(DAYS_A_YEAR)}"
        parts = [time, *(each.sql(writer) for each in self.subdivisions)]
        return writer.shared(f"({' + '.join(parts)})")

    def to_json(self) -> dict[str, Any]:
        subdivisions = [each.to_json() for each in self.subdivisions]
        return {"source": self.source, "unit": self.unit, "subdivisions": subdivisions}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        source, unit = field(data, "source", str), field(data, "unit", str)
        require(unit in ("date", "year", "number"), f"{source!r} has no known unit of time")
        subdivisions = map(Subdivision.from_json, field(data, "subdivisions", list))
        return cls(source, unit, tuple(subdivisions))


class Timeline(NamedTuple):
    """How the rows of a table follow one another."""

    clock: Clock
    # The columns that tell a panel's series apart. None if the rows are events, on no grid.
    series: tuple[str, ...] | None
