"""Scoring gives the test errors, is quiet on fresh rows, and names what has changed."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from houses import houses, linear_data, numeric_table, plain_houses
from policies import policies, settings

import riata

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
CELSIUS = (pl.col("heat") - 32) / 1.8


def sales(rows, seed):
    rng = np.random.default_rng(seed)
    heat, town = rng.normal(60, 18, rows), rng.choice([*"abcd"], rows, p=[0.5, 0.3, 0.15, 0.05])
    spend = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(0, 1.2, rows))
    sold = (200 + 2 * heat + 80 * (town == "b")) * rng.lognormal(0, 0.2, rows)
    return pl.DataFrame({"heat": heat, "town": town, "spend": spend, "sold": sold})


def series(days, seed):
    """Seasonal heat, a price that creeps up, a month's number and a rare holiday."""
    rng, day = np.random.default_rng(seed), np.arange(days)
    heat = 60 - 20 * np.cos(2 * np.pi * day / 365) + rng.normal(0, 5, days)
    dates = pl.Series([date(2019, 1, 1) + timedelta(each) for each in range(days)])
    price, holiday = 100 + np.cumsum(rng.normal(0.05, 0.1, days)), day % 61 < 2
    sold = 300 + 0.1 * day + 2 * heat + 50 * holiday + rng.normal(0, 15, days)
    columns = {"heat": heat, "price": price, "month": dates.dt.month(), "holiday": holiday}
    return pl.DataFrame({"day": dates, **columns, "sold": sold})


@pytest.fixture(scope="module")
def model():
    return riata.fit(sales(3000, 0), model="ridge")


@pytest.mark.parametrize(
    "options", [{}, {"weight": "w"}, {"log_target": True}, {"model": "tree"}, {"missing": "drop"}]
)
def test_the_errors_are_those_of_a_test_file(options):
    new = houses(200, seed=1).drop("street")
    fitted = riata.fit(houses(150).drop("street"), test=new, **{"model": "lasso"} | options)
    fit, score = fitted.summary(), fitted.score(new)
    assert {key: score[key] for key in fit["test"]} == pytest.approx(fit["test"])
    assert score["expected_rmse"] == (fit["nested"] or fit["cv"])["rmse"]
    new = new.drop_nulls() if "missing" in options else new
    y, (prediction, lower, upper) = new["price"].to_numpy(), fitted.intervals(new)
    weights = new["w"] if "weight" in options else None
    assert score["bias"] == pytest.approx(np.average(prediction - y, weights=weights))
    assert score["coverage"] == np.mean((lower <= y) & (y <= upper))
    json.dumps(score, allow_nan=False)


@pytest.mark.parametrize("rows", [1, 3, 10, 40, 300, 5000, 100_000])
def test_fresh_rows_raise_nothing(model, rows):
    for seed in range(1, 16 if rows < 5000 else 3):
        assert model.score(sales(rows, seed))["warnings"] == []


@pytest.mark.parametrize(("rows", "columns"), [(20, 5), (60, 150), (1000, 40)])
def test_nor_do_they_whatever_the_training_tables_shape(rows, columns):
    X, y = linear_data(rows + 2000, columns)
    fitted = riata.fit(numeric_table(X[:rows], y[:rows]), model="lasso", folds=3)
    for new in (slice(-5, None), slice(rows, None)):
        assert fitted.score(numeric_table(X[new], y[new]))["warnings"] == []


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        (CELSIUS, "heat", "mean 14"),
        (pl.col("town").replace("a", "z"), "town", "'a'|rare, new"),
        (pl.lit(None, pl.Float64).alias("spend"), "spend", "always missing"),
        ((pl.col("heat") - 60) * 4 + 60, "heat", "SD 1"),
    ],
)
def test_a_changed_column_is_named_without_the_target(model, change, column, words):
    score = model.score(sales(400, 1).drop("sold").with_columns(change))
    assert [name for name, drift in score["drift"].items() if drift > 1] == [column]
    (warning,) = score["warnings"]
    assert repr(column) in warning and any(each in warning for each in words.split("|"))
    assert "rmse" not in score


def test_a_cut_target_shows_as_bias_and_lost_coverage(model):
    score = model.score(sales(100, 1).with_columns(pl.col("sold") * 0.6))
    assert "'sold' are too high" in score["warnings"][0] and "intervals" in score["warnings"][1]
    assert max(score["drift"].values()) < 1


def test_a_few_rows_can_show_a_gross_error(model):
    assert "too low" in model.score(sales(8, 1).with_columns(pl.col("sold") * 3))["warnings"][0]


def test_more_noise_shows_but_one_wild_row_does_not(model):
    new = sales(1000, 1)
    noisy = new.with_columns(pl.col("sold") + np.random.default_rng(0).normal(0, 120, 1000))
    assert "larger than was expected" in model.score(noisy)["warnings"][0]
    assert model.score(new.with_columns(new["sold"].clone().scatter(0, 1e7)))["warnings"] == []


@pytest.mark.parametrize("seed", range(3))
def test_later_dates_raise_nothing_until_something_changes(seed):
    table = series(1400, seed)
    fitted = riata.fit(table[:1000], time="day", model="ridge")
    for first, rows in [(1000, 2), (1000, 30), (1090, 60), (1250, 90), (1000, 400)]:
        assert fitted.score(table.slice(first, rows))["warnings"] == []
    later = table[1000:1200]
    assert fitted.score(later.with_columns(CELSIUS))["drift"]["heat"] > 1
    assert "too high" in fitted.score(later.with_columns(pl.col("sold") * 0.6))["warnings"][0]


def test_streaming_a_saved_model_gives_the_same(model, tmp_path):
    new = sales(3000, 1).with_columns(CELSIUS, sold=pl.when(pl.col("town") != "d").then("sold"))
    new.rename(str.upper).write_csv(tmp_path / "t.csv")
    model.save(tmp_path / "m.json")
    streamed = riata.load(tmp_path / "m.json").score(tmp_path / "t.csv", memory_limit="32KB")
    whole = model.score(new)
    for key in ("rmse", "r2", "bias", "coverage", "rows", "drift"):
        assert streamed[key] == pytest.approx(whole[key])
    assert streamed["warnings"] == whole["warnings"]
    assert whole["rows"] == (new["town"] != "d").sum() and "no target" in whole["notes"][-1]


def test_columns_without_names_are_placed(model):
    X, y = linear_data(300)
    fitted = riata.fit(numeric_table(X, y), model="ols")
    assert fitted.score(np.column_stack([X, y]))["mse"] == pytest.approx(
        fitted.summary()["train"]["mse"]
    )
    assert "mse" not in fitted.score(X)


def test_what_a_model_cannot_know_is_null():
    table = plain_houses()
    score = riata.fit(table, alpha=1, folds=0).score(table)
    assert score["rmse"] > 0 and score["expected_rmse"] is score["coverage"] is None


@pytest.mark.parametrize("loss", ["logistic", "poisson", "gamma", "tweedie"])
def test_every_loss_is_scored(loss):
    new = policies(4000, seed=1)
    fitted = riata.fit(policies(2000), test=new, model="ridge", folds=4, **settings(loss))
    score, test = fitted.score(new), fitted.summary()["test"]
    assert {key: score[key] for key in test} == pytest.approx(test)
    assert score["warnings"] == []
    assert score["coverage"] == (None if loss == "logistic" else pytest.approx(0.9, abs=0.025))
    halved = new.with_columns(pl.col(loss) * (pl.int_range(4000) % 2) + 1e-9 * (loss == "gamma"))
    assert "too high" in fitted.score(halved)["warnings"][0]


def test_incomplete_rows_are_left_out_if_training_left_them_out():
    fitted = riata.fit(plain_houses(1500), missing="drop", model="ols")
    assert fitted.score(plain_houses(1500, seed=1))["warnings"] == []
    (warning,) = fitted.score(plain_houses(200).with_columns(area=None))["warnings"]
    assert warning.startswith("100% of these rows lack a value")


def test_new_groups_raise_nothing():
    def schools(count, seed):
        rng, school = np.random.default_rng(seed), np.arange(count).repeat(40)
        funds, luck = rng.normal(size=(2, count))[:, school]
        marks = funds + luck + rng.normal(0, 0.3, len(school))
        return pl.DataFrame({"school": school, "funds": funds, "marks": marks})

    fitted = riata.fit(schools(60, 0), group="school", model="ols")
    assert not any(fitted.score(schools(count, count))["warnings"] for count in (1, 2, 5, 20, 100))


@pytest.mark.parametrize("name", ["elastic-net", "descent-no-folds", "knn", "tree", "no-header"])
def test_a_file_of_the_first_version_is_scored(name):
    old = riata.load(FORMAT_1 / f"{name}.json")
    rows = FORMAT_1 / ("new-bare.csv" if name == "no-header" else "new.csv")
    y = pl.read_csv(FORMAT_1 / "new-bare.csv", has_header=False)[:, -1].to_numpy()
    score = old.score(rows)
    assert score["mse"] == pytest.approx(np.mean((old.predict(rows) - y) ** 2))
    assert score["baseline_rmse"] is None and "Fit it again" in " ".join(score["notes"])


def test_and_shows_a_gross_drift():
    old, rng = riata.load(FORMAT_1 / "no-header.json"), np.random.default_rng(0)
    fresh = np.column_stack([rng.integers(1, 5, 500), rng.integers(1, 99, 500)])
    assert old.score(fresh)["warnings"] == []
    assert [name for name, drift in old.score(fresh * [1, 10])["drift"].items() if drift > 1] == [
        "c2"
    ]


def test_the_year_that_orders_the_rows_never_drifts():
    years, noise = np.arange(1950, 2030), np.random.default_rng(0).normal(size=80)
    table = pl.DataFrame(
        {"year": years, "latitude": 48.85 + noise / 100, "y": years - 1900 + noise}
    )
    score = riata.fit(table[:40], model="ols").score(table[60:])
    assert list(score["drift"]) == ["latitude"]
    assert any(column["training"].startswith("mean 48.8") for column in score["columns"])


def test_a_prediction_too_large_to_square_is_refused_by_its_row():
    table = pl.DataFrame({"x": np.arange(40) / 10 + 0.05, "y": np.arange(40) // 3})
    model = riata.fit(table, loss="poisson", model="ols")
    with pytest.raises(riata.InputError, match="row 2: the prediction is too large"):
        model.score(pl.DataFrame({"x": [1.0, 1e4], "y": [1, 2]}))
