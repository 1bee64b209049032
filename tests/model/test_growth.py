"""Plain models go on past the training period, and the logarithm's cap lets them."""

import sqlite3
from datetime import date

import numpy as np
import polars as pl
import pytest
from series import monthly

import riata

YEARS = np.arange(2000, 2020)


def users(years, spend):
    return 100 * 1.3 ** (years - 2000) * np.exp(0.1 * spend)


def growing(column="year"):
    spend = np.random.default_rng(0).normal(size=len(YEARS))
    return table(YEARS, spend, column).with_columns(y=users(YEARS, spend))


def table(years, spend, column="year"):
    times = {"year": years, "step": years - 1999, "day": [date(each, 1, 1) for each in years]}
    return pl.DataFrame({column: times[column], "spend": spend})


def test_a_plain_model_continues_the_line_of_least_squares():
    rows = monthly(lambda t: 100 + 5 * t, 67, season=0)
    model = riata.fit(rows[:48], model="lasso")
    assert model.predict(rows[48:]) == pytest.approx(100 + 5 * np.arange(48, 67), rel=0.01)


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("year", {}),
        ("year", {"shuffle": True}),
        ("year", {"folds": 0}),
        ("day", {}),
        ("step", {"time": "step"}),
    ],
)
def test_growth_passes_the_cap_and_a_wild_value_does_not(column, options, tmp_path):
    model = riata.fit(growing(column), model="lasso", alpha=1e-4, log_target=True, **options)
    years, spend = np.array([2020, 2025, 2035, 2021]), np.array([0, 0, 0, 1e6])
    predicted = model.predict(new := table(years, spend, column))
    assert predicted[:3] == pytest.approx(users(years[:3], 0), rel=0.02)
    assert predicted[3] < 5 * users(2021, 0)
    assert model.novelties(new)[-1].startswith("1 prediction was capped")

    model.save(tmp_path / "model.json")
    assert riata.load(tmp_path / "model.json").predict(new).tolist() == predicted.tolist()
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE data ({column}, spend)")
        database.executemany("INSERT INTO data VALUES (?, ?)", new.cast(pl.String).rows())
        by_sql = [row[-1] for row in database.execute(model.to_sql(table="data"))]
    assert by_sql == pytest.approx(predicted, rel=1e-9)


def test_the_folds_see_growth_too():
    model = riata.fit(growing(), model="ols", log_target=True, folds=3)
    assert model.summary()["cv"]["rmse"] < 1e-6
