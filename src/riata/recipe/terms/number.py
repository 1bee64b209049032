"""A number or a boolean as it is: its value, then its missing indicator."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, is_number, require
from riata.recipe.columns import Columns
from riata.recipe.profile import Kind, Survey
from riata.recipe.terms.base import Term

if TYPE_CHECKING:
    from riata.recipe.terms.sql_writer import SqlWriter


@dataclass(frozen=True, eq=False)
class Number(Term):
    """A recipe fills, multiplies and checks all of these at once: see `NumberBlock`."""

    tag = "number"
    kind = "linear"
    learns = True
    uses_fills = True
    source_kind: ClassVar[Kind] = "number"

    source: str
    varies: bool = True  # whether the value has a column
    gaps: bool = False  # whether training had missing values, and so the indicator has a column
    fill: float = 0.0
    low: float = 0.0  # of the training rows
    high: float = 0.0

    @property
    def name(self) -> str:
        return self.source

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def width(self) -> int:
        return self.varies + self.gaps

    @property
    def is_held(self) -> bool:
        """Whether new values are held within the training range."""
        return False

    def column_names(self) -> list[str]:
        return [self.name] * self.varies + [f"{self.source} missing"] * self.gaps

    def indicators(self) -> list[bool]:
        return [self.source_kind == "boolean"] * self.varies + [True] * self.gaps

    def signed(self) -> list[bool]:
        return [self.source_kind != "date"] * self.varies + [False] * self.gaps

    def learn(self, survey: Survey) -> Self:
        fill, low, high = survey.means_and_ranges[self.source]
        return replace(self, fill=fill, low=low, high=high)

    def write(self, columns: Columns, out: Floats) -> None:
        if self.varies:
            out[:, 0] = columns.filled(self.source)
        if self.gaps:
            out[:, -1] = np.isnan(columns.numbers(self.source))

    def adds(self, columns: Columns, effects: Floats) -> Floats:
        total = columns.filled(self.source) * (effects[0] if self.varies else 0.0)
        if self.gaps:
            total += np.isnan(columns.numbers(self.source)) * effects[-1]
        return total

    def treatment(self) -> str:
        return "number"

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterator[str]:
        if self.varies and effects[0]:
            yield f"{writer.literal(effects[0])} * {writer.filled(self.source)}"
        if self.gaps and effects[-1]:
            yield writer.if_missing(self.source, writer.literal(effects[-1]), "0")

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return kinds[self.source] == self.source_kind

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        source = field(data, "source", str)
        learned = [data.get(key) for key in ("fill", "low", "high")]
        require(all(map(is_number, learned)), f"the fill and range of {source!r} are not numbers")
        fill, low, high = (float(data[key]) for key in ("fill", "low", "high"))
        require(low <= high, f"the range of {source!r} ends before it starts")
        return cls(source, field(data, "varies", bool), field(data, "gaps", bool), fill, low, high)


class Boolean(Number):
    tag = "boolean"
    source_kind = "boolean"

    def treatment(self) -> str:
        return "yes or no, as 1 or 0"
