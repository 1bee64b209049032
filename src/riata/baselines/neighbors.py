"""k nearest neighbours by Euclidean distance, for every k from one search.

A search only proposes candidates. Their distances are then recomputed from differences, and it is
widened until no other row could be as near as the k-th. Rows tied at that edge share the places
that are left, so an answer depends on neither the order of the rows nor the other queries.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import strict_kernel
from riata.compute.threads import checkpoint, parallel_map, spans, thread_count
from riata.errors import InputError
from riata.matrices.validation import positive_rows, query_rows

_EPS = np.finfo(np.float64).eps
# Squared distances this close, relatively, are tied: scaling a column rounds equal gaps unequally.
_TIE = 1e-13
_BLOCK_CELLS = 1 << 18
_TILE = 2048


def _tree_is_faster(n: int, p: int) -> bool:
    return n > 10 * 3 ** min(p, 30)


def estimated_seconds(n_train: int, n_query: int, p: int) -> float:
    """A rough time for `Neighbors.predict` with k up to a few dozen, on the available threads."""
    each = 2e-6 * 1.85**p if _tree_is_faster(n_train, p) else n_train * (1.2e-9 + 6e-11 * p)
    return n_query * (each + 2e-5) / thread_count()


class _DistinctRows(NamedTuple):
    """The distinct training rows."""

    X: Floats
    counts: Ints
    sums: Floats  # (points, 1 + targets): of the weights, then of weight * target


class Neighbors:
    """Predicts the mean of y over the k nearest rows of X, weighted by `weights` if given.

    Rows of zero weight take no part. With `by_distance`, a row's weight is divided by its distance,
    and rows that coincide with the query take all of it.
    """

    def __init__(
        self, X: np.ndarray, y: Floats, weights: Floats | None = None, *, by_distance: bool = False
    ) -> None:
        X, y, weights = positive_rows(X, y, weights)
        self.rows = len(X)
        self._by_distance = by_distance
        self._target_shape = y.shape[1:]
        # A power of two rescales exactly, and keeps squares from overflowing or vanishing.
        self._exponent = -int(np.frexp(max(X.max(), -X.min()))[1])
        sums = np.column_stack([weights, weights[:, None] * y.reshape(len(y), -1)])
        self._points = _merge_duplicates(np.ldexp(X, self._exponent), sums)
        distinct = self._points.X
        self._search = (_KdTreeSearch if _tree_is_faster(*distinct.shape) else _BruteForceSearch)(
            distinct
        )

    def predict(self, X: np.ndarray, ks: Sequence[int] | Ints) -> Floats:
        """(rows, len(ks)), then y's second axis if it has one. A k beyond `rows` takes them all."""
        wanted = np.minimum(np.array(ks, dtype=np.intp), self.rows)
        if not wanted.size or wanted.min() < 1:
            raise InputError("The number of neighbours must be at least 1.")
        with np.errstate(over="ignore"):
            queries = np.ldexp(query_rows(X, self._points.X.shape[1]), self._exponent)
        queries.clip(-1e100, 1e100, out=queries)
        out = np.empty((len(queries), len(wanted), self._points.sums.shape[1] - 1))
        parts = spans(len(queries), 1e3 * len(queries) * (10 + self.rows / 1e3))
        parallel_map(lambda part: self._predict_into(queries[part], wanted, out[part]), parts)
        return out.reshape(len(queries), len(wanted), *self._target_shape)

    def _predict_into(self, queries: Floats, ks: Ints, out: Floats) -> None:
        pending = np.arange(len(queries))
        count = int(ks.max()) + 3
        while pending.size:
            count = min(count, len(self._points.X))
            step = max(1, min(_BLOCK_CELLS // _TILE, _BLOCK_CELLS // count))
            unsettled = []
            for start in range(0, len(pending), step):
                checkpoint()
                block = pending[start : start + step]
                out[block], settled = self._predict_from_candidates(queries[block], ks, count)
                unsettled.append(block[~settled])
            pending = np.concatenate(unsettled)
            count *= 4

    def _predict_from_candidates(
        self, queries: Floats, ks: Ints, count: int
    ) -> tuple[Floats, np.ndarray]:
        """Predictions from `count` candidates each, and whether those were enough."""
        candidates, beyond = self._search.nearest(queries, count)
        candidates.sort(axis=1)
        squares = np.empty(candidates.shape)
        _squared_distances(self._points.X, queries, candidates, squares)
        ranks = np.arange(len(queries))[:, None], squares.argsort(axis=1, kind="stable")
        totals = np.zeros((len(queries), len(ks), self._points.sums.shape[1]))
        edges = np.zeros(len(queries))
        ranked = candidates[ranks], squares[ranks]
        _sum_nearest(self._points, *ranked, ks, self._by_distance, totals, edges)
        settled = (beyond > edges * (1 + 2 * _TIE)) | (count == len(self._points.X))
        return totals[..., 1:] / totals[..., :1], settled


def _merge_duplicates(X: Floats, sums: Floats) -> _DistinctRows:
    """One point for each distinct row, in an order that depends only on the values."""
    table = np.ascontiguousarray(np.column_stack([X, sums]) + 0.0)  # turns -0.0 into 0.0
    table = table[table.view(f"V{table[0].nbytes}").ravel().argsort()]
    X, sums = np.hsplit(table, [X.shape[1]])
    starts = np.flatnonzero(np.append(True, (X[1:] != X[:-1]).any(axis=1)))
    return _DistinctRows(X[starts], np.diff(starts, append=len(X)), np.add.reduceat(sums, starts))


class _KdTreeSearch:
    def __init__(self, points: Floats) -> None:
        from scipy.spatial import cKDTree

        self._tree = cKDTree(points, leafsize=32, balanced_tree=False)

    def nearest(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        """`count` candidates for each query, and a floor on any other point's squared distance."""
        distances, candidates = self._tree.query(queries, np.arange(1, count + 1))
        return candidates, distances[:, -1] ** 2 * (1 - _TIE)


class _BruteForceSearch:
    """Ranks by |x|^2 - 2 q.x + |q|^2, with the norms shrunk by more than its rounding error."""

    def __init__(self, points: Floats) -> None:
        self._centre = np.median(points[:: 1 + len(points) // 256], axis=0)
        self._shrink = 1 - 4 * (points.shape[1] + 4) * _EPS
        centred = points - self._centre
        self._terms = np.column_stack([-2 * centred, self._shrink * (centred**2).sum(axis=1)])

    def nearest(self, queries: Floats, count: int) -> tuple[Ints, Floats]:
        centred = queries - self._centre
        factors = np.column_stack([centred, np.ones(len(queries))])
        heaps = np.full((len(queries), count), np.inf)
        candidates = np.zeros(heaps.shape, np.intp)
        for start in range(0, len(self._terms), _TILE):
            _keep_lowest(factors @ self._terms[start : start + _TILE].T, start, heaps, candidates)
        return candidates, heaps[:, 0] + self._shrink * (centred**2).sum(axis=1)


@strict_kernel
def _keep_lowest(scores: Floats, first: int, heaps: Floats, members: Ints) -> None:
    """Offer each row of scores to that row's heap, which has its highest score on top."""
    size = heaps.shape[1]
    for q in range(len(scores)):
        top = heaps[q, 0]
        for i in range(scores.shape[1]):
            score = scores[q, i]
            if score < top:
                slot, child = 0, 1
                while child < size:
                    child += child + 1 < size and heaps[q, child + 1] > heaps[q, child]
                    if heaps[q, child] <= score:
                        break
                    heaps[q, slot], members[q, slot] = heaps[q, child], members[q, child]
                    slot, child = child, 2 * child + 1
                heaps[q, slot], members[q, slot] = score, first + i
                top = heaps[q, 0]


@strict_kernel
def _squared_distances(X: Floats, queries: Floats, candidates: Ints, squares: Floats) -> None:
    for q in range(len(queries)):
        for c in range(candidates.shape[1]):
            total = 0.0
            for j in range(X.shape[1]):
                total += (X[candidates[q, c], j] - queries[q, j]) ** 2
            squares[q, c] = total


@strict_kernel
def _sum_nearest(
    points: _DistinctRows,
    ranked: Ints,
    squares: Floats,
    ks: Ints,
    by_distance: bool,
    totals: Floats,
    edges: Floats,
) -> None:
    """Add up the sums of each query's k nearest rows; `edges` gets the k-th squared distance."""
    _, counts, sums = points
    for q in range(len(ranked)):
        for position in range(len(ks)):
            k = ks[position]
            last, seen = 0, counts[ranked[q, 0]]
            while seen < k:
                last += 1
                seen += counts[ranked[q, last]]
            edge = squares[q, last]
            edges[q] = max(edges[q], edge)
            while last + 1 < ranked.shape[1] and squares[q, last + 1] <= edge * (1 + _TIE):
                last += 1
                seen += counts[ranked[q, last]]
            first_tied, tied = last + 1, 0
            while first_tied and squares[q, first_tied - 1] >= edge * (1 - _TIE):
                first_tied -= 1
                tied += counts[ranked[q, first_tied]]
            for column in range(sums.shape[1]):
                total = 0.0
                for c in range(last + 1):
                    share = 1.0 if c < first_tied else (k - seen + tied) / tied
                    if by_distance and squares[q, c] > 0:
                        share *= np.sqrt(squares[q, 0] / squares[q, c])
                    total += share * sums[ranked[q, c], column]
                totals[q, position, column] = total
