"""The forecasts that need no model: each series' last value, and its last season over again.

They are scored on the rows that the model's folds forecast, from the same earlier rows.
"""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.model.evidence import FoldForecasts
from riata.passes.fit_setup import FitSetup
from riata.passes.rows.batches import Batch
from riata.recipe.clock import DAYS_A_YEAR
from riata.recipe.profile import only

MOST_ROWS = 1_000_000  # whose history is held at once, at 48 bytes each


class History(NamedTuple):
    """Training rows in file order."""

    numbers: Ints
    times: Floats
    series: Ints  # a hash of the columns that tell the series apart
    blocks: Ints
    y: Floats
    weights: Floats


def look_back(setup: FitSetup, sampled: Ints) -> tuple[dict[str, Any] | None, FoldForecasts | None]:
    """The summary's account of time, and the time and fold of the rows with these numbers."""
    if setup.timeline is None or not setup.folds.forward:
        return None, None
    clock, series = setup.timeline
    complete = setup.count <= MOST_ROWS
    wanted = None if complete else partial(np.isin, test_elements=sampled)
    parts = setup.reduce_training("Looking back", partial(_history_of, series or (), wanted), add)
    history = History._make(map(np.concatenate, zip(*parts, strict=True)))
    rows = history.numbers.searchsorted(sampled)
    forecasts = FoldForecasts(clock, history.times[rows], history.blocks[rows] - 1)
    if series is None and clock.unit == "date" and np.ptp(history.times) > 60:
        history = history._replace(times=np.floor(history.times))  # one event is no level
    account = {
        "columns": list(clock.sources),
        "series": None if series is None else list(series),
        "naive": naive_errors(history, calendar=clock.unit != "number") if complete else [],
    }
    return account, forecasts


def naive_errors(history: History, *, calendar: bool) -> list[dict[str, Any]]:
    """Of the last value and, if times are days and a season has come round, of the best season."""
    past = _Past(history)
    held_out = history.blocks > 0

    def error(name: str, forecast: Floats) -> dict[str, Any]:
        squares = (history.y - forecast)[held_out] ** 2
        mse = float(np.average(squares, weights=history.weights[held_out]))
        return {"name": name, "rmse": mse**0.5}

    latest = past.last_value()
    seasons = [
        error(f"last {name}", past.last_season(days, latest))
        for name, days in _seasons(past.step).items()
        if calendar and 1.5 * past.step < days <= past.ends.max() - past.grid[0] + past.step
    ]
    return [error("last value", latest), *sorted(seasons, key=lambda each: each["rmse"])[:1]]


def _seasons(step: float) -> dict[str, float]:
    """Rows of a week or less line up with those of 52 weeks before."""
    return {"day": 1.0, "week": 7.0, "year": 364.0 if step < 7.5 else DAYS_A_YEAR}


class _Past:
    """The mean target of each series at each time, as far as each row's fold may see it."""

    def __init__(self, history: History) -> None:
        _, self.times, hashes, blocks, y, weights = history
        self.grid, slots = np.unique(self.times, return_inverse=True)
        self.step = float(np.median(np.diff(self.grid)))
        self.series = np.unique(hashes, return_inverse=True)[1]
        # Numbered so that the cells of one series are consecutive, and in time order.
        self.cells, own = np.unique(self.series * len(self.grid) + slots, return_inverse=True)
        self.means = np.bincount(own, weights * y) / np.bincount(own, weights)

        earlier = np.maximum(blocks - 1, 0)
        last_times = np.full(blocks.max() + 1, -np.inf)
        np.maximum.at(last_times, blocks, self.times)
        self.ends = np.maximum.accumulate(last_times)[earlier]
        totals = (np.bincount(blocks, each).cumsum() for each in (weights * y, weights))
        self.overall = np.divide(*totals)[earlier]

    def last_value(self) -> Floats:
        """The mean of all earlier rows stands in for a series that has not begun."""
        cells, found = self._at_or_before(self.ends)
        return np.where(found, self.means[cells], self.overall)

    def last_season(self, days: float, otherwise: Floats) -> Floats:
        near = self.step / 2
        then = self.times - days * np.ceil((self.times - self.ends - near) / days)
        cells, found = self._at_or_before(np.minimum(then + near, self.ends))
        found &= self.grid[self.cells[cells] % len(self.grid)] >= then - near
        return np.where(found, self.means[cells], otherwise)

    def _at_or_before(self, times: Floats) -> tuple[Ints, Bools]:
        slots = self.grid.searchsorted(times, side="right") - 1
        cells = self.cells.searchsorted(self.series * len(self.grid) + slots, side="right") - 1
        return cells, (cells >= 0) & (self.cells[cells] // len(self.grid) == self.series)


def _history_of(
    series: tuple[str, ...], wanted: Callable[[Ints], Bools] | None, batch: Batch, blocks: Ints
) -> list[History]:
    count = len(batch.y)
    history = History(
        batch.numbers,
        batch.keys,
        only(batch.frame, series).hash_rows().to_numpy() if series else np.zeros(count, np.uint64),
        blocks,
        batch.y,
        batch.weights_or_ones,
    )
    kept = wanted(batch.numbers) if wanted else slice(None)
    return [History._make(field[kept] for field in history)]
