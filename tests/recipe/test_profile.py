"""The survey, and what is planned from it."""

import pickle
from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixed_tables import mixed_table, recipe_for

from riata.errors import InputError
from riata.recipe.planning import Preparing, dropped_columns
from riata.recipe.profile import MAX_LEVELS, merge_surveys, survey
from riata.recipe.recipe import plan


def tree(surveys):
    half = len(surveys) // 2
    return merge_surveys(tree(surveys[:half]), tree(surveys[half:])) if half else surveys[0]


def dropped(columns, **choices):
    return dropped_columns(survey(pl.DataFrame(columns), None), Preparing(**choices))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 40), max_size=6), st.booleans())
def test_chunks_give_the_recipe_of_the_whole(cuts, weighted):
    frame = mixed_table(40).with_columns(
        id=pl.Series(np.arange(40.0)),
        sawtooth_id=pl.Series(np.arange(40.0) % 20),
        late=pl.Series([None] * 37 + ["a", "b", "a"]),
    )
    weights = np.arange(40.0) % 4 if weighted else None
    chunks = [
        survey(frame[start:stop], weights[start:stop] if weighted else None)
        for start, stop in pairwise([0, *sorted(cuts), 40])
    ]
    merged, whole = tree(pickle.loads(pickle.dumps(chunks))), survey(frame, weights)
    for ours, theirs in zip(merged.quantities, whole.quantities, strict=True):
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-13)
    recipe, reference = plan(merged, Preparing()), plan(whole, Preparing())
    assert recipe.dropped == {"id": "row identifier"}
    assert recipe.names == reference.names
    new = mixed_table(10, seed=1, cities=["Brest"]).hstack(frame[:10, -3:])
    np.testing.assert_allclose(recipe.matrix(new), reference.matrix(new), rtol=1e-13)


def test_means_are_accurate_at_a_large_offset_and_over_many_slices():
    rng = np.random.default_rng(0)
    block, weights = 1e12 + rng.normal(size=(3000, 300)), rng.integers(0, 5, 3000)
    block[:, 1] = np.arange(3000)
    block[-1, 2:] = np.nan
    facts = survey(pl.DataFrame(block, nan_to_null=True), weights.astype(float)).quantities
    exact = sum(Fraction(x) * int(w) for x, w in zip(block[:, 0], weights, strict=True))
    assert abs(facts.mean[0] - float(exact / int(weights.sum()))) <= 2 * np.spacing(1e12)
    np.testing.assert_array_equal(facts.low, np.nanmin(block, axis=0))
    np.testing.assert_array_equal(facts.missing, np.isnan(block).sum(axis=0))
    assert np.flatnonzero(facts.whole).tolist() == np.flatnonzero(facts.rising).tolist() == [1]
    assert facts.unit_steps[1] == 2999


@pytest.mark.parametrize(
    "name", ["Id", "PassengerId", "user_id", "customerid", "Unnamed: 0", "No.", "#", "Row", "index"]
)
def test_a_counter_named_like_an_id_is_dropped_unless_asked_for(name):
    columns = {name: [1461.0, 1462, 1465, 1466, 1470]}
    assert dropped(columns) == {name: "row identifier"}
    assert dropped(columns, insisted={name}) == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", [1, 2, 3, 4]),
        ("year", [2001, 2002, 2003, 2004]),
        ("week_number", [1, 2, 3, 4]),
        ("paid", [10, 25, 70, 90]),
        ("id", [4, 1, 9, 3]),
        ("id", [1.5, 2.5, 3.5, 4.5]),
        ("c1", [2001, 2002, 2003, 2004]),
        ("c1", [2, 4, 6, 8]),
    ],
)
def test_other_numbers_are_features(name, values):
    assert dropped({name: np.array(values, float)}, unnamed={"c1"}) == {}


def test_reasons():
    columns = {
        "c1": [0.0, 1, 3, 4],
        "title": ["a", "b", None, "d"],
        "no numbers": pl.Series([None] * 4, dtype=pl.Float64),
        "no text": pl.Series([None] * 4, dtype=pl.String),
        "same": [0.1] * 4,
        "same text": ["a"] * 4,
        "ticked": [1.0, None, 1.0, None],
        "noted": ["x", None, "x", None],
    }
    reasons = {
        "c1": "row identifier",
        "title": "all-unique text",
        "no numbers": "empty",
        "no text": "empty",
        "same": "constant",
        "same text": "constant",
    }
    assert dropped(columns, unnamed={"c1"}) == reasons
    incomplete = {"ticked": "constant", "noted": "constant"}
    assert dropped(columns, unnamed={"c1"}, missing="drop") == reasons | incomplete
    recipe = recipe_for(pl.DataFrame(columns), unnamed={"c1"})
    assert recipe.names == ("ticked missing", "noted missing")
    assert recipe.matrix(pl.DataFrame(columns)).tolist() == [[0, 0], [1, 1], [0, 0], [1, 1]]


def test_unique_text_is_recognised_in_bounded_memory():
    frame = pl.select(key=pl.int_range(3 * MAX_LEVELS).cast(pl.String))
    merged = reduce(merge_surveys, (survey(chunk, None) for chunk in frame.iter_slices(40_000)))
    labels = merged.levels["key", None].labels
    assert len(labels) == MAX_LEVELS + 2
    assert labels == survey(frame, None).levels["key", None].labels
    assert dropped_columns(merged, Preparing()) == {"key": "all-unique text"}
    with pytest.raises(InputError, match="'key' has more than 50,000"):
        plan(merge_surveys(merged, merged), Preparing())


@pytest.mark.parametrize(
    ("scale", "width", "degree", "message"),
    [(1, 100, 5, "would add 96,560,545"), (1, 1, 99, "from 1 to 20"), (1e90, 1, 2, "too large")],
)
def test_degrees_past_the_limits_are_refused(scale, width, degree, message):
    frame = pl.DataFrame(scale * np.random.default_rng(0).normal(size=(3, width)))
    with pytest.raises(InputError, match=message):
        recipe_for(frame, degree=degree)


def test_too_many_levels_in_all_are_refused():
    labels = (pl.int_range(80_000) % 40_000).cast(pl.String)
    with pytest.raises(InputError, match="120,000 levels in all"):
        recipe_for(pl.select(a=labels, b=labels, c=labels))
