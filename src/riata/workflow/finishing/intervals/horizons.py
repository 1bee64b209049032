"""From how far ahead the folds forecast, and how well, to the widening of a model's intervals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.model.intervals import MOST_QUANTILES
from riata.model.predictor import Predictor
from riata.model.widening import Widening
from riata.passes.fit_setup import FitSetup
from riata.recipe.target_scale import Logarithm
from riata.workflow.finishing.binning import BinnedSample
from riata.workflow.measuring.scoring_pass import TrainingResults
from riata.workflow.training.base import FITTED, HELD_OUT

_LEAST_GROWING = 0.05  # a series that has held still may yet move
_HALF_LIFE = 0.2  # of an error's weight, as a share of the training period
_FEW_ERRORS = 300  # at which their own quantiles count as much as those of a standard shape
# The folds have seen few errors, and the rows of one fold share its trend's. These allowances bring
# 90% intervals to their mark on some hundreds of public series.
_FOR_FEW_ERRORS, _FOR_FEW_TRENDS = 0.8, 0.1


class Horizons(NamedTuple):
    widening: Widening
    factors: Floats  # of each sampled row, as its fold saw it
    blocks: Ints
    recency: Floats  # early folds had little to learn from, and the noise may have changed since

    def quantiles(self, sizes: Floats, rows: Ints) -> Floats:
        """In place of conformal ones, from the sizes of these held-out rows' errors.

        The tail of a few errors is mostly chance. Their mean is steadier, so it stands in, as
        that of a logistic distribution.
        """
        count, weights = len(sizes), self.recency[rows]
        levels = np.arange(1, MOST_QUANTILES + 1) / (MOST_QUANTILES + 1)
        shares = np.minimum(levels * (count + 1) / count, 1.0)
        own = np.quantile(sizes, shares, weights=weights, method="inverted_cdf")
        logistic = np.average(sizes, weights=weights) * np.arctanh(levels) / np.log(2)
        blended = (count * own + _FEW_ERRORS * logistic) / (count + _FEW_ERRORS)
        allowance = _FOR_FEW_ERRORS / count**0.5 + _FOR_FEW_TRENDS * self.widening.growing
        return blended * np.exp(allowance)

    def without_periods(self, sample: BinnedSample) -> BinnedSample:
        """Less the columns that mostly tell which fold a row is in, such as the time itself.

        Each fold had a model of its own, whose luck must not pass for an effect of that column.
        """
        codes = {bins: own for bins, own in sample.codes.items() if not self._tells_fold(own)}
        return replace(sample, codes=codes)

    def _tells_fold(self, codes: Ints) -> bool:
        held_out, folds = self.blocks > 0, int(self.blocks.max())
        cells = codes[held_out] * folds + self.blocks[held_out] - 1
        table = np.bincount(cells, minlength=(codes.max() + 1) * folds).reshape(-1, folds)
        guessed, by_chance = table.max(axis=1).sum(), table.sum(axis=0).max()
        return bool(guessed - by_chance > (len(cells) - by_chance) / 3)


def horizons_of(
    setup: FitSetup, predictor: Predictor, results: TrainingResults, predicted: Floats
) -> Horizons | None:
    """None unless the folds ran in time order, by columns that the model reads."""
    clock, times = setup.roles.clock, results.sample_keys
    if not (clock and setup.folds.forward and set(predictor.inputs) >= set(clock.sources)):
        return None
    blocks = setup.folds.assign(results.sample.numbers, times)
    ends = np.full(setup.folds.blocks, times.min())
    np.maximum.at(ends, blocks, times)
    ahead, held_out = times - ends[blocks - 1], blocks > 0

    as_fitted, reach = predictor.scale.as_fitted, ahead[held_out].mean()
    errors = as_fitted(results.sample.y) - as_fitted(predicted[[FITTED, HELD_OUT]])
    growing = _growing_share(ahead[held_out] / reach, *np.abs(errors[:, held_out]))
    # A logarithm's errors already scale with the amount.
    is_amount = setup.counts.target_range[0] >= 0 and not isinstance(predictor.scale, Logarithm)
    level = max(predicted[HELD_OUT, held_out].mean(), 0.0) if is_amount else 0.0
    widening = Widening(clock, *map(float, (times.max(), reach, growing, level)))
    recency = 0.5 ** ((times.max() - times) / np.ptp(times) / _HALF_LIFE)
    return Horizons(widening, widening.factors(ahead, predicted[HELD_OUT]), blocks, recency)


def _growing_share(distances: Floats, fitted: Floats, forecast: Floats) -> float:
    """Of the variance at a distance of 1, their mean. The others are the sizes of the errors."""
    offsets, usual = distances - 1, forecast.mean() or 1.0
    if offsets.std() > 0.2:  # a variance rises twice as fast, as a share, as its root does
        share = 2 * (offsets @ forecast) / (offsets @ offsets) / usual
    else:  # each fold has one time, so all that the model misses until it has seen that may grow
        share = 1 - (fitted.mean() / usual) ** 2
    return float(np.clip(share, _LEAST_GROWING, 1.0))
