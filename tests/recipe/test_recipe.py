"""The design matrix, and replaying it on new rows."""

import copy
import json
import pickle
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from mixed_tables import mixed_table, recipe_for

from riata.recipe.columns import Columns
from riata.recipe.levels import LevelIndex
from riata.recipe.novelties import Novelties
from riata.recipe.recipe import Recipe

SMALL = pl.DataFrame(
    {
        "area": [10.0, None, 30.0, 50.0],
        "city": ["Pau", "Lyon", None, "Pau"],
        "lift": [True, False, True, True],
        "sold": [datetime(1970, 1, 2), datetime(1970, 3, 2), None, datetime(1970, 1, 5)],
        "side": ["s", "n", "s", "s"],
    }
)


def columns_of(recipe, frame, **options):
    return dict(zip(recipe.names, recipe.matrix(frame, **options).T.tolist(), strict=True))


def test_every_kind_of_column():
    recipe = recipe_for(SMALL, np.array([1.0, 1, 1, 2]))
    expected = {
        "area": [10, 35, 30, 50],
        "area missing": [0, 1, 0, 0],
        "city=Lyon": [0, 1, 0, 0],
        "city=Pau": [1, 0, 0, 1],
        "city missing": [0, 0, 1, 0],
        "lift": [1, 0, 1, 1],
        "sold trend": [1, 60, 17.25, 4],
        "sold missing": [0, 0, 1, 0],
        "sold month=3": [0, 1, 0, 0],
        "sold weekday=Fri": [1, 0, 0, 0],
        "side=s": [1, 0, 1, 1],
    }
    assert list(columns_of(recipe, SMALL).items()) == list(expected.items())
    assert np.flatnonzero(~recipe.indicator).tolist() == [0, 6]
    assert np.flatnonzero(recipe.signed).tolist() == [0, 5]
    assert recipe.sources[6:10] == (("sold",),) * 4
    assert recipe.inputs == tuple(recipe.treatments()) == tuple(SMALL.columns)
    assert recipe.treatments()["sold"].startswith("date: trend, month, weekday;")


def test_dropping_first_levels_leaves_full_rank_beside_an_intercept():
    frame = mixed_table(400)
    matrix = recipe_for(frame, drop_first_level=True).matrix(frame)
    assert np.linalg.matrix_rank(matrix - matrix.mean(axis=0)) == matrix.shape[1]


def test_products_are_of_the_filled_numbers():
    frame = pl.DataFrame({"a": [1.0, None, 5], "b": [0.0, 1, 1], "c": [True, False, True]})
    recipe = recipe_for(frame, degree=3)
    assert list(columns_of(recipe, frame).items())[4:] == [
        ("a^2", [1, 9, 25]),
        ("a*b", [0, 3, 5]),
        ("a^3", [1, 27, 125]),
        ("a^2*b", [0, 9, 25]),
    ]
    assert recipe.sources[-1] == ("a", "b")


def test_any_name_is_taken_literally_and_keeps_its_column():
    frame = pl.DataFrame({"a": ["a", "b", "b"], "a=b": [1.0, 2, 7], "a=b (2)": [3.0, 1, 2]})
    assert recipe_for(frame).names == ("a=b (3)", "a=b", "a=b (2)")
    renamed = SMALL.rename(dict(zip(SMALL.columns, ["*", "^c$", "^l$", "^s$", ""], strict=True)))
    recipe = recipe_for(renamed)
    np.testing.assert_array_equal(recipe.matrix(renamed), recipe_for(SMALL).matrix(SMALL))
    assert recipe.novelties(renamed).notes() == []


@pytest.mark.parametrize("drop_first_level", [False, True])
@pytest.mark.parametrize("labels", ["aaab", "aabc"])
def test_an_unfamiliar_label_gets_the_average_prediction(labels, drop_first_level):
    frame, weights = pl.DataFrame({"c": list(labels)}), np.array([1.0, 2, 3, 4])
    recipe = recipe_for(frame, weights, drop_first_level=drop_first_level)
    coefs = np.arange(5.0, 5 + len(recipe.names))
    average = np.average(recipe.matrix(frame) @ coefs, weights=weights)
    new = pl.DataFrame({"c": ["z", None]})
    np.testing.assert_allclose(recipe.matrix(new) @ coefs, average)
    np.testing.assert_allclose(recipe.weighted(coefs).predict(new), average)


def test_a_trend_goes_on_unless_the_recipe_holds_it():
    recipe = recipe_for(SMALL)
    new = SMALL[:1].with_columns(area=1e6, sold=datetime(1971, 1, 1))
    assert columns_of(recipe, new)["area"] == [1e6]
    assert columns_of(recipe, new)["sold trend"] == [365]
    terms = [replace(term, held=True) if term.tag == "trend" else term for term in recipe.terms]
    assert columns_of(replace(recipe, terms=tuple(terms)), new)["sold trend"] == [60]


@pytest.mark.parametrize("missing", ["mean", "median", "knn"])
def test_a_row_alone_predicts_as_in_a_batch(missing):
    recipe = recipe_for(mixed_table(), missing=missing, degree=2)
    new = mixed_table(25, seed=1, gaps=0.3, cities=("Pau", "Brest"), days=2000)
    coefs = np.random.default_rng(0).normal(size=len(recipe.names))
    batch = recipe.weighted(coefs, 3.0).predict(new[new.columns[::-1]].with_columns(extra=1))
    np.testing.assert_allclose(batch, recipe.matrix(new) @ coefs + 3, rtol=1e-11)
    alone = [recipe.weighted(coefs, 3.0).predict(row)[0] for row in new.iter_slices(1)]
    assert batch.tolist() == alone
    assert recipe.matrix(new[:0]).shape == (0, len(coefs))


def test_the_frame_is_never_written_to():
    frame = pl.DataFrame({"x": [1.0, 2.0]})
    recipe_for(frame).matrix(frame)[:] = 0
    assert frame["x"].to_list() == [1, 2]


def test_a_table_with_nothing_to_learn_from_has_no_columns():
    frame = pl.DataFrame({"same": [1.0, 1.0, 1.0]})
    recipe = recipe_for(frame, missing="knn")
    assert recipe.matrix(frame).shape == (3, 0)
    assert Recipe.from_json(recipe.to_json()).weighted(np.zeros(0), 2).predict(frame).sum() == 6


def test_thousands_of_levels_make_a_sparse_matrix():
    codes = np.arange(3000) % 1500
    plain = mixed_table(3000)
    frame = plain.clone().insert_column(0, pl.Series("code", [f"{code:04}" for code in codes]))
    recipe = recipe_for(frame, degree=2)
    matrix = recipe.matrix(frame)
    assert recipe.sparse and matrix.format == "csc"
    reference = np.hstack([np.eye(1500)[codes], recipe_for(plain, degree=2).matrix(plain)])
    np.testing.assert_array_equal(matrix.toarray(), reference)
    assert recipe.matrix(frame.with_columns(code=pl.lit("new")))[:, :1500].nnz == 0
    assert not recipe_for(frame[:1600].filter(pl.col("code") < "0900")).sparse


def test_novelties_are_counted_by_column_and_add_over_chunks():
    recipe = recipe_for(SMALL)
    new = SMALL.with_columns(
        area=pl.Series([9.0, None, 51, 50]),
        city=pl.Series(["Metz", None, "Metz", "Pau"]),
        lift=pl.Series([None, True, True, True]),
        side=pl.Series(["e", None, "s", "s"]),
    )
    found = recipe.novelties(new)
    assert found == sum((recipe.novelties(row) for row in new.iter_slices(1)), Novelties())
    assert found.rows == {"unseen": 2, "missing": 2, "outside": 2}
    assert [note.split(": ")[1] for note in found.notes()] == [
        "'city' (2), 'side' (1).",
        "'lift' (1), 'side' (1).",
        "'area' (2).",
    ]


@pytest.mark.parametrize("missing", ["mean", "median", "knn", "drop"])
def test_json_and_pickle_replay_exactly(missing):
    recipe = recipe_for(mixed_table().with_columns(one=1.0), missing=missing, degree=2)
    new = mixed_table(seed=1, cities=("Pau", "Brest"), days=2000)
    loaded = Recipe.from_json(json.loads(json.dumps(recipe.to_json(), allow_nan=False)))
    for replayed in (loaded, pickle.loads(pickle.dumps(recipe))):
        assert (replayed.names, replayed.dropped) == (recipe.names, {"one": "constant"})
        np.testing.assert_array_equal(replayed.matrix(new), recipe.matrix(new))


def places(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from places(node[key], (*path, key))


@pytest.mark.parametrize("damage", [float("nan"), 10**400, [[]], {"a": 1}], ids=type)
def test_damage_anywhere_in_the_json_is_a_value_error(damage):
    intact = recipe_for(SMALL, missing="knn", degree=2).to_json()
    for *parents, key in places(intact):
        node = damaged = copy.deepcopy(intact)
        for parent in parents:
            node = node[parent]
        node[key] = damage
        with pytest.raises(ValueError, match="in the recipe"):
            Recipe.from_json(damaged)


@pytest.mark.parametrize("levels", [("Lyon", "Pau", None), ("Lyon", "Pau")])
@pytest.mark.parametrize("labels", [["Pau", "Lyon"], ["Pau", None], ["LYON", "Nice", None, "Pau"]])
def test_many_labels_get_the_codes_that_each_gets_alone(levels, labels):
    index = LevelIndex("city", levels)
    assert index.codes(pl.Series(labels * 200)).tolist() == [*map(index.code, labels)] * 200


def test_typed_values_in_lists_give_the_matrix_of_their_frame():
    frame = mixed_table(30, gaps=0.3)
    recipe = recipe_for(frame, degree=2)
    listed = Columns(frame.to_dict(as_series=False))
    np.testing.assert_array_equal(recipe.matrix(listed), recipe.matrix(frame))
    assert recipe.novelties(listed) == recipe.novelties(frame)


def test_each_term_adds_what_its_own_columns_do():
    frame = mixed_table(30, gaps=0.3)
    recipe = recipe_for(frame, degree=2, missing="knn")
    matrix, coefs = recipe.matrix(frame), np.random.default_rng(0).normal(size=len(recipe.names))
    added = dict(recipe.weighted(coefs).contributions(frame))
    for place, (term, span) in enumerate(zip(recipe.terms, recipe.spans, strict=True)):
        np.testing.assert_allclose(added[place], matrix[:, span] @ coefs[span])
        own = term.sparse_design(recipe.columns(frame)).toarray()
        np.testing.assert_array_equal(own, matrix[:, span])
