"""The training rows of every part, or a sample of them, brought together in memory."""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.target_scale import TargetScale
from riata.selection.folds import sampled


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
    parts = setup.reduce_training("Gathering", partial(_gather, setup.scale, sample), add)
    frames, y, weights, blocks, keys = zip(*parts, strict=True)
    return Gathered(
        frames[0] if len(frames) == 1 else pl.concat(frames, rechunk=False),
        np.concatenate(y),
        None if setup.roles.weight is None else np.concatenate(weights),
        np.concatenate(blocks),
        None if setup.roles.group is None else np.concatenate(keys),
    )


def _gather(
    scale: TargetScale, sample: Callable[[Ints], Bools] | None, batch: Batch, blocks: Ints
) -> list[Gathered]:
    if sample is not None:
        chosen = sample(batch.numbers)
        batch, blocks = batch.take(chosen), blocks[chosen]
    frame, y = batch.frame if sample is None else batch.detached_frame(), scale.as_fitted(batch.y)
    return [Gathered(frame, y, batch.weights, blocks, batch.keys)]
