"""The training rows as learners see them, prepared afresh for each split: here, from the rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.errors import InputError
from riata.matrices.matrix import Matrix, as_matrix
from riata.model.predictor import Linear, Predictor, apply
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch, NumberedPart, RowFilter
from riata.recipe.columns import Columns
from riata.recipe.headroom import Headroom, headrooms
from riata.recipe.profile import only
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale
from riata.selection.folds import Folds, Split, sampled
from riata.solvers.samples import RowSample, Sample
from riata.workflow.measuring.scoring_pass import Predictions

_CACHE_BYTES = 2**27
_ALWAYS_ALLOWED = 2**28  # however low the memory limit


class Fit(NamedTuple):
    """A model of one split's training rows."""

    split: Split
    core: Any


class Training:
    """`recipe` is that of all the training rows."""

    def __init__(self, setup: FitSetup, recipe: Recipe) -> None:
        self.setup, self.recipe = setup, recipe
        self.everything = frozenset(range(setup.folds.blocks))

    @cached_property
    def whole(self) -> Sample:
        return self.train_sample(self.everything)

    def train_sample(self, blocks: frozenset[int]) -> Sample:
        raise NotImplementedError

    def test_sample(self, split: Split) -> Sample:
        """The held-out rows, prepared as the split's training rows would have them."""
        raise NotImplementedError

    def target_range(self, blocks: frozenset[int]) -> tuple[float, float]:
        """Of the target as fitted."""
        raise NotImplementedError

    def predictions(self, kinds: Sequence[Sequence[Fit]]) -> Predictions:
        """For each kind of prediction, each fit predicts its split's test blocks."""
        raise NotImplementedError

    def scale(self, blocks: frozenset[int], core: Any) -> TargetScale:
        """Of a model that these blocks train."""
        growth: Iterable[Headroom] = ()
        if isinstance(core, Linear):
            growth = headrooms(self.recipe, core.coefs, self.setup.roles.clock)
        if self.setup.folds.forward and blocks != self.everything:
            growth = map(Headroom.from_the_start, growth)
        return self.setup.scale.learned(*self.target_range(blocks), growth)

    def predictor(self, core: Any) -> Predictor:
        return Predictor(self.recipe, core, self.scale(self.everything, core))


class TooLarge(InputError):
    """A model that this table is too large for. A comparison goes on without it."""


def require_room(setup: FitSetup, needed: float, what: str) -> None:
    room = max(setup.rows.workers.memory_limit, _ALWAYS_ALLOWED)
    if needed > room:
        fewer = "Lower --degree" if setup.options.degree > 1 else "Leave columns out with --drop"
        raise TooLarge(
            f"{what} would take {needed / 1e9:,.1f} GB, and the memory limit is "
            f"{room / 1e9:,.1f} GB. {fewer}, or raise --memory-limit."
        )


class Gathered(NamedTuple):
    frame: pl.DataFrame
    y: Floats  # as fitted
    weights: Floats | None
    blocks: Ints
    groups: Floats | None  # the keys of --group

    def take(self, rows: Ints) -> "Gathered":
        return Gathered(*(None if each is None else each[rows] for each in self))  # type: ignore[arg-type]


def gather(setup: FitSetup, most: int | None = None) -> Gathered:
    """All the training rows at once or, if they are more than `most`, a seeded sample."""
    sample = None
    if most is not None and most < setup.count:
        sample = partial(sampled, count=most, rows=setup.count, seed=setup.options.seed)
    take = partial(_gather, setup.rows.row_filter, setup.folds, sample)
    parts = setup.rows.reduce("Gathering", take, add)
    frames, y, weights, blocks, keys = zip(*parts, strict=True)
    return Gathered(
        frames[0] if len(frames) == 1 else pl.concat(frames, rechunk=False),
        np.concatenate(y),
        None if setup.roles.weight is None else np.concatenate(weights),
        np.concatenate(blocks),
        None if setup.roles.group is None else np.concatenate(keys),
    )


def _gather(
    row_filter: RowFilter, folds: Folds, sample: Callable[[Ints], Bools] | None, part: NumberedPart
) -> list[Gathered]:
    batch = row_filter.apply(part).train
    blocks = folds.assign(batch.numbers, batch.keys)
    if sample is not None:
        chosen = sample(batch.numbers)
        batch, blocks = batch.take(chosen), blocks[chosen]
    y = row_filter.scale.as_fitted(batch.y)
    return [Gathered(batch.frame, y, batch.weights, blocks, batch.keys)]


class RowTraining(Training):
    """A split is a pair of row weights, on a design matrix that its training rows have filled."""

    def __init__(self, setup: FitSetup, recipe: Recipe, rows: Gathered) -> None:
        count, width = setup.count, len(recipe.names)
        size = 12 * count * recipe.cells_a_row if recipe.sparse else 8 * count * width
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
        self._whole_matrix = as_matrix(recipe.matrix(rows.frame))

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
        recipe, columns = (self.recipe, None) if self.recipe.sparse else self._learning
        frame = only(frame, recipe.inputs)
        own = recipe.refit(frame[rows], None if weights is None else weights[rows]).matrix(frame)
        if columns is None or len(columns) == len(self.recipe.names):
            return as_matrix(own)
        X = np.array(self._whole_matrix.values)
        X[:, columns] = own
        return as_matrix(X)


def _look_up(values: Floats, batch: Batch, blocks: Ints) -> Floats:
    return values[:, batch.numbers]
