"""Whether to fit the target or its logarithm. Both are searched for a round or two."""

from functools import partial

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import parallel_map
from riata.term_search.growth import Growth
from riata.term_search.mixed_model import Target
from riata.term_search.space import SearchSpace

# Of the logarithm's error, over that on the target's own scale, which is the easier to read and
# wins a tie. A logarithm can mimic a pair, so it never wins before pairs are in.
_BEHIND, _AHEAD = 1.025, 0.98
_LEAST_RANGE = 1.5  # greatest over least; within less, a logarithm is nearly a straight line


def logarithm_may_help(low: float, high: float) -> bool:
    return low > 0 and high > _LEAST_RANGE * low


def grow_on_better_scale(
    space: SearchSpace, target: Target, weights: Floats
) -> tuple[Growth, bool]:
    """The search that leads, and whether it is of the logarithm."""
    targets = [target, target._replace(y=np.log(target.y))]
    own, logged = both = parallel_map(lambda each: Growth(space, each, weights), targets)
    for rounds in (1, 2):
        parallel_map(partial(Growth.advance_to, rounds=rounds), both)
        own_error, logged_error = _error(own, target, False), _error(logged, target, True)
        if logged_error > _BEHIND * own_error:
            break
    return (logged, True) if logged_error < _AHEAD * own_error else (own, False)


def _error(growth: Growth, target: Target, logged: bool) -> float:
    """In the target's units, with each residual enlarged as if its row had been left out."""
    model = growth.model
    y, weights = model.target.y, model.weights
    predicted = y + (model.eta - y) / (1 - model.freedom / model.rows)
    if logged:
        predicted = np.exp(predicted.clip(y.min(), y.max()))
        if target.loss.scale is None:  # a robust fit aims at the median, not at totals
            predicted *= weights @ target.y / (weights @ predicted)
    return float(weights @ target.loss.score(target.y, predicted))
