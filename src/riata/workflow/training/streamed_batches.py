"""Passes over a streamed table's design matrix, for the losses that moments do not describe."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from riata.arrays import Ints
from riata.model.predictor import piece_of, pieces
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale
from riata.solvers.streaming import SharedPasses, added


def shared_passes(setup: FitSetup, recipe: Recipe) -> SharedPasses:
    return SharedPasses(partial(_over_batches, setup, recipe), setup.rows.workers.memory_limit)


def _over_batches(setup: FitSetup, recipe: Recipe, work: Callable[..., Any]) -> Any:
    return setup.reduce_training("Fitting", partial(_in_pieces, setup.scale, recipe, work), added)


def _in_pieces(
    scale: TargetScale, recipe: Recipe, work: Callable[..., Any], batch: Batch, blocks: Ints
) -> Any:
    by_row = scale.as_fitted(batch.y), batch.weights, batch.offsets, blocks

    def on_piece(rows: slice) -> Any:
        X = recipe.matrix(piece_of(batch.frame, rows))
        return work(X, *(None if each is None else each[rows] for each in by_row))

    return reduce(added, map(on_piece, pieces(recipe, len(blocks))), None)
