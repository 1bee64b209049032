"""The factor that makes the totals of a logarithm's predictions right.

The exponential of a fitted logarithm estimates a typical value, and a skewed target's mean is
larger. The factor is the ratio of the target's total to that of the predictions.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.target_scale import Logarithm
from riata.workflow.measuring.scoring_pass import TunedModel
from riata.workflow.training.base import FITTED, HELD_OUT, Predictions

_MOST_OUTLIERS = 3
_GAP = 5.0  # an outlier's error is at least so many times that of every other row


class Totals(NamedTuple):
    """Weighted sums of the target and of its predictions. Those of disjoint rows merge."""

    # The rows with the largest errors are kept apart, largest first: a block and two values each.
    apart: Floats
    rest: Floats  # (blocks, 2)

    @classmethod
    def of(
        cls, y: Floats, predicted: Floats, weights: Floats | None, blocks: Ints, count: int
    ) -> "Totals":
        scale = 1.0 if weights is None else weights
        rows = np.column_stack([blocks, scale * y, scale * predicted])
        return cls(rows, np.zeros((count, 2)))._cut()

    def merge(self, other: "Totals") -> "Totals":
        return Totals(np.vstack([self.apart, other.apart]), self.rest + other.rest)._cut()

    def by_block(self) -> Floats:
        """(blocks, 2), without outliers: a slip of the decimal point should not scale every row."""
        errors = np.abs(self.apart[:, 1] - self.apart[:, 2])
        gaps = np.flatnonzero(errors[:-1] > _GAP * errors[1:])
        outliers = gaps[-1] + 1 if len(gaps) and len(errors) > _MOST_OUTLIERS else 0
        return self.rest + _sums(self.apart[outliers:], len(self.rest))

    def _cut(self) -> "Totals":
        errors = np.abs(self.apart[:, 1] - self.apart[:, 2])
        room, kept = _MOST_OUTLIERS + 1, np.arange(len(errors))
        if len(errors) > room:
            kept = np.argpartition(-errors, room)[:room]
        kept = kept[np.argsort(-errors[kept])]
        others = np.delete(self.apart, kept, axis=0)
        return Totals(self.apart[kept], self.rest + _sums(others, len(self.rest)))


def _sums(rows: Floats, count: int) -> Floats:
    blocks = rows[:, 0].astype(np.intp)
    return np.column_stack([np.bincount(blocks, values, count) for values in rows.T[1:]])


def with_right_totals(setup: FitSetup, tuned: Sequence[TunedModel]) -> list[TunedModel]:
    """The models, with those of a logarithm corrected. That takes one pass over the table."""
    logarithmic = [each for each in tuned if isinstance(each.predictor.scale, Logarithm)]
    if not logarithmic:
        return list(tuned)
    sources = [each.predictions for each in logarithmic]
    # A fold of consecutive rows misses by whatever set them apart, which says nothing of skew.
    consecutive = setup.folds.forward or setup.options.shuffle is False
    kind = FITTED if consecutive or not setup.folds.count else HELD_OUT
    add_up = partial(_add_up, sources, kind, setup.folds.blocks)
    totals = iter(setup.reduce_training("Totalling", add_up, _merge))
    return [
        _corrected(each, next(totals)) if isinstance(each.predictor.scale, Logarithm) else each
        for each in tuned
    ]


def _add_up(
    sources: Sequence[Predictions], kind: int, block_count: int, batch: Batch, blocks: Ints
) -> list[Totals]:
    return [
        Totals.of(batch.y, predict(batch, blocks)[kind], batch.weights, blocks, block_count)
        for predict in sources
    ]


def _merge(first: list[Totals], later: list[Totals]) -> list[Totals]:
    return list(map(Totals.merge, first, later))


def _corrected(model: TunedModel, totals: Totals) -> TunedModel:
    sums = totals.by_block()
    whole = sums.sum(axis=0)
    factor = float(whole[0] / whole[1])
    # Held-out rows are corrected by the other blocks' totals, so that their errors stay honest.
    others = whole - sums
    factors = np.full((3, len(sums)), factor)
    np.divide(others[:, 0], others[:, 1], out=factors[HELD_OUT:], where=(others > 0).all(axis=1))
    scale = model.predictor.scale
    assert isinstance(scale, Logarithm)
    predictor = replace(model.predictor, scale=replace(scale, correction=factor))
    return model._replace(
        predictor=predictor, predictions=partial(_times, model.predictions, factors)
    )


def _times(predict: Predictions, factors: Floats, batch: Batch, blocks: Ints) -> Floats:
    return predict(batch, blocks) * factors[:, blocks]
