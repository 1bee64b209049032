"""From how far ahead the folds forecast, and how well, to the widening of a model's intervals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.model.predictor import Predictor
from riata.model.widening import Widening
from riata.passes.fit_setup import FitSetup
from riata.recipe.target_scale import Logarithm
from riata.workflow.finishing.binning import BinnedSample
from riata.workflow.measuring.scoring_pass import TrainingResults
from riata.workflow.training.base import FITTED, HELD_OUT

_LEAST_GROWING = 0.1  # a series that has held still may yet move


class Horizons(NamedTuple):
    widening: Widening
    factors: Floats  # of each sampled row, as its fold saw it
    blocks: Ints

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

    # What the model misses even after it has seen the rows is noise.
    as_fitted = predictor.scale.as_fitted
    errors = as_fitted(results.sample.y) - as_fitted(predicted[[FITTED, HELD_OUT]])
    noise, forecast = np.abs(errors[:, held_out]).mean(axis=1)
    growing = max(1 - (noise / (forecast or 1.0)) ** 2, _LEAST_GROWING)
    # A logarithm's errors already scale with the amount.
    is_amount = setup.counts.target_range[0] >= 0 and not isinstance(predictor.scale, Logarithm)
    level = max(predicted[HELD_OUT, held_out].mean(), 0.0) if is_amount else 0.0
    widening = Widening(clock, *map(float, (times.max(), ahead[held_out].mean(), growing, level)))
    return Horizons(widening, widening.factors(ahead, predicted[HELD_OUT]), blocks)
