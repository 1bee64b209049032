import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import linear_model, neighbors, tree

from riata.errors import ConvergenceWarning, InputError
from riata.estimators.baselines import DecisionTreeRegressor, KNeighborsRegressor
from riata.estimators.gradient_descent import GradientDescentRegressor
from riata.estimators.least_squares import LinearRegression


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 4)).astype(np.float32).astype(float)
    return X, X @ [2, -1, 0, 0.5] + rng.normal(size=80), rng.uniform(1, 3, 80)


@pytest.mark.parametrize("rows", [80, 3])
def test_least_squares_has_scikit_learns_attributes(table, rows):
    X, y, weights = (each[:rows] for each in table)
    for target in (y, y[:, None], np.column_stack([y, 2 * y])):
        ours = LinearRegression().fit(X, target, weights)
        theirs = linear_model.LinearRegression().fit(X, target, weights)
        for name in ("coef_", "intercept_", "singular_"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12, strict=True)
        assert ours.standard_errors_.shape == ours.coef_.shape


def test_positive_least_squares(table):
    X, y, _ = table
    model = LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_, optimize.nnls(X, y)[0], atol=1e-9)


@pytest.mark.parametrize("store", [np.float32, sparse.csr_array, pd.DataFrame])
def test_descent_minimises_the_elastic_net_objective(table, store):
    X, y, weights = table
    ours = GradientDescentRegressor(0.3).fit(store(X), y, weights)
    theirs = linear_model.ElasticNet(0.3, tol=1e-14).fit(X, y, weights)
    assert_allclose(ours.predict(store(X)), theirs.predict(X), atol=1e-8)


@pytest.mark.parametrize(
    ("alpha", "exact"),
    [(0, linear_model.LinearRegression()), (0.3, linear_model.ElasticNet(0.3, tol=1e-14))],
)
def test_descent_warns_with_its_distance_from_the_exact_answer(table, alpha, exact):
    X, y, _ = table
    with pytest.warns(ConvergenceWarning) as caught:
        model = GradientDescentRegressor(alpha, learning_rate=0.01, epochs=5).fit(X, y)
    distance = np.linalg.norm(model.coef_ - exact.fit(X, y).coef_)
    assert f"{distance:.3g}" in str(caught[0].message)
    assert len(model.loss_curve_) == 5


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbours_match_scikit_learn(table, weights):
    X, y, _ = table
    ours, theirs = (
        kind(weights=weights).fit(X[:60], y[:60]).predict(X)
        for kind in (KNeighborsRegressor, neighbors.KNeighborsRegressor)
    )
    assert_allclose(ours, theirs)


def test_the_tree_matches_scikit_learn(table):
    ours, theirs = (
        kind(max_depth=3, min_samples_leaf=0.06).fit(*table)
        for kind in (DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    assert_allclose(ours.predict(table[0]), theirs.predict(table[0]))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_a_refit_on_an_array_forgets_feature_names(table):
    X, y, _ = table
    model = LinearRegression().fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert list(model.feature_names_in_) == list("abcd")
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1], r"\[1\] is -1"), ([np.nan, 1], "nan"), ([0, 0], "zero"), ([1], "2 rows")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        LinearRegression().fit(np.eye(2), np.ones(2), weights)
