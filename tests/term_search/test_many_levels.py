"""Categories and codes with hundreds or thousands of levels, beside searched terms."""

import sqlite3

import numpy as np
import polars as pl
import pytest
from same_model import assert_same_model

import riata
from riata.api.running import verify_with
from riata.options.catalogue import options_from

NOISE = 0.5


def sales(rows, stores, seed=0, spread=1.0):
    """Store numbers that are scattered, as postcodes are, and some that are missing."""
    own, rng = np.random.default_rng(stores), np.random.default_rng(seed)
    numbers, effects = own.choice(90_000, stores, replace=False), own.normal(0, spread, stores)
    store, x = rng.permutation(rows) % stores, rng.normal(size=rows)
    known = rng.random(rows) > 0.01
    y = 2 * np.abs(x) + known * effects[store] + rng.normal(0, NOISE, rows)
    frame = pl.DataFrame({"store": numbers[store], "x": x, "y": y})
    return frame.with_columns(store=pl.when(pl.Series(known)).then("store"))


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"].to_numpy()) ** 2))


def least_rmse(rows_a_store, spread):
    """Of a model that knows all but the stores' effects, and how those vary."""
    return np.sqrt(NOISE**2 + 1 / (1 / spread**2 + rows_a_store / NOISE**2))


@pytest.fixture(scope="module")
def model():
    return riata.fit(sales(6000, 1200))


@pytest.mark.parametrize("categorical", [[], ["store"]])
@pytest.mark.parametrize("spread", [0.25, 1.0])
def test_effects_are_shrunk_as_much_as_they_should_be(categorical, spread):
    model = riata.fit(sales(6000, 1200, spread=spread), categorical=categorical)
    real = rmse(model, sales(20_000, 1200, seed=1, spread=spread))
    assert real == pytest.approx(least_rmse(5, spread), rel=0.015)
    assert model.summary()["cv"]["rmse"] == pytest.approx(real, rel=0.06)


def test_a_measurement_in_whole_numbers_is_not_taken_for_codes():
    frame = sales(6000, 1200, spread=0.0).with_columns(
        pl.col("y") + pl.col("store").fill_null(0).sqrt() / 50
    )
    assert len(riata.fit(frame).summary()["coefficients"]) < 200


def test_the_rare_large_values_of_a_noisy_measurement_are_not_codes():
    rng = np.random.default_rng(0)
    area = rng.lognormal(5.5, 0.7, 8000).round()
    frame = pl.DataFrame({"area": area, "y": area**1.5 * rng.lognormal(0, 0.4, 8000)})
    assert len(riata.fit(frame, log_target=False).summary()["coefficients"]) < 100


def test_a_file_a_single_row_and_sql_give_the_same_predictions(model, tmp_path):
    new = sales(300, 1200, seed=2).with_columns(pl.col("store") + (pl.int_range(300) < 9))
    expected = model.predict(new)
    model.save(tmp_path / "model.json")
    loaded = riata.load(tmp_path / "model.json")
    assert [loaded.predict([row])[0] for row in new.to_dicts()] == expected.tolist()
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (store INTEGER, x REAL, y REAL)")
    database.executemany("INSERT INTO data VALUES (?, ?, ?)", new.rows())
    rows = database.execute(loaded.to_sql(dialect="sqlite")).fetchall()
    database.close()
    assert [row[-1] for row in rows] == pytest.approx(expected)


def test_the_report_draws_the_codes(model, tmp_path):
    model.report(tmp_path / "report.html")
    assert "1,200 codes" in (tmp_path / "report.html").read_text()


def test_scikit_learn_agrees():
    assert verify_with(sales(1500, 300), options_from({}))["agrees"]


def test_rare_labels_may_stand_beside_many_common_ones():
    frame = sales(3000, 250)
    own = pl.when(pl.int_range(3000) % 2 == 0).then(pl.int_range(3000) + 100_000).otherwise("store")
    frame = frame.with_columns(store=pl.format("s{}", own))
    assert riata.fit(frame).summary()["plain"]


def test_streaming_finds_the_same_codes(tmp_path):
    frame = sales(1500, 300)
    frame.write_parquet(tmp_path / "sales.parquet", row_group_size=400)
    streamed = riata.fit(tmp_path / "sales.parquet", memory_limit="10KB")
    assert streamed.summary()["source"]["streamed"] and streamed.summary()["plain"]
    assert_same_model(streamed, riata.fit(tmp_path / "sales.parquet"))


def test_codes_that_are_too_many_to_stream_leave_the_plain_model(tmp_path, monkeypatch):
    monkeypatch.setattr("riata.workflow.training.memory._ALLOWED_AFTER_SEARCH", 0)
    sales(1500, 300).write_parquet(tmp_path / "sales.parquet", row_group_size=400)
    summary = riata.fit(tmp_path / "sales.parquet", memory_limit="10KB").summary()
    assert summary["plain"] is None and "raise --memory-limit" in summary["notes"][-1]
