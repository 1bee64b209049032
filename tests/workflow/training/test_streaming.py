"""A table read part by part gives the model that it gives in memory."""

import numpy as np
import polars as pl
import pytest
from houses import houses, linear_data, numeric_table
from memory import with_peak
from same_model import assert_same_model, write_parts

import riata
from riata.workflow.measuring import scoring_pass

TABLE = houses(1200)
SMALL = {"memory_limit": "100KB"}
PLAIN = {"drop": "w,street", "folds": 4}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_parts(TABLE, tmp_path_factory.mktemp("parts"), [1, 500, 503])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"drop": "street", "weight": "w", "scale": "max", "rule": "1se"},
        {"drop": "w", "group": "street", "test_size": 0.2, "model": "ridge"},
        {"time": "sold", "test_size": 0.1, "model": "ridge"},
        {"model": "ols", "shuffle": False, "log_target": True},
        {"missing": "drop", "degree": 2, "model": "ridge", "categorical": "rooms"},
        {"relax": True, "drop": "w,street,sold,city"},
        {"adaptive": True, "positive": True, "intercept": False, "l1_ratio": 0.5},
        {"solver": "gd", "model": "ridge", "alpha": 10, "unpenalized": "area"},
    ],
    ids=lambda options: ",".join(options),
)
def test_every_option_that_streams(files, options):
    streamed = riata.fit(files, **PLAIN | options | SMALL)
    assert streamed.summary()["source"]["streamed"]
    assert_same_model(streamed, riata.fit(files, **PLAIN | options))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("cuts", [[], [1199], [7, 7, 90, 91, 640, 1000]], ids=len)
def test_however_the_rows_are_split(tmp_path, cuts, suffix):
    files, model = write_parts(TABLE, tmp_path, cuts, suffix), riata.fit(TABLE, **PLAIN)
    assert_same_model(riata.fit(files, **PLAIN | SMALL), model)
    assert np.array_equal(model.predict(files, **SMALL), model.predict(TABLE))


def test_a_lasso_whose_weights_are_not_unique_still_streams_to_the_same_ones(files):
    options = {"model": "lasso", "features": "area,city,rooms", "categorical": "rooms"}
    options |= {"missing": "drop", "folds": 4}  # four cities, so their weights can shift together
    assert_same_model(riata.fit(files, **options | SMALL), riata.fit(files, **options))


def test_a_small_table_is_nested_when_streamed_too(tmp_path):
    files = write_parts(TABLE[:200], tmp_path, [50])
    streamed = riata.fit(files, memory_limit="8KB", model="ridge", **PLAIN)
    assert streamed.summary()["nested"] and streamed.summary()["source"]["streamed"]
    assert_same_model(streamed, riata.fit(TABLE[:200], model="ridge", **PLAIN))


def test_a_level_a_decimal_and_a_gap_first_met_in_the_last_file(tmp_path):
    rows = [f"{n % 7};{'ab'[n % 2]};{n % 11 + n % 7}" for n in range(900)]
    late = ["2,5;c;4,25", ";a;3", "1;c;9"]
    for name, lines in [("1.csv", rows), ("2.csv", late), ("all.txt", rows + late)]:
        (tmp_path / name).write_text("\n".join(["x;kind;y", *lines, ""]))
    streamed = riata.fit(str(tmp_path / "*.csv"), memory_limit="10KB", model="ridge")
    assert list(streamed.coefficients) == ["x", "x missing", "kind=a", "kind=b", "kind=c"]
    assert streamed.summary()["source"]["streamed"]
    assert_same_model(streamed, riata.fit(tmp_path / "all.txt", model="ridge"))


def test_a_large_offset_costs_no_digits(tmp_path):
    X, y = linear_data(2000)
    X[::9, 0] = np.nan
    X = X.round(2) * 100
    files = write_parts(numeric_table(X.round() + 1.7e9, y).fill_nan(None), tmp_path, [700])
    near_zero = riata.fit(numeric_table(X.round(), y).fill_nan(None), alpha=0.01)
    far = riata.fit(files, alpha=0.01, **SMALL)
    assert far.coefficients == pytest.approx(near_zero.coefficients, rel=1e-6)


def test_diagnostics_use_a_bounded_sample_and_say_so(files, monkeypatch):
    monkeypatch.setattr(scoring_pass, "SAMPLE_ROWS", 300)
    streamed, held = riata.fit(files, **PLAIN | SMALL), riata.fit(TABLE, **PLAIN)
    assert streamed.evidence.rows.numbers.tolist() == held.evidence.rows.numbers.tolist()
    assert any("sample of 300 rows" in note for note in streamed.summary()["notes"])


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring_pass, "SAMPLE_ROWS", 1000)
    peaks = []
    for rows in (40_000, 40_000, 400_000):  # the first run pays for imports
        numeric_table(*linear_data(rows)).write_parquet(tmp_path / "t.parquet", row_group_size=8000)
        _, peak = with_peak(riata.fit, tmp_path / "t.parquet", memory_limit="2MB", threads=1)
        peaks.append(peak)
    assert peaks[2] < peaks[1] + 400_000 * 4


@pytest.mark.parametrize(
    ("option", "value"),
    [("model", "knn"), ("model", "tree"), ("missing", "median"), ("degree", 2)],
)
def test_what_cannot_stream_is_refused(files, option, value):
    with pytest.raises(riata.InputError, match=f"{option}.*needs every row in memory"):
        riata.fit(files, **PLAIN | SMALL | {option: value})


def test_a_streamed_comparison_leaves_out_what_needs_the_rows(files):
    streamed, held = riata.compare(files, **PLAIN | SMALL), riata.compare(TABLE, **PLAIN)
    assert list(streamed.skipped) == ["knn", "tree"]
    for name, model in streamed.models.items():
        assert_same_model(model, held.models[name])


def test_dependent_columns_in_a_streamed_least_squares_fit_are_pointed_out(tmp_path):
    table = numeric_table(*linear_data(2000)).select(pl.col("x0").alias("again") * 2, pl.all())
    with pytest.warns(riata.ConvergenceWarning, match="dependent"):
        streamed = riata.fit(write_parts(table, tmp_path, [900]), model="ols", **SMALL)
    assert_same_model(streamed, riata.fit(table, model="ols"))
