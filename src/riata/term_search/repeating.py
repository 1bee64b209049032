"""Held-out predictions that count the search: it is repeated without the rows that it predicts.

A few folds share each repeat. It sees only the rows that train all of them, and each fold then
fits the weights of those terms to all its own training rows. So no row has any say in the terms or
the weights that predict it, and the error errs a little on the high side.
"""

from functools import cache

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.threads import Job
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy
from riata.recipe.prior import bounds_of, weight_signs
from riata.selection.folds import Folds, Split
from riata.solvers.penalty import PenaltyForm
from riata.solvers.proximal_newton.fitting import loss_path
from riata.solvers.samples import RowSample
from riata.term_search.growth import Growth
from riata.term_search.mixed_model import MixedModel, Target
from riata.term_search.space import SearchSpace, Wishes

_REPEATS = ((500, 5), (3_000, 3), (np.inf, 2))  # below so many rows, so many repeats


def fold_repeats(
    space: SearchSpace, target: Target, weights: Floats, folds: Folds, blocks: Ints, l1_ratio: float
) -> list[Job[list[tuple[Split, Floats]]]]:
    """Independent jobs. Each gives some folds, with their models' values at their own rows."""

    def within(chosen: frozenset[int]) -> Bools:
        return np.isin(blocks, list(chosen), kind="table")

    def repeat(splits: list[Split]) -> Job[list[tuple[Split, Floats]]]:
        shared = frozenset.intersection(*(split.train for split in splits))
        known = weights * within(shared)
        if not np.isfinite(target.loss.null_intercept(target.y, known)):  # no event to learn from
            if len(splits) > 1:
                return (yield from repeat(splits[:1])) + (yield from repeat(splits[1:]))
            level = np.full(len(known), target.null_level(known)) + target.offsets
            return [(splits[0], level[within(splits[0].test)])]
        growth = Growth(space, target, known)
        yield from growth.rounds()
        products = cache(lambda block: growth.model.row_products(weights * (blocks == block)))
        predicted = []
        for split in splits:
            yield
            added = map(products, sorted(split.train - shared))
            model = growth.model.with_rows(weights * within(split.train), added)
            values = _as_the_final_fit(model, space.wishes, l1_ratio)
            predicted.append((split, values[within(split.test)]))
        return predicted

    # On few rows, each one that a search goes without costs more accuracy, and a search is cheap.
    repeats = min(folds.count, next(count for rows, count in _REPEATS if len(weights) < rows))
    if folds.forward or folds.count < 4:
        repeats = folds.count
    groups = np.array_split(np.arange(folds.count), repeats) if folds.count else []
    return [repeat([folds.split(int(fold)) for fold in group]) for group in groups]


def _as_the_final_fit(model: MixedModel, wishes: Wishes, l1_ratio: float) -> Floats:
    """Its value at every row. The search itself knows neither bounds nor an L1 term."""
    if not (l1_ratio or wishes.increasing or wishes.decreasing):
        return model.eta
    signs = [weight_signs(b.term, wishes.increasing, wishes.decreasing) for b in model.blocks]
    lower, upper = bounds_of(model.by_column(signs))
    spreads = np.sqrt(model.dispersion * model.column_variances())
    form = PenaltyForm(l1_ratio, lower=lower, upper=upper, scales=1 / spreads)
    X, y, weights = model.design.columns[1:].T, model.target.y, model.weights
    known = np.zeros(len(y)) + model.target.offsets + model.level_effects()
    linked = model.loss.link_name != "identity"
    sample = RowSample(as_matrix(X), y if linked else y - known, weights, known if linked else None)
    alphas = np.array([model.dispersion / weights.sum()])
    path = loss_path(sample, model.target.loss, form, True, alphas, Accuracy())
    return X @ path.coef(0) + path.intercepts[0] + known
