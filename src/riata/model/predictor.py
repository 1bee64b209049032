"""A recipe and the model behind it: typed rows in, predictions in the target's units out."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Floats, as_dense
from riata.errors import InputError
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale

if TYPE_CHECKING:
    from riata.baselines.learners import NeighborsModel
    from riata.baselines.tree import Tree

PIECE_CELLS = 2**22
_MAX_WIDTHS = 999


class Linear(NamedTuple):
    intercept: float
    coefs: Floats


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

    def values(self, frame: pl.DataFrame) -> Floats:
        """On the scale that was fitted, offsets included; `scale.restore` gives predictions."""
        if isinstance(self.core, Linear):
            values = self.recipe.linear_predict(frame, self.core.coefs, self.core.intercept)
        else:
            values = np.empty(frame.height)
            for rows in pieces(self.recipe, frame.height):
                values[rows] = apply(self.core, self.recipe.matrix(piece_of(frame, rows)))
        offsets = self.scale.offsets(frame)
        return values if offsets is None else values + offsets


def capped_note(rows: int) -> str:
    subject = "1 prediction was" if rows == 1 else f"{rows:,} predictions were"
    return f"{subject} capped at the training range of the target (--log-target)."


def conformal_widths(residuals: Floats) -> Floats:
    """m rising sizes, of which the i-th exceeds a new row's error with probability i / (m + 1).

    That holds of all the sorted sizes themselves. When many, a few are kept, each rounded up.
    """
    sizes = np.sort(np.abs(residuals[np.isfinite(residuals)]))
    if len(sizes) <= _MAX_WIDTHS:
        return sizes
    ranks = -(-np.arange(1, _MAX_WIDTHS + 1) * (len(sizes) + 1) // (_MAX_WIDTHS + 1))
    return sizes[ranks - 1]


def width_at(widths: Floats, level: float) -> float:
    """Half the width of an interval that holds a new row's target with this probability."""
    if not 0 < level < 1:
        raise InputError(f"--interval takes a share between 0 and 1, such as 0.9, not {level:g}.")
    if not len(widths):
        raise InputError(
            "Intervals come from out-of-fold errors, and this model was fitted with --folds 0. "
            "Fit it again with folds."
        )
    rank = math.ceil(level * (len(widths) + 1) * (1 - 1e-12))
    if rank > len(widths):
        most = math.floor(1000 * len(widths) / (len(widths) + 1)) / 1000
        raise InputError(
            f"This model's out-of-fold errors support --interval up to {most:g}, not {level:g}. "
            "Ask for less."
        )
    return float(widths[rank - 1])
