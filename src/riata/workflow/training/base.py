"""What tuning and measuring ask of the training rows, however those are held."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from riata.arrays import Floats, Ints
from riata.model.predictor import Linear, Predictor
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.headroom import Headroom, headrooms
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale
from riata.selection.folds import Split
from riata.solvers.samples import Sample

FITTED, HELD_OUT, NESTED = range(3)

Predictions = Callable[[Batch, Ints], Floats]
"""From training rows and their blocks to (3, rows) in the target's units: by the final model, out
of fold, and out of fold with the search itself repeated. NaN where there is none."""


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
        monotone = self.setup.roles.monotone
        growth = (h if monotone.isdisjoint(h.clock.sources) else h.throughout() for h in growth)
        return self.setup.scale.learned(*self.target_range(blocks), growth)

    def predictor(self, core: Any) -> Predictor:
        return Predictor(self.recipe, core, self.scale(self.everything, core))
