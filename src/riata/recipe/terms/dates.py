"""A date as a straight trend, and as levels of its month, weekday and hour."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from riata.arrays import Bools
from riata.json_checks import field
from riata.recipe.columns import Columns
from riata.recipe.levels import UNFAMILIAR
from riata.recipe.terms.category import Category
from riata.recipe.terms.number import Number

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def level_label(level: Any, part: str | None) -> str:
    return _WEEKDAYS[level - 1] if part == "weekday" else str(level)


@dataclass(frozen=True, eq=False)
class Trend(Number):
    """Days since 1970."""

    tag = "trend"
    source_kind = "date"

    held: bool = False  # within the training range, as models of format 1 hold it

    @property
    def name(self) -> str:
        return f"{self.source} trend"

    @property
    def is_held(self) -> bool:
        return self.held

    def treatment(self) -> str:
        return "date: trend"

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return replace(super().from_json(data), held=field(data, "held", bool))


class CalendarPart(Category):
    tag = "calendar"

    @property
    def name(self) -> str:
        return f"{self.source} {self.index.part}"

    @property
    def coded(self) -> range:
        """A missing date has no column here, since it has its trend's indicator."""
        return range(self.skips_first, len(self.levels) - (self.levels[-1] is None))

    def label(self, level: Any) -> str:
        return level_label(level, self.index.part)

    def novelties(self, columns: Columns) -> Iterator[tuple[str, Bools]]:
        unfamiliar = columns.codes(self.index) == UNFAMILIAR
        yield "unseen", unfamiliar & ~np.isnat(columns.stamps(self.source))

    def treatment(self) -> str:
        return str(self.index.part)
