"""The words of a text column, and texts that are not worth a column for each label."""

import json

import numpy as np
import polars as pl
import pytest
from mixed_tables import listings, recipe_for

from riata.recipe.columns import Columns
from riata.recipe.recipe import Recipe
from riata.recipe.terms.words import Words


def test_the_vocabulary_is_the_common_words_whatever_the_order_of_the_rows():
    titles = ["Cosy LOFT, cosy!", "flat: cosy-ÉTÉ", "été flat"] * 5 + ["rare one", None] * 3
    frame = pl.DataFrame({"title": [title and f"the {title}" for title in titles]})
    for rows in (frame, frame.reverse()):
        assert Words.common_in(rows, "title").vocabulary == ("cosy", "flat", "été", "loft")
    assert Words.common_in(frame, "title", most=1).column_names() == ["title has cosy"]
    assert Words.common_in(frame[:4], "title") is None


def test_cells_are_those_of_a_plain_search_in_a_batch_alone_and_once_saved():
    frame = listings(700)
    term = Words.common_in(frame, "title")
    recipe = recipe_for(frame).with_terms([term])
    assert recipe.dropped == {} and recipe.inputs == ("area", "title")
    spaced = ["".join(c if c.isalnum() else " " for c in t or "").lower() for t in frame["title"]]
    expected = [[word in text.split() for word in term.vocabulary] for text in spaced]
    loaded = Recipe.from_json(json.loads(json.dumps(recipe.to_json())))
    np.testing.assert_array_equal(loaded.matrix(frame)[:, 1:], expected)
    np.testing.assert_array_equal(term.sparse_design(Columns(frame)).toarray(), expected)

    coefs = np.random.default_rng(0).normal(size=len(recipe.names))
    model = recipe.weighted(coefs, 2.0)
    batch = model.predict(frame)
    np.testing.assert_allclose(batch, recipe.matrix(frame) @ coefs + 2)
    rows = (Columns({k: [v] for k, v in row.items()}) for row in frame.iter_rows(named=True))
    assert [model.predict(row)[0] for row in rows] == batch.tolist()


def test_a_name_with_a_few_repeats_is_left_out_unless_asked_for():
    frame = pl.DataFrame({"name": [f"n{i % 500}" for i in range(580)], "x": np.arange(580.0) ** 2})
    assert recipe_for(frame).dropped == {"name": "nearly unique text"}
    assert len(recipe_for(frame, insisted=frozenset({"name"})).names) == 501


def test_a_comment_keeps_only_its_common_labels():
    comments = [f"remark {i}" for i in range(200)] + ["ok"] * 150 + [None] * 50
    recipe = recipe_for(pl.DataFrame({"comment": comments}))
    assert recipe.names == ("comment=ok", "comment missing")
    new = pl.DataFrame({"comment": ["remark 3", "new", "ok", None]})
    assert Recipe.from_json(recipe.to_json()).matrix(new).tolist() == [
        [0, 0],
        [0, 0],
        [1, 0],
        [0, 1],
    ]
    assert recipe.novelties(new).notes() == []


@pytest.mark.parametrize("labels", [np.arange(900) // 2, np.random.default_rng(0).zipf(1.7, 5000)])
def test_labels_that_recur_keep_every_level(labels):
    recipe = recipe_for(pl.DataFrame({"key": labels}).cast(pl.String))
    assert len(recipe.names) == len(set(labels))
