"""Knots and levels for each column. None depends on the target, so every fold can share them."""

import numpy as np

from riata.arrays import Floats
from riata.recipe.clock import YEARS
from riata.recipe.columns import Columns
from riata.recipe.terms.axes import Axis, Codes, Knots, Labels
from riata.recipe.terms.basis import ALONG_KNOTS, Basis, Style
from riata.recipe.terms.category import Category
from riata.recipe.terms.dates import Trend
from riata.recipe.terms.number import Number

FEWEST_STEPS, MOST_STEPS = 6, 32
MOST_LEVELS_IN_A_PAIR = 100  # the most frequent ones

_ROWS_A_CODE = 4
_FEWEST_CODES = 4  # below this, a curve has a knot at every value and is as free
# A step of the random walk is long for the rows that it passes and, in this share, for the
# distance that it covers, so that a long thin tail can still bend.
_BY_DISTANCE = 0.3


def steps_for(rows: int) -> int:
    """Between knots. The penalty does the smoothing, so this need only be enough."""
    return int(np.clip(np.sqrt(rows) / 2, FEWEST_STEPS, MOST_STEPS))


def steps_among(groups: int) -> int:
    """For a column that describes groups of rows. The penalty takes each row for new evidence, so
    with many knots the curve would learn the groups by heart."""
    return int(np.clip(np.sqrt(groups) / 4, 1, MOST_STEPS))


def knots_of(number: Number, columns: Columns, steps: int) -> Knots | None:
    """At quantiles, or at every value if there are few. None if these rows have only one."""
    values = np.sort(columns.numbers(number.source))
    values = values[: values.searchsorted(np.nan)]
    distinct = values[np.diff(values, prepend=-np.inf) > 0]
    knots = distinct if len(distinct) <= steps + 1 else _quantiles(values, steps)
    if len(knots) <= steps // 2 < len(distinct):
        # Most rows have one value, such as zero, and the others still need knots.
        knots = np.union1d(knots, _quantiles(distinct, steps + 1 - len(knots)))
    dated = isinstance(number, Trend)
    return Knots(number.source, tuple(knots.tolist()), dated) if len(knots) > 1 else None


def codes_of(number: Number, columns: Columns) -> Codes | None:
    """The values of a column of whole numbers, if each is common enough to be a label."""
    values = columns.numbers(number.source)
    values = values[~np.isnan(values)]
    if number.source_kind != "number" or (values != np.round(values)).any():
        return None
    codes = np.unique(values)
    if not len(codes) or YEARS[0] <= codes[0] <= codes[-1] <= YEARS[1]:
        return None  # a later year would have no effect of its own
    if not _FEWEST_CODES <= len(codes) <= len(values) / _ROWS_A_CODE:
        return None
    return Codes(number.source, tuple(codes.tolist()))


def labels_of(category: Category, columns: Columns) -> Labels | None:
    codes = columns.codes(category.index)
    counts = np.bincount(codes[codes >= 0])
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS_IN_A_PAIR])
    levels = tuple(category.levels[code] for code in common if counts[code])
    return Labels(category.source, levels, category.index.part) if len(levels) > 1 else None


def basis_on(axis: Axis, style: Style, columns: Columns) -> Basis:
    counts = axis.cells(columns).totals(1.0, axis.size + 1)[:-1]
    shares, steps = counts / counts.sum(), np.empty(0)
    if style in ALONG_KNOTS:
        assert isinstance(axis, Knots)
        passed, distances = shares[:-1] + shares[1:], np.diff(axis.knots)
        by_rows = (passed / passed.sum() + 1 / len(passed)) / 2
        steps = (1 - _BY_DISTANCE) * by_rows + _BY_DISTANCE * distances / distances.sum()
    return Basis(axis, style, shares, steps)


def coarser(axis: Axis, steps: int = FEWEST_STEPS) -> Axis:
    """With some of its knots, if it has many."""
    if type(axis) is not Knots or axis.size <= steps + 1:
        return axis
    return Knots(axis.source, tuple(_quantiles(np.array(axis.knots), steps).tolist()), axis.dated)


def _quantiles(ordered: Floats, steps: int) -> Floats:
    return np.unique(ordered[np.linspace(0, len(ordered) - 1, steps + 1).round().astype(np.intp)])
