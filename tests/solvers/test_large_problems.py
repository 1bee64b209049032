"""Problems that reach each solver unaided, in the memory that they should need."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from memory import with_peak
from numpy.testing import assert_allclose
from optimality import Objective
from scipy import io, sparse

import riata
from riata.solvers.quadratic import ridge
from riata.solvers.quadratic.active_set import RowNewton
from riata.solvers.quadratic.descent.solver import CoordinateDescent


def watching(kind):
    return mock.patch.object(kind, "solve", autospec=True, side_effect=kind.solve)


def sparse_problem(n, p, density):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=density, rng=rng, format="csr")
    return X, X @ (rng.normal(size=p) * (rng.random(p) < 0.1)) + 0.3 * rng.normal(size=n)


def numbers_beside_categories(correlation):
    rng, n = np.random.default_rng(0), 1500
    numbers = rng.normal(size=(n, 1)) + (1 - correlation) ** 0.5 * rng.normal(size=(n, 12)) + 50
    levels = [np.eye(600)[rng.integers(600, size=n)] for _ in range(2)]
    X = np.hstack([numbers, *levels])
    return X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=n)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5, "bounds": (-0.5, 1)}])
def test_descent_settles_correlated_full_columns_together(options):
    X, y = numbers_beside_categories(0.99)
    with watching(CoordinateDescent) as descent:
        path = riata.path(sparse.csr_array(X), y, alphas=20, eps=1e-3, **options)
    assert descent.called
    Objective(X, y, **options).check(path, 1e-5)


def test_descent_hands_over_to_newton_when_it_stalls():
    X, y = sparse_problem(600, 1100, 0.01)
    with watching(CoordinateDescent) as descent, watching(RowNewton) as newton:
        path = riata.path(X, y, alphas=[1e-3, 1e-7])
    assert descent.called
    assert newton.called
    Objective(X.toarray(), y).check(path)


@pytest.mark.parametrize(
    "options",
    [
        {"l1_ratio": 0.002, "alphas": 8},
        {"l1_ratio": 0, "alphas": 8, "bounds": (0, np.inf)},
        {"l1_ratio": 0, "alphas": [1, 0], "bounds": (-1, 1)},
    ],
)
def test_unpenalised_columns_beside_thousands_of_active_ones(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 6000))
    X[:, :3], X[:, 3] = np.eye(3)[np.arange(60) % 3], 1e6 * X[:, 3] + 1e9
    y = X[:, 4:20].sum(axis=1) + rng.normal(size=60)
    options = options | {"penalty_factor": np.arange(6000) >= 8}
    path = riata.path(X, y, **options)
    _, peak = with_peak(riata.path, X, y, **options)
    assert peak < 8 * X.nbytes
    del options["alphas"]
    Objective(X, y, **options).check(path)


def test_wide_ridge_in_a_tight_box_at_one_small_alpha():
    rng, options = np.random.default_rng(0), {"l1_ratio": 0, "bounds": (-0.001, 0.002)}
    X = rng.normal(size=(100, 20_000)) + rng.normal(size=(100, 1))
    y = X[:, :20].sum(axis=1) + rng.normal(size=100)
    path = riata.path(X, y, alphas=[1e-5], **options)
    assert path.gaps[0] <= 1e-9
    Objective(X, y, **options).check(path, 1e-6)


@pytest.mark.parametrize(
    "model",
    [
        riata.Ridge(),
        riata.Lasso(0),
        riata.RidgeCV(8),
        riata.LinearRegression(),
        riata.LassoCV(alphas=5, eps=0.3, cv=2, relax=True),
        riata.LassoCV(alphas=5, eps=0.3, cv=2, adaptive=True),
    ],
    ids=repr,
)
def test_sparse_data_is_never_made_dense(model):
    X, y = sparse_problem(600, 40_000, 0.001)
    model.fit(X, y)  # which may compile
    _, peak = with_peak(model.fit, X, y)
    assert peak < 600 * 40_000 * 8 / 4


@pytest.mark.parametrize("shape", [(150, 900), (1700, 1050)])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"standardize": True}])
def test_sparse_ridge_equals_dense(shape, options):
    X, y = sparse_problem(*shape, 0.02)
    rng, X = np.random.default_rng(1), X.toarray()
    X[:, 5], X[:, 6] = rng.normal(size=len(y)) + 100, 0
    weights, Y = rng.integers(3, size=len(y)), np.column_stack([y, y**2])
    model = riata.RidgeCV([1e-3, 1, 100], penalty_factor=np.arange(shape[1]) > 1, **options)
    expected = vars(model.fit(X, Y, weights)).copy()
    model.fit(sparse.csr_array(X), Y, weights)
    for name in ("coef_", "intercept_", "cv_mean_"):
        assert_allclose(getattr(model, name), expected[name], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("kind", [riata.Ridge, riata.ElasticNet])
@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "p", "targets"), [(40, 4, 300), (30, 120, 11)])
def test_several_targets_equal_one_at_a_time(kind, held, n, p, targets):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n, p)) + 3, rng.integers(3, size=n)
    Y = (X[:, :1] + rng.normal(size=(n, targets))) * 10 ** rng.uniform(-3, 3, targets)
    Y[:, 1], alphas = 7.0, rng.choice([0, 0.1, 1], targets)
    for each in (alphas, alphas + 0.5):
        together = kind(each, standardize=True).fit(held(X), Y, weights).predict(X)
        for t in (0, 1, 2, 9, targets - 1):
            alone = kind(each[t], standardize=True).fit(X, Y[:, t], weights)
            assert_allclose(together[:, t], alone.predict(X), atol=1e-9 * np.abs(Y[:, t]).max())


def test_the_well1850_survey(public_data):
    X = sparse.csr_array(io.mmread(public_data / "wide" / "well1850_X.mtx"))
    y = np.loadtxt(public_data / "wide" / "well1850_y.txt")
    for model in (riata.LinearRegression(), riata.Ridge(0), riata.Lasso(1e-13)):
        residuals = y - model.set_params(fit_intercept=False).fit(X, y).predict(X)
        assert np.linalg.norm(residuals) == pytest.approx(1.278139346, abs=1e-8)
    path = riata.path(X, y, alphas=20, fit_intercept=False)
    Objective(X.toarray(), y, fit_intercept=False).check(path)


def test_a_wide_tables_ridge_is_decomposed_once_in_each_fold():
    rng = np.random.default_rng(0)
    codes = rng.integers(700, size=1500)
    table = pl.DataFrame(
        {"name": [f"n{each}_" for each in codes], "y": np.sin(codes) + rng.normal(size=1500)}
    )
    with mock.patch.object(ridge, "Pencil", side_effect=ridge.Pencil) as decomposed:
        riata.fit(table, model="ridge", terms="linear", folds=3)
    assert decomposed.call_count == 4
