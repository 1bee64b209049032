"""From how far ahead the folds forecast, and how well, to the widening of a model's intervals."""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.model.predictor import Predictor
from riata.model.widening import Widening
from riata.passes.fit_setup import FitSetup
from riata.workflow.finishing.measuring import FITTED, HELD_OUT, TrainingResults

_LEAST_GROWING = 0.1  # a series that has held still may yet move


class Horizons(NamedTuple):
    widening: Widening
    factors: Floats  # of each sampled row, as its fold saw it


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
    widening = Widening(clock, float(times.max()), float(ahead[held_out].mean()), float(growing))
    return Horizons(widening, widening.factors(ahead))
