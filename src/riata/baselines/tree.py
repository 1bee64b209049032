"""A CART regression tree: each split gives the greatest reduction in weighted squared error.

Nodes are numbered level by level, so the children of the i-th node that splits are 2i + 1 and
2i + 2, and the tree of any smaller depth is a prefix. Rows with x <= threshold go left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import strict_kernel
from riata.compute.threads import checkpoint
from riata.errors import InputError
from riata.matrices.validation import positive_rows, query_rows

_LEAF = -1
# Splits whose gains differ by less than this share of the node's squared error are tied. The
# first column and then the lowest threshold wins, whatever the rounding of the sums.
_TIE = 1e-12
_NODE_FIELDS = ("feature", "threshold", "value", "gain")


@dataclass(frozen=True, eq=False)
class Tree:
    n_features: int
    feature: Ints  # the column that each node splits on, or -1 for a leaf
    threshold: Floats
    value: Floats  # the mean target of each node's rows
    gain: Floats  # the fall in squared error at each node, in arbitrary units

    @cached_property
    def _left(self) -> Ints:
        """Each node's first child, or where it would be."""
        splits = self.feature != _LEAF
        return 1 + 2 * (np.cumsum(splits) - splits)

    @cached_property
    def _level_starts(self) -> list[int]:
        starts = [0]
        while starts[-1] < len(self.feature):
            starts.append(int(self._left[starts[-1]]))
        return starts

    @property
    def depth(self) -> int:
        return len(self._level_starts) - 2

    @property
    def leaves(self) -> int:
        return (len(self.feature) + 1) // 2

    @property
    def importances(self) -> Floats:
        """Each column's share of the fall in squared error; all zero if there is none."""
        splits = self.feature != _LEAF
        totals = np.bincount(self.feature[splits], self.gain[splits], minlength=self.n_features)
        return totals / (totals.sum() or 1.0)

    def predict(self, X: np.ndarray, depths: Sequence[int] | Ints | None = None) -> Floats:
        """(rows, len(depths)): the tree cut at each depth. By default one column, uncut."""
        wanted = np.array([self.depth] if depths is None else depths, dtype=np.intp)
        X = query_rows(X, self.n_features)
        out = np.empty((len(X), len(wanted)))
        _walk(
            X, self.feature, self.threshold, self._left, self.value, wanted, wanted.argsort(), out
        )
        return out

    def pruned(self, depth: int) -> "Tree":
        """The tree that growing only to `depth` would have given."""
        if depth >= self.depth:
            return self
        last, stop = self._level_starts[depth : depth + 2]
        feature, threshold, value, gain = (
            getattr(self, name)[:stop].copy() for name in _NODE_FIELDS
        )
        feature[last:], threshold[last:], gain[last:] = _LEAF, 0.0, 0.0
        return Tree(self.n_features, feature, threshold, value, gain)

    def to_json(self) -> dict[str, Any]:
        nodes = {name: getattr(self, name).tolist() for name in _NODE_FIELDS}
        return {"n_features": self.n_features, **nodes}

    @staticmethod
    def from_json(saved: Any) -> "Tree":
        """The inverse of `to_json`. Anything but a well-formed tree is refused."""
        try:
            width = saved["n_features"]
            feature, *numbers = (np.array(saved[name]) for name in _NODE_FIELDS)
            if not (
                type(width) is int
                and feature.ndim == 1
                and feature.dtype.kind == "i"
                and ((feature >= _LEAF) & (feature < width)).all()
            ):
                raise ValueError("a node splits on a column that does not exist")
            for each in numbers:
                if each.shape != feature.shape or not np.isfinite(each).all():
                    raise ValueError("not every node has a finite threshold, value and gain")
            tree = Tree(width, feature.astype(np.intp), *(each.astype(float) for each in numbers))
            count = 1 + 2 * np.count_nonzero(feature != _LEAF)
            if count != len(feature) or (tree._left <= np.arange(count)).any():
                raise ValueError("its nodes do not form a tree")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The saved tree is damaged ({error}). Fit it again.") from error
        return tree


class _SortedRows(NamedTuple):
    """The training rows. A node owns the same span of every column, sorted within that span."""

    values: Floats  # (p, n)
    order: Ints  # (p, n): the row that each value came from
    y: Floats
    weights: Floats
    residuals: Floats  # scratch: weight * scaled deviation from the node's mean
    goes_left: np.ndarray  # scratch
    spare_values: Floats  # scratch
    spare_order: Ints  # scratch


def grow(
    X: np.ndarray,
    y: Floats,
    weights: Floats | None = None,
    max_depth: int | None = None,
    min_samples_leaf: int = 1,
    min_samples_split: int = 2,
) -> Tree:
    """Grow until every leaf is pure or may not be split. Rows of zero weight take no part."""
    X, y, weights = positive_rows(X, y, weights)
    n, p = X.shape
    columns = np.ascontiguousarray(X.T)
    order = columns.argsort(axis=1)
    scratch = np.empty(n), np.empty(n, np.uint8), np.empty(n), np.empty(n, np.intp)
    rows = _SortedRows(np.take_along_axis(columns, order, axis=1), order, y, weights, *scratch)
    levels: list[tuple[Ints, Floats, Floats, Floats]] = []
    spans = np.array([[0, n]], dtype=np.intp)
    spread = float(np.ptp(y))
    while len(spans):
        checkpoint()
        count = len(spans)
        level = np.full(count, _LEAF, np.intp), np.zeros(count), np.zeros(count), np.zeros(count)
        children = np.empty((2 * count, 2), np.intp)
        smallest = max(min_samples_split, 2 * min_samples_leaf)
        if len(levels) == max_depth:
            smallest = n + 1
        made = _split_level(rows, spans, smallest, min_samples_leaf, spread, level, children)
        levels.append(level)
        spans = children[:made]
    return Tree(p, *map(np.concatenate, zip(*levels, strict=True)))


@strict_kernel
def _split_level(
    rows: _SortedRows,
    spans: Ints,
    smallest: int,
    min_leaf: int,
    spread: float,
    level: tuple[Ints, Floats, Floats, Floats],
    children: Ints,
) -> int:
    """Fill in one level's nodes and their children's spans. Returns the number of children."""
    feature, threshold, value, gain = level
    values, order, y, weights, residuals = rows[:5]
    made = 0
    for node in range(len(spans)):
        start, stop = spans[node, 0], spans[node, 1]
        # Deviations from one of the node's own targets keep their digits at any offset.
        origin = y[order[0, start]]
        weight = shift = extent = 0.0
        for i in range(start, stop):
            row = order[0, i]
            weight += weights[row]
            shift += weights[row] * (y[row] - origin)
            extent = max(extent, abs(y[row] - origin))
        shift /= weight
        value[node] = origin + shift
        if stop - start < smallest or extent == 0:
            continue
        total = error = 0.0
        for i in range(start, stop):
            row = order[0, i]
            deviation = (y[row] - origin - shift) / extent
            residuals[row] = weights[row] * deviation
            total += residuals[row]
            error += residuals[row] * deviation

        best, column, cut = -np.inf, _LEAF, start
        for j in range(len(values)):
            if values[j, start] == values[j, stop - 1]:
                continue
            left = left_weight = 0.0
            for i in range(start, stop - min_leaf):
                left += residuals[order[j, i]]
                left_weight += weights[order[j, i]]
                right, right_weight = total - left, weight - left_weight
                reduction = left * left / left_weight
                if right_weight > 0:
                    reduction += right * right / right_weight
                if (
                    reduction > best
                    and i + 1 - start >= min_leaf
                    and values[j, i] < values[j, i + 1]
                ):
                    best, column, cut = reduction + _TIE * error, j, i + 1
        if column == _LEAF:
            continue

        below, above = values[column, cut - 1], values[column, cut]
        middle = below / 2 + above / 2
        feature[node] = column
        threshold[node] = middle if below <= middle < above else below
        gain[node] = (best - _TIE * error) * (extent / spread) ** 2
        _partition(rows, column, start, cut, stop)
        children[made, 0], children[made, 1] = start, cut
        children[made + 1, 0], children[made + 1, 1] = cut, stop
        made += 2
    return made


@strict_kernel
def _partition(rows: _SortedRows, column: int, start: int, cut: int, stop: int) -> None:
    """In every column, move the left child's rows ahead of the right's, keeping both sorted."""
    values, order = rows.values, rows.order
    goes_left, spare_values, spare_order = rows[5:]
    for i in range(start, stop):
        goes_left[order[column, i]] = i < cut
    for j in range(len(values)):
        left, right = start, 0
        for i in range(start, stop):
            # Writing to both sides avoids a branch that could not be predicted.
            row, x = order[j, i], values[j, i]
            order[j, left], values[j, left] = row, x
            spare_order[right], spare_values[right] = row, x
            left += goes_left[row]
            right = i + 1 - left
        for i in range(right):
            order[j, cut + i], values[j, cut + i] = spare_order[i], spare_values[i]


@strict_kernel
def _walk(
    X: Floats,
    feature: Ints,
    threshold: Floats,
    left: Ints,
    value: Floats,
    depths: Ints,
    ascending: Ints,
    out: Floats,
) -> None:
    for row in range(len(X)):
        node = depth = 0
        for position in ascending:
            while depth < depths[position] and feature[node] != _LEAF:
                node = left[node] + (X[row, feature[node]] > threshold[node])
                depth += 1
            out[row, position] = value[node]
