"""The query predicts as the model does, on every database that is tested."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
import sqlglot
from mixed_tables import listings, mixed_table, recipe_for

from riata.errors import InputError
from riata.model.predictor import Linear, Predictor
from riata.reading.types.column_format import ColumnFormat
from riata.recipe.profile import survey
from riata.recipe.target_scale import Logarithm, Logit, LogLink, TargetScale
from riata.recipe.terms.words import Words
from riata.sql.dialect import NAMES
from riata.sql.query import linear_query

IDENTITY = TargetScale()


def query(recipe, frame, coefs, intercept=0.0, scale=IDENTITY, **options):
    formats = {name: ColumnFormat(kind) for name, kind in survey(frame).kinds.items()}
    predictor = Predictor(recipe, Linear(intercept, coefs), scale)
    return linear_query(predictor, formats, {}, **options).text


def check(database, recipe, frame, stored=None, table="data"):
    coefs = np.random.default_rng(1).normal(size=len(recipe.names))
    sql = query(recipe, frame, coefs, -2.5, table=table, dialect=database.dialect)
    got = database.predictions(sql, frame if stored is None else stored, table)
    np.testing.assert_allclose(got, recipe.matrix(frame) @ coefs - 2.5, rtol=1e-11, atol=1e-10)


@pytest.mark.parametrize(
    "choices",
    [{}, {"missing": "median", "degree": 3}, {"drop_first_level": True, "gaps": 0}],
    ids=str,
)
def test_new_rows_get_the_models_predictions(database, choices):
    choices = dict(choices)
    recipe = recipe_for(mixed_table(40, gaps=choices.pop("gaps", 0.2), days=200), **choices)
    check(database, recipe, mixed_table(60, seed=5, cities=("Lyon", "Pau", "Brest")))


def test_calendar_arithmetic_holds_across_leap_years_and_centuries(database):
    days = [
        datetime(year, month, day)
        for year in (1899, 1900, 1969, 2000, 2024, 2100)
        for month, day in [(2, 28), (12, 31), *((month, 1) for month in range(1, 13))]
    ]
    frame = pl.DataFrame({"d": [*days, datetime(2000, 2, 29)]})
    check(database, recipe_for(frame), frame, frame.cast(pl.Date))
    timed = frame.select(pl.col("d") + pl.duration(hours=7, seconds=59, microseconds=250_000))
    check(database, recipe_for(timed), timed)


def test_thousands_of_labels_are_found_by_their_characters(database):
    endings = ("", " b", "-b", "é", "'s")
    labels = [f"{'ÉM'[n % 7 > 0]} {n}{ending}" for n in range(400) for ending in endings]
    new = pl.DataFrame({"model": [*labels[::7], "M", "M 1x", "é", None]})
    recipe = recipe_for(pl.DataFrame({"model": labels * 3}))
    assert "SUBSTR" in query(recipe, new, np.arange(len(recipe.names)))
    check(database, recipe, new)


def test_integer_columns_neither_overflow_nor_truncate(database):
    stored = pl.DataFrame({"n": [2_000_000_000, 3, None, 4], "zip": [7, 8, 7, 9]})
    frame = stored.cast({"n": pl.Float64, "zip": pl.String})
    check(database, recipe_for(frame, degree=3), frame, stored)
    check(database, recipe_for(frame), frame, stored.cast(pl.Float64))


def test_a_table_imported_as_text(database):
    stored = pl.DataFrame(
        {"x": ["1.5", "", "4", "2"], "b": ["Yes", "no", "", "T"], "c": [" a ", "b", "", "a"]}
    )
    frame = pl.DataFrame(
        {"x": [1.5, None, 4, 2], "b": [True, False, None, True], "c": ["a", "b", None, "a"]}
    )
    check(database, recipe_for(frame), frame, stored)


def test_a_value_in_another_spelling_gives_null(database):
    frame = pl.DataFrame({"d": [datetime(2020, 1, 2), datetime(2020, 3, 4)], "x": [1.0, 2.0]})
    recipe = recipe_for(frame)
    rows = [("02/01/2020", "1"), ("20x0-01-02", "1")]
    rows += [("2020-01-02", cell) for cell in ("1,200", "1-2", "1.2.3", "1e", "e1", "3 kg")]
    stored = pl.DataFrame(rows, ["d", "x"], orient="row")
    sql = query(recipe, frame, np.ones(len(recipe.names)), dialect=database.dialect)
    assert np.isnan(database.predictions(sql, stored)).all()


def test_nan_and_placeholders_are_missing(database):
    frame = pl.DataFrame({"x": [1.0, None, None, None, 4e-7], "y": [None, 0.1, 2, 3, 1 / 3]})
    stored = frame.with_columns(
        pl.col("y").fill_null(np.nan), x=pl.Series(["1", "-", ".", "#DIV/0!", "4E-7"])
    )
    check(database, recipe_for(frame), frame, stored)


def test_words_are_found_as_the_model_finds_them(database):
    frame = listings(120)
    recipe = recipe_for(frame).with_terms([Words.common_in(frame, "title")])
    odd = ["ÉTÉ\t" + "Москва".swapcase(), "sea^view`old", "n/a", "seaview 12br", ""]
    new = pl.DataFrame({"area": 1.0, "title": pl.Series(odd)})
    stored = pl.concat([frame, new])
    check(database, recipe, stored.with_columns(pl.col("title").replace("n/a", None)), stored)


def test_names_and_labels_stay_text(database):
    texts = ["it's", '"q"', "<script>", "--x", "two\nlines", "a\\", "?", "$1", "/* é", "t"]
    frame = pl.DataFrame(
        {name: np.arange(20.0) ** (j % 3 + 1) for j, name in enumerate(texts)} | {"'": texts * 2}
    )
    check(database, recipe_for(frame), frame, table='my "table"; --')


def test_thousands_of_terms_and_levels(database):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(2600, 45))).with_columns(
        code=pl.Series([f"k{i % 2500}" for i in range(2600)])
    )
    recipe = recipe_for(frame, degree=2)
    assert len(recipe.terms) > 1000
    check(database, recipe, frame.tail(5))


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        (Logarithm(bounds=(-1.0, 2.0), correction=1.25), 1.25 * np.exp([-1, 0.5, 1.5, 2])),
        (Logit(), 1 / (1 + np.exp([700, -0.5, -1.5, -700]))),
        (LogLink(exposure="years"), np.exp([-700, 0.5, 1.5, 700]) * [1, 0, 2.5, 1]),
    ],
    ids=lambda each: getattr(each, "kind", ""),
)
def test_the_scale_is_undone_without_overflow(database, scale, expected):
    frame = pl.DataFrame({"x": [-5000.0, 0.0, 1.0, 9000.0], "years": [1.0, 0, 2.5, 1]})
    sql = query(recipe_for(frame[["x"]]), frame, np.ones(1), 0.5, scale, dialect=database.dialect)
    np.testing.assert_allclose(database.predictions(sql, frame), expected)


def test_the_deepest_expression_fits_the_parsers(database):
    frame = mixed_table(30).hstack(pl.DataFrame(np.random.default_rng(0).normal(size=(30, 30))))
    recipe = recipe_for(frame)
    coefs = np.full(len(recipe.names), 1e-4)
    sql = query(recipe, frame, coefs, 0.0, Logarithm(bounds=(1.85, 1.9)), dialect=database.dialect)
    expected = np.exp((recipe.matrix(frame) @ coefs).clip(1.85, 1.9))
    np.testing.assert_allclose(database.predictions(sql, frame), expected, rtol=1e-12)


def test_only_columns_with_a_coefficient_are_needed(database):
    frame = mixed_table(10)
    recipe = recipe_for(frame)
    coefs = 2.0 * (np.array(recipe.names) == "rooms")
    sql = query(recipe, frame, coefs, 1.0, dialect=database.dialect)
    np.testing.assert_array_equal(
        database.predictions(sql, frame[["rooms"]]), 1 + 2 * frame["rooms"]
    )
    with pytest.raises(database.error, match="rooms"):
        database.predictions(sql, frame[["area"]])


def test_a_table_in_a_schema(database):
    frame = mixed_table(10)[["area"]]
    check(database, recipe_for(frame), frame, table=f"{database.schema}.data")
    assert query(recipe_for(frame), frame, np.ones(1 + 1), table='a."b.c"').endswith(
        '"a"."b.c" AS t'
    )


@pytest.mark.parametrize("dialect", ["bigquery", "mysql", "oracle", "snowflake", "spark", "trino"])
def test_other_dialects_are_written_in_their_own_grammar(dialect):
    frame = mixed_table(30)
    recipe = recipe_for(frame)
    sql = query(recipe, frame, np.ones(len(recipe.names)), dialect=dialect)
    assert dialect in NAMES and "GLOB" not in sql
    assert sqlglot.parse_one(sql, read=dialect).named_selects[-1] == "prediction"


@pytest.mark.parametrize(
    ("columns", "choices", "options", "message"),
    [
        ({"x": [1.0, None, 3.0]}, {"missing": "knn"}, {}, "--missing knn"),
        ({"x": [1.0, 3.0], "X": [2.0, 1.0]}, {}, {}, "'x' and 'X'"),
        ({"c": ["a\0", "b", "b"]}, {"drop_first_level": True}, {}, "cannot express"),
        ({"x": [1.0, 3.0]}, {}, {"dialect": "postgress"}, "Did you mean 'postgres'"),
        ({"x": [1.0, 3.0]}, {}, {"table": "sales."}, "cannot express"),
    ],
)
def test_refuses_what_it_cannot_express(columns, choices, options, message):
    frame = pl.DataFrame(columns)
    recipe = recipe_for(frame, **choices)
    with pytest.raises(InputError, match=message):
        query(recipe, frame, np.ones(len(recipe.names)), **options)
