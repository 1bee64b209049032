"""Training and held-out samples for each fold. Where it pays, the folds share one read of X."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.errors import InputError
from riata.matrices.matrix import Matrix
from riata.matrices.moments import merge, merge_some
from riata.solvers.losses import SQUARED, Loss
from riata.solvers.samples import MomentSample, RowSample, Sample
from riata.solvers.thresholds import moments_pay

_MOST_BLOCKS = 64  # each split merges them all, so many would cost more than its own pass


@dataclass(frozen=True)
class Splits:
    """`split(k)` gives the samples that train and score model k. Any thread may call it."""

    whole: Sample
    count: int
    split: Callable[[int], tuple[Sample, Sample]]


class Partition(NamedTuple):
    """Disjoint blocks of rows that cover them all. Split k holds out block k."""

    blocks: Sequence[Ints]
    trains: Sequence[Sequence[int]]  # the blocks that train each split


def contiguous_partition(rows: int, count: int) -> Partition:
    if not 2 <= count <= rows:
        raise InputError(
            f"Cannot make {count} folds of n_samples={rows} rows. cv must be at least 2, and at "
            "most the number of rows."
        )
    trains = [[block for block in range(count) if block != held] for held in range(count)]
    return Partition(np.array_split(np.arange(rows), count), trains)


def array_splits(
    matrix: Matrix,
    y: Floats,
    weights: Floats | None,
    folds: Partition | Sequence[tuple[Ints, Ints]],
    offset: Floats | None = None,
    loss: Loss = SQUARED,
) -> Splits:
    """`folds` may be any pairs of training and held-out rows, with repeats and overlaps."""
    n, p = matrix.shape

    def rows_sample(*parts: Ints) -> RowSample:
        counts = np.bincount(np.concatenate(parts), minlength=n).astype(np.float64)
        return RowSample(matrix, y, counts if weights is None else counts * weights, offset)

    whole = cache(partial(RowSample, matrix, y, weights, offset))
    if isinstance(folds, Partition):
        blocks, trains = folds
    elif partition := _as_partition(n, folds):
        blocks, trains = partition
    else:
        return Splits(
            whole(), len(folds), lambda k: (rows_sample(folds[k][0]), rows_sample(folds[k][1]))
        )

    def train_rows(k: int) -> RowSample:
        return rows_sample(*(blocks[block] for block in trains[k]))

    count, sparse = len(trains), matrix.sparse
    # Another loss has its own Hessians, and takes only the columns' scales from the moments.
    if count > _MOST_BLOCKS or not moments_pay(n, p, count * (loss == SQUARED), sparse):
        return Splits(whole(), count, lambda k: (train_rows(k), rows_sample(blocks[k])))
    moments = matrix.moments(y[:, None], weights, blocks)
    total = merge(moments)

    def split(k: int) -> tuple[Sample, Sample]:
        train = MomentSample(merge_some(moments, trains[k], total), partial(train_rows, k))
        if p > max(100, len(blocks[k])):  # then the rows are smaller than their moments
            return train, rows_sample(blocks[k])
        return train, MomentSample(moments[k], partial(rows_sample, blocks[k]))

    return Splits(MomentSample(total, whole), count, split)


def _as_partition(n: int, pairs: Sequence[tuple[Ints, Ints]]) -> Partition | None:
    """The held-out sets and the remaining rows as blocks, if each training set is made of them."""
    count = len(pairs)
    if count > _MOST_BLOCKS:
        return None
    owner = np.full(n, count, np.int8)
    for block, (_, test) in enumerate(pairs):
        owner[test] = block
    sizes, order = np.bincount(owner, minlength=count + 1), owner.argsort(kind="stable")
    starts = sizes.cumsum() - sizes
    blocks = [order[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    firsts, trains = order.take(starts, mode="clip"), []
    for (train, test), held in zip(pairs, sizes, strict=False):
        within = np.zeros(n, dtype=bool)
        within[train] = True
        used = within[firsts] & (sizes > 0)
        if held != len(test) or not 0 < sizes @ used == len(train):
            return None
        if (within != used.take(owner)).any():
            return None
        trains.append(np.flatnonzero(used).tolist())
    return Partition(blocks if len(blocks[-1]) else blocks[:-1], trains)
