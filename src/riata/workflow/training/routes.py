"""Whether a model learns from moments or from rows, and what several models can share."""

import threading
from collections.abc import Callable
from functools import cache, partial

from riata.errors import InputError
from riata.options.catalogue import Options
from riata.options.model_kinds import ModelKind
from riata.passes.fit_setup import FitSetup
from riata.recipe.recipe import Recipe
from riata.solvers.thresholds import moments_pay
from riata.wording import listed
from riata.workflow.training.base import Training
from riata.workflow.training.block_moments import BlockMoments
from riata.workflow.training.from_moments import MomentTraining, sum_moments
from riata.workflow.training.from_rows import RowTraining
from riata.workflow.training.gathering import gather
from riata.workflow.tuning.nested import NESTED_ROWS

_FEW_COLUMNS = 150


def check_streamable(options: Options, why: str, remedy: str) -> None:
    needy = {
        f"--model {options.model}": options.model_kind.needs_rows,
        f"--missing {options.missing}": options.missing in ("median", "knn"),
    }
    for option, given in needy.items():
        if given:
            raise InputError(f"{option} needs every row in memory, {why}. {remedy}.")


class Routes:
    """Each pass and each design matrix is made at most once, and only if some model needs it.

    With `shared`, least squares takes its moments from those of the other linear models.
    """

    def __init__(self, setup: FitSetup, *, shared: bool = False) -> None:
        self._setup, self._shared = setup, shared
        self._lock = threading.Lock()
        self._recipe = cache(lambda drop_first: setup.recipe(drop_first_level=drop_first))
        self._gathered = cache(partial(gather, setup))
        self._rows = cache(
            lambda drop_first: RowTraining(setup, self._recipe(drop_first), self._gathered())
        )
        self._summed: Callable[[bool], BlockMoments] = cache(self._sum)
        self._moments = cache(self._moment_training)

    @property
    def recipe(self) -> Recipe:
        return self._recipe(False)

    def training(self, model: ModelKind) -> Training:
        setup, options = self._setup, self._setup.options
        levels = any(not each.skips_first for each in self.recipe.categories)
        # Without a penalty, the intercept and all of a category's levels would be dependent.
        drop_first = model.linear and not model.penalized and options.intercept and levels
        recipe = self._recipe(drop_first)
        if setup.rows.table.streamed:
            self._check_filling(recipe)
            # The nested search of a small table would take a great many passes.
            held = options.loss != "squared" and setup.count < NESTED_ROWS
            return self._rows(drop_first) if held else self._moments(drop_first)
        linear = not model.needs_rows and options.loss == "squared"
        rows, width = setup.count, len(recipe.names)
        # With more columns than rows, ridge and least squares decompose the rows' smaller matrix.
        pay = moments_pay(rows, width, setup.folds.count, recipe.sparse)
        if linear and recipe.fill_pairs is not None and pay and width <= max(rows, _FEW_COLUMNS):
            return self._moments(drop_first)
        return self._rows(drop_first)

    def _moment_training(self, drop_first: bool) -> MomentTraining:
        setup = self._setup
        fits = not setup.rows.table.streamed or setup.count < NESTED_ROWS
        rows = partial(self._rows_once, drop_first) if fits else None
        return MomentTraining(setup, self._recipe(drop_first), self._summed(drop_first), rows)

    def _rows_once(self, drop_first: bool) -> RowTraining:
        with self._lock:  # the folds' threads may all ask at once
            return self._rows(drop_first)

    def _sum(self, drop_first: bool) -> BlockMoments:
        if drop_first and self._shared:
            return self._summed(False).take(self._recipe(True).columns_in(self.recipe))
        return sum_moments(self._setup, self._recipe(drop_first))

    @staticmethod
    def _check_filling(recipe: Recipe) -> None:
        if recipe.fill_pairs is None:
            quantities = recipe.numbers.terms
            gappy = [
                each.source for each in quantities if each.gaps and each.source_kind == "number"
            ]
            raise InputError(
                f"--degree needs every row in memory when numbers are missing, as they are in "
                f"{listed(gappy)}. Pass --missing drop, or raise --memory-limit."
            )
