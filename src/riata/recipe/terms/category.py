"""A text column as one 0/1 column for each level."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.json_checks import field, proportions, require
from riata.recipe.columns import Columns
from riata.recipe.levels import UNFAMILIAR, LevelIndex
from riata.recipe.profile import Kind, Survey
from riata.recipe.terms.base import Term

if TYPE_CHECKING:
    from scipy.sparse import csc_array

    from riata.recipe.terms.sql_writer import SqlWriter

_MAX_SHARED_LEVELS = 1_000


@dataclass(frozen=True, eq=False)
class Category(Term):
    """Its effects are one for each level and, last, one for any other label."""

    tag = "category"
    kind = "levels"
    learns = True

    index: LevelIndex  # its levels are sorted, and end in None when training had missing values
    skips_first: bool  # whether the first level has no column
    shares: Floats  # what an unfamiliar label puts in the columns

    @property
    def source(self) -> str:
        return self.index.source

    @property
    def levels(self) -> tuple[Any, ...]:
        return self.index.levels

    @property
    def name(self) -> str:
        return self.source

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def coded(self) -> range:
        """The levels that have a column."""
        return range(self.skips_first, len(self.levels))

    @property
    def width(self) -> int:
        return len(self.coded)

    @property
    def cells_a_row(self) -> int:
        return 1

    def label(self, level: Any) -> str:
        return str(level)

    def column_names(self) -> list[str]:
        name, levels = self.name, (self.levels[code] for code in self.coded)
        return [
            f"{name} missing" if level is None else f"{name}={self.label(level)}"
            for level in levels
        ]

    def indicators(self) -> list[bool]:
        return [True] * self.width

    def learn(self, survey: Survey) -> Self:
        """Each level's share of the weight, so that an unfamiliar label gets the average effect.

        A very wide block with a column for every level gets zeros, which keep its rows sparse: the
        penalty has pulled its effects towards zero, so that is also what a new level should expect.
        """
        if self.width > _MAX_SHARED_LEVELS and not self.skips_first:
            return replace(self, shares=np.zeros(self.width))
        seen = survey.levels[self.source, self.index.part]
        codes = self.index.codes(seen.labels)
        known = codes != UNFAMILIAR
        weights = np.bincount(codes[known], seen.weights[known], len(self.levels))[self.coded]
        return replace(self, shares=weights / (seen.weights.sum() or 1.0))

    def write(self, columns: Columns, out: Floats) -> None:
        values, cells = self._entries(columns)
        out[cells] = values

    def sparse_design(self, columns: Columns) -> csc_array:
        from scipy.sparse import csc_array

        return csc_array(self._entries(columns), shape=(columns.height, self.width))

    def effects(self, weights: Floats) -> Floats:
        effects = np.zeros(len(self.levels) + 1)
        effects[self.coded.start : self.coded.stop] = weights
        effects[UNFAMILIAR] = (self.shares * weights).sum()
        return effects

    def adds(self, columns: Columns, effects: Floats) -> Floats:
        return effects[columns.codes(self.index)]

    def novelties(self, columns: Columns) -> Iterator[tuple[str, Bools]]:
        unfamiliar = columns.codes(self.index) == UNFAMILIAR
        if unfamiliar.any():
            absent = pl.Series(columns.text(self.source), dtype=pl.String).is_null().to_numpy()
            yield "unseen", unfamiliar & ~absent
            yield "missing", unfamiliar & absent

    def treatment(self) -> str:
        words = f"category with {len(self.levels):,} levels"
        if self.levels[-1] is None:
            words += ", missing among them"
        return f"{words}, compared with {self.levels[0]!r}" if self.skips_first else words

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterator[str]:
        yield writer.by_level(self.index, [writer.literal(effect) for effect in effects])

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return kinds[self.source] == ("text" if self.index.part is None else "date")

    def to_json(self) -> dict[str, Any]:
        own = {"skips_first": self.skips_first, "shares": self.shares.tolist()}
        return self.index.to_json() | own

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        term = cls(LevelIndex.from_json(data), field(data, "skips_first", bool), np.empty(0))
        require(len(term.levels) > 0 and term.width > 0, f"{term.name!r} has no level")
        shares = proportions(data.get("shares"), term.width, f"the shares of {term.name!r}")
        return replace(term, shares=shares)

    def _entries(self, columns: Columns) -> tuple[Floats, tuple[Ints, Ints]]:
        """The values, rows and columns of the cells that are not zero."""
        codes, coded, shares = columns.codes(self.index), self.coded, self.shares
        known = np.flatnonzero((codes >= coded.start) & (codes < coded.stop))
        unfamiliar, shared = np.flatnonzero(codes == UNFAMILIAR), np.flatnonzero(shares)
        rows = np.concatenate([known, np.repeat(unfamiliar, len(shared))])
        places = np.concatenate([codes[known] - coded.start, np.tile(shared, len(unfamiliar))])
        values = np.concatenate([np.ones(len(known)), np.tile(shares[shared], len(unfamiliar))])
        return values, (rows, places)


class CommonLevels(Category):
    """Only the common labels of a column whose other labels are nearly all different.

    Those others, seen or not, are the baseline: their columns are all zero.
    """

    tag = "common levels"
    learns = False

    def learn(self, survey: Survey) -> Self:
        return self

    def novelties(self, columns: Columns) -> Iterator[tuple[str, Bools]]:
        yield from ()

    def treatment(self) -> str:
        return f"category with {self.width:,} common levels, compared with all its rare labels"
