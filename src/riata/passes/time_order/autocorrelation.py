"""Whether what the columns leave unexplained is shared by rows that are near in time.

If it is, shuffled folds flatter a model: each held-out row has neighbours in training that later
rows will not have. A rough additive model is enough to tell.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from riata.arrays import Floats, Ints
from riata.passes.time_order.panels import label_codes
from riata.recipe.clock import DAYS_A_YEAR, Clock
from riata.recipe.profile import as_block, as_floats, labels_of

# The correlation of neighbours is the share of the squared error that shuffling could hide.
_LEAST_CORRELATION = 0.1
_LEAST_TREND = _LEAST_CORRELATION**0.5
_STANDARD_ERRORS = 3.0
# A short series can prove little, is seldom without memory, and loses little by time order.
_SHORT, _STANDARD_ERRORS_IF_SHORT = 50, 2.0
_MOST_LAGS = 20
_MOST_COLUMNS = 60
_SWEEPS = 2
_CYCLE_DAYS = {"month": DAYS_A_YEAR, "weekday": 7.0, "hour": 1.0}


def is_autocorrelated(
    frame: pl.DataFrame, y: Floats, clock: Clock, times: Floats, series: tuple[str, ...] | None
) -> bool:
    """`series` is as `series_columns` gives it."""
    own_series = label_codes(frame, series or ())
    factors = [own_series, *_seasons(frame, clock, times), *_categories(frame, clock)]
    numbers = _numbers(frame, y, clock, times)
    if series is None:
        numbers = np.column_stack([numbers, _smooth_in_time(times)])
    residuals = _residuals(_tamed(y), numbers, factors)
    # Rows of the same time are put in a seeded order: the file's may follow the target.
    in_time = residuals[np.lexsort((np.random.default_rng(0).random(len(y)), times))]
    lags = range(1, min(len(y) // 10 + 1, _MOST_LAGS) + 1)
    if series is None:
        return _alike(in_time, lags, _STANDARD_ERRORS)
    errors = _STANDARD_ERRORS_IF_SHORT if len(y) < _SHORT else _STANDARD_ERRORS
    in_series = residuals[np.lexsort((times, own_series))]
    # A trend shows sooner in this than in neighbours, and in as few as six points.
    least = np.clip(errors / len(y) ** 0.5, _LEAST_TREND, 0.85)
    straight = bool(abs(_correlation(residuals, times)) > least)
    return straight or _alike(in_series, range(1, 2), errors) or _alike(in_time, lags, errors)


def _alike(residuals: Floats, lags: range, standard_errors: float) -> bool:
    """Whether the mean autocorrelation at these lags matters, and is beyond chance."""
    products = np.mean([residuals[lag:] @ residuals[:-lag] for lag in lags])
    chance = standard_errors / (len(residuals) * len(lags)) ** 0.5
    return bool(products > max(_LEAST_CORRELATION, chance) * (residuals @ residuals))


def _tamed(y: Floats) -> Floats:
    """So that a few extreme rows do not decide."""
    return y.clip(*np.quantile(y, [0.01, 0.99]))


def _smooth_in_time(times: Floats) -> Floats:
    """What a date may explain in rows that are no series, with no harm to shuffled folds.

    That is a straight trend. If the rows are not even in time order, the date may well be an
    attribute, such as a birthday, and it is any smooth curve.
    """
    steps = np.diff(times)
    if min(np.mean(steps < 0), np.mean(steps > 0)) < 0.05 * np.mean(steps != 0):
        return times[:, None]
    ranks = np.sort(times).searchsorted(times) / len(times)
    return np.column_stack([times, np.polynomial.legendre.legvander(2 * ranks - 1, 4)[:, 1:]])


def _seasons(frame: pl.DataFrame, clock: Clock, times: Floats) -> Iterator[Ints]:
    """Only those that have come round again: the months of one year would hide its drift."""
    repeated = [part for part, days in _CYCLE_DAYS.items() if np.ptp(times) > 1.9 * days]
    if clock.unit == "date":
        for part in repeated:
            # Yearly or monthly dates fall on weekdays that mean nothing.
            if part != "weekday" or np.diff(np.unique(times)).min() < 7:
                yield labels_of(frame, clock.source, part).to_numpy().astype(np.intp)
    elif clock.subdivisions and "month" in repeated:
        yield label_codes(frame, [clock.subdivisions[0].source])


def _categories(frame: pl.DataFrame, clock: Clock) -> Iterator[Ints]:
    text = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    names = [name for name in text if name not in clock.sources][:_MOST_COLUMNS]
    codes = (label_codes(frame, [name]) for name in names)
    return (each for each in codes if each.max() < len(each) / 4)


def _numbers(frame: pl.DataFrame, y: Floats, clock: Clock, times: Floats) -> Floats:
    """Those most like the target, but none that is the time under another name."""
    kinds = frame.schema.items()
    names = [name for name, dtype in kinds if dtype != pl.String and name not in clock.sources]
    block = as_block(as_floats(frame, names), writable=True)
    present = ~np.isnan(block)
    means = np.nansum(block, axis=0) / np.maximum(present.sum(axis=0), 1)
    block = np.where(present, block, means)
    block = block[:, np.abs(_correlation(block, times)) < 0.9]
    strongest = np.argsort(-np.abs(_correlation(block, y)), kind="stable")
    return block[:, strongest[: min(_MOST_COLUMNS, len(y) // 8)]]


def _correlation(columns: Floats, other: Floats) -> Floats:
    return _standardized(other) @ _standardized(columns) / len(other)


def _standardized(columns: Floats) -> Floats:
    spreads = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(np.ptp(columns, axis=0) > 0, spreads, np.inf)


def _residuals(y: Floats, numbers: Floats, factors: list[Ints]) -> Floats:
    """Least squares, after the factors' means are swept out of both the target and the numbers."""
    columns = np.asfortranarray(_standardized(np.column_stack([y, numbers])))
    factors = [codes for codes in factors if codes.any()]
    _sweep(columns, factors)
    y, X = columns[:, 0], columns[:, 1:]
    residuals = y - X @ np.linalg.solve(X.T @ X + 1e-9 * len(y) * np.eye(X.shape[1]), X.T @ y)
    _sweep(residuals[:, None], factors * 3)  # what is left of a strong effect can look like drift
    return residuals if residuals.std() > 1e-6 else np.zeros_like(y)  # rounding has no order


def _sweep(columns: Floats, factors: list[Ints]) -> None:
    for codes in factors * _SWEEPS:
        rows = np.bincount(codes).clip(1)
        for column in columns.T:
            column -= (np.bincount(codes, column) / rows)[codes]
