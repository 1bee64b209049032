"""The training rows of a model whose folds each searched for their own terms."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.model.predictor import Predictor
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.columns import Columns
from riata.solvers.samples import Sample
from riata.workflow.training.base import FITTED, HELD_OUT, Fit, Predictions, Training


class SearchedTraining(Training):
    """No fold shares the final model's design, so `unsplit` has all the rows as one block, and the
    search has already made the `held_out` predictions."""

    def __init__(self, setup: FitSetup, unsplit: Training, held_out: Floats) -> None:
        super().__init__(setup, unsplit.recipe)
        self._unsplit, self._held_out = unsplit, held_out

    def train_sample(self, blocks: frozenset[int]) -> Sample:
        assert blocks == self.everything
        return self._unsplit.whole

    def target_range(self, blocks: frozenset[int]) -> tuple[float, float]:
        assert blocks == self.everything
        return self._unsplit.target_range(self._unsplit.everything)

    def predictions(self, kinds: Sequence[Sequence[Fit]]) -> Predictions:
        (fit,) = kinds[FITTED]
        return partial(_predictions, self.predictor(fit.core), self._held_out)


def _predictions(predictor: Predictor, held_out: Floats, batch: Batch, blocks: Ints) -> Floats:
    values, columns = np.full((3, len(blocks)), np.nan), Columns(batch.frame)
    values[FITTED] = predictor.scale.restore(
        predictor.values(columns), predictor.scale.room(columns)
    )
    values[HELD_OUT] = held_out[batch.numbers]
    return values
