"""A recipe and the model behind it: typed rows in, predictions in the target's units out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Floats, as_dense
from riata.recipe.columns import Columns, as_columns
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale
from riata.recipe.weighted import WeightedTerms

if TYPE_CHECKING:
    from riata.baselines.learners import NeighborsModel
    from riata.baselines.tree import Tree

PIECE_CELLS = 2**22


class Linear(NamedTuple):
    intercept: float
    coefs: Floats


class Restored(NamedTuple):
    predictions: Floats  # in the target's units
    capped: int  # how many of them were held back


def pieces(recipe: Recipe, rows: int, least: int = 256, most: int = PIECE_CELLS) -> Iterator[slice]:
    """Runs of rows whose design matrix is small, however many columns the recipe makes."""
    step = max(min(PIECE_CELLS // len(recipe.names), most), least)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def piece_of(frame: pl.DataFrame, rows: slice) -> pl.DataFrame:
    return frame if rows.stop - rows.start == frame.height else frame[rows]


def apply(core: Linear | NeighborsModel | Tree, X: Any) -> Floats:
    """The model's value on each row of a design matrix."""
    if isinstance(core, Linear):
        return X @ core.coefs + core.intercept
    return core.predict(as_dense(X))[:, 0]


@dataclass(frozen=True, eq=False)
class Predictor:
    recipe: Recipe
    core: Linear | NeighborsModel | Tree
    scale: TargetScale = TargetScale()  # noqa: RUF009

    @property
    def inputs(self) -> list[str]:
        """The columns that a prediction needs."""
        exposure = [] if self.scale.exposure is None else [self.scale.exposure]
        return list(dict.fromkeys([*self.recipe.inputs, *exposure]))

    @cached_property
    def weighted(self) -> WeightedTerms | None:
        """None unless the model is linear."""
        core = self.core
        return (
            self.recipe.weighted(core.coefs, core.intercept) if isinstance(core, Linear) else None
        )

    def values(self, rows: pl.DataFrame | Columns) -> Floats:
        """On the scale that was fitted, offsets included; `restored` gives predictions."""
        columns = as_columns(rows)
        if self.weighted is not None:
            values = self.weighted.predict(columns)
        else:
            values = np.empty(columns.height)
            for piece in pieces(self.recipe, columns.height):
                values[piece] = apply(self.core, self.recipe.matrix(columns.piece(piece)))
        offsets = self.scale.offsets(columns)
        return values if offsets is None else values + offsets

    def restored(self, columns: Columns, values: Floats) -> Restored:
        """From the `values` of these rows."""
        room = self.scale.room(columns)
        return Restored(self.scale.restore(values, room), self.scale.capped(values, room))


def capped_note(rows: int) -> str:
    subject = "1 prediction was" if rows == 1 else f"{rows:,} predictions were"
    return f"{subject} capped near the training range of the target, whose logarithm was fitted."
