"""What a fit saw, for diagnostics and plots. It stays in memory, and is never in the model file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import polars as pl

    from riata.arrays import Floats, Ints
    from riata.matrices.moments import Moments
    from riata.recipe.clock import Clock
    from riata.recipe.profile import Survey
    from riata.recipe.recipe import Recipe
    from riata.solvers.penalty import Penalty
    from riata.solvers.solution import Path


@dataclass(frozen=True, eq=False)
class SampledRows:
    """A bounded, seeded sample of the training rows, in file order; all of them when few.

    Targets and predictions are in the target's units, even when its logarithm was fitted.
    """

    frame: pl.DataFrame  # the typed feature columns, those that the recipe drops among them
    y: Floats
    weights: Floats  # ones, unless the fit was weighted
    numbers: Ints  # each row's number among the training rows, from 0
    fitted: Floats  # by the final model
    out_of_fold: Floats  # NaN where a row was never held out
    sampled: bool  # whether some rows are absent
    # 'line 17' for each of these positions in the sample. It reads the file again: ask for few.
    locate: Callable[[Sequence[int] | Ints], list[str]]


@dataclass(frozen=True, eq=False)
class WorstRows:
    """The largest errors among all training rows, worst first; out of fold if there are folds."""

    numbers: Ints
    y: Floats
    predicted: Floats
    locate: Callable[[Sequence[int] | Ints], list[str]]  # of positions in these arrays


class FoldForecasts(NamedTuple):
    """Where each sampled row stands in time. Its `out_of_fold` is then its fold's forecast."""

    clock: Clock
    times: Floats
    folds: Ints  # -1 in the first period, which no fold forecasts


class ErrorCurve(NamedTuple):
    """The cross-validated error of a family of candidates, simplest first.

    It is the MSE of the target as fitted (so of its logarithm, if asked), or Huber's score.
    """

    candidates: dict[str, Floats]  # "alpha", "l1_ratio" and "relax", "neighbors" or "max_depth"
    mean: Floats
    standard_error: Floats


class Tuning(NamedTuple):
    """The search for the settings."""

    curves: list[ErrorCurve]  # one for each l1_ratio
    curve: ErrorCurve  # the one that holds the choice, and that the rest describe
    chosen: int
    minimum: int
    one_se: int
    training_errors: Floats  # of each candidate, fitted to all rows


@dataclass(frozen=True, eq=False)
class Evidence:
    recipe: Recipe
    survey: Survey  # of the feature columns, over all training rows
    rows: SampledRows
    worst: WorstRows
    autocorrelation: float | None  # of each residual with the next, over all rows in file order
    moments: Moments | None  # of [design matrix, target as fitted] over all rows, if taken
    tuning: Tuning | None  # None without folds
    path: Path | None  # a penalised model's fit to all rows, for each of the curve's candidates
    loss_curve: Floats | None  # gradient descent's objective after each epoch
    # A penalised model's coefficients at the chosen settings, given a weight for each sampled
    # row. These replace the rows' own weights, and zero leaves a row out. Threads may share it.
    refit: Callable[[Floats], Floats] | None
    penalty: Penalty | None = None  # a penalised model's, times its alpha
    forecasts: FoldForecasts | None = None  # if the folds ran in time order
