"""Small problems whose answers can be worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import exceptions

import riata
from riata import ElasticNet, ElasticNetCV, Lasso, LassoCV, Ridge, RidgeCV
from riata.selection.search import choose

a, b = np.array([1.0, 1, -1, -1]), np.array([1.0, -1, 1, -1])
B, y = np.column_stack([a, b]), 10 + 3 * a + b
B3, y3 = np.tile(B, (3, 1)), np.tile(y, 3)
NEARLY_TWINS = np.column_stack([a, a + 0.01 * b])
any_matrix = pytest.mark.parametrize("held", [np.asarray, sparse.csr_array, sparse.csc_matrix])


@any_matrix
@pytest.mark.parametrize(
    ("model", "X", "target", "slopes"),
    [
        (Lasso(0.5), B + np.array([1e9, 0]), y, [2.5, 0.5]),
        (Lasso(0), NEARLY_TWINS, y, [-97, 100]),
        (Lasso(1e-5), NEARLY_TWINS, y, [-96.79999, 99.8]),
        (ElasticNet(0.01, l1_ratio=0.99), np.column_stack([a, a]), y, [2.9901 / 2.0001] * 2),
        (Lasso(0.5e-9), B, y * 1e-9, [2.5e-9, 0.5e-9]),
        (Lasso(1, penalty_factor=[1, 0]), B, y, [2, 1]),
        (Lasso(0, fit_intercept=False), np.column_stack([a * a, B]).astype(int), y, [10, 3, 1]),
        (ElasticNet(1), B, y, [5 / 3, 1 / 3]),
        (ElasticNet(1, standardize=True), B, y, np.array([2.5, 0.5]) / (1 + 0.5 / 10**0.5)),
        (Ridge(1), B, y, [2.4, 0.8]),
        (Ridge(1, bounds=(None, [2, 5])), B, y, [2, 0.8]),
        (Lasso(5, bounds=(0.25, None)), B, y, [0.25, 0.25]),
    ],
)
def test_slopes(held, model, X, target, slopes):
    assert_allclose(model.fit(held(X), target).coef_, slopes, rtol=1e-9)


@any_matrix
@pytest.mark.parametrize("weights", [None, [1, 2, 3, 4]])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_constant_column_changes_nothing(held, weights, standardize):
    model = Lasso(0.5, standardize=standardize)
    without = model.fit(B, y, weights).coef_
    model.fit(held(np.column_stack([B, np.full(4, 0.1)])), y, weights)
    assert model.coef_[2] == 0
    assert_allclose(model.coef_[:2], without)


def test_weights():
    model = Lasso(0.5).fit(B, y, [1, 2, 3, 4])
    assert_allclose([*model.coef_, model.intercept_], [2.35, 0.425, 9.625])


def test_grids_start_where_the_model_is_empty():
    weighted = riata.path(np.arange(4)[:, None], [0, 0, 0, 6], sample_weight=[1, 1, 1, 3])
    assert weighted.alphas[0] == pytest.approx(3)
    assert riata.path(B3, B3 @ [1, -5000], positive=True).alphas[0] == pytest.approx(1)


def test_ridge_has_a_grid_of_its_own():
    path = riata.path(B3, y3, l1_ratio=0)
    assert_allclose(path.coefs, [3, 1] / (1 + path.alphas[:, None]))
    assert RidgeCV().fit(B3 * 1e-3, y3).score(B3 * 1e-3, y3) > 0.999


def test_the_two_rules():
    assert choose(np.array([9, 5.4, 5.2, 5, 5.3]), np.full(5, 0.5)) == (3, 1)


@pytest.mark.parametrize(
    "model", [LassoCV(), ElasticNetCV(l1_ratio=[0, 1]), RidgeCV(), RidgeCV(cv=3)]
)
def test_constant_targets(model):
    model.fit(B3, np.full(12, 7))
    assert (list(model.coef_), model.intercept_) == ([0, 0], 7)
    assert np.isfinite(model.fit(B3, np.eye(12)[0]).coef_).all()


@pytest.mark.parametrize("shape", [(30_000, 20), (60, 9_000)])
def test_mapped_inputs_on_two_threads(tmp_path, shape):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=shape), rng.uniform(size=shape[0])
    target = X[:, 0] + rng.normal(size=len(X))
    np.save(tmp_path / "X.npy", X)
    given = (np.load(tmp_path / "X.npy", mmap_mode="r"), target.copy(), weights.copy())
    threaded, serial = LassoCV(n_jobs=2).fit(*given), LassoCV(n_jobs=1).fit(X, target, weights)
    assert_allclose(threaded.coef_, serial.coef_, atol=1e-9)
    for after, before in zip(given, (X, target, weights), strict=True):
        assert_array_equal(after, before)


def test_several_targets():
    model = Lasso(0.5).fit(sparse.csr_array(B), np.column_stack([y, 2 * y]))
    assert_allclose(model.predict(sparse.csr_array(B[:1])), [[13.0, 27.0]], strict=True)


@pytest.mark.parametrize("category", [riata.ConvergenceWarning, exceptions.ConvergenceWarning])
@pytest.mark.parametrize("model", [Lasso(1e-3, max_iter=1), LassoCV(alphas=[1e-3], max_iter=1)])
def test_stopping_short_is_not_silent(model, category):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 1)) + 0.1 * rng.normal(size=(40, 30))
    with pytest.warns(category, match="duality gap of .*max_iter"):
        model.fit(X, rng.normal(size=40))


def test_one_round_is_enough_for_nearly_twin_columns():
    assert_allclose(Lasso(1e-5, max_iter=1).fit(NEARLY_TWINS, y).coef_, [-96.79999, 99.8])


def test_the_published_order_of_entry():
    table = riata.datasets.diabetes().to_numpy()
    path = riata.path(table[:, :-1], table[:, -1], standardize=True, alphas=2000)
    used = path.coefs != 0
    # BMI, S5, BP, S3, SEX, S6, S1, S4, S2, AGE (Efron et al. 2004); S3 then leaves and returns.
    assert used.argmax(axis=0).argsort().tolist() == [2, 8, 3, 6, 1, 9, 4, 7, 5, 0]
    assert np.count_nonzero(np.diff(used[:, 6])) == 3
