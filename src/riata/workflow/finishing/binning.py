"""Cutting the sampled training rows' columns into bins, for intervals and for drift."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from riata.arrays import Floats, Ints
from riata.model.bins import Bins, LevelBins, NumberBins
from riata.passes.fit_setup import FitSetup
from riata.recipe.columns import Columns
from riata.recipe.levels import LevelIndex
from riata.recipe.profile import CALENDAR, Survey
from riata.workflow.measuring.scoring_pass import TrainingResults
from riata.workflow.training.base import HELD_OUT, NESTED

MOST_COLUMNS = 250

_PARTS: dict[str, list[str | None]] = {"text": [None], "date": [*CALENDAR]}  # that have levels
_MOST_BINS = 64
_ROWS_A_BIN = 10  # on average, so that a model file shows nothing of any one row
# Knots lie closer in the tails, where errors change fastest.
_KNOT_SHARES = np.r_[0.002, 0.01, 0.03, np.linspace(0.07, 0.93, 13), 0.97, 0.99, 0.998]


@dataclass(frozen=True, eq=False)
class BinnedSample:
    """The sampled training rows."""

    columns: Columns
    codes: dict[Bins, Ints]  # the bin of each row
    y: Floats
    weights: Floats
    predictions: Floats  # out of fold; NaN where a row was never held out
    order: Ints | None  # of the rows by time or by group, if they have either
    clustered: bool  # whether the folds kept neighbours in that order together


def bin_sample(
    setup: FitSetup, results: TrainingResults, columns: Columns, predicted: Floats, names: list[str]
) -> BinnedSample:
    """`predicted` has each kind of prediction, and `names` has the columns, strongest first."""
    survey, roles = setup.counts.survey, setup.roles
    all_bins = _bins_of_columns(names[:MOST_COLUMNS], columns, survey)
    clustered = roles.time is not None or roles.group is not None
    dates = (columns.numbers(name) for name in names if survey.kinds[name] == "date")
    keys = results.sample_keys if clustered else next(dates, None)
    return BinnedSample(
        columns,
        {bins: bins.codes(columns) for bins in all_bins},
        results.sample.y,
        results.sample_weights,
        # Where there are nested errors, they are free of the search's optimism.
        predicted[HELD_OUT if np.isnan(predicted[NESTED]).all() else NESTED],
        None if keys is None else keys.argsort(kind="stable"),
        clustered,
    )


def _bins_of_columns(names: Iterable[str], columns: Columns, survey: Survey) -> Iterator[Bins]:
    """A date gives bins for itself and for its calendar parts. Free text gives none."""
    for name in names:
        kind = survey.kinds[name]
        if kind != "text" and (bins := number_bins(name, columns.numbers(name))):
            yield bins
        for part in _PARTS.get(kind, []):
            labels, counts, _ = survey.levels[name, part]
            least = max(_ROWS_A_BIN / 2, counts.sum() / (4 * _MOST_BINS))
            commonest = np.argsort(-counts, kind="stable")[:_MOST_BINS]
            levels = [labels[code] for code in np.sort(commonest) if counts[code] >= least]
            if levels and len(labels) > 1:
                yield LevelBins(LevelIndex(name, levels, part))


def number_bins(name: str, numbers: Floats) -> NumberBins | None:
    """A knot at every value if they are few, or else at quantiles. None if all are missing."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if not len(ordered):
        return None
    knots = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    room = max(len(ordered) // _ROWS_A_BIN, 2)
    if len(knots) > min(room, _MOST_BINS):
        shares = _KNOT_SHARES if room >= len(_KNOT_SHARES) else (np.arange(room) + 0.5) / room
        knots = np.unique(np.interp(shares * (len(ordered) - 1), np.arange(len(ordered)), ordered))
    return NumberBins(name, knots)
