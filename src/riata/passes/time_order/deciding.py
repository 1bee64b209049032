"""Decide on time order from a sample chosen by row number, which every route reads alike."""

from collections.abc import Container
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import add

import numpy as np
import polars as pl

from riata.arrays import Floats
from riata.options.catalogue import Options
from riata.passes.rows.batches import NumberedPart, RowFilter
from riata.passes.rows.counting import RowCounts, Rows, count_rows
from riata.passes.rows.roles import Roles
from riata.passes.time_order.autocorrelation import is_autocorrelated
from riata.passes.time_order.candidates import candidate_clocks, describes_the_subject, named_clock
from riata.passes.time_order.panels import series_columns
from riata.recipe.clock import DAYS_A_YEAR, Clock, Timeline
from riata.recipe.columns import Columns
from riata.selection.folds import Folds, Keys, sampled, time_folds
from riata.wording import listed

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 1_000_000
_FEWEST_ROWS = 6
_FEWEST_EVENT_TIMES = 10
_MOST_CLOCKS = 5
_FIRST_TIMES = 24
_MANY_SERIES = 200


def settle_time_order(
    rows: Rows, counts: RowCounts, options: Options, dropped: Container[str]
) -> tuple[Rows, RowCounts, Timeline | None]:
    """The rows, counted again by their times if they are to be held out in that order."""
    roles, timeline = rows.row_filter.roles, None
    if roles.time is not None:
        timeline = _named_timeline(rows, counts, roles.time, dropped)
    elif options.shuffle is None and roles.group is None and (options.folds or options.test_size):
        timeline = _found_timeline(rows, counts, dropped)
    if timeline is None:
        return rows, counts, None
    timed = replace(roles, time=timeline.clock.source, clock=timeline.clock)
    rows = rows.filtered(roles=timed)
    if roles.time is not None and timeline.clock.unit != "year":
        return rows, counts, timeline  # the keys were these times already
    return *count_rows(rows), timeline


def folds_along(clock: Clock, times: Keys, options: Options) -> Folds:
    """A fold that has not seen a whole year, or a few times, says little of the final model.

    So unless their number is given, the folds begin after that, or halfway if that is sooner.
    """
    if "folds" in options.given:
        return time_folds(options.folds, times)
    year = 0.0 if clock.unit == "number" else 1.05 * DAYS_A_YEAR
    early = times.values <= max(times.values[0] + year, times.values[:_FIRST_TIMES][-1])
    first = min(times.counts[early].sum() / times.counts.sum(), 0.5)
    return time_folds(min(options.folds, max(len(times.values) - 1, 1)), times, first)


def numbered_series(timeline: Timeline | None, counts: RowCounts, roles: Roles) -> list[str]:
    """Numbers that name a panel's series, and are too many for the search to take as codes."""
    survey = counts.survey
    if timeline is None or survey.rows <= _MANY_SERIES * len(counts.keys.values):
        return []
    spans = survey.quantities.high - survey.quantities.low
    shaped = {*roles.curves, *roles.monotone}
    numbers = (name for name in timeline.series or () if survey.kinds[name] == "number")
    return [n for n in numbers if n not in shaped and spans[survey.positions[n]] > _MANY_SERIES]


def decision_note(clock: Clock) -> str:
    return (
        f"Validated in time order, by {listed(clock.sources)}: rows near in time are alike, so "
        "shuffled folds would flatter the model. Pass --shuffle if new rows will come from the "
        "same period"
    )


def _found_timeline(rows: Rows, counts: RowCounts, dropped: Container[str]) -> Timeline | None:
    """The order in which to validate, if shuffled folds would flatter a model."""
    clocks = list(islice(candidate_clocks(counts.survey, dropped), _MOST_CLOCKS))
    if not clocks or counts.survey.rows < _FEWEST_ROWS:
        return None
    sample, y, _ = _sample(rows, counts)
    sample = sample[[name for name in sample.columns if name not in dropped]]
    for clock in clocks:
        times = clock.times(Columns(sample))
        known = np.isfinite(times)
        frame, times = sample.filter(known), times[known]
        distinct = len(np.unique(times))
        if describes_the_subject(clock) and distinct < len(times):
            continue
        series = _series(frame, clock, times, len(y) / counts.survey.rows)
        # A bare number on rows that form no grid is a model year, a cohort, an age.
        bare = clock.unit != "date" and not clock.subdivisions
        is_attribute = series is None and (bare or describes_the_subject(clock))
        enough = series is not None or distinct >= _FEWEST_EVENT_TIMES
        if enough and not is_attribute and is_autocorrelated(frame, y[known], clock, times, series):
            return Timeline(clock, series)
    return None


def _named_timeline(rows: Rows, counts: RowCounts, name: str, dropped: Container[str]) -> Timeline:
    """That of --time."""
    sample, y, values = _sample(rows, counts)
    clock = named_clock(name, rows.columns.formats[name].kind, values, counts.survey, dropped)
    # The column that was named need not be a feature, and so need not be in the sample.
    own = sample if name in sample else sample.with_columns(pl.Series(name, values))
    times = clock.times(Columns(own)) if clock.subdivisions else values
    return Timeline(clock, _series(sample, clock, times, len(y) / counts.survey.rows))


def _series(
    frame: pl.DataFrame, clock: Clock, times: Floats, share: float
) -> tuple[str, ...] | None:
    others = frame[[name for name in frame.columns if name not in clock.sources]]
    return series_columns(others, times, share)


def _sample(rows: Rows, counts: RowCounts) -> tuple[pl.DataFrame, Floats, Floats]:
    """Features, targets as fitted, and keys."""
    size = np.clip(_SAMPLE_CELLS // len(counts.survey.kinds), 1_000, _SAMPLE_ROWS)
    take = partial(_sample_part, rows.row_filter, int(size), counts.survey.rows)
    frames, y, keys = zip(*rows.reduce("Sampling", take, add), strict=True)
    return pl.concat(frames, rechunk=True), np.concatenate(y), np.concatenate(keys)


def _sample_part(
    row_filter: RowFilter, size: int, rows: int, part: NumberedPart
) -> list[tuple[pl.DataFrame, Floats, Floats]]:
    batch = row_filter.apply(part).train
    # One seed for all: what kind of table this is should not turn on --seed.
    batch = batch.take(sampled(batch.numbers, size, rows, seed=0))
    return [(batch.detached_frame(), row_filter.scale.as_fitted(batch.y), batch.keys)]
