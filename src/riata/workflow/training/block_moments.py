"""The second pass over a table: the moments and ranges of each block of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints, as_dense
from riata.matrices.matrix import as_matrix
from riata.matrices.moments import Moments, merge
from riata.model.predictor import piece_of, pieces
from riata.passes.rows.batches import Batch
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale

_ROWS_A_COLUMN = 4  # in a piece, so that its products outweigh merging them


class BlockMoments(NamedTuple):
    """Of [design matrix, target as fitted]. Ranges pass over missing cells."""

    moments: dict[int, Moments]
    low: Floats  # (blocks, columns + 1); +inf where there is no value, or none was looked for
    high: Floats

    def merge(self, other: "BlockMoments") -> "BlockMoments":
        moments = self.moments | other.moments
        for block in self.moments.keys() & other.moments.keys():
            moments[block] = merge([self.moments[block], other.moments[block]])
        return BlockMoments(
            moments, np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        )

    def take(self, columns: Ints) -> "BlockMoments":
        """These design columns, and the target."""
        columns = np.append(columns, -1)
        moments = {block: each.take(columns) for block, each in self.moments.items()}
        return BlockMoments(moments, self.low[:, columns], self.high[:, columns])


@dataclass(frozen=True)
class BlockPass:
    scale: TargetScale
    block_count: int
    recipe: Recipe
    ranged: Ints  # the design columns whose ranges are wanted

    def __call__(self, batch: Batch, blocks: Ints) -> BlockMoments:
        return reduce(BlockMoments.merge, self._pieces(batch, blocks), self._nothing())

    def _nothing(self) -> BlockMoments:
        shape = (self.block_count, len(self.recipe.names) + 1)
        return BlockMoments({}, np.full(shape, np.inf), np.full(shape, -np.inf))

    def _pieces(self, batch: Batch, blocks: Ints) -> Iterator[BlockMoments]:
        recipe, y = self.recipe, self.scale.as_fitted(batch.y)
        for rows in pieces(recipe, len(y), _ROWS_A_COLUMN * len(recipe.names)):
            X = recipe.matrix(piece_of(batch.frame, rows))
            weights = None if batch.weights is None else batch.weights[rows]
            yield self._take(X, y[rows], weights, blocks[rows])

    def _take(self, X: Any, y: Floats, weights: Floats | None, blocks: Ints) -> BlockMoments:
        sizes = np.bincount(blocks)
        present = np.flatnonzero(sizes)
        order = blocks.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
        starts = np.cumsum(sizes[present]) - sizes[present]
        moments = as_matrix(X).moments(y[:, None], weights, np.split(order, starts[1:]))

        taken = self._nothing()._replace(moments=dict(zip(present.tolist(), moments, strict=True)))
        values = np.column_stack([unfilled(self.recipe, X, self.ranged), y])[order]
        cells = np.ix_(present, np.append(self.ranged, -1))
        taken.low[cells] = np.fmin(np.fmin.reduceat(values, starts), np.inf)
        taken.high[cells] = np.fmax(np.fmax.reduceat(values, starts), -np.inf)
        return taken


def unfilled(recipe: Recipe, X: Any, columns: Ints) -> Floats:
    """These sorted design columns, with NaN where a cell was missing."""
    values, (filled, flags) = as_dense(X[:, columns]), recipe.filled_columns
    wanted = np.isin(filled, columns)
    at = columns.searchsorted(filled[wanted])
    values[:, at] = np.where(as_dense(X[:, flags[wanted]]) > 0, np.nan, values[:, at])
    return values
