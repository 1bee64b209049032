"""The whole search on some rows: the scale, the terms, and an honest test of both."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import parallel_map, serial_blas
from riata.recipe.prior import Prior
from riata.selection.folds import Folds, Split
from riata.term_search.growth import Growth
from riata.term_search.mixed_model import Target
from riata.term_search.repeating import fold_repeats
from riata.term_search.scale import grow_on_better_scale
from riata.term_search.space import SearchSpace

_PROMISING = 0.985  # of the plain model's error, after curves and a first round of pairs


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
        growth.advance_to(2)
    if not (logged or growth.model.error() < _PROMISING * growth.first_error):
        return None
    target = target._replace(y=np.log(target.y)) if logged else target
    tasks: list[Callable[[], Any]] = [
        growth.finish,
        *fold_repeats(space, target, weights, *validation),
    ]
    done: list[Any] = []

    def run(task: Callable[[], Any]) -> Any:
        done.append(result := task())
        progress(len(done), len(tasks))
        return result

    _, *repeats = parallel_map(run, tasks)
    return Finding(growth.prior(), logged, [fold for repeat in repeats for fold in repeat])
