"""The training rows as linear learners see them, from the moments of each block alone.

The pass fills every gap with the whole table's mean. A split's own filled column is that column
plus (its mean - that fill) * the gap's indicator, which is a linear map of the moments.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.matrices.moments import Moments, merge, merge_some
from riata.model.predictor import PIECE_CELLS, piece_of, pieces
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.columns import Columns
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale
from riata.selection.folds import Split
from riata.selection.scaling import RangedSample
from riata.solvers.losses import SQUARED
from riata.solvers.samples import MomentSample, RowSample, Sample
from riata.solvers.streaming import StreamedBlocks
from riata.workflow.training.base import Fit, Predictions, Training
from riata.workflow.training.block_moments import BlockMoments, BlockPass
from riata.workflow.training.from_rows import RowTraining
from riata.workflow.training.memory import require_room
from riata.workflow.training.streamed_batches import shared_passes

_COPIES_OF_MOMENTS = 2  # the total so far, and those of a part


def sum_moments(setup: FitSetup, recipe: Recipe) -> BlockMoments:
    folds, width = setup.folds, len(recipe.names)
    size = 8 * _COPIES_OF_MOMENTS * folds.blocks * (width + 1) ** 2
    require_room(
        setup, size, f"The moments of {width:,} columns in {folds.blocks:,} blocks of rows"
    )
    ranged = recipe.filled_columns[0]
    if setup.options.scale == "max":
        ranged = np.flatnonzero(~recipe.indicator | np.isin(np.arange(width), ranged))
    run = BlockPass(setup.scale, folds.blocks, recipe, ranged)
    return setup.reduce_training("Summing", run, BlockMoments.merge)


def _ranges(blocks: BlockMoments, among: frozenset[int]) -> tuple[Floats, Floats]:
    """Zeros for a column without a value, as a recipe has."""
    low, high = blocks.low[list(among)].min(axis=0), blocks.high[list(among)].max(axis=0)
    return np.where(low <= high, low, 0.0), np.where(low <= high, high, 0.0)


class MomentTraining(Training):
    """`rows`, where they fit in memory, gives the same rows for what moments cannot do.

    Under a loss other than squares, the moments give only the columns' scales, and each sample
    also has a stream of its rows.
    """

    def __init__(
        self,
        setup: FitSetup,
        recipe: Recipe,
        blocks: BlockMoments,
        rows: Callable[[], RowTraining] | None,
    ) -> None:
        super().__init__(setup, recipe)
        self._blocks, self._rows = blocks, rows
        self._passes = None if setup.loss == SQUARED else shared_passes(setup, recipe)
        self._parts = [self._blocks.moments[block] for block in sorted(self.everything)]
        self._total = merge(self._parts)
        self._filled, self._flags = recipe.filled_columns
        self._fills = recipe.numbers.fill[recipe.numbers.gaps & recipe.numbers.varies]

    def train_sample(self, blocks: frozenset[int]) -> Sample:
        moments = self._refilled(merge_some(self._parts, blocks, self._total), blocks)
        low, high = _ranges(self._blocks, blocks)
        # One value and gaps now make a constant column, of which the map leaves some rounding.
        if len(flat := self._filled[low[self._filled] == high[self._filled]]):
            moments.scatter[flat] = moments.scatter[:, flat] = 0.0
            moments.mean[flat] = low[flat]
        largest = np.where(self.recipe.indicator, 1.0, np.maximum(-low, high)[:-1])
        rows = self._fetch(RowTraining.train_sample, blocks)
        return RangedSample(moments, rows, largest, self._stream(blocks, blocks))

    def test_sample(self, split: Split) -> Sample:
        held_out = merge([self._parts[block] for block in sorted(split.test)])
        moments = self._refilled(held_out, split.train)
        rows = self._fetch(RowTraining.test_sample, split)
        return MomentSample(moments, rows, stream=self._stream(split.test, split.train))

    def target_range(self, blocks: frozenset[int]) -> tuple[float, float]:
        low, high = _ranges(self._blocks, blocks)
        return float(low[-1]), float(high[-1])

    def predictions(self, kinds: Sequence[Sequence[Fit]]) -> Predictions:
        fits = [fit for kind in kinds for fit in kind]
        owners = np.full((len(kinds), len(self.everything)), -1)
        numbers = iter(range(len(fits)))
        for owner, kind in zip(owners, kinds, strict=True):
            for fit in kind:
                owner[list(fit.split.test)] = next(numbers)
        coefs = np.array([fit.core.coefs for fit in fits])
        for own, fit in zip(coefs, fits, strict=True):
            own[self._flags] += self._shifts(fit.split.train) * own[self._filled]
        return _LinearPredictions(
            self.recipe,
            owners,
            np.array([fit.core.intercept for fit in fits]),
            coefs,
            [self.scale(fit.split.train, fit.core) for fit in fits],
        )

    def _stream(self, blocks: frozenset[int], trained: frozenset[int]) -> StreamedBlocks | None:
        """The rows of `blocks`, with gaps filled by the means of the `trained` ones."""
        if self._passes is None:
            return None
        if not (shifts := self._shifts(trained)).any():
            return self._passes.rows(blocks)
        from scipy import sparse

        width = len(self.recipe.names)
        moves = sparse.csc_array((shifts, (self._flags, self._filled)), shape=(width, width))
        return self._passes.rows(blocks, sparse.eye_array(width, format="csc") + moves)

    def _fetch(self, method: Callable, which: object) -> Callable[[], RowSample] | None:
        return partial(_from_rows, self._rows, method, which) if self._rows else None

    def _shifts(self, trained: frozenset[int]) -> Floats:
        """From the whole table's fill to the mean of these blocks, for each filled column."""
        if not len(self._filled) or trained == self.everything:
            return np.zeros(len(self._filled))
        parts = [self._blocks.moments[block] for block in sorted(trained)]
        weights, means = np.array([m.weight for m in parts]), np.array([m.mean for m in parts])
        # A filled cell is at no distance from the fill, so only the others add to this.
        excess = weights @ (means[:, self._filled] - self._fills)
        present = weights @ (1 - means[:, self._flags])
        low, high = (end[self._filled] - self._fills for end in _ranges(self._blocks, trained))
        return (excess / np.where(present > 0, present, 1.0)).clip(low, high)

    def _refilled(self, moments: Moments, trained: frozenset[int]) -> Moments:
        if not len(self._filled):
            return moments
        shifts, filled, flags = self._shifts(trained), self._filled, self._flags
        mean, scatter = moments.mean.copy(), moments.scatter.copy()
        mean[filled] += shifts * mean[flags]
        scatter[filled] += shifts[:, None] * scatter[flags]
        scatter[:, filled] += shifts * scatter[:, flags]
        return Moments(moments.rows, moments.weight, mean, scatter)


def _from_rows(rows: Callable[[], RowTraining], method: Callable, which: object) -> RowSample:
    return method(rows(), which)


@dataclass(frozen=True)
class _LinearPredictions:
    """Every fit's predictions from the one design matrix of the whole table's recipe."""

    recipe: Recipe
    owners: Ints  # (kinds, blocks): the fit that predicts each block, or -1
    intercepts: Floats
    coefs: Floats  # (fits, columns), with each fit's own fills moved into the indicators'
    scales: list[TargetScale]  # of each fit

    def __call__(self, batch: Batch, blocks: Ints) -> Floats:
        recipe, owners = self.recipe, self.owners[:, blocks]
        values = np.empty(owners.shape)
        for rows in pieces(recipe, len(blocks), most=PIECE_CELLS // len(self.coefs)):
            X, own = recipe.matrix(piece_of(batch.frame, rows)), owners[:, rows]
            values[:, rows] = np.take_along_axis(self.coefs @ X.T, own, axis=0)
        values += self.intercepts[owners] + (0.0 if batch.offsets is None else batch.offsets)
        columns = Columns(batch.frame)
        for scale in set(self.scales):
            alike = np.array([each == scale for each in self.scales])[owners]
            room = np.broadcast_to(scale.room(columns), alike.shape)
            values[alike] = scale.restore(values[alike], room[alike])
        values[owners < 0] = np.nan
        return values
