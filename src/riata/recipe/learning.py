"""Everything that a recipe learns from its training rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Floats
from riata.recipe.features import Category, Layout
from riata.recipe.imputation import Donors, medians
from riata.recipe.profile import Survey, as_block, as_floats, only, survey

_MAX_SHARED_LEVELS = 1_000


class Learned(NamedTuple):
    """The first three have one entry for each of a layout's quantities."""

    fill: Floats
    low: Floats
    high: Floats
    shares: tuple[Floats, ...]  # for each category, what an unfamiliar label puts in its columns
    donors: Donors | None = None


def learn_from_survey(layout: Layout, facts: Survey) -> Learned:
    """Means, ranges and shares. A column without a value gets zeros."""
    positions = facts.positions
    where = np.array([positions[name] for name in layout.positions], np.intp)
    quantities = facts.quantities
    low, high = (
        np.nan_to_num(bound[where], posinf=0.0, neginf=0.0)
        for bound in (quantities.low, quantities.high)
    )
    shares = tuple(_shares(category, facts) for category in layout.categories)
    return Learned(np.clip(quantities.mean[where], low, high), low, high, shares)


def learn_from_rows(
    layout: Layout, missing: str, frame: pl.DataFrame, weights: Floats | None
) -> Learned:
    """As from a survey, with the medians or the donors that only the rows can give."""
    inputs = only(frame, layout.inputs)
    learned = learn_from_survey(layout, survey(inputs, weights))
    if missing not in ("median", "knn") or not layout.quantities:
        return learned
    block = as_block(as_floats(inputs, list(layout.positions)))
    if missing == "median":
        return learned._replace(fill=medians(block, weights))
    donors = Donors.sample(block, weights)
    return learned._replace(donors=donors if len(donors.weights) else None)


def _shares(category: Category, facts: Survey) -> Floats:
    """Each level's share of the weight, so that an unfamiliar label gets the average effect.

    A very wide block with a column for every level gets zeros, which keep its rows sparse: the
    penalty has pulled its effects towards zero, so that is also what a new level should expect.
    """
    seen = facts.levels[category.source, category.part]
    weight_of = dict(zip(seen.labels, seen.weights.tolist(), strict=True))
    weights = np.array([weight_of.get(level, 0.0) for level in category.levels[category.coded]])
    if len(weights) > _MAX_SHARED_LEVELS and not category.skips_first:
        return np.zeros_like(weights)
    return weights / (seen.weights.sum() or 1.0)
