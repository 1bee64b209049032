import sqlite3
from contextlib import closing
from datetime import datetime

import duckdb
import numpy as np
import polars as pl
import pytest
from mixed_tables import mixed_table, recipe_for

from riata.errors import InputError
from riata.report.sql import linear_sql

TYPES = {
    pl.Float64: "DOUBLE",
    pl.Int64: "INTEGER",
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "TIMESTAMP",
    pl.Date: "DATE",
    pl.String: "VARCHAR",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=[sqlite3, duckdb], ids=["sqlite", "duckdb"])
def run(request):
    def predictions(sql, frame, table="data"):
        columns = ", ".join(f"{quoted(n)} {TYPES[type(t)]}" for n, t in frame.schema.items())
        rows = ", ".join([f"({', '.join('?' * frame.width)})"] * frame.height)
        cells = [str(c) if hasattr(c, "year") else c for row in frame.rows() for c in row]
        with closing(request.param.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE {quoted(table)} ({columns})")
            database.execute(f"INSERT INTO {quoted(table)} VALUES {rows}", cells)
            cursor = database.execute(sql)
            assert [entry[0] for entry in cursor.description] == [*frame.columns, "prediction"]
            return np.array([row[-1] for row in cursor.fetchall()], float)

    return predictions


def check(run, recipe, frame, stored=None, table="data"):
    coefs = np.random.default_rng(1).normal(size=len(recipe.names))
    sql = linear_sql(recipe, -2.5, coefs, table=table)
    got = run(sql, frame if stored is None else stored, table)
    np.testing.assert_allclose(got, recipe.matrix(frame) @ coefs - 2.5, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(
    "choices",
    [{}, {"missing": "median", "degree": 3}, {"drop_first_level": True, "gaps": 0}],
    ids=str,
)
def test_new_rows_get_the_models_predictions(run, choices):
    choices = dict(choices)
    recipe = recipe_for(mixed_table(40, gaps=choices.pop("gaps", 0.2), days=200), **choices)
    check(run, recipe, mixed_table(60, seed=5, cities=("Lyon", "Pau", "Brest")))


def test_calendar_arithmetic_holds_across_leap_years_and_centuries(run):
    days = [
        datetime(year, month, day)
        for year in (1899, 1900, 1969, 2000, 2024, 2100)
        for month, day in [(2, 28), (12, 31), *((month, 1) for month in range(1, 13))]
    ]
    frame = pl.DataFrame({"d": [*days, datetime(2000, 2, 29)]})
    check(run, recipe_for(frame), frame, frame.cast(pl.Date))
    timed = frame.select(pl.col("d") + pl.duration(hours=7, seconds=59, microseconds=250_000))
    check(run, recipe_for(timed), timed)


def test_integer_columns_neither_overflow_nor_truncate(run):
    stored = pl.DataFrame({"n": [2_000_000_000, 3, None, 4], "zip": [7, 8, 7, 9]})
    frame = stored.cast({"n": pl.Float64, "zip": pl.String})
    check(run, recipe_for(frame, degree=3), frame, stored)
    check(run, recipe_for(frame), frame, stored.cast(pl.Float64))


def test_a_table_imported_as_text(run):
    stored = pl.DataFrame(
        {"x": ["1.5", "", "4", "2"], "b": ["Yes", "no", "", "T"], "c": [" a ", "b", "", "a"]}
    )
    frame = pl.DataFrame(
        {"x": [1.5, None, 4, 2], "b": [True, False, None, True], "c": ["a", "b", None, "a"]}
    )
    check(run, recipe_for(frame), frame, stored)


def test_a_value_in_another_spelling_gives_null(run):
    frame = pl.DataFrame({"d": [datetime(2020, 1, 2), datetime(2020, 3, 4)], "b": [True, False]})
    recipe = recipe_for(frame.with_columns(x=pl.Series([1.0, 2.0])))
    rows = [("02/01/2020", "true", "1"), ("2020-01-02", "oui", "1"), ("2020-01-02", "1", "1,200")]
    stored = pl.DataFrame(rows, ["d", "b", "x"], orient="row")
    sql = linear_sql(recipe, 0.0, np.ones(len(recipe.names)), table="data")
    assert np.isnan(run(sql, stored)).all()


def test_names_and_labels_stay_text(run):
    texts = ["it's", '"q"', "<script>", "--x", "two\nlines", "a\\", "?", "$1", "/* é", "t"]
    frame = pl.DataFrame(
        {name: np.arange(20.0) ** (j % 3 + 1) for j, name in enumerate(texts)} | {"'": texts * 2}
    )
    check(run, recipe_for(frame), frame, table='my "table"; --')


def test_thousands_of_terms_and_levels(run):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(2600, 45))).with_columns(
        code=pl.Series([f"k{i % 2500}" for i in range(2600)])
    )
    recipe = recipe_for(frame, degree=2)
    assert len(recipe.terms) > 1000
    check(run, recipe, frame.tail(5))


def test_a_log_target_is_capped_then_undone(run):
    frame = pl.DataFrame({"x": [-50.0, 0.0, 1.0, 900.0]})
    sql = linear_sql(recipe_for(frame), 0.5, np.ones(1), table="data", log_cap=(-1.0, 2.0))
    np.testing.assert_allclose(run(sql, frame), np.exp([-1, 0.5, 1.5, 2]))


def test_the_deepest_expression_fits_the_parsers(run):
    frame = mixed_table(30).hstack(pl.DataFrame(np.random.default_rng(0).normal(size=(30, 30))))
    recipe = recipe_for(frame)
    coefs = np.full(len(recipe.names), 1e-4)
    sql = linear_sql(recipe, 0.0, coefs, table="data", log_cap=(1.85, 1.9))
    expected = np.exp((recipe.matrix(frame) @ coefs).clip(1.85, 1.9))
    np.testing.assert_allclose(run(sql, frame), expected, rtol=1e-12)


def test_only_columns_with_a_coefficient_are_needed(run):
    frame = mixed_table(10)
    recipe = recipe_for(frame)
    coefs = 2.0 * (np.array(recipe.names) == "rooms")
    sql = linear_sql(recipe, 1.0, coefs, table="data")
    np.testing.assert_array_equal(run(sql, frame[["rooms"]]), 1 + 2 * frame["rooms"])
    with pytest.raises((sqlite3.Error, duckdb.Error), match="rooms"):
        run(sql, frame[["area"]])


@pytest.mark.parametrize(
    ("columns", "choices", "message"),
    [
        ({"x": [1.0, None, 3.0]}, {"missing": "knn"}, "--missing knn"),
        ({"x": [1.0, 3.0], "X": [2.0, 1.0]}, {}, "'x' and 'X'"),
        ({"c": ["a\0", "b", "b"]}, {}, "cannot express"),
    ],
)
def test_refuses_what_it_cannot_express(columns, choices, message):
    recipe = recipe_for(pl.DataFrame(columns), **choices)
    with pytest.raises(InputError, match=message):
        linear_sql(recipe, 0.0, np.ones(len(recipe.names)), table="data")
