"""The same arguments give scikit-learn's model, and its attributes."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from memory import with_peak
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import riata

TIGHT = {"tol": 1e-13, "max_iter": 200_000}
tall_and_wide = pytest.mark.parametrize("shape", [(60, 8), (24, 90)])


def table(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 1
    return X, X[:, :3] @ [3, -2, 1] + rng.normal(size=n), rng.uniform(0.5, 2, n)


def assert_same(ours, theirs, *names):
    for name in names:
        mine, other = np.asarray(getattr(ours, name)), np.asarray(getattr(theirs, name))
        assert mine.shape == other.shape, name
        assert_allclose(mine, other, rtol=1e-6, atol=1e-8, err_msg=name)


@tall_and_wide
@pytest.mark.parametrize("name", ["Ridge", "Lasso", "ElasticNet"])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}])
def test_one_alpha(shape, name, options):
    X, y, weights = table(*shape)
    for target in (y, y[:, None], np.column_stack([y, X[:, 4] - y, y**2])):
        ours = getattr(riata, name)(0.1, **options).fit(X, target, weights)
        theirs = getattr(linear_model, name)(0.1, **options, **TIGHT).fit(X, target, weights)
        assert_same(ours, theirs, "coef_", *["intercept_"] * (not options))
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7, strict=True)


@tall_and_wide
def test_an_alpha_for_each_target(shape):
    X, y, _ = table(*shape)
    Y, alphas, factors = np.column_stack([y, y**2]), [0.1, 30], np.arange(shape[1]) % 40
    model = riata.Ridge(alphas, penalty_factor=factors).fit(X, Y)
    for coef, alpha, target in zip(model.coef_, alphas, Y.T, strict=True):
        assert_allclose(coef, riata.Ridge(alpha, penalty_factor=factors).fit(X, target).coef_)


@tall_and_wide
@pytest.mark.parametrize(
    "cv",
    [
        4,
        KFold(3, shuffle=True, random_state=0),
        ShuffleSplit(3, test_size=0.4, random_state=0),
        TimeSeriesSplit(2),
        [(np.array([0, 1, 1, *range(8, 20)]), np.arange(2, 8))] * 2,
    ],
)
def test_cross_validation(shape, cv):
    X, y, weights = table(*shape)
    options = {"l1_ratio": [0.3, 0.9], "alphas": 8, "eps": 0.02, "cv": cv}
    ours = riata.ElasticNetCV(**options).fit(X, y, weights)
    theirs = linear_model.ElasticNetCV(**options, **TIGHT).fit(X, y, weights)
    assert_same(ours, theirs, "coef_", "intercept_", "alpha_", "alphas_", "l1_ratio_", "mse_path_")
    assert_allclose(ours.cv_mean_, theirs.mse_path_.mean(axis=2), rtol=1e-6)
    spread = theirs.mse_path_.std(axis=2, ddof=1) / np.sqrt(theirs.mse_path_.shape[2])
    assert_allclose(ours.cv_se_, spread, rtol=1e-5, atol=1e-7)


@tall_and_wide
@pytest.mark.parametrize(
    "options",
    [
        {"store_cv_results": True},
        {"fit_intercept": False},
        {"alpha_per_target": True},
        {"cv": 3},
        {"scoring": "neg_mean_absolute_error"},
        {"scoring": "neg_mean_absolute_error", "cv": 3},
    ],
)
def test_ridge_cv(shape, options):
    X, y, _ = table(*shape)
    for target in (y, np.column_stack([y, np.sin(y * 100)])):
        ours = riata.RidgeCV([1, 0.01, 30, 1000], **options).fit(X, target)
        theirs = linear_model.RidgeCV([1, 0.01, 30, 1000], **options).fit(X, target)
        stored = ["cv_results_"] * ("store_cv_results" in options)
        assert_same(ours, theirs, "coef_", "alpha_", "best_score_", *stored)


@pytest.mark.parametrize("shape", [(30, 5), (12, 11), (15, 70)])
@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_leave_one_out_equals_refitting(shape, held, fit_intercept):
    X, y, weights = table(*shape)
    weights[3], alphas = 0, [100, 1, 1e-5]
    options = {"penalty_factor": np.arange(shape[1]), "fit_intercept": fit_intercept}
    squares = [
        [
            (riata.Ridge(alpha, **options).fit(X[rest], y[rest], weights[rest]).predict(X) - y)[i]
            for rest, (i,) in LeaveOneOut().split(X)
        ]
        for alpha in alphas
    ]
    model = riata.RidgeCV(alphas, **options).fit(held(X), y, weights)
    assert_allclose(model.cv_mean_, np.square(squares) @ weights / weights.sum(), rtol=1e-7)


def test_splits_may_be_masks_slices_or_counted_from_the_end():
    X, y, _ = table(60, 8)
    rows = np.arange(60)
    expected = riata.LassoCV(cv=[(rows[:40], rows[40:])]).fit(X, y).mse_path_
    for pair in [(rows < 40, rows >= 40), (slice(40), slice(40, 60)), (range(40), range(-20, 0))]:
        assert_allclose(riata.LassoCV(cv=iter([pair])).fit(X, y).mse_path_, expected)


@pytest.mark.parametrize("shape", [(60, 8), (24, 90), (400, 110)])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_only_the_ratios_of_weights_matter(shape, unit):
    X, y, weights = table(*shape)
    model = riata.LassoCV(alphas=5, eps=0.01, cv=6, adaptive=True)
    assert_allclose(model.fit(X, y, weights).coef_, model.fit(X, y, weights * unit).coef_)
    with pytest.raises(riata.InputError, match="Divide sample_weight"):
        riata.RidgeCV().fit(X, y, weights * unit)


@tall_and_wide
@pytest.mark.parametrize("kind", [riata.Lasso, riata.Ridge, riata.LassoCV, riata.RidgeCV])
def test_a_target_too_small_to_square_does_not_pass_for_a_constant(shape, kind):
    X, y, _ = table(*shape)
    with pytest.raises(riata.InputError, match="too little to square"):
        kind(standardize=True).fit(X, y * 1e-170)
    assert not kind().fit(X, np.full(len(y), 1e-170)).coef_.any()


def test_descent_refuses_such_a_target_too():
    X, y, _ = table(60, 8)
    with pytest.raises(riata.InputError, match="too little to square"):
        riata.GradientDescentRegressor().fit(X, y * 1e-170)


def test_a_grid_reaches_a_column_in_small_units():
    X, y, _ = table(200, 5)
    model = riata.LassoCV().fit(X * [1e4, 1e-4, 1, 1, 1], y)
    assert model.coef_[1] == pytest.approx(-2e4, rel=0.1)
    assert len(model.alphas_) == len(model.mse_path_) == len(model.path_.alphas) > 100


def test_a_grid_reaches_the_data_at_a_tiny_l1_ratio():
    X, y, _ = table(200, 5)
    assert riata.ElasticNetCV(l1_ratio=1e-9, standardize=True).fit(X, y).score(X, y) > 0.9


def test_the_one_standard_error_rule():
    X, y, _ = table(60, 8)
    model = riata.LassoCV(rule="1se").fit(X, y)
    limit = (model.cv_mean_ + model.cv_se_)[model.cv_mean_.argmin()]
    assert model.alpha_ == model.alphas_[model.cv_mean_ <= limit].max() > model.alpha_min_
    assert_allclose(model.coef_, riata.Lasso(model.alpha_).fit(X, y).coef_)


@tall_and_wide
def test_the_relaxed_lasso_blends_with_least_squares(shape):
    X, y, _ = table(*shape)
    model = riata.LassoCV(relax=True, alphas=[1, 0.7]).fit(X, y)
    lasso, refit = riata.Lasso(model.alpha_).fit(X, y).coef_, np.zeros(shape[1])
    refit[lasso != 0] = linear_model.LinearRegression().fit(X[:, lasso != 0], y).coef_
    assert model.relax_ < 1
    assert_allclose(model.coef_, model.relax_ * lasso + (1 - model.relax_) * refit)


@tall_and_wide
def test_the_adaptive_lasso_learns_its_weights_in_each_fold(shape):
    X, y, _ = table(*shape)
    errors = []
    for train, test in KFold(3).split(X):
        spread = X[train].std(axis=0)
        first = linear_model.Ridge(shape[1]).fit(X[train] / spread, y[train]).coef_ / spread
        scale = np.abs(first) / y[train].std()
        fit = linear_model.Lasso(0.01, **TIGHT).fit(X[train] * scale, y[train])
        errors.append(np.mean((fit.predict(X[test] * scale) - y[test]) ** 2))
    assert_allclose(riata.LassoCV(adaptive=True, alphas=[0.01], cv=3).fit(X, y).mse_path_, [errors])


def test_groups_pipelines_and_pickles():
    X, y, _ = table(60, 8)
    groups, frame = np.arange(60) % 7, pd.DataFrame(X, columns=list("abcdefgh"))
    direct = riata.LassoCV(cv=GroupKFold(3), standardize=True).fit(frame, y, groups=groups)
    assert list(pickle.loads(pickle.dumps(direct)).feature_names_in_) == list("abcdefgh")
    assert_allclose(direct.predict(pl.DataFrame(frame.to_dict("list"))), direct.predict(frame))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), sklearn.clone(direct)).fit(X, y, groups=groups)
    assert_allclose(pipeline.predict(X), direct.predict(frame))
    grid = GridSearchCV(riata.ElasticNet(), {"alpha": [10, 0.01]}).fit(X, y)
    assert grid.best_params_ == {"alpha": 0.01}


@pytest.mark.parametrize("shape", [(60_000, 60), (200, 20_000)])
@pytest.mark.parametrize("order", "CF")
def test_float32_gives_the_float64_answer_without_a_copy(shape, order):
    X, y, _ = table(*shape)
    X = X.astype(np.float32, order=order)
    model = riata.Lasso(0.3).fit(X, y)
    _, peak = with_peak(model.fit, X, y)
    assert peak < X.nbytes / 2
    assert_allclose(model.coef_, riata.Lasso(0.3).fit(X.astype(float), y).coef_, atol=1e-10)


@tall_and_wide
@pytest.mark.parametrize("kind", [riata.Lasso, riata.Ridge, riata.LassoCV, riata.RidgeCV])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_values_are_refused(shape, kind, value):
    X, y, _ = table(*shape)
    X[5, 2] = value
    for held in (X, sparse.csr_array(X)):
        with pytest.raises(ValueError, match="NaN or infinity"):
            kind().fit(held, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (riata.Lasso(-1), "at least 0"),
        (riata.Lasso([1, 2]), "one for each of 1 targets"),
        (riata.ElasticNet(l1_ratio=2), "between 0 and 1"),
        (riata.Lasso(penalty_factor=[1]), "each of 8 columns"),
        (riata.Lasso(bounds=(1, 0)), "no value"),
        (riata.LassoCV(cv=100), "100 folds"),
        (riata.LassoCV(rule="best"), "'min' or '1se'"),
        (riata.LassoCV(relax=True, adaptive=True), "Choose one"),
        (riata.RidgeCV(positive=True), "Give cv"),
        (riata.Lasso("high"), "alpha must hold real numbers"),
        (riata.Lasso(bounds=("low", 1)), "lower bound must hold real numbers"),
        (riata.Lasso(n_jobs="all"), "n_jobs"),
        (riata.ElasticNet(l1_ratio=[0.5, 1]), "one number"),
        (riata.ElasticNet(l1_ratio=None), "between 0 and 1"),
        (riata.LassoCV(eps="small"), "eps"),
        (riata.LassoCV(cv=2.5), "number of folds"),
        (riata.LassoCV(cv=[([0, 1], [60])]), "out of bounds"),
        (riata.LassoCV(cv=[([0.5], [1])]), "row numbers"),
        (riata.RidgeCV(cv=np.arange(60) % 3), "PredefinedSplit"),
    ],
)
def test_bad_arguments(model, message):
    with pytest.raises(riata.InputError, match=message):
        model.fit(*table(60, 8))
