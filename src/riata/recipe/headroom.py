"""The room that a logarithm's cap leaves for growth over time.

The cap is there for a row with one wild value. A trend is no such thing, so the bounds move apart
as fast as the model's trends climb or fall. They start to do so a quarter of the training period
before its end, since the next peak of a season is to be compared with the last one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, floats, require
from riata.recipe.clock import DAYS_A_YEAR, YEARS, Clock
from riata.recipe.columns import Columns
from riata.recipe.terms.number import Number
from riata.recipe.terms.tabulated import Tabulated
from riata.recipe.terms.time_axes import TrendKnots

if TYPE_CHECKING:
    from riata.recipe.recipe import Recipe
    from riata.recipe.terms.sql_writer import SqlWriter

_MOST_PERIODS = 5.0  # a time further off than so many training periods is a wild value itself
_LONG_AGO = -1e100


class Headroom(NamedTuple):
    """`pace` times the distance from the span of times between `early` and `late`."""

    clock: Clock
    early: float
    late: float
    pace: float
    farthest: float

    @classmethod
    def over(cls, clock: Clock, start: float, end: float, slope: float) -> Headroom:
        period = end - start
        return cls(clock, start + period / 4, end - period / 4, abs(slope), _MOST_PERIODS * period)

    def from_the_start(self) -> Headroom:
        """For a fold's model, whose own training period ends sooner."""
        start = self.early - (self.late - self.early) / 2
        return self._replace(early=start, late=start)

    def throughout(self) -> Headroom:
        """Its fullest room at every time, since a bound that moves could undo --increasing."""
        return self._replace(early=_LONG_AGO, late=_LONG_AGO)

    def at(self, columns: Columns) -> Floats:
        times = self.clock.times(columns)
        distances = np.fmax(np.maximum(self.early - times, times - self.late), 0.0)
        return self.pace * np.minimum(distances, self.farthest)

    def sql(self, writer: SqlWriter) -> str:
        time, literal = self.clock.sql(writer), writer.literal
        middle, half = (self.early + self.late) / 2, (self.late - self.early) / 2
        distance = f"(ABS({time} - {literal(middle)}) - {literal(half)})"
        return (
            f"{literal(self.pace)} * CASE WHEN {distance} > {literal(self.farthest)} THEN "
            f"{literal(self.farthest)} WHEN {distance} > 0 THEN {distance} ELSE 0 END"
        )

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"clock": self.clock.to_json()}

    @classmethod
    def from_json(cls, data: Any) -> Headroom:
        clock = Clock.from_json(field(data, "clock", dict))
        numbers = floats([data.get(key) for key in cls._fields[1:]], 4, "the cap's times and pace")
        room = cls(clock, *numbers.tolist())
        require(room.early <= room.late and min(room[3:]) >= 0, "the cap's headroom is negative")
        return room


def headrooms(recipe: Recipe, coefs: Floats, named: Clock | None) -> Iterator[Headroom]:
    """For each term that goes on in time. `named` is the clock of the folds, if they have one."""
    for term, effects in recipe.weighted(coefs).in_use.values():
        if isinstance(term, Number) and term.varies and (clock := _clock_of(term, named)):
            start, end = clock.times(Columns({term.source: [term.low, term.high]})).tolist()
            slope = float(effects[0]) / (DAYS_A_YEAR if clock.unit == "year" else 1.0)
            yield Headroom.over(clock, start, end, slope)
        for place, basis in enumerate(term.bases if isinstance(term, Tabulated) else ()):
            if isinstance(axis := basis.axis, TrendKnots):
                steepest = np.abs(axis.onward_slope(np.moveaxis(effects, place, 0))).max()
                yield Headroom.over(axis.clock, axis.knots[0], axis.knots[-1], float(steepest))


def _clock_of(number: Number, named: Clock | None) -> Clock | None:
    if number.source_kind == "date":
        return Clock(number.source, "date")
    if YEARS[0] <= number.low <= number.high <= YEARS[1]:
        return Clock(number.source, "year")
    return named if named and named.sources == number.sources else None
