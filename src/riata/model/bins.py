"""A column cut into a few bins: the form in which intervals and drift remember it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from riata.arrays import Floats, Ints
from riata.json_checks import field, floats, require
from riata.recipe.columns import Columns
from riata.recipe.levels import LevelIndex


@dataclass(frozen=True, eq=False)
class NumberBins:
    """A bin for the values nearest to each knot, and a last one for those that are missing."""

    source: str
    knots: Floats  # rising

    def __len__(self) -> int:
        return len(self.knots) + 1

    def codes(self, columns: Columns) -> Ints:
        return self.codes_of(columns.numbers(self.source))

    def codes_of(self, numbers: Floats) -> Ints:
        # NaN sorts after infinity.
        edges = np.append(self.knots[:-1] / 2 + self.knots[1:] / 2, np.inf)
        return edges.searchsorted(numbers)

    def look_up(self, columns: Columns, table: Floats) -> Floats:
        return self.interpolate(columns.numbers(self.source), table)

    def interpolate(self, numbers: Floats, table: Floats) -> Floats:
        """From a value for each bin: straight lines between the knots, and level beyond them."""
        return np.where(np.isnan(numbers), table[-1], np.interp(numbers, self.knots, table[:-1]))

    def to_json(self) -> dict[str, Any]:
        return {"source": self.source, "knots": self.knots.tolist()}


@dataclass(frozen=True, eq=False)
class LevelBins:
    """A bin for each common level, and a last one for all other labels."""

    index: LevelIndex

    @property
    def source(self) -> str:
        return self.index.source

    def __len__(self) -> int:
        return len(self.index.levels) + 1

    def codes(self, columns: Columns) -> Ints:
        return columns.codes(self.index) % len(self)

    def look_up(self, columns: Columns, table: Floats) -> Floats:
        return table[columns.codes(self.index)]

    def to_json(self) -> dict[str, Any]:
        return self.index.to_json()


Bins = NumberBins | LevelBins


def read_bins(data: Any, kinds: dict[str, str]) -> Bins:
    """`kinds` has the columns that bins may be made of. Raises ValueError if they are damaged."""
    source = field(data, "source", str)
    if "knots" not in data:
        index = LevelIndex.from_json(data)
        wanted = "text" if index.part is None else "date"
        require(kinds.get(source) == wanted, f"{source!r} has no levels")
        return LevelBins(index)
    require(kinds.get(source, "text") != "text", f"{source!r} is not one of its numbers")
    return read_knots(data)


def read_knots(data: Any) -> NumberBins:
    source, listed = field(data, "source", str), field(data, "knots", list)
    knots = floats(listed, max(len(listed), 1), f"the knots of {source!r}")
    require(bool((knots[1:] > knots[:-1]).all()), f"the knots of {source!r} do not rise")
    return NumberBins(source, knots)
