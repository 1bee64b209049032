"""How much each term of a linear model adds, and how much that varies, over the sampled rows."""

from typing import Any

import numpy as np

from riata.arrays import Floats
from riata.model.explaining import contributions, shown_terms
from riata.model.predictor import Predictor
from riata.recipe.columns import Columns


def term_effects(
    predictor: Predictor, columns: Columns, weights: Floats
) -> tuple[list[dict[str, Any]] | None, dict[str, float]]:
    """The summary's terms and the mean of each, strongest first. Other models have none."""
    if predictor.weighted is None:
        return None, {}
    terms = list(shown_terms(predictor).values())
    added, shares = contributions(predictor, terms, columns), weights / weights.sum()
    means = added @ shares
    added -= means[:, None]
    effects = np.sqrt(np.square(added, out=added) @ shares)
    ranked = sorted(zip(terms, effects.tolist(), means.tolist(), strict=True), key=lambda t: -t[1])
    listed = [term.listed(effect) for term, effect, _ in ranked]
    return listed, {term.name: mean for term, _, mean in ranked}
