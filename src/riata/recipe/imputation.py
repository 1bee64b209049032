"""Values for missing cells: weighted medians, and the mean of the nearest rows."""

from typing import Any, NamedTuple, Self

import numpy as np

from riata.arrays import Floats
from riata.compute.median import weighted_median
from riata.json_checks import field, floats, require

NEIGHBOURS = 5
MAX_DONORS = 2_000
MAX_DONOR_CELLS = 500_000

_MIN_DONORS = 50
_ROWS_A_BLOCK = 512
_TIE = 1e-10  # relative differences under this are rounding, and must not decide an answer


def medians(block: Floats, weights: Floats | None) -> Floats:
    """Each column's median, as if rows were repeated by their weights; 0 where it has no value."""
    if weights is not None:
        return np.array([weighted_median(column, weights) for column in block.T])
    known = ~np.isnan(block).all(axis=0)
    middle = np.zeros(block.shape[1])
    if known.any():
        middle[known] = np.nanmedian(block[:, known], axis=0, overwrite_input=True)
    return middle


class Donors(NamedTuple):
    """Training rows that lend their values to the incomplete rows nearest to them."""

    values: Floats  # (donors, quantities), NaN where missing
    weights: Floats

    @classmethod
    def sample(cls, block: Floats, weights: Floats | None) -> Self:
        """A bounded, seeded sample of the rows, which does not depend on their order."""
        rows = np.empty((len(block), block.shape[1] + 1))
        rows[:, :-1] = block
        rows[:, -1] = 1.0 if weights is None else weights
        order = np.argsort(rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel())
        order = order[rows[order, -1] > 0]
        room = min(MAX_DONORS, max(_MIN_DONORS, MAX_DONOR_CELLS // rows.shape[1]))
        if len(order) > room:
            order = order[np.random.default_rng(0).choice(len(order), room, replace=False)]
        return cls(rows[order, :-1], rows[order, -1])

    def to_json(self) -> dict[str, Any]:
        cells = self.values.astype(object)
        cells[np.isnan(self.values)] = None
        return {"values": cells.tolist(), "weights": self.weights.tolist()}

    @classmethod
    def from_json(cls, data: Any, width: int) -> Self:
        rows = field(data, "values", list)
        weights = floats(data.get("weights"), len(rows), "the donors' weights")
        require(len(rows) > 0 and bool((weights > 0).all()), "the donors have no weight")
        return cls(np.array([floats(row, width, "the donors", gaps=True) for row in rows]), weights)

    def fill(self, block: Floats) -> None:
        """Fill the NaNs of `block` in place, in every column for which some donor has a value.

        Distance is Euclidean, in standard deviations, over the cells that the row has. A cell
        that a donor lacks adds its expected share: the distance to the mean, plus the variance.
        """
        from scipy.spatial.distance import cdist

        lacks = np.isnan(self.values)
        weights = np.where(lacks, 0.0, self.weights[:, None])
        totals = weights.sum(axis=0)
        weights /= np.where(totals > 0, totals, 1.0)
        varies = np.fmin.reduce(self.values, axis=0) < np.fmax.reduce(self.values, axis=0)
        centre = np.nansum(weights * self.values, axis=0)
        offsets = np.where(lacks, 0.0, self.values - centre)
        scale = np.where(varies, np.sqrt((weights * offsets**2).sum(axis=0)), 1.0)
        points = offsets / scale

        incomplete = np.flatnonzero(np.isnan(block).any(axis=1))
        for start in range(0, len(incomplete), _ROWS_A_BLOCK):
            rows = incomplete[start : start + _ROWS_A_BLOCK]
            queries = (block[rows] - centre) / scale
            absent = np.isnan(queries)
            alike: dict[bytes, list[int]] = {}
            for row, pattern in enumerate(absent):
                alike.setdefault(pattern.tobytes(), []).append(row)
            distances = np.empty((len(rows), len(points)))
            for group in alike.values():
                used = varies & ~absent[group[0]]
                squares = cdist(queries[group][:, used], points[:, used], "sqeuclidean")
                distances[group] = squares + lacks[:, used].sum(axis=1)
            for column in np.flatnonzero(absent.any(axis=0) & (totals > 0)):
                needy, able = absent[:, column], ~lacks[:, column]
                block[rows[needy], column] = _mean_of_nearest(
                    distances[needy].compress(able, axis=1),
                    self.values[able, column],
                    self.weights[able],
                )


def _mean_of_nearest(distances: Floats, values: Floats, weights: Floats) -> Floats:
    """For each row of distances, a weighted mean. Donors tied at the edge share its places."""
    k = min(NEIGHBOURS, len(values))
    edge = np.partition(distances, k - 1, axis=1)[:, k - 1]
    row, donor = np.nonzero(distances <= edge[:, None] * (1 + _TIE))
    tied = distances[row, donor] >= edge[row] * (1 - _TIE)
    place = (k - np.bincount(row, ~tied)) / np.bincount(row, tied)
    weight = weights[donor] * np.where(tied, place[row], 1.0)
    # Offsets from one donor keep a constant column exactly constant.
    offsets = values[donor] - values[0]
    return values[0] + np.bincount(row, weight * offsets) / np.bincount(row, weight)
