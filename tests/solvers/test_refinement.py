"""With an L2 term the coefficients themselves are exact, against optima in exact fractions."""

from unittest import mock

import fractions_oracle
import numpy as np
import polars as pl
import pytest
from degenerate import degenerate_problem, seeds
from hypothesis import given
from optimality import Objective
from scipy import sparse

import riata
from riata.solvers import refinement

SCALES = [1e-8, 1, 1e3, 1e5, 1e8]


def amounts(rng, rows, scale):
    """Three columns, and the sum of the first two, which float64 holds exactly."""
    X = rng.integers(1000, size=(rows, 3)) * 2.0 ** np.round(np.log2(scale / 1000))
    return np.column_stack([X, X[:, 0] + X[:, 1]])


def wide(rng, scale):
    X = rng.normal(size=(7, 12)) * scale
    return X, X @ rng.normal(size=12)


def repeated_row(rng, scale):
    X = rng.normal(size=(5, 70)) * scale
    return X[[0, 0, 1, 2, 3, 4]], rng.normal(size=6) * scale


def summed(rng, scale):
    X = amounts(rng, 50, scale)
    return X, X[:, :3] @ [1, 2, 3] + rng.normal(size=50) * scale / 1000


def mixed_units(rng, scale):
    others = np.column_stack([np.eye(3)[np.arange(40) % 3], rng.normal(size=40) / scale])
    X = np.hstack([amounts(rng, 40, scale), others])
    return X, X / X.std(axis=0) @ rng.normal(size=8) + rng.normal(size=40)


def large_among_many(rng, scale):
    X = np.hstack([amounts(rng, 6, scale), rng.normal(size=(6, 66))])
    return X, X[:, 0] / scale + rng.normal(size=6)


def distance(coef, expected):
    return np.linalg.norm(coef - expected) / (np.linalg.norm(expected) or 1)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("make", [wide, repeated_row, summed, mixed_units, large_among_many])
def test_ridge_by_every_route(make, scale):
    X, y = make(np.random.default_rng(0), scale)
    grid = np.geomspace(1e12, 1, 13) / len(y)
    found = {
        "Ridge": riata.Ridge(1).fit(X, y).coef_,
        "sparse": riata.Ridge(1).fit(sparse.csr_array(X), y).coef_,
        "two targets": riata.Ridge(1).fit(X, np.column_stack([-y, y])).coef_[1],
        "leave-one-out": riata.RidgeCV([1]).fit(X, y).coef_,
        "folds": riata.RidgeCV([1], cv=2).fit(X, y).coef_,
        "ElasticNet": riata.ElasticNet(1 / len(y), l1_ratio=0).fit(X, y).coef_,
        "path": riata.path(X, y, l1_ratio=0, alphas=grid).coefs[-1],
    }
    expected = fractions_oracle.ridge(X, y, 1.0)
    assert {name: w for name, w in found.items() if not distance(w, expected) < 5e-9} == {}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("make", [wide, summed, mixed_units])
def test_an_elastic_net(make, scale):
    X, y = make(np.random.default_rng(1), scale)
    coef = riata.ElasticNet(1 / len(y), l1_ratio=0.5).fit(X, y).coef_
    assert distance(coef, fractions_oracle.elastic_net(X, y, 0.5, 0.5, coef)) < 1e-9


@pytest.mark.parametrize("options", [{}, {"memory_limit": "1KB"}, {"folds": 0}])
def test_a_table_of_amounts_and_their_sum(options, tmp_path):
    X, y = summed(np.random.default_rng(0), 1e6)
    X, y = np.tile(X, (12, 1)), np.tile(y, 12) + np.arange(600)
    pl.DataFrame(X).with_columns(y=y).write_parquet(file := tmp_path / "amounts.parquet")
    model = riata.fit(file, model="ridge", alpha=0.1, scale="none", **options)
    coef = np.array(list(model.coefficients.values()))
    assert distance(coef, fractions_oracle.ridge(X, y, 0.1)) < 1e-9


def test_high_powers_of_one_column():
    x = np.linspace(1, 5, 60)
    X = x[:, None] ** np.arange(1, 16)
    y = np.sin(3 * (x - 1)) + 0.1 * np.random.default_rng(0).normal(size=60)
    assert distance(riata.Ridge(1).fit(X, y).coef_, fractions_oracle.ridge(X, y, 1.0)) < 1e-7


def test_leave_one_out_on_high_powers():
    x = np.linspace(1, 5, 24)
    X, y = x[:, None] ** np.arange(1, 14), np.sin(3 * x)
    model = riata.RidgeCV([1e3, 1], store_cv_results=True).fit(X, y)
    for row in (3, 12):
        others, rest = np.delete(X, row, axis=0), np.delete(y, row)
        coef = fractions_oracle.ridge(others, rest, 1.0)
        error = y[row] - rest.mean() - (X[row] - others.mean(axis=0)) @ coef
        assert model.cv_results_[row, 1] == pytest.approx(error**2, rel=1e-6)


@pytest.mark.filterwarnings("ignore:.*float64 can certify no more")
@given(seed=seeds)
def test_the_square_root_solver_alone_under_any_weights_factors_and_bounds(seed):
    X, y, options = degenerate_problem(seed)
    options["l1_ratio"] = min(options["l1_ratio"], 0.9)
    with mock.patch.object(refinement, "doubtful", lambda *task: np.ones(len(task[3]), bool)):
        path = riata.path(X, y, alphas=4, **options)
    Objective(X, y, **options).check(path)


@pytest.mark.parametrize("shape", [(300, 20), (40, 400)])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_independent_columns_of_any_size_need_no_second_factorisation(shape, l1_ratio):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape) * 1e5, rng.normal(size=shape[0])
    with mock.patch.object(refinement, "_square_root", side_effect=AssertionError):
        path = riata.path(X, y, l1_ratio=l1_ratio, alphas=20)
    Objective(X, y, l1_ratio).check(path)


def test_ridge_on_full_blocks_of_levels_needs_no_factorisation_of_a_face():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(size)[rng.integers(size, size=900)] for size in (50, 40)])
    y, alphas = X @ rng.normal(size=90) + rng.normal(size=900), np.geomspace(1, 1e-11, 23)
    with mock.patch.object(refinement.SquareRootSolver, "solve", side_effect=AssertionError):
        path = riata.path(X, y, l1_ratio=0, alphas=alphas)
    U, sizes, V = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    U, sizes, V = U[:, :88], sizes[:88], V[:88]
    expected = (sizes / (sizes**2 + 900 * alphas[:, None]) * (y @ U)) @ V
    assert np.abs(path.coefs - expected).max() < 1e-9
