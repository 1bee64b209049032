"""What the default model makes of rows that come after its training rows."""

import sqlite3
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from series import days, monthly, shops

import riata


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"].to_numpy()) ** 2))


def hours(count=24 * 30):
    t, noise = np.arange(count), np.random.default_rng(0).normal(size=count)
    when = [datetime(2024, 1, 1) + timedelta(hours=int(each)) for each in t]
    peak = np.exp(np.cos(2 * np.pi * (t - 23.5) / 24)) * np.where(t // 24 % 7 < 5, 10, 3)
    return pl.DataFrame({"when": when, "y": 50 + t / 50 + peak + noise})


def growing_shops():
    table = shops(100, 6, wander=0.0)
    return table.with_columns(y=pl.col("y") + (pl.col("shop") - 3) * (pl.int_range(600) // 6) / 3)


def by_year_and_month(table):
    month = pl.col("month").dt
    return table.select(year=month.year(), mon=month.month(), y="y")


def daily():
    t, noise = np.arange(1000), np.random.default_rng(0).normal(size=1000)
    return pl.DataFrame({"day": days(1000), "y": t / 30 + 9 * np.cos(t / 58.13) + noise})


# The noise has a standard deviation of 1. Each has the most error that is allowed.
SERIES = {
    "a line": (monthly(lambda t: 100 + 2 * t), 1.3),
    "a level shift": (monthly(lambda t: 100 + 30 * (t > 40)), 3.0),
    "a turn": (monthly(lambda t: 100 + t - 2 * np.maximum(t - 35, 0)), 3.0),
    "growth that ends": (monthly(lambda t: 200 - 100 * np.exp(-t / 15)), 2.5),
    "steady growth": (monthly(lambda t: 100 * 1.02**t, season=0), 3.0),
    "year and month": (by_year_and_month(monthly(lambda t: 100 + np.abs(t - 35))), 3.0),
    "days round the year": (daily(), 1.3),
    "hours by weekday": (hours(), 1.4),
    "shops that grow apart": (growing_shops(), 1.6),
}


@pytest.fixture(scope="module", params=SERIES)
def forecast(request):
    table, allowed = SERIES[request.param]
    past = table.height * 4 // 5
    return riata.fit(table[:past], folds=3), table[past:], allowed


def test_forecasts_come_near_the_noise(forecast):
    model, future, allowed = forecast
    assert rmse(model, future) < allowed


def test_intervals_cover_the_future(forecast):
    model, future, _ = forecast
    _, lower, upper = model.intervals(future)
    assert np.mean((lower <= future["y"].to_numpy()) & (future["y"].to_numpy() <= upper)) >= 0.8


def test_a_file_a_single_row_and_sql_give_the_same_forecasts(forecast, tmp_path):
    model, future, _ = forecast
    model.save(tmp_path / "model.json")
    expected, loaded = model.intervals(future), riata.load(tmp_path / "model.json")
    assert np.array_equal(loaded.intervals(future), expected)
    assert loaded.predict(future[-1:].to_dicts()).tolist() == [expected[0][-1]]
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE data {tuple(future.columns)}")
        marks = ", ".join("?" * future.width)
        database.executemany(f"INSERT INTO data VALUES ({marks})", future.cast(pl.String).rows())
        by_sql = [row[-1] for row in database.execute(model.to_sql(table="data"))]
    assert by_sql == pytest.approx(expected[0], rel=1e-8)


def test_intervals_widen_with_the_distance():
    wandering = np.random.default_rng(0).normal(size=150).cumsum()
    table = monthly(lambda t: wandering, 150, season=0, noise=0.1)
    _, lower, upper = riata.fit(table[:120], terms="linear").intervals(table[[120, 130, 149]])
    near, middle, far = upper - lower
    assert 1.5 * near < far > middle > near


def test_intervals_do_not_widen_where_the_errors_do_not():
    weather = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=1200))
    table = pl.DataFrame({"day": days(1200), "y": 50 + weather})
    _, lower, upper = riata.fit(table[:900]).intervals(table[900:])
    assert np.mean(upper - lower) < 1.4 * 2 * 1.645 * weather.std()


def test_intervals_hold_their_share_of_many_wandering_series():
    shares = []
    for seed in range(30):
        wandering = np.random.default_rng([1, seed]).normal(size=72).cumsum()
        table = monthly(lambda t, own=wandering: own, 72, season=0, seed=seed)
        model, y = riata.fit(table[:60], time="month", model="ols"), table["y"].to_numpy()[60:]
        ends = (model.intervals(table[60:], level)[1:] for level in (0.5, 0.9, 0.99))
        shares.append([np.mean((lower <= y) & (y <= upper)) for lower, upper in ends])
    assert np.mean(shares, axis=0) == pytest.approx([0.5, 0.9, 0.99], abs=0.09)


def test_the_public_series_beat_their_peers_and_are_covered(public_data):
    peers = {  # the target, and the RMSE of boosting or of least squares on the logarithm
        "air": ("passengers", 46.9),
        "air_by_year": ("passengers", 46.9),
        "bike_days": ("cnt", 1058),
        "bike_hours": ("cnt", 80.5),
        "walmart": ("Weekly_Sales", 87_000),
    }
    ratios, shares = [], []
    for name, (target, peer) in peers.items():
        past, future = (public_data / f"forecasts/{name}_{each}.csv" for each in ("past", "future"))
        score = riata.fit(past, target=target).score(future)
        ratios.append(score["rmse"] / peer)
        shares.append(score["coverage"])
    assert np.prod(ratios) < 1 and np.mean(shares) > 0.8


def test_a_folds_cap_on_logarithms_ignores_its_future():
    table = monthly(lambda t: 100 * 1.02**t, season=0).with_columns(x=pl.int_range(120) % 7 / 7)
    wild = pl.when(pl.int_range(120) == 100).then(1e3).otherwise("x")
    table = table.with_columns(y=pl.col("y") * pl.col("x").exp(), x=wild)
    changed = table.with_columns(
        y=pl.col("y") * pl.when(pl.int_range(120) > 110).then(9).otherwise(1)
    )
    models = [riata.fit(each, target="y", folds=3, log_target=True) for each in (table, changed)]
    assert all(model.summary()["plain"] for model in models)
    first, second = (model.evidence.rows.out_of_fold for model in models)
    assert first[100] / first[99] == pytest.approx(second[100] / second[99], rel=1e-5)


def test_no_fold_sees_its_future():
    table = monthly(lambda t: 100 + np.abs(t - 35))
    changed = table.with_columns(y=pl.col("y") + 20 * (pl.int_range(120) >= 90))
    first, second = (
        riata.fit(each, folds=3, log_target=False).evidence.rows.out_of_fold
        for each in (table, changed)
    )
    assert first[30:] == pytest.approx(second[30:], rel=1e-5)


def test_a_column_of_years_is_never_codes():
    table = shops(12, 30).with_columns(week=2000 + pl.int_range(360) // 30).rename({"week": "year"})
    model = riata.fit(table.with_columns(y=pl.col("y") + 5 * pl.col("year")))
    assert not any(name.startswith("year=") for name in model.coefficients)
    later = (
        table.head(1)
        .select("shop", "price")
        .join(pl.DataFrame({"year": [2012, 2016]}), how="cross")
    )
    assert np.diff(model.predict(later)) == pytest.approx(20, rel=0.15)


@pytest.mark.parametrize(("times", "series"), [(2, 30), (3, 20), (7, 1), (12, 1), (13, 1)])
def test_a_few_times_are_enough(times, series):
    table = shops(times, series).with_columns(
        y=pl.col("y") + 9 * (pl.int_range(pl.len()) // series)
    )
    assert np.isfinite(riata.fit(table, time="week").summary()["cv"]["rmse"])


def test_a_count_goes_on_under_its_link():
    table = monthly(lambda t: 20 * 1.015**t, season=5, noise=0)
    counts = table.with_columns(y=np.random.default_rng(0).poisson(table["y"].to_numpy()))
    assert rmse(riata.fit(counts[:96], loss="poisson", folds=3), table[96:]) < 8


def test_hundreds_of_numbered_series_each_keep_their_level():
    table = shops(10, 250)
    assert rmse(riata.fit(table[:2000], folds=2), table[2000:]) < 2.5


def test_a_long_table_gives_the_same_forecasts_when_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr("riata.workflow.searching.SEARCHED_ROWS", 1_000)
    table = hours(24 * 100)
    table[:2000].write_csv(path := tmp_path / "hours.csv")
    whole, streamed = (riata.fit(path, folds=3, memory_limit=limit) for limit in ("1GB", "50KB"))
    assert streamed.summary()["source"]["streamed"]
    assert streamed.predict(table[2000:]) == pytest.approx(whole.predict(table[2000:]))
    assert rmse(whole, table[2000:]) < 1.5
