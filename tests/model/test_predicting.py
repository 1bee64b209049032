import csv
import sqlite3

import duckdb
import numpy as np
import polars as pl
import pytest
from houses import linear_data, numeric_table, plain_houses, slopes

import riata
from riata.model.csv_predictions import predict_file
from riata.options.catalogue import Options

NEW = plain_houses(40, seed=5).drop("price")


@pytest.fixture(scope="module")
def model():
    return riata.fit(plain_houses(600))


def test_predictions_are_the_reported_weights_applied():
    X, y = linear_data()
    model = riata.fit(numeric_table(X, y))
    expected = model.intercept + X @ slopes(model)
    assert model.predict(X) == pytest.approx(expected)
    assert np.mean((y - expected) ** 2) == pytest.approx(model.summary()["train"]["mse"])


def test_columns_are_matched_by_name(model):
    shuffled = NEW.select(NEW.columns[::-1]).rename({"area": " AREA"}).with_columns(extra=1)
    assert np.array_equal(model.predict(shuffled), model.predict(NEW))


def test_an_absent_column_is_named(model):
    with pytest.raises(riata.InputError, match=r"lacks the column 'rooms'.*Did you mean 'room'"):
        model.predict(NEW.rename({"rooms": "room"}))


@pytest.mark.parametrize("options", [{}, {"missing": "knn"}, {"model": "knn"}, {"model": "tree"}])
def test_a_row_alone_in_a_file_predicts_as_in_a_batch(tmp_path, options):
    model, alone = riata.fit(plain_houses(), folds=2, **options), []
    for row in NEW.head(12).iter_slices(1):
        row.write_csv(tmp_path / "row.csv")
        alone += model.predict(tmp_path / "row.csv").tolist()
    assert alone == model.predict(NEW)[:12].tolist()


def test_files_and_frames_agree(model, tmp_path):
    NEW.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    NEW.write_parquet(tmp_path / "t.parquet")
    for rows in (tmp_path / "t.csv", tmp_path / "t.parquet", NEW.to_pandas(), NEW.lazy()):
        assert np.array_equal(model.predict(rows), model.predict(NEW))


def test_a_table_without_rows_is_refused(model):
    with pytest.raises(riata.InputError, match="no rows"):
        model.predict(NEW.head(0))


def test_novelties_are_predicted_and_counted(model):
    odd = (
        plain_houses(600, gaps=0)
        .head(3)
        .with_columns(
            city=pl.Series(["Oslo", "Lyon", "Bern"]), rooms=pl.Series([2.0, None, 90.0]), area=80.0
        )
    )
    assert np.isfinite(model.predict(odd)).all()
    unseen, missing, outside = model.novelties(odd)
    assert unseen.startswith("2 rows") and "'city' (2)" in unseen
    assert "missing value" in missing and "'rooms' (1)" in missing
    assert "outside the training range" in outside and "'rooms' (1)" in outside


def test_a_log_target_is_capped_and_the_capped_rows_counted():
    x = np.arange(1.0, 31)
    model = riata.fit(numeric_table(x[:, None], np.exp(x / 10)), model="ols", log_target=True)
    new = pl.DataFrame({"x0": [10.0, 500.0]})
    assert model.predict(new) == pytest.approx(np.exp([1.0, 3.0]))
    assert model.novelties(new)[-1].startswith("1 prediction was capped")


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_fresh_rows_with_skewed_noise(level):
    X, y = linear_data(26_000, noise=0.0)
    y += np.random.default_rng(1).exponential(2, len(y))
    _, lower, upper = riata.fit(numeric_table(X[:6000], y[:6000])).intervals(X[6000:], level)
    covered = np.mean((lower <= y[6000:]) & (y[6000:] <= upper))
    assert covered == pytest.approx(level, abs=3 * (level * (1 - level) / 4600) ** 0.5)


def test_intervals_from_few_rows_cover_on_average():
    covered = []
    for seed in range(40):
        X, y = linear_data(540, 15, seed, noise=3.0)
        model = riata.fit(numeric_table(X[:40], y[:40]), model="lasso")
        _, lower, upper = model.intervals(X[40:], 0.8)
        covered.append(np.mean((lower <= y[40:]) & (y[40:] <= upper)))
    assert 0.78 < np.mean(covered) < 0.86


def test_intervals_that_the_errors_cannot_support_are_refused():
    table = numeric_table(*linear_data(19))
    with pytest.raises(riata.InputError, match=r"up to 0\.95"):
        riata.fit(table).intervals(table, 0.99)
    with pytest.raises(riata.InputError, match="folds=0"):
        riata.fit(table, alpha=1, folds=0).intervals(table)


@pytest.mark.parametrize("limit", [None, 2000])
def test_kept_cells_are_copied_but_never_as_formulas(model, tmp_path, limit):
    tags = ["=1+1", "007", "-5", "@x", 'it\'s, "so"', "<script>", "+SUM(A1)", "1.50"] * 5
    NEW.with_columns(tag=pl.Series(tags)).write_csv(tmp_path / "t.csv")
    given = {"keep": ["tag"], "interval": 0.9, "options": Options(memory_limit=limit)}
    predict_file(model, tmp_path / "t.csv", output=tmp_path / "out.csv", **given)
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["tag", "prediction", "lower", "upper"]
    guarded = {"=1+1", "@x", "+SUM(A1)"}
    assert [row[0] for row in rows] == ["'" * (tag in guarded) + tag for tag in tags]
    assert np.array_equal(np.array([row[1:] for row in rows], float).T, model.intervals(NEW))


@pytest.mark.parametrize("options", [{}, {"model": "ols", "degree": 2, "log_target": True}])
def test_the_exported_query_predicts_as_the_model_does(tmp_path, options):
    riata.fit(plain_houses(300), output=tmp_path / "m.json", **options)
    model = riata.load(tmp_path / "m.json")
    new = NEW.with_columns(pl.col("city").replace("Pau", "it's new"))
    with duckdb.connect() as duck:
        duck.register("new rows", new.to_pandas())
        by_duckdb = duck.sql(model.to_sql("new rows")).fetchnumpy()["prediction"]
    lite = sqlite3.connect(":memory:")
    new.with_columns(pl.col("sold").cast(str)).to_pandas().to_sql("data", lite, index=False)
    by_sqlite = [row[-1] for row in lite.execute(model.to_sql())]
    lite.close()
    assert by_duckdb == pytest.approx(model.predict(new), rel=1e-10)
    assert by_sqlite == pytest.approx(model.predict(new), rel=1e-10)


@pytest.mark.parametrize("option", ["model", "missing"])
def test_what_sql_cannot_express_is_refused_by_name(option):
    with pytest.raises(riata.InputError, match=f"{option}='knn'"):
        riata.fit(plain_houses(), folds=2, **{option: "knn"}).to_sql()
