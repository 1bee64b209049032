"""One search on the rows up to some time, which settles the scale and the trend on later rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import parallel_map, serial_blas
from riata.recipe.clock import Timeline
from riata.recipe.prior import Prior
from riata.selection.folds import Split
from riata.term_search.finding import Finding, Validation
from riata.term_search.growth import Growth
from riata.term_search.mixed_model import MixedModel, Target
from riata.term_search.series.backtesting import backtest, forecast
from riata.term_search.series.space import SeriesSpace
from riata.term_search.series.trend import Onward
from riata.term_search.space import SearchSpace

# Growth by a steady share seldom lasts, so the logarithm must cut the squared error to this.
_LOGARITHM_MUST_REACH = 0.8
# From this size on, a search for each fold is slow, and the earliest of a few has enough to go on.
_MANY_ROWS, _MANY_TIMES, _SHARED_SEARCHES = 3_000, 30, 3


class SeriesSearch(NamedTuple):
    growth: Growth
    logged: bool
    onward: Onward
    error: float

    def prior(self) -> Prior:
        prior = self.growth.prior()
        variances = {self.onward.applied_to(term): each for term, each in prior.variances.items()}
        return prior._replace(variances=variances)


def find_series_terms(
    timeline: Timeline,
    base: SearchSpace,
    target: Target,
    weights: Floats,
    validation: Validation,
    try_logarithm: bool,
    progress: Callable[[int, int], None],
) -> Finding:
    """As `find_terms`. The folds search their own past, on the scale that all the rows chose."""
    folds, blocks, _ = validation
    everything, done = np.ones(len(weights), bool), count(1)
    offsets = np.broadcast_to(target.offsets, len(weights))
    space = SeriesSpace(base, timeline, everything, everything)
    with serial_blas:
        scales = [False, True][: 1 + try_logarithm]
        own, *others = parallel_map(partial(_search, space, target, weights), scales)
    best = next((each for each in others if each.error < _LOGARITHM_MUST_REACH * own.error), own)

    def in_folds(group: Ints) -> list[tuple[Split, Floats]]:
        rows = blocks <= group[-1] + 1
        past = SeriesSpace(base, timeline, rows, blocks[rows] <= group[-1])
        own = target._replace(y=target.y[rows], offsets=offsets[rows])
        values = list(_forecasts(past, own, weights[rows], blocks[rows], group, best.logged))
        progress(next(done), len(groups))
        return list(zip(map(folds.split, group.tolist()), values, strict=True))

    shares = len(weights) >= _MANY_ROWS and len(space.grid) >= _MANY_TIMES
    repeats = min(folds.count, _SHARED_SEARCHES) if shares else folds.count
    groups = np.array_split(np.arange(folds.count), repeats) if repeats else []
    with serial_blas:
        held_out = list(chain.from_iterable(parallel_map(in_folds, groups)))
    return Finding(best.prior(), best.logged, held_out)


def _forecasts(
    space: SeriesSpace, target: Target, weights: Floats, blocks: Ints, folds: Ints, logged: bool
) -> Iterator[Floats]:
    """These folds share a search of the first one's past, and each fits its terms to its own."""
    first = weights * (blocks <= folds[0])
    # The first folds of a series may know a single time, or no event.
    if not (space.plain.terms and np.isfinite(target.loss.null_intercept(target.y, first))):
        level = target._replace(y=np.log(target.y) if logged else target.y).null_level(first)
        yield (np.full(len(first), level) + target.offsets)[blocks == folds[0] + 1]
        if len(folds) > 1:
            yield from _forecasts(space, target, weights, blocks, folds[1:], logged)
        return
    search = _search(space, target, first, logged)
    model = search.growth.model
    for fold in folds:
        if fold > folds[0]:
            added = model.row_products(weights * (blocks == fold))
            model = model.with_rows(weights * (blocks <= fold), [added])
        yield forecast(model, space.times, np.flatnonzero(blocks == fold + 1), search.onward)


def _search(space: SeriesSpace, target: Target, weights: Floats, logged: bool) -> SeriesSearch:
    growth = Growth(space, target._replace(y=np.log(target.y)) if logged else target, weights)
    growth.finish()
    model = growth.model
    score = partial(_relative_errors, model, target, space.times, logged)
    stiffness, onward, error = backtest(model, space.times, score)
    model.variances = model.variances * stiffness.factors(model)
    model.fit()
    return SeriesSearch(growth, logged, onward, error)


def _relative_errors(
    model: MixedModel, target: Target, times: Floats, logged: bool, rows: Ints, values: Floats
) -> Floats:
    """Against the size that the target has reached, so that each origin has a like say."""
    y, weights = target.y, model.weights
    if logged:
        low, high = np.log(y[weights > 0].min()), np.log(y[weights > 0].max())
        correction = weights @ y / (weights @ np.exp(model.eta.clip(low, high)))
        values = correction * np.exp(values.clip(low - 1, high + 1))
    errors = [
        np.average(target.loss.score(y[rows], each), weights=weights[rows]) for each in values
    ]
    if target.loss.link_name != "identity":
        return np.array(errors)
    so_far = weights * (times <= times[rows].max())
    size = max(np.mean(y[rows] ** 2), np.average(y**2, weights=so_far))
    return np.array(errors) / (size or 1.0)
