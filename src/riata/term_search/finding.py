"""The whole search on some rows: the scale, the terms, and an honest test of both."""

from collections.abc import Callable
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import Job, serial_blas, take_turns
from riata.recipe.prior import Prior
from riata.selection.folds import Folds, Split
from riata.term_search.growth import Growth
from riata.term_search.mixed_model import Target
from riata.term_search.repeating import fold_repeats
from riata.term_search.scale import grow_on_better_scale
from riata.term_search.space import SearchSpace

# The share of the plain model's error that curves and a first round of pairs must remove. The best
# of many candidates removes some by chance, about as much as fitting so many rows exactly would.
_LEAST_PROMISE, _LUCKY_ROWS, _MOST_LUCK = 0.015, 15, 0.1


class Finding(NamedTuple):
    prior: Prior
    logged: bool  # whether the search turned to the target's logarithm
    held_out: list[tuple[Split, Floats]]  # each fold, and its model's values at its own rows


class Validation(NamedTuple):
    folds: Folds
    blocks: Ints  # of each row
    l1_ratio: float  # of the fits in the folds


def find_terms(
    space: SearchSpace,
    target: Target,
    weights: Floats,
    validation: Validation,
    try_logarithm: bool,
    progress: Callable[[int, int], None],
) -> Finding | None:
    """None where a short search shows that the plain model will do."""
    # BLAS's own threads would change the rounding, and so perhaps the terms, with their number.
    with serial_blas:
        if try_logarithm:
            growth, logged = grow_on_better_scale(space, target, weights)
        else:
            growth, logged = Growth(space, target, weights), False
        if not (logged or _is_promising(growth)):
            return None
    target = target._replace(y=np.log(target.y)) if logged else target
    jobs: list[Job[Any]] = [growth.rounds(), *fold_repeats(space, target, weights, *validation)]
    done = count(1)

    def reported(job: Job[Any]) -> Job[Any]:
        result = yield from job
        progress(next(done), len(jobs))
        return result

    _, *repeats = take_turns([reported(job) for job in jobs])
    return Finding(growth.prior(), logged, list(chain(*repeats)))


def _is_promising(growth: Growth) -> bool:
    luck = min(_LUCKY_ROWS / growth.model.rows, _MOST_LUCK)
    for rounds in (1, 2):
        growth.advance_to(rounds)
        if growth.model.error() < (1 - _LEAST_PROMISE - luck) * growth.first_error:
            return True
    return False
