"""Whether rows lie on a grid: one for each time, or one for each time in each of many series.

Rows that merely carry a date fall on the same day by chance. Those of a series never do.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

import numpy as np
import polars as pl

from riata.arrays import Floats, Ints

_FEWEST_COINCIDENCES = 5  # that chance would give, for their absence to mean something
_MOST_COLUMNS = 3
_MOST_LABELS = 16
_MOST_TRIALS = 40


def series_columns(frame: pl.DataFrame, times: Floats, share: float) -> tuple[str, ...] | None:
    """The columns that tell the series apart: none for one series, and None without a grid.

    The rows are this share of the table's.
    """
    distinct, slots = np.unique(times, return_inverse=True)
    if len(distinct) < 3:
        return None
    if len(distinct) >= 0.95 * len(times):
        return () if _evenly_spaced(distinct) else None
    codes = {name: _ranks(frame, name) for name in islice(_label_columns(frame), _MOST_LABELS)}
    sizes = {name: int(each.max()) + 1 for name, each in codes.items()}
    same_time = _chance_alike(slots) * math.comb(len(times), 2)
    for names in islice(_sets_that_could_fill(sizes, np.bincount(slots), share), _MOST_TRIALS):
        series = np.ravel_multi_index([codes[n] for n in names], [sizes[n] for n in names])
        by_chance = same_time * _chance_alike(series)
        met = _chance_alike(series * len(distinct) + slots) * math.comb(len(times), 2)
        recurs = 2.5 * share * np.count_nonzero(np.bincount(series)) <= len(times)
        if recurs and by_chance >= _FEWEST_COINCIDENCES and met <= 0.1 * by_chance:
            return names
    return None


def label_codes(frame: pl.DataFrame, names: Sequence[str]) -> Ints:
    """From 0, one for each combination of these columns' values."""
    if len(names) < 2:
        return _ranks(frame, names[0]) if names else np.zeros(frame.height, np.intp)
    both = label_codes(frame, names[1:]) * frame.height + _ranks(frame, names[0])
    return np.unique(both, return_inverse=True)[1]


def _ranks(frame: pl.DataFrame, name: str) -> Ints:
    labels = frame.get_column(name).alias("label")
    ranks = labels.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    return ranks - ranks.min()


def _evenly_spaced(times: Floats) -> bool:
    """Weekends, holidays and lost readings leave gaps, and months differ in length."""
    steps = np.diff(times)
    return bool(np.mean(np.abs(steps / np.quantile(steps, 0.3) - 1) < 0.15) >= 0.55)


def _label_columns(frame: pl.DataFrame) -> Iterator[str]:
    """Text before numbers, since a measurement can be a whole number too."""
    yield from (name for name, dtype in frame.schema.items() if dtype in (pl.String, pl.Boolean))
    for column in frame.get_columns():
        if column.dtype == pl.Float64 and (column.floor() == column).all():
            yield column.name


def _sets_that_could_fill(
    sizes: dict[str, int], rows_a_time: Ints, share: float
) -> Iterator[tuple[str, ...]]:
    """Columns with enough combinations for the rows of one time, and not many times more."""
    least, most = np.median(rows_a_time), 5 * rows_a_time.max() / share
    usable = [name for name, size in sizes.items() if 1 < size <= most]
    sets = chain.from_iterable(combinations(usable, k + 1) for k in range(_MOST_COLUMNS))
    return (names for names in sets if least <= math.prod(map(sizes.__getitem__, names)) <= most)


def _chance_alike(codes: Ints) -> float:
    """That two different rows have the same code."""
    counts = np.unique(codes, return_counts=True)[1]
    return float(counts @ (counts - 1)) / (len(codes) * (len(codes) - 1))
