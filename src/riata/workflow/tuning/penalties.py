"""The penalty of a table's model: what is exempt, which signs are bound, and what was searched."""

import numpy as np

from riata.arrays import Floats
from riata.options.catalogue import Options
from riata.options.model_kinds import ModelKind
from riata.recipe.prior import bounds_of, weight_signs
from riata.selection.scaling import Scaling
from riata.solvers.penalty import PenaltyForm
from riata.workflow.training.base import Training


def signs_of(training: Training) -> Floats:
    """For each design column: 1 if its weight must not be negative, -1 if not positive, or 0."""
    setup, recipe = training.setup, training.recipe
    signs = recipe.signed * float(setup.options.positive)
    if setup.roles.monotone:
        ways = setup.roles.increasing, setup.roles.decreasing
        signs += np.concatenate([weight_signs(term, *ways) for term in recipe.terms])
    return np.sign(signs)


def unscaled_form(model: ModelKind, training: Training, l1_ratio: float) -> PenaltyForm:
    factors = training.setup.penalized(training.recipe).astype(np.float64)
    lower, upper = bounds_of(signs_of(training))
    return PenaltyForm(l1_ratio, factors=factors, lower=lower, upper=upper, textbook=model.textbook)


def scaling_of(training: Training) -> Scaling:
    """After a search, each column is scaled by the inverse of its weight's prior spread."""
    setup, fixed = training.setup, training.recipe.penalty_scales
    if setup.prior is None:
        return Scaling(setup.options.scale, fixed)
    standard = Scaling("standard", fixed).scales(training.whole)
    return Scaling("fixed", standard / setup.prior.spreads())


def searched_alpha(model: ModelKind, training: Training) -> float:
    """With those scales, the alpha at which the penalty is the prior's."""
    assert training.setup.prior is not None
    alpha = training.setup.prior.dispersion / training.setup.count
    return alpha * training.whole.weight if model.textbook else alpha


def searched_l1_ratio(model: ModelKind, options: Options) -> float:
    """The search has already chosen among the terms, so an L1 term is there only if asked for."""
    return min(options.l1_ratio if model.mixes and options.l1_ratio else model.l1_ratios)
