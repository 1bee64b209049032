"""A recipe with a weight for each design column: its predictions, without a design matrix."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from riata.arrays import Floats
from riata.recipe.columns import Columns, as_columns
from riata.recipe.number_block import add_weighted
from riata.recipe.terms.base import Term
from riata.recipe.terms.number import Number

if TYPE_CHECKING:
    from riata.recipe.recipe import Recipe


class WeightedTerms:
    """Keep one for a model: it turns the weights into each term's effects only once."""

    def __init__(self, recipe: Recipe, coefs: Floats, intercept: float) -> None:
        self.recipe, self.coefs, self.intercept = recipe, coefs, float(intercept)
        block = recipe.numbers
        self._slopes = coefs[block.value_columns[block.varies]]
        self._gap_weights = coefs[block.gap_columns[block.gaps]]
        self._others = [
            (term, term.effects(coefs[span]))
            for term, span in zip(recipe.terms, recipe.spans, strict=True)
            if not isinstance(term, Number) and coefs[span].any()
        ]

    @cached_property
    def in_use(self) -> dict[int, tuple[Term, Floats]]:
        """The terms that have a weight, by their place in the recipe, each with its effects."""
        terms = enumerate(zip(self.recipe.terms, self.recipe.spans, strict=True))
        return {
            place: (term, term.effects(self.coefs[span]))
            for place, (term, span) in terms
            if self.coefs[span].any()
        }

    def predict(self, rows: pl.DataFrame | Columns) -> Floats:
        """intercept + matrix @ coefs, summed in an order that does not depend on the batch."""
        columns = as_columns(rows)
        values, absent = self.recipe.numbers.prepare(columns)
        total = add_weighted(np.full(columns.height, self.intercept), values, self._slopes)
        total = add_weighted(total, absent, self._gap_weights)
        for term, effects in self._others:
            total += term.adds(columns, effects)
        return total

    def contributions(self, rows: pl.DataFrame | Columns) -> Iterator[tuple[int, Floats]]:
        """The place of each term in use, and what it adds to each row."""
        columns = self.recipe.columns(rows)
        for place, (term, effects) in self.in_use.items():
            yield place, term.adds(columns, effects)
