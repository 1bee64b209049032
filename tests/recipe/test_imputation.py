"""Filling missing values, and learning the fills from training rows alone."""

import numpy as np
import polars as pl
import pytest
from mixed_tables import mixed_table, recipe_for

from riata.recipe.imputation import MAX_DONORS


def with_gaps(rows, seed=0):
    rng = np.random.default_rng(seed)
    block = rng.normal(size=(rows, 4)) * [1, 1e3, 1e-3, 5] + [0, 1e6, 0, 0]
    block[rng.random(block.shape) < 0.2] = np.nan
    return block


def as_frame(block):
    return pl.DataFrame(block, nan_to_null=True, orient="row")


def filled(recipe, block):
    return recipe.matrix(as_frame(block))[:, ~recipe.indicator]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("missing", "centre"), [("mean", np.nanmean), ("median", np.nanmedian)])
def test_each_fold_fills_from_its_training_rows(missing, centre, weighted):
    block = with_gaps(60)
    repeats = np.arange(60) % 4 if weighted else np.ones(60, int)
    recipe = recipe_for(as_frame(block), missing=missing)
    for fold in range(5):
        train = np.arange(60) % 5 != fold
        own = recipe.refit(as_frame(block[train]), repeats[train] * 0.1 if weighted else None)
        fills = centre(np.repeat(block[train], repeats[train], axis=0), axis=0)
        np.testing.assert_allclose(filled(own, block), np.where(np.isnan(block), fills, block))


@pytest.mark.parametrize("missing", ["mean", "median", "knn"])
def test_held_out_rows_leave_no_trace(missing):
    frame = mixed_table(400)
    changed = pl.concat(
        [frame[:300], frame[300:].with_columns(pl.col("area") * 9, city=pl.lit("Pau"))]
    )
    first, second = (
        recipe_for(table, missing=missing).refit(frame[:300], None).to_json()
        for table in (frame, changed)
    )
    assert first == second


def test_a_folds_mean_filling_is_linear_in_the_indicators():
    frame = mixed_table()
    recipe = recipe_for(frame)
    values, flags = recipe.fill_pairs
    assert [recipe.names[j] for j in values] == ["area", "lift", "sold trend"]
    matrix = recipe.matrix(frame)
    present = 1 - matrix[:50, flags]
    means = (matrix[:50, values] * present).sum(axis=0) / present.sum(axis=0)
    fills = (matrix[:, values] * matrix[:, flags]).max(axis=0)
    matrix[:, values] += (means - fills) * matrix[:, flags]
    np.testing.assert_allclose(recipe.refit(frame[:50], None).matrix(frame), matrix)


@pytest.mark.parametrize("choices", [{"missing": "median"}, {"missing": "knn"}, {"degree": 2}])
def test_the_linear_shortcut_is_offered_only_where_it_holds(choices):
    gappy, complete = (recipe_for(mixed_table(gaps=gaps), **choices) for gaps in (0.2, 0))
    assert gappy.learns_from_rows and gappy.fill_pairs is None
    assert not complete.learns_from_rows and complete.fill_pairs[0].size == 0


@pytest.mark.parametrize("missing", ["mean", "median", "knn"])
def test_a_column_that_is_constant_or_empty_in_a_fold_stays_exactly_constant(missing):
    block = np.array([[0.1, np.nan, 1]] * 7 + [[np.nan, np.nan, 2], [5, 1, 3], [6, 2, 4]])
    recipe = recipe_for(as_frame(block), missing=missing)
    own = recipe.refit(as_frame(block[:8]), np.linspace(0.3, 1, 8))
    assert filled(own, block[:8])[:, :2].tolist() == [[0.1, 0]] * 8


def test_neighbours_match_a_slow_reference():
    train, new = with_gaps(80), with_gaps(600, seed=1)
    new = new[~np.isnan(new).all(axis=1)]
    mean, sd = np.nanmean(train, axis=0), np.nanstd(train, axis=0)
    expected = new.copy()
    for row, column in np.argwhere(np.isnan(new)):
        donors = train[~np.isnan(train[:, column])]
        unknown = ((new[row] - mean) / sd) ** 2 + 1
        squares = np.where(np.isnan(donors), unknown, ((new[row] - donors) / sd) ** 2)
        distances = np.nansum(squares, axis=1)
        edge = np.sort(distances)[4]
        inside, tied = donors[distances < edge, column], donors[distances == edge, column]
        expected[row, column] = (inside.sum() + (5 - len(inside)) * tied.mean()) / 5
    got = filled(recipe_for(as_frame(train), missing="knn"), new)
    np.testing.assert_allclose(got, expected, rtol=1e-10)


def test_tied_neighbours_share_their_places_by_weight():
    train = np.array([[0.1, 0.0]] * 4 + [[0.3, 8.0]] * 4)
    recipe = recipe_for(as_frame(train), np.repeat([1.0, 3.0], 4), missing="knn")
    got = filled(recipe, np.array([[0.2, np.nan], [np.nan, np.nan]]))
    np.testing.assert_allclose(got, [[0.2, 6], [0.25, 6]])


def test_donors_are_bounded_and_ignore_the_order_of_rows():
    train, new = with_gaps(3 * MAX_DONORS).round(1), with_gaps(50, seed=1)
    train[:, 2] = train[:, 0] ** 2
    first, second = (recipe_for(as_frame(rows), missing="knn") for rows in (train, train[::-1]))
    assert len(first.to_json()["donors"]["values"]) == MAX_DONORS
    np.testing.assert_array_equal(filled(first, new), filled(second, new))
