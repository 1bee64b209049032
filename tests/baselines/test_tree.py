import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from riata.baselines.tree import Tree, grow
from riata.errors import InputError


def by_definition(X, y, query, depth, leaf):
    """Follow one query down the best splits, found in exact arithmetic on integers."""
    splits = [
        (Fraction(int(y[left].sum()) ** 2, int(left.sum()))
         + Fraction(int(y[~left].sum()) ** 2, int((~left).sum())), -j, -middle)
        for j, values in enumerate(map(np.unique, X.T))
        for middle in (values[1:] + values[:-1]) / 2
        if leaf <= (left := X[:, j] <= middle).sum() <= len(y) - leaf
    ]  # fmt: skip
    if not depth or not splits:
        return y.mean()
    _, j, middle = (-each for each in max(splits))
    side = (X[:, j] <= middle) == (query[j] <= middle)
    return by_definition(X[side], y[side], query, depth - 1, leaf)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    return X, 3 * X[:, 1] + rng.normal(size=200)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0, 5e-8], [0, 1]),
        (1.7e9 + np.arange(5), np.arange(5)),
        (np.arange(5), 1e-200 * np.arange(5)),
        (np.arange(5), 1e15 + np.arange(5)),
        (1 + np.arange(4) * np.finfo(float).eps, [3, 1, 4, 1]),
        ([1e308, 1.7e308], [0, 1]),
    ],
)
def test_an_exact_fit_at_any_offset_or_scale(x, y):
    X, y = np.array(x, float)[:, None], np.array(y, float)
    assert_array_equal(grow(X, y).predict(X)[:, 0], y)


@given(seed=st.integers(0, 10**6), n=st.integers(1, 25), leaf=st.integers(1, 3))
def test_every_depth_matches_exact_arithmetic_ties_included(seed, n, leaf):
    rng = np.random.default_rng(seed)
    X, y, queries = rng.integers(0, 4, (n, 3)), rng.integers(0, 3, n), rng.uniform(0, 3, (3, 3))
    depths = [2, 0, 1, 9]
    expected = [[by_definition(X, y, query, depth, leaf) for depth in depths] for query in queries]
    found = grow(X, y / 10, min_samples_leaf=leaf).predict(queries, depths)
    assert_allclose(10 * found, expected, atol=1e-12)


def test_pruning_equals_growing_less(table):
    pruned, shallow = grow(*table).pruned(3), grow(*table, max_depth=3)
    assert (pruned.depth, pruned.leaves) == (3, 8)
    assert pruned.to_json() == shallow.to_json()


def test_a_saved_tree_predicts_the_same(table):
    tree = grow(*table)
    loaded = Tree.from_json(json.loads(json.dumps(tree.to_json())))
    assert_array_equal(loaded.predict(table[0], [2, 50]), tree.predict(table[0], [2, 50]))
    with pytest.raises(InputError, match="3 features"):
        loaded.predict(np.zeros((1, 2)))


@pytest.mark.parametrize(
    "damage",
    [
        {"feature": [3, -1, -1]},
        {"feature": [-2, -1, -1]},
        {"feature": [0, 0, -1]},
        {"feature": [-1, 0, -1]},
        {"feature": [0.5, -1, -1]},
        {"feature": []},
        {"value": [0.0, 1.0]},
        {"value": ["a", "b", "c"]},
        {"threshold": [float("nan"), 0, 0]},
        {"gain": None},
        {"n_features": "3"},
    ],
)
def test_a_damaged_tree_is_refused(table, damage):
    with pytest.raises(InputError, match="damaged"):
        Tree.from_json(grow(*table, max_depth=1).to_json() | damage)
