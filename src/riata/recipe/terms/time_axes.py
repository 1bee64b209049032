"""Axes along a clock: a trend, which goes on past its last knot, and seasons, which come round."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, floats, require
from riata.recipe.clock import DAYS_A_YEAR, Clock
from riata.recipe.columns import Columns
from riata.recipe.profile import Kind
from riata.recipe.terms.axes import Axis, Cells, Corners, Knots, rising

if TYPE_CHECKING:
    from riata.recipe.terms.sql_writer import SqlWriter


@dataclass(frozen=True, kw_only=True)
class ClockKnots(Knots):
    """What trends and seasons share."""

    tag = "clock"

    clock: Clock

    @property
    def sources(self) -> tuple[str, ...]:
        return self.clock.sources

    def values(self, columns: Columns) -> Floats:
        return columns.derived(self.clock, self.clock.times)

    def sql_value(self, writer: SqlWriter) -> str:
        return self.clock.sql(writer)

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return self.clock.accepts(kinds)

    def to_json(self) -> dict[str, Any]:
        return {"type": self.tag, "clock": self.clock.to_json(), "knots": list(self.knots)}

    @classmethod
    def on(cls, clock: Clock, knots: Floats | tuple[float, ...]) -> Self:
        return cls(clock.source, tuple(map(float, knots)), clock.unit == "date", clock=clock)

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls.on(Clock.from_json(field(data, "clock", dict)), rising(data, "knots"))


@dataclass(frozen=True, kw_only=True)
class TrendKnots(ClockKnots):
    """Past the last knot, a curve goes on at `pace` times its mean slope since the `anchor` knot.

    That is still a mix of its values at two knots, with a negative share of the anchor's.
    """

    tag = "trend"

    pace: float = 0.0
    anchor: int = 0

    @property
    def name(self) -> str:
        return f"{self.source} trend"

    def labels(self) -> list[str]:
        if self.clock.unit != "year":
            return super().labels()
        return [f"{year:.6g}" for year in self.clock.as_shown(np.array(self.knots))]

    def locate(self, columns: Columns) -> Cells:
        index, share = super().locate(columns)
        beyond = self.values(columns) - self.knots[-1]
        later, reach = beyond > 0, beyond * self._rate
        return Cells(
            np.where(later, [[self.size - 1], [self.anchor]], index),
            np.where(later, [1 + reach, -reach], share),
        )

    def locate_alone(self, columns: Columns) -> Corners:
        later = self.values(columns)[0] > self.knots[-1]
        return Axis.locate_alone(self, columns) if later else super().locate_alone(columns)

    def onward_slope(self, values: Floats) -> Floats:
        """Of a curve with these values at each position, or of one for each of their columns."""
        return self._rate * (values[self.size - 1] - values[self.anchor])

    def sql(self, writer: SqlWriter, values: Floats) -> str:
        time, end = self.sql_value(writer), writer.literal(self.knots[-1])
        slope = writer.literal(float(self.onward_slope(values)))
        onward = f"CASE WHEN {time} > {end} THEN {slope} * ({time} - {end}) ELSE 0 END"
        return f"({super().sql(writer, values)} + {onward})"

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"pace": self.pace, "anchor": self.anchor}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        axis, anchor = super().from_json(data), field(data, "anchor", int)
        pace = floats([data.get("pace")], 1, "the paces of a trend").item()
        require(0 <= pace <= 1 and 0 <= anchor < axis.size - 1, "a trend cannot go on as it says")
        return replace(axis, pace=pace, anchor=anchor)

    @property
    def _rate(self) -> float:
        return self.pace / (self.knots[-1] - self.knots[self.anchor])


@dataclass(frozen=True, kw_only=True)
class SeasonKnots(ClockKnots):
    """The knots are days into a year or a day, from 0 to its whole length."""

    tag = "season"
    wraps = True

    @property
    def name(self) -> str:
        return f"{self.source} {'time of year' if self._yearly else 'time of day'}"

    def labels(self) -> list[str]:
        start = np.datetime64("1970-01-01T00:00")
        moments = (start + np.round(np.array(self.knots) * 1440).astype(int)).tolist()
        return [f"{each:%b} {each.day}" if self._yearly else f"{each:%H:%M}" for each in moments]

    def values(self, columns: Columns) -> Floats:
        times, length = super().values(columns), self.knots[-1]
        return times - length * np.floor(times / length)

    def sql_value(self, writer: SqlWriter) -> str:
        time, length = super().sql_value(writer), writer.literal(self.knots[-1])
        return f"({time} - {length} * FLOOR({time} / {length}))"

    @classmethod
    def from_json(cls, data: Any) -> Self:
        axis = super().from_json(data)
        valid = axis.knots[0] == 0 and axis.knots[-1] in (1, DAYS_A_YEAR) and axis.size > 2
        require(valid, "a season is neither a year nor a day")
        return axis

    @property
    def _yearly(self) -> bool:
        return self.knots[-1] > 1
