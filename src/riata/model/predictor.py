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

if TYPE_CHECKING:
    from riata.baselines.learners import Nearest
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


def apply(core: Linear | Nearest | Tree, X: Any) -> Floats:
    """The model's value on each row of a design matrix."""
    if isinstance(core, Linear):
        return X @ core.coefs + core.intercept
    return core.predict(as_dense(X))[:, 0]


@dataclass(frozen=True, eq=False)
class Predictor:
    recipe: Recipe
    core: Linear | Nearest | Tree
    # The least and greatest logarithm in training, if the core models the target's logarithm.
    log_range: tuple[float, float] | None = None

    def values(self, frame: pl.DataFrame) -> Floats:
        """The core's values, before any logarithm is undone."""
        if isinstance(self.core, Linear):
            return self.recipe.linear_predict(frame, self.core.coefs, self.core.intercept)
        values = np.empty(frame.height)
        for rows in pieces(self.recipe, frame.height):
            values[rows] = apply(self.core, self.recipe.matrix(piece_of(frame, rows)))
        return values

    def restore(self, values: Floats, margin: float = 0.0) -> Floats:
        """From the core's values, moved by a margin on their own scale, to the target's units."""
        if self.log_range is None:
            return values + margin
        return np.exp(values.clip(*self.log_range) + margin)

    def capped(self, values: Floats) -> int:
        low, high = self.log_range or (-np.inf, np.inf)
        return int(np.count_nonzero((values < low) | (values > high)))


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
