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
from riata.selection.folds import sampled


class Gathered(NamedTuple):
    frame: pl.DataFrame
    y: Floats  # as fitted
    weights: Floats | None
    blocks: Ints
    groups: Floats | None  # the keys of --group

    @classmethod
    def of(
        cls,
        setup: FitSetup,
        frame: pl.DataFrame,
        y: Floats,
        weights: Floats,
        blocks: Ints,
        keys: Floats,
    ) -> "Gathered":
        """From a target in its own units, and weights and keys that the table may not have."""
        return cls(
            frame,
            setup.scale.as_fitted(y),
            None if setup.roles.weight is None else weights,
            blocks,
            None if setup.roles.group is None else keys,
        )

    def take(self, rows: Ints) -> "Gathered":
        return Gathered(*(None if each is None else each[rows] for each in self))  # type: ignore[arg-type]


def gather(setup: FitSetup, most: int | None = None, at_hand: Gathered | None = None) -> Gathered:
    """All the training rows at once or, if they are more than `most`, a seeded sample.

    A sample that is `at_hand` saves the pass over the table, if it is large enough.
    """
    count = min(most or setup.count, setup.count)
    sample = partial(sampled, count=count, seed=setup.options.seed)
    if at_hand is not None and (held := len(at_hand.y)) >= count:
        return at_hand.take(np.flatnonzero(sample(np.arange(held), rows=held)))
    run = partial(_gather, partial(sample, rows=setup.count) if count < setup.count else None)
    frames, *by_row = zip(*setup.reduce_training("Gathering", run, add), strict=True)
    frame = frames[0] if len(frames) == 1 else pl.concat(frames, rechunk=False)
    return Gathered.of(setup, frame, *map(np.concatenate, by_row))


def _gather(
    sample: Callable[[Ints], Bools] | None, batch: Batch, blocks: Ints
) -> list[tuple[pl.DataFrame, Floats, Floats, Ints, Floats]]:
    if sample is not None:
        chosen = sample(batch.numbers)
        batch, blocks = batch.take(chosen), blocks[chosen]
    frame = batch.frame if sample is None else batch.detached_frame()
    return [(frame, batch.y, batch.weights_or_ones, blocks, batch.keys)]
