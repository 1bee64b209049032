"""Where each row lies along one column: between two knots, or at one level."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from riata.arrays import Floats, Ints
from riata.json_checks import field, floats, require
from riata.recipe.columns import Columns
from riata.recipe.levels import UNFAMILIAR, LevelIndex
from riata.recipe.profile import Kind
from riata.recipe.terms.dates import level_label

if TYPE_CHECKING:
    from riata.recipe.terms.sql_writer import SqlWriter

# Arrays with one entry a row or, for a row alone, plain numbers. The same arithmetic takes either
# and gives the same bits, and plain numbers are ten times as quick as arrays of one.
Corners = list[tuple[Any, Any]]


class Cells(NamedTuple):
    """The one or two positions that each row lies at, and its share at each."""

    index: Ints  # type: ignore[assignment]  # (1 or 2, rows)
    share: Floats  # the same shape; each row's sum to 1

    def totals(self, weights: Floats | float, positions: int) -> Floats:
        """The rows' weights, shared out among the positions."""
        totals = np.bincount(self.index.ravel(), (self.share * weights).ravel(), positions)
        return totals.astype(np.float64, copy=False)

    def evaluate(self, table: Floats) -> Floats:
        """(functions, rows), from each function's value at every position."""
        if len(self.index) == 1:
            return table.take(self.index[0], axis=1)
        rows = np.arange(self.index.shape[1])
        shares = np.zeros((table.shape[1], len(rows)), table.dtype)
        for index, share in zip(self.index, self.share, strict=True):
            shares[index, rows] += share
        return table @ shares


@dataclass(frozen=True)
class Axis(ABC):
    """It has `size` positions and then one more, for a value that is missing or unfamiliar.

    Axes compare by value, so that the terms which share one locate each row only once.
    """

    tag: ClassVar[str]  # its "type" in the model file
    _by_tag: ClassVar[dict[str, type[Axis]]] = {}

    source: str

    def __init_subclass__(cls) -> None:
        Axis._by_tag[cls.tag] = cls

    @property
    def name(self) -> str:
        return self.source

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def labels(self) -> list[str]:
        """The value at each position, as a person would write it."""

    def cells(self, columns: Columns) -> Cells:
        return columns.derived(self, self.locate)

    def corners(self, columns: Columns) -> Corners:
        """`cells`, as each position with its share."""
        if columns.height == 1:
            return columns.derived((self, "alone"), self.locate_alone)
        return list(zip(*self.cells(columns), strict=True))

    @abstractmethod
    def locate(self, columns: Columns) -> Cells: ...

    def locate_alone(self, columns: Columns) -> Corners:
        """As `locate`, for one row."""
        index, share = self.locate(columns)
        return list(zip(index[:, 0].tolist(), share[:, 0].tolist(), strict=True))

    @abstractmethod
    def sql(self, writer: SqlWriter, values: Floats) -> str:
        """Each row's value, given one at every position."""

    @abstractmethod
    def accepts(self, kinds: Mapping[str, Kind]) -> bool: ...

    def to_json(self) -> dict[str, Any]:
        return {"type": self.tag, "source": self.source}

    @classmethod
    @abstractmethod
    def from_json(cls, data: Any) -> Self: ...

    @staticmethod
    def read(data: Any) -> Axis:
        tag = field(data, "type", str)
        require(tag in Axis._by_tag, f"an axis is of the unknown type {tag!r}")
        return Axis._by_tag[tag].from_json(data)


@dataclass(frozen=True)
class Knots(Axis):
    """A number or a date. Beyond the first and the last knot, a row lies at that knot."""

    tag = "knots"
    wraps: ClassVar[bool] = False  # whether the last knot is the first again, as in a season

    knots: tuple[float, ...]  # rising; dates are in days since 1970
    dated: bool = False

    @property
    def name(self) -> str:
        return f"{self.source} trend" if self.dated else self.source

    @property
    def size(self) -> int:
        return len(self.knots)

    def labels(self) -> list[str]:
        if not self.dated:
            return [f"{knot:.7g}" for knot in self.knots]
        minutes = np.round(np.array(self.knots) * 1440).astype("datetime64[m]")
        return [str(text).replace("T", " ") for text in np.datetime_as_string(minutes, "auto")]

    def values(self, columns: Columns) -> Floats:
        """What is compared with the knots, with NaN where it is missing."""
        return columns.numbers(self.source)

    def locate(self, columns: Columns) -> Cells:
        values, last = self.values(columns), self.size - 1
        place = np.fmin(np.interp(values, *self._places), last + 1)  # which takes the place of NaN
        below = np.minimum(place.astype(np.intp), last)
        beyond = place - below
        return Cells(np.array([below, below + 1]), np.array([1 - beyond, beyond]))

    def locate_alone(self, columns: Columns) -> Corners:
        place = np.interp(self.values(columns), *self._places).item()
        place = self.size if math.isnan(place) else place
        below = min(int(place), self.size - 1)
        return [(below, 1 - (place - below)), (below + 1, place - below)]

    def sql_value(self, writer: SqlWriter) -> str:
        """As `values`."""
        return writer.number(self.source)

    def sql(self, writer: SqlWriter, values: Floats) -> str:
        x, literal, knots = writer.shared(self.sql_value(writer)), writer.literal, self.knots
        slopes = np.diff(values[:-1]) / np.diff(knots)
        # A flat stretch needs one branch, however many knots it spans.
        bends = [0, *(np.flatnonzero((slopes[:-1] != 0) | (slopes[1:] != 0)) + 1), len(slopes)]
        branches = [
            f"WHEN {x} < {literal(knots[stop])} THEN {literal(values[at])}"
            + (f" + {literal(slopes[at])} * ({x} - {literal(knots[at])})" if slopes[at] else "")
            for at, stop in pairwise(bends)
        ]
        return (
            f"(CASE WHEN {x} IS NULL THEN {literal(values[-1])} "
            f"WHEN {x} < {literal(knots[0])} THEN {literal(values[0])} "
            f"{' '.join(branches)} ELSE {literal(values[-2])} END)"
        )

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return kinds[self.source] in (("date",) if self.dated else ("number", "boolean"))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"knots": list(self.knots), "dated": self.dated}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(field(data, "source", str), rising(data, "knots"), field(data, "dated", bool))

    @cached_property
    def _places(self) -> tuple[Floats, Floats]:
        return np.array(self.knots), np.arange(float(self.size))


@dataclass(frozen=True)
class Codes(Axis):
    """Whole numbers taken as labels, such as those of stores."""

    tag = "codes"

    codes: tuple[float, ...]  # rising

    @property
    def size(self) -> int:
        return len(self.codes)

    def labels(self) -> list[str]:
        return [f"{code:.0f}" for code in self.codes]

    def locate(self, columns: Columns) -> Cells:
        values = columns.numbers(self.source)
        index = self._known.searchsorted(values)
        return _at(np.where(self._known[index] == values, index, self.size))

    def sql(self, writer: SqlWriter, values: Floats) -> str:
        branches = (
            f"WHEN {writer.literal(code)} THEN {writer.literal(value)}"
            for code, value in zip(self.codes, values, strict=False)
        )
        otherwise = writer.literal(values[-1])
        return f"(CASE {writer.number(self.source)} {' '.join(branches)} ELSE {otherwise} END)"

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return kinds[self.source] == "number"

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"codes": list(self.codes)}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(field(data, "source", str), rising(data, "codes"))

    @cached_property
    def _known(self) -> Floats:
        """NaN sorts last, so every value has a place."""
        return np.array([*self.codes, np.nan])


@dataclass(frozen=True)
class Labels(Axis):
    """Some or all of the levels of a text column, or of a calendar part of a date."""

    tag = "labels"

    levels: tuple[Any, ...]
    part: str | None = None

    @property
    def name(self) -> str:
        return self.source if self.part is None else f"{self.source} {self.part}"

    @property
    def size(self) -> int:
        return len(self.levels)

    @cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.source, self.levels, self.part)

    def labels(self) -> list[str]:
        return ["missing" if each is None else level_label(each, self.part) for each in self.levels]

    def locate(self, columns: Columns) -> Cells:
        codes = columns.codes(self.index)
        return _at(np.where(codes == UNFAMILIAR, self.size, codes))

    def sql(self, writer: SqlWriter, values: Floats) -> str:
        return writer.by_level(self.index, [writer.literal(value) for value in values])

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return kinds[self.source] == ("text" if self.part is None else "date")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | self.index.to_json()

    @classmethod
    def from_json(cls, data: Any) -> Self:
        index = LevelIndex.from_json(data)
        require(len(index.levels) > 1, f"an axis of {index.source!r} has only one level")
        return cls(index.source, index.levels, index.part)


def rising(data: Any, key: str) -> tuple[float, ...]:
    listed: Sequence[Any] = field(data, key, list)
    values = floats(listed, len(listed), f"the {key} of an axis")
    require(len(values) > 1 and bool((np.diff(values) > 0).all()), f"some {key} do not rise")
    return tuple(values.tolist())


def _at(index: Ints) -> Cells:
    return Cells(index[None], np.ones((1, len(index))))
