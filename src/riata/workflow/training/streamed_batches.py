"""Passes over a streamed table's design matrix, for the losses that moments do not describe."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from riata.model.predictor import piece_of, pieces
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import NumberedPart, RowFilter
from riata.recipe.recipe import Recipe
from riata.selection.folds import Folds
from riata.solvers.streaming import SharedPasses, added


def shared_passes(setup: FitSetup, recipe: Recipe) -> SharedPasses:
    return SharedPasses(partial(_over_batches, setup, recipe))


def _over_batches(setup: FitSetup, recipe: Recipe, work: Callable[..., Any]) -> Any:
    run = _NewtonPass(setup.rows.row_filter, setup.folds, recipe, work)
    return setup.rows.reduce("Fitting", run, added)


@dataclass(frozen=True)
class _NewtonPass:
    row_filter: RowFilter
    folds: Folds
    recipe: Recipe
    work: Callable[..., Any]

    def __call__(self, part: NumberedPart) -> Any:
        batch = self.row_filter.apply(part).train
        y, blocks = (
            self.row_filter.scale.as_fitted(batch.y),
            self.folds.assign(batch.numbers, batch.keys),
        )

        def on_piece(rows: slice) -> Any:
            by_row = (y, batch.weights, batch.offsets, blocks)
            X = self.recipe.matrix(piece_of(batch.frame, rows))
            return self.work(X, *(None if each is None else each[rows] for each in by_row))

        return reduce(added, map(on_piece, pieces(self.recipe, len(y))), None)
