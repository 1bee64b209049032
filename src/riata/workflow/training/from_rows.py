"""The training rows as any learner sees them: a design matrix, filled afresh for each split."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.matrices.matrix import Matrix, as_matrix
from riata.model.predictor import apply
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.columns import Columns
from riata.recipe.profile import only
from riata.recipe.recipe import Recipe
from riata.selection.folds import Split
from riata.solvers.losses import SQUARED
from riata.solvers.samples import RowSample
from riata.workflow.training.base import Fit, Predictions, Training
from riata.workflow.training.gathering import Gathered
from riata.workflow.training.memory import require_room

_CACHE_BYTES = 2**27
_MOST_CELLS_IN_CACHE = 2**21


class RowTraining(Training):
    """A split is a pair of row weights, on a design matrix that its training rows have filled."""

    def __init__(self, setup: FitSetup, recipe: Recipe, rows: Gathered) -> None:
        count, width = setup.count, len(recipe.names)
        # Any loss but the squared one reads the matrix again at every step.
        reread = setup.loss != SQUARED and count * width > _MOST_CELLS_IN_CACHE
        self._sparse = recipe.sparse or (reread and recipe.mostly_zeros)
        size = 12 * count * recipe.cells_a_row if self._sparse else 8 * count * width
        require_room(setup, size, f"A design matrix of {count:,} rows and {width:,} columns")
        if recipe.missing in ("median", "knn"):
            recipe = recipe.refit(rows.frame, rows.weights)
        super().__init__(setup, recipe)
        self.rows, self._offsets = rows, setup.scale.offsets(rows.frame)
        self._shared = not recipe.learns_from_rows
        self._matrix: Callable[[frozenset[int]], Matrix] = lru_cache(1 + _CACHE_BYTES // size)(
            self._prepare
        )
        self._learning = recipe.without_categories()
        self._whole_matrix = as_matrix(recipe.matrix(rows.frame, sparse=self._sparse))

    def train_sample(self, blocks: frozenset[int]) -> RowSample:
        return self._sample(blocks, blocks)

    def test_sample(self, split: Split) -> RowSample:
        return self._sample(*split)

    def target_range(self, blocks: frozenset[int]) -> tuple[float, float]:
        y = self.rows.y[self._within(blocks)]
        return float(y.min()), float(y.max())

    def predictions(self, kinds: Sequence[Sequence[Fit]]) -> Predictions:
        values = np.full((len(kinds), len(self.rows.y)), np.nan)
        columns = Columns(self.rows.frame)
        for predicted, fits in zip(values, kinds, strict=True):
            for split, core in fits:
                X, rows = self._matrix_of(split.train).values, self._within(split.test)
                own = apply(core, X if rows.all() else X[rows])
                own = own if self._offsets is None else own + self._offsets[rows]
                scale = self.scale(split.train, core)
                predicted[rows] = scale.restore(own, scale.room(columns)[rows])
        return partial(_look_up, values)

    def _within(self, blocks: frozenset[int]) -> Bools:
        return np.isin(self.rows.blocks, list(blocks), kind="table")

    def _sample(self, trained: frozenset[int], blocks: frozenset[int]) -> RowSample:
        weights = self.rows.weights
        if blocks != self.everything:
            weights = np.where(self._within(blocks), 1.0 if weights is None else weights, 0.0)
        return RowSample(self._matrix_of(trained), self.rows.y, weights, self._offsets)

    def _matrix_of(self, trained: frozenset[int]) -> Matrix:
        shared = self._shared or trained == self.everything
        return self._whole_matrix if shared else self._matrix(trained)

    def _prepare(self, trained: frozenset[int]) -> Matrix:
        frame, weights = self.rows.frame, self.rows.weights
        rows = np.flatnonzero(self._within(trained))
        recipe, columns = (self.recipe, None) if self._sparse else self._learning
        frame = only(frame, recipe.inputs)
        recipe = recipe.refit(frame[rows], None if weights is None else weights[rows])
        own = recipe.matrix(frame, sparse=self._sparse)
        if columns is None or len(columns) == len(self.recipe.names):
            return as_matrix(own)
        X = np.array(self._whole_matrix.values)
        X[:, columns] = own
        return as_matrix(X)


def _look_up(values: Floats, batch: Batch, blocks: Ints) -> Floats:
    return values[:, batch.numbers]
