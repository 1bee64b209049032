"""Recording what the training rows looked like, so that `riata score` can tell drift."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from riata.arrays import Floats, Ints
from riata.model.bins import Bins, NumberBins
from riata.model.monitoring.drift import ColumnReference, Reference, distance
from riata.passes.fit_setup import FitSetup
from riata.passes.sums.error_sums import TargetSums
from riata.workflow.finishing.binning import BinnedSample, number_bins

_MOST_CELLS = 256  # runs of consecutive rows, which stretches are made of
_LONGEST_STRETCH = 1 / 4  # of the rows
# A new mean may lie so many times as far from the training mean as a stretch's did from the rest's.
_REACH, _REACH_OF_A_TREND = 1.5, 4.0
_TREND = 0.5  # a column's correlation with time
_DIGITS = 5


def describe(setup: FitSetup, sample: BinnedSample, target: TargetSums) -> Reference:
    stretches, kinds = _Stretches(sample.order), setup.counts.survey.kinds
    # Later times are what new rows should have.
    times = {setup.roles.time, *(name for name, kind in kinds.items() if kind == "date")}
    columns = tuple(
        _column(bins, codes, stretches, sample.columns.numbers)
        for bins, codes in sample.codes.items()
        if bins.source not in times
    )
    bins = number_bins(setup.roles.target, sample.y)
    assert bins is not None
    errors, blocks = sample.predictions - sample.y, range(len(target.rows))
    weights = np.where(np.isfinite(errors), sample.weights, 0.0)
    return Reference(
        len(sample.y),
        columns,
        stretches.shares * setup.count,
        _column(bins, bins.codes_of(sample.y), stretches, lambda _: sample.y),
        setup.loss.name,
        (target.centre(blocks), (target.null or target).centre(blocks)),
        float(weights @ np.nan_to_num(errors) / (weights.sum() or 1.0)),
        stretches.reaches(errors),
        sample.clustered,
        setup.roles.weight,
    )


def _column(
    bins: Bins, codes: Ints, stretches: "_Stretches", numbers_of: Callable[[str], Floats]
) -> ColumnReference:
    shares = (np.bincount(codes, minlength=len(bins)) / len(codes)).round(_DIGITS)
    distances = stretches.distances(bins, codes).round(_DIGITS)
    if not isinstance(bins, NumberBins):
        return ColumnReference(bins, shares, distances, np.zeros_like(distances))
    numbers = numbers_of(bins.source)
    known = numbers[~np.isnan(numbers)]
    reaches = stretches.reaches(numbers)
    return ColumnReference(
        bins, shares, distances, reaches, float(known.mean()), float(known.std())
    )


class _Stretches:
    """Runs of rows that are consecutive in some order, at lengths that double."""

    def __init__(self, order: Ints | None) -> None:
        rows = 0 if order is None else len(order)
        self._count = min(rows, _MOST_CELLS)
        self._lengths = [2**k for k in range(8) if 2**k <= _LONGEST_STRETCH * self._count]
        self.shares = np.array(self._lengths) / max(self._count, 1)
        self._cells = np.empty(rows, np.intp)
        if order is not None:
            self._cells[order] = np.arange(rows) * self._count // rows

    def distances(self, bins: Bins, codes: Ints) -> Floats:
        """At each length, the greatest distance between a stretch and all other rows."""
        if not self._lengths:
            return np.empty(0)
        counts = np.bincount(self._cells * len(bins) + codes, minlength=self._count * len(bins))
        counts = counts.reshape(self._count, len(bins))
        return self._greatest(counts, counts.sum(axis=1), lambda gaps: distance(bins, gaps))

    def reaches(self, numbers: Floats) -> Floats:
        """At each length, how far the mean of new rows may lie from that of these."""
        known = np.isfinite(numbers)
        if not self._lengths or not known.any():
            return np.zeros(len(self._lengths))
        cells, offsets = self._cells[known], numbers[known] - numbers[known].mean()
        sums, counts = (np.bincount(cells, each, self._count) for each in (offsets, None))
        times = cells - cells.mean()
        trend = abs(times @ offsets) > _TREND * np.linalg.norm(times) * np.linalg.norm(offsets)
        gaps = self._greatest(sums[:, None], counts, np.abs)
        return gaps * (_REACH_OF_A_TREND if trend else _REACH)

    def _greatest(self, sums: NDArray, counts: NDArray, size: Callable[[Floats], Floats]) -> Floats:
        """From each cell's sums and rows. No length gets less than a longer one."""
        running = np.cumsum(np.pad(np.column_stack([sums, counts]), [(1, 0), (0, 0)]), axis=0)
        greatest = []
        for length in self._lengths:
            inside = (running[length:] - running[:-length])[:: max(length // 4, 1)]
            inside = inside[(inside[:, -1] > 0) & (inside[:, -1] < running[-1, -1])]
            outside = running[-1] - inside
            gaps = inside[:, :-1] / inside[:, -1:] - outside[:, :-1] / outside[:, -1:]
            greatest.append(size(gaps).max(initial=0.0))
        return np.maximum.accumulate(greatest[::-1])[::-1]
