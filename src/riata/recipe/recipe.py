"""A recorded way from typed columns to a design matrix, which `predict` replays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.json_checks import field
from riata.recipe.features import UNFAMILIAR, Category, Layout
from riata.recipe.imputation import NEIGHBOURS
from riata.recipe.learning import Learned, learn_from_rows, learn_from_survey
from riata.recipe.novelties import Novelties, count_novelties
from riata.recipe.planning import Missing, Preparing, dropped_columns, lay_out
from riata.recipe.profile import Survey, as_block, as_floats
from riata.recipe.recipe_json import read_recipe, write_recipe

if TYPE_CHECKING:
    from scipy.sparse import csc_array

__all__ = ["Novelties", "Preparing", "Recipe", "dropped_columns", "plan"]


def plan(survey: Survey, preparing: Preparing, known: dict[str, str] | None = None) -> Recipe:
    """The recipe for a surveyed table. It fills by the mean until `refit` has seen the rows.

    `known` holds columns that are already left out, each with its reason.
    """
    dropped = dropped_columns(survey, preparing) | (known or {})
    layout = lay_out(survey, preparing, dropped)
    return Recipe(layout, learn_from_survey(layout, survey), preparing.missing, dropped)


@dataclass(frozen=True, eq=False)
class Recipe:
    """Which design columns there are, and what was learned from the training rows to fill them."""

    layout: Layout
    learned: Learned
    missing: Missing
    dropped: dict[str, str]
    holds_dates: bool = False  # within their training range, as models of format 1 do

    @property
    def inputs(self) -> tuple[str, ...]:
        """The source columns that a frame must have."""
        return self.layout.inputs

    @property
    def names(self) -> tuple[str, ...]:
        """The design columns' names, all different."""
        return self.layout.names

    @property
    def sources(self) -> tuple[tuple[str, ...], ...]:
        """For each design column, the source columns that it is made from."""
        return self.layout.sources

    @property
    def indicator(self) -> Bools:
        """Which design columns are levels, booleans or missing indicators."""
        return self.layout.indicator

    @property
    def sparse(self) -> bool:
        """Whether `matrix` gives a CSC array."""
        return self.layout.sparse

    @property
    def trend_columns(self) -> Ints:
        """The design columns that hold a date's trend."""
        return self.layout.value_columns[self.layout.dated & self.layout.varies]

    @property
    def learns_from_rows(self) -> bool:
        """Whether `refit` could change the matrix of the surveyed rows."""
        return bool((self.layout.gaps & self.layout.varies).any())

    @property
    def cells_a_row(self) -> int:
        """About how many cells of a row of the design matrix are not zero."""
        layout = self.layout
        return len(layout.quantities) + len(layout.categories) + len(layout.products)

    @property
    def filled_columns(self) -> tuple[Ints, Ints]:
        """The design columns that have filled cells, and their indicators."""
        filled = self.layout.gaps & self.layout.varies
        return self.layout.value_columns[filled], self.layout.gap_columns[filled]

    @property
    def fill_pairs(self) -> tuple[Ints, Ints] | None:
        """`filled_columns` if refitting is linear, and otherwise None.

        After `refit`, such a column is its old self + (new mean - old fill) * its indicator.
        """
        layout = self.layout
        filled = layout.gaps & layout.varies
        multiplied = {layout.positions[name] for factors in layout.products for name in factors}
        if filled[list(multiplied)].any() or (filled.any() and self.missing in ("median", "knn")):
            return None
        return self.filled_columns

    def columns_in(self, fuller: Recipe) -> Ints:
        """Where this recipe's design columns lie in one that differs only by more first levels."""
        kept = np.ones(len(fuller.names), bool)
        for own, (other, span, _) in zip(self.layout.categories, fuller._categories(), strict=True):
            kept[span.start] = own.skips_first == other.skips_first
        return np.flatnonzero(kept)

    def refit(self, frame: pl.DataFrame, weights: Floats | None = None) -> Recipe:
        """The same design columns, with everything learned again from these rows alone."""
        return replace(self, learned=learn_from_rows(self.layout, self.missing, frame, weights))

    def without_categories(self) -> tuple[Recipe, Ints]:
        """The part that `refit` can change on the surveyed rows, and where its columns lie."""
        kept = np.ones(len(self.names), bool)
        for span in self.layout.category_columns:
            kept[span] = False
        layout = Layout(self.layout.quantities, self.layout.products)
        part = replace(self, layout=layout, learned=self.learned._replace(shares=()))
        return part, np.flatnonzero(kept)

    def matrix(self, frame: pl.DataFrame) -> Floats | csc_array:
        """The design matrix."""
        layout = self.layout
        blocks = self._dense_blocks(frame)
        if self.sparse:
            return self._sparse_matrix(frame, blocks)
        if not (layout.categories or layout.products or layout.gaps.any()):
            return next(blocks)[1]
        matrix = np.zeros((frame.height, len(self.names)), order="F")
        for columns, block in blocks:
            matrix[:, columns] = block
        for category, span, shares in self._categories():
            rows, columns, values = _level_cells(category, shares, frame)
            matrix[rows, span.start + columns] = values
        return matrix

    def linear_predict(self, frame: pl.DataFrame, coefs: Floats, intercept: float) -> Floats:
        """intercept + matrix @ coefs, summed in an order that does not depend on the batch."""
        total = np.full(frame.height, float(intercept))
        for columns, block in self._dense_blocks(frame):
            own = coefs[columns]
            for j in np.flatnonzero(own):
                total += block[:, j] * own[j]
        for category, effects in self.level_effects(coefs):
            if effects.any():
                total += effects[category.codes(frame)]
        return total

    def level_effects(self, coefs: Floats) -> Iterator[tuple[Category, Floats]]:
        """Each category, with what each level adds to a prediction and, last, any other label."""
        for category, span, shares in self._categories():
            effects = np.zeros(len(category.levels) + 1)
            effects[category.coded] = coefs[span]
            effects[UNFAMILIAR] = (shares * coefs[span]).sum()
            yield category, effects

    def novelties(self, frame: pl.DataFrame) -> Novelties:
        """Count unseen levels, first-time missing values and values outside the training range."""
        return count_novelties(self.layout, self.learned, frame)

    def treatments(self) -> dict[str, str]:
        """How each input is treated, in plain words."""
        phrases = defaultdict(list)
        for quantity in self.layout.quantities:
            phrases[quantity.source].append(_KIND_WORDS[quantity.kind])
        for category in self.layout.categories:
            phrases[category.source].append(category.part or _category_words(category))
        for name in {name for factors in self.layout.products for name in factors}:
            phrases[name].append("with powers and interactions")
        words = {name: ", ".join(phrases[name]) for name in self.inputs}
        for quantity in self.layout.quantities:
            if not quantity.varies:
                words[quantity.source] = "one value or missing; only which is used"
            elif quantity.gaps:
                words[quantity.source] += f"; missing values flagged, and {_FILLS[self.missing]}"
        return words

    def to_json(self) -> dict[str, Any]:
        """The recipe as plain values."""
        written = write_recipe(self.layout, self.learned, self.missing, self.dropped)
        return written | {"holds_dates": self.holds_dates}

    @classmethod
    def from_json(cls, data: Any) -> Recipe:
        """The recipe that `to_json` gave. Raises ValueError if it is damaged."""
        try:
            return cls(*read_recipe(data), field({"holds_dates": True} | data, "holds_dates", bool))
        except ValueError as fault:
            raise ValueError(f"in the recipe, {fault}") from None

    def _categories(self) -> Iterator[tuple[Category, slice, Floats]]:
        layout = self.layout
        return zip(layout.categories, layout.category_columns, self.learned.shares, strict=True)

    def _dense_blocks(self, frame: pl.DataFrame) -> Iterator[tuple[Ints, Any]]:
        """Design columns and their cells: the values, the missing indicators, each product."""
        layout, learned = self.layout, self.learned
        floats = as_floats(frame, list(layout.positions))
        values = as_block(floats, writable=True)
        absent = np.isnan(values[:, layout.gaps])
        if any(column.has_nulls() for column in floats):
            if learned.donors is not None:
                learned.donors.fill(values)
            np.copyto(values, learned.fill, where=np.isnan(values))
        if self.holds_dates:
            dated = layout.dated
            values[:, dated] = values[:, dated].clip(learned.low[dated], learned.high[dated])
        varying = values if layout.varies.all() else values[:, layout.varies]
        yield layout.value_columns[layout.varies], varying
        yield layout.gap_columns[layout.gaps], absent
        for column, factors in enumerate(layout.products, layout.first_product):
            product = reduce(np.multiply, (values[:, layout.positions[name]] for name in factors))
            yield np.array([column]), product[:, None]

    def _sparse_matrix(self, frame: pl.DataFrame, blocks: Iterator[tuple[Ints, Any]]) -> csc_array:
        from scipy.sparse import csc_array, hstack

        parts = [(columns, csc_array(block, dtype=np.float64)) for columns, block in blocks]
        for category, span, shares in self._categories():
            rows, columns, values = _level_cells(category, shares, frame)
            part = csc_array((values, (rows, columns)), shape=(frame.height, len(shares)))
            parts.append((np.arange(span.start, span.stop), part))
        order = np.argsort(np.concatenate([columns for columns, _ in parts]))
        return hstack([part for _, part in parts], format="csc")[:, order]


def _level_cells(
    category: Category, shares: Floats, frame: pl.DataFrame
) -> tuple[Ints, Ints, Floats]:
    """The rows, columns and values of the cells of one category's block that are not zero."""
    codes, coded = category.codes(frame), category.coded
    known = np.flatnonzero((codes >= coded.start) & (codes < coded.stop))
    unfamiliar, shared = np.flatnonzero(codes == UNFAMILIAR), np.flatnonzero(shares)
    return (
        np.concatenate([known, np.repeat(unfamiliar, len(shared))]),
        np.concatenate([codes[known] - coded.start, np.tile(shared, len(unfamiliar))]),
        np.concatenate([np.ones(len(known)), np.tile(shares[shared], len(unfamiliar))]),
    )


def _category_words(category: Category) -> str:
    words = f"category with {len(category.levels):,} levels"
    if category.levels[-1] is None:
        words += ", missing among them"
    return f"{words}, compared with {category.levels[0]!r}" if category.skips_first else words


_KIND_WORDS = {"number": "number", "boolean": "yes or no, as 1 or 0", "date": "date: trend"}
_FILLS = {
    "mean": "filled with the mean",
    "drop": "filled with the mean",
    "median": "filled with the median",
    "knn": f"filled from the {NEIGHBOURS} nearest rows",
}
