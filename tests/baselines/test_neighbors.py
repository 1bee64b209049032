import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from memory import with_peak
from numpy.testing import assert_allclose, assert_array_equal

from riata.baselines.neighbors import Neighbors, estimated_seconds
from riata.datasets import generate


def by_definition(X, y, weights, query, k):
    squares = ((X - query) ** 2).sum(axis=1)
    edge = np.sort(squares)[min(k, len(X)) - 1]
    inside, tied = squares < edge, squares == edge
    share = inside + tied * (min(k, len(X)) - inside.sum()) / tied.sum()
    return np.average(y, weights=share * weights)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_rows_tied_at_the_edge_share_its_weight(order):
    model = Neighbors(np.array([[-1.0], [1.0]])[order], np.array([0.0, 10.0])[order])
    assert model.predict(np.zeros((1, 1)), [1]) == 5


def test_published_training_error():
    settings = {"coefficients": [-1, 2, -3], "intercept": 3.5, "noise": 1.2, "seed": 8657309}
    X, y, _ = generate(rows=50, **settings)
    errors = Neighbors(X, y).predict(X, [3])[:, 0] - y
    assert np.mean(errors**2) == pytest.approx(21.529983311743646, rel=1e-13)


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([1, 7, 60, 3000]),
    p=st.sampled_from([1, 2, 3, 12]),
    levels=st.sampled_from([2, 5, 40]),
    offset=st.sampled_from([0, 1e12]),
    unit=st.sampled_from([1.0, 2.0**-700, 2.0**700]),
)
def test_lattices_in_any_order_offset_and_unit(seed, n, p, levels, offset, unit):
    rng = np.random.default_rng(seed)
    X, queries = rng.integers(0, levels, (n, p)), rng.integers(0, levels, (6, p)) + 0.5
    y, weights, ks = rng.normal(size=n), rng.uniform(1, 2, n), [4, 1, 2, 25]
    expected = [[by_definition(X, y, weights, query, k) for k in ks] for query in queries]
    X, queries = (X + offset) * unit, (queries + offset) * unit
    found = Neighbors(X, y, weights).predict(queries, ks)
    assert_allclose(found, expected, atol=1e-12)
    order = rng.permutation(n)
    shuffled = Neighbors(X[order], y[order], weights[order])
    assert_array_equal(shuffled.predict(queries, ks), found)
    assert_array_equal(shuffled.predict(queries[2:3], [2]), found[2:3, 2:3])


def test_clusters_far_apart_are_resolved():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 20)) + 1e10 * rng.integers(0, 3, (300, 1)), rng.normal(size=300)
    expected = [by_definition(X, y, 1, query, 3) for query in X]
    assert_allclose(Neighbors(X, y).predict(X, [3])[:, 0], expected)


def test_rows_of_zero_weight_take_no_part():
    model = Neighbors(np.array([[0.0], [5.0]]), np.array([1.0, 2.0]), np.array([0.0, 1.0]))
    assert model.predict(np.zeros((1, 1)), [1]) == 2


def test_duplicates_cost_no_memory():
    X = (np.arange(40_000.0) % 2)[:, None]
    model = Neighbors(X, X[:, 0])
    model.predict(X[:1], [3])
    found, peak = with_peak(model.predict, X, [3])
    assert_array_equal(found, X)
    assert peak < 10e6


def test_the_estimate_tells_moments_from_minutes():
    assert estimated_seconds(5000, 5000, 10) < 2
    assert estimated_seconds(2_000_000, 2_000_000, 50) > 60
