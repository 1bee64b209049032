"""What a model file of format 1 can tell of its training rows: means, spreads and shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from riata.model.bins import LevelBins, NumberBins
from riata.model.monitoring.drift import ColumnReference, Reference
from riata.model.predictor import Predictor
from riata.recipe.levels import LevelIndex
from riata.recipe.recipe import Recipe

# At most a fifth of any distribution lies two standard deviations or more to one side of its mean
# (Cantelli's inequality). So the bin between those points holds every row, give or take that.
_KNOTS, _SHARES, _SLACK = np.array([-4.0, 0, 4]), np.array([0.0, 1, 0, 0]), np.array([0.2])
_LEAST_SHARE = 0.02


def rough_reference(predictor: Predictor, summary: dict[str, Any]) -> Reference:
    columns = (*_numbers(predictor.recipe, summary), *_categories(predictor.recipe))
    return Reference(summary["rows"], columns, np.ones(1))


def _numbers(recipe: Recipe, summary: dict[str, Any]) -> Iterator[ColumnReference]:
    weights, importance = summary["coefficients"] or {}, summary["importance"] or {}
    for term in recipe.numbers.terms:
        if term.source_kind == "date" or term.gaps:
            continue
        # Without a weight, the greatest standard deviation that the range allows.
        weight, sd = weights.get(term.name), (term.high - term.low) / 2
        sd = abs(importance.get(term.name, 0.0) / weight) if weight else sd
        if (np.diff(knots := term.fill + sd * _KNOTS) > 0).all():
            bins = NumberBins(term.source, knots)
            yield ColumnReference(bins, _SHARES, _SLACK, np.zeros(1), term.fill, sd)


def _categories(recipe: Recipe) -> Iterator[ColumnReference]:
    for term in recipe.categories:
        if term.index.part is None and len(common := np.flatnonzero(term.shares >= _LEAST_SHARE)):
            index = LevelIndex(term.source, [term.levels[term.coded[code]] for code in common])
            shares = np.append(term.shares[common], 1 - term.shares[common].sum())
            yield ColumnReference(LevelBins(index), shares, np.zeros(1), np.zeros(1))
