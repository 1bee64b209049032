"""Facts about each column, taken chunk by chunk and merged, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints

Kind = Literal["number", "boolean", "date", "text"]

MAX_LEVELS = 50_000
CALENDAR = {"month": range(1, 13), "weekday": range(1, 8), "hour": range(24)}

_KINDS: dict[type, Kind] = {pl.Boolean: "boolean", pl.Datetime: "date", pl.String: "text"}
_MICROSECONDS_A_DAY = 86_400e6
_CELLS_IN_CACHE = 2**18
_GLANCE = 32


class Quantities(NamedTuple):
    """Facts about the numbers, booleans and dates of a table, with one entry a column."""

    missing: Ints
    weight: Floats  # of the rows that have a value
    mean: Floats  # 0 without weight
    low: Floats  # +inf without values
    high: Floats  # -inf without values
    whole: Bools  # every value is an integer
    rising: Bools  # whole, complete and strictly increasing
    unit_steps: Ints  # in a rising column, the rows that are one above the row before


class Levels(NamedTuple):
    """The labels of one column, with the rows and the weight of each. None stands for missing.

    Past MAX_LEVELS, only the labels of least hash are kept: a fair sample with exact counts,
    and the same one however the rows are cut.
    """

    labels: list[Any]
    counts: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class Survey:
    """What planning needs to know about a table."""

    rows: int
    kinds: dict[str, Kind]
    quantities: Quantities  # of the columns that are not text, in order
    levels: dict[tuple[str, str | None], Levels]  # by column and calendar part (None for text)
    respelled: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, slip to level

    @property
    def positions(self) -> dict[str, int]:
        """Where each column that is not text lies in `quantities`."""
        measured = (name for name, kind in self.kinds.items() if kind != "text")
        return {name: position for position, name in enumerate(measured)}

    @cached_property
    def means_and_ranges(self) -> dict[str, list[float]]:
        """The mean, least and greatest value of each column but text. Zeros where it has none."""
        facts = self.quantities
        low, high = np.nan_to_num([facts.low, facts.high], posinf=0.0, neginf=0.0)
        rows = np.column_stack([facts.mean.clip(low, high), low, high]).tolist()
        return dict(zip(self.positions, rows, strict=True))


def survey(frame: pl.DataFrame, weights: Floats | None = None) -> Survey:
    """Survey one chunk of a table."""
    kinds = {
        name: _KINDS.get(type(dtype), "number")
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
    }
    measured = as_floats(frame, [name for name, kind in kinds.items() if kind != "text"])
    step = max(1024, _CELLS_IN_CACHE // max(measured.width, 1))
    slices = (
        _measure(
            as_block(measured.slice(start, step)),
            None if weights is None else weights[start : start + step],
        )
        for start in range(0, max(measured.height, 1), step)
    )
    keys: list[tuple[str, str | None]] = [
        (name, None) for name, kind in kinds.items() if kind == "text"
    ]
    keys += [(name, part) for name, kind in kinds.items() if kind == "date" for part in CALENDAR]
    levels = {key: _count(labels_of(frame, *key), weights) for key in keys}
    return Survey(frame.height, kinds, reduce(_merge_quantities, slices), levels)


def merge_surveys(a: Survey, b: Survey) -> Survey:
    """The survey of a's rows followed by b's."""
    if not (a.rows and b.rows):
        return b if b.rows else a
    levels = {key: _merge_levels(first, b.levels[key]) for key, first in a.levels.items()}
    return Survey(a.rows + b.rows, a.kinds, _merge_quantities(a.quantities, b.quantities), levels)


def as_floats(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The named columns as floats: booleans as 0 and 1, dates as days since 1970."""
    frame = only(frame, names)
    others = (
        frame.to_series(position)
        for position, dtype in enumerate(frame.dtypes)
        if type(dtype) is not pl.Float64
    )
    converted = [_as_float(column) for column in others]
    return frame.with_columns(converted) if converted else frame


def as_block(floats: pl.DataFrame, *, writable: bool = False) -> Floats:
    """Float columns as one array, with NaN where a value is missing."""
    return floats.to_numpy(writable=writable) if floats.width else np.empty(floats.shape)


def only(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The named columns and every row. Unlike `select`, this reads no name as a pattern."""
    names = list(names)
    if len(names) == frame.width and names == frame.columns:
        return frame
    return frame[names] if names else pl.DataFrame(height=frame.height)


def labels_of(frame: pl.DataFrame, name: str, part: str | None) -> pl.Series:
    """A text column, or one calendar part of a date column."""
    column = frame.get_column(name).alias("label")  # polars reads a name like ^a$ as a pattern
    return column if part is None else getattr(column.dt, part)()


def _as_float(column: pl.Series) -> pl.Series:
    if column.dtype != pl.Datetime:
        return column.cast(pl.Float64)
    # NumPy divides, so that a row alone is rounded as it is in a batch.
    days = column.alias("date").dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY
    return pl.Series(column.name, days, nan_to_null=True)


def _measure(block: Floats, weights: Floats | None) -> Quantities:
    rows, width = block.shape
    low = np.fmin.reduce(block, axis=0, initial=np.inf)
    high = np.fmax.reduce(block, axis=0, initial=-np.inf)
    origin = np.where(low <= high, low, 0.0)
    above = block - origin
    total = _column_sums(above, weights)
    weight = np.full(width, float(rows if weights is None else weights.sum()))
    missing = np.zeros(width, np.intp)
    if np.isnan(total).any():
        absent = np.isnan(above)
        np.copyto(above, 0.0, where=absent)
        total, weight = _column_sums(above, weights), _column_sums(~absent, weights)
        missing = absent.sum(axis=0)
    mean = np.where(weight > 0, origin + total / np.where(weight > 0, weight, 1.0), 0.0)

    # Most columns fail these tests within a few rows, and need not be read again.
    whole = _is_whole(block[:_GLANCE])
    whole[whole] = _is_whole(block[:, whole])
    rising = whole & (missing == 0) & (np.diff(block[:_GLANCE], axis=0) > 0).all(axis=0)
    steps = np.diff(block[:, rising], axis=0)
    unit_steps = np.zeros(width, np.intp)
    unit_steps[rising] = (steps == 1).sum(axis=0)
    rising[rising] = (steps > 0).all(axis=0)
    return Quantities(missing, weight, mean, low, high, whole, rising, unit_steps * rising)


def _column_sums(block: Floats | Bools, weights: Floats | None) -> Floats:
    if weights is None:
        return block.sum(axis=0, dtype=np.float64)
    return np.einsum("ij,i->j", block, weights, dtype=np.float64)


def _is_whole(block: Floats) -> Bools:
    return ~np.asarray((block > np.floor(block)).any(axis=0))


def _merge_quantities(a: Quantities, b: Quantities) -> Quantities:
    weight = a.weight + b.weight
    share = b.weight / np.where(weight > 0, weight, 1.0)
    rising = a.rising & b.rising & (a.high < b.low)
    return Quantities(
        missing=a.missing + b.missing,
        weight=weight,
        mean=a.mean + (b.mean - a.mean) * share,
        low=np.minimum(a.low, b.low),
        high=np.maximum(a.high, b.high),
        whole=a.whole & b.whole,
        rising=rising,
        unit_steps=(a.unit_steps + b.unit_steps + (a.high + 1 == b.low)) * rising,
    )


def _count(labels: pl.Series, weights: Floats | None) -> Levels:
    if weights is None:
        return _bounded(labels.value_counts())
    rows = pl.DataFrame([labels, pl.Series("weight", weights, pl.Float64)])
    return _bounded(rows.group_by("label").agg(pl.len().alias("count"), pl.sum("weight")))


def _merge_levels(a: Levels, b: Levels) -> Levels:
    both = {
        "label": a.labels + b.labels,
        "count": np.concatenate([a.counts, b.counts]),
        "weight": np.concatenate([a.weights, b.weights]),
    }
    return _bounded(pl.DataFrame(both).group_by("label").sum())


def _bounded(tally: pl.DataFrame) -> Levels:
    """From each `label`, its `count` and, if rows have weights, its `weight`."""
    room = MAX_LEVELS + 2  # one for missing, and one to show that the limit was passed
    if tally.height > room:
        label = pl.col("label")
        tally = tally.bottom_k(room, by=pl.when(label.is_null()).then(0).otherwise(label.hash()))
    tally = tally.sort("label", nulls_last=True)
    # A list, because a polars column of a few labels can keep its whole chunk's text alive.
    return Levels(
        tally["label"].to_list(),
        tally["count"].to_numpy().astype(np.intp),
        tally["weight" if "weight" in tally else "count"].to_numpy().astype(np.float64),
    )
