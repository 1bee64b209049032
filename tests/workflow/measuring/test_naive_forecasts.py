import numpy as np
import polars as pl
import pytest
from series import days, monthly, shops

import riata
from riata.report import plots

PLAIN = {"target": "y", "model": "ridge", "alpha": 1e-3}
WEEKLY = pl.DataFrame({"day": days(200), "y": np.arange(200) % 7 + np.arange(200) / 50})


def naive(model):
    return {each["name"]: each["rmse"] for each in model.summary()["time"]["naive"]}


def by_loops(values, folds, season):
    """`values` is (times, series), and `folds` gives the fold that forecasts each time."""
    errors = []
    for now in np.flatnonzero(folds >= 0):
        end, then = np.argmax(folds == folds[now]) - 1, now
        while then > end:
            then -= season
        errors.append(values[now] - values[then if then >= 0 else end])
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    ("table", "series", "season", "name"),
    [
        (monthly(lambda t: t / 3), 1, 12, "last year"),
        (shops(130, 5), 5, 52, "last year"),
        (WEEKLY, 1, 7, "last week"),
    ],
)
def test_naive_errors_match_plain_loops(table, series, season, name):
    model = riata.fit(table, **PLAIN)
    values = table["y"].to_numpy().reshape(-1, series)
    folds = model.evidence.forecasts.folds[::series]
    expected = {"last value": by_loops(values, folds, 1), name: by_loops(values, folds, season)}
    assert naive(model) == pytest.approx(expected)


def test_plain_numbers_as_times_have_no_season():
    table = pl.DataFrame({"step": range(50), "y": np.arange(50.0) ** 2})
    assert list(naive(riata.fit(table, time="step", **PLAIN))) == ["last value"]


def test_the_plot_lays_each_folds_forecast_over_the_series():
    table = monthly(lambda t: 2 * t)
    model = riata.fit(table, folds=4, **PLAIN)
    series, *forecasts = (line.get_ydata() for line in plots.fold_forecasts(model).lines)
    assert series == pytest.approx(table["y"].to_numpy())
    assert len(forecasts) == 4
    drawn = np.concatenate(forecasts)
    errors = drawn - series[-len(drawn) :]
    assert np.mean(errors**2) == pytest.approx(model.summary()["cv"]["mse"])
    with pytest.raises(riata.InputError, match="time order"):
        plots.fold_forecasts(riata.fit(table, shuffle=True, **PLAIN))
