"""What scripts written for scikit-learn or glmnet use beyond `fit` and `predict`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import make_scorer
from sklearn.model_selection import LeaveOneOut, ShuffleSplit

import riata

ALPHAS = [1, 0.01, 30, 1000]
rng = np.random.default_rng(0)
X = rng.normal(size=(60, 8)) + 1
y, weights = X[:, :3] @ [3, -2, 1] + 3 * rng.normal(size=60), rng.uniform(0.5, 2, 60)


def reads_the_model_and_the_rows(model, frame, target):
    error = np.mean(np.abs(model.predict(frame) - target).T * frame["a"].abs().to_numpy())
    return -error - np.abs(model.coef_).sum() / 4 - 1e-6 * model.alpha


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize("cv", [5, ShuffleSplit(3, random_state=0)])
@pytest.mark.parametrize("target", [y, np.column_stack([y, np.sin(y)])])
@pytest.mark.parametrize("sample_weight", [None, weights])
@pytest.mark.parametrize("scoring", [reads_the_model_and_the_rows, "neg_root_mean_squared_error"])
def test_a_scorer_on_folds_gets_a_fitted_ridge_and_the_users_rows(
    cv, target, sample_weight, scoring
):
    frame = pd.DataFrame(X, columns=list("abcdefgh"), index=np.arange(60)[::-1])
    ours, theirs = (
        library.RidgeCV(ALPHAS, cv=cv, scoring=scoring).fit(frame, target, sample_weight)
        for library in (riata, linear_model)
    )
    assert ours.alpha_ == theirs.alpha_
    assert_allclose(ours.best_score_, theirs.best_score_)
    assert_allclose(ours.coef_, theirs.coef_)


@pytest.mark.parametrize("cv", [None, 4])
def test_each_target_may_have_its_own_score(cv):
    Y, options = np.column_stack([y, np.sin(100 * y)]), {"cv": cv, "scoring": "neg_max_error"}
    together = riata.RidgeCV(ALPHAS, alpha_per_target=True, **options).fit(sparse.coo_array(X), Y)
    alone = [linear_model.RidgeCV(ALPHAS, **options).fit(X, each) for each in Y.T]
    assert_allclose(together.best_score_, [each.best_score_ for each in alone])


@pytest.mark.parametrize("cv", [None, 3, 10])
def test_tied_scores_go_to_the_alpha_listed_first(cv):
    indifferent = make_scorer(lambda truth, predicted: 1.0)
    assert (
        riata.RidgeCV([*ALPHAS, 0.001], cv=cv, scoring=indifferent).fit(X, y, weights).alpha_ == 1
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_a_score_that_is_never_defined_chooses_nothing():
    with pytest.raises(riata.InputError, match="NaN at every alpha"):
        riata.RidgeCV(ALPHAS, cv=LeaveOneOut(), scoring="r2").fit(X[:9], y[:9])


def test_one_is_an_alpha_and_not_a_grid():
    assert_allclose(riata.RidgeCV(1).fit(X, y).coef_, riata.Ridge(1).fit(X, y).coef_)


@pytest.mark.parametrize("relax", [0.75, 0.0, 0, 1, np.float32(0.5), [0.1, 0.9]])
def test_shares_fix_the_relaxed_blend(relax):
    model = riata.LassoCV(relax=relax, alphas=[1, 0.7]).fit(X, y)
    lasso, refit = riata.Lasso(model.alpha_).fit(X, y).coef_, np.zeros(8)
    refit[lasso != 0] = linear_model.LinearRegression().fit(X[:, lasso != 0], y).coef_
    assert model.relax_ in np.ravel(relax)
    assert_allclose(model.coef_, model.relax_ * lasso + (1 - model.relax_) * refit)


def test_a_fixed_blend_has_one_curve_for_each_ratio():
    model = riata.ElasticNetCV(l1_ratio=[0, 0.5, 1], relax=0.25).fit(X, y)
    assert model.mse_path_.shape == (*model.alphas_.shape, 5)
    assert model.relax_ == (0.25 if model.l1_ratio_ else 1)


@pytest.mark.parametrize("relax", ["no", "", None, 2, -0.1, np.nan, [], [True], [[0.5]]])
def test_anything_else_is_not_a_blend(relax):
    with pytest.raises(riata.InputError, match="relax must be True, False, or"):
        riata.LassoCV(relax=relax).fit(X, y)


@pytest.mark.parametrize("value", ["no", "False", 0.5, None])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (riata.LassoCV, "adaptive"),
        (riata.Lasso, "standardize"),
        (riata.LinearRegression, "positive"),
        (riata.GradientDescentRegressor, "fit_intercept"),
        (riata.RidgeCV, "alpha_per_target"),
    ],
)
def test_a_switch_is_true_or_false(kind, name, value):
    with pytest.raises(riata.InputError, match=f"{name} must be True or False"):
        kind(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    "owner", ["enet_path", "lasso_path", "ElasticNet", "Lasso", "ElasticNetCV", "LassoCV"]
)
@pytest.mark.parametrize("options", [{"alphas": 7}, {"alphas": [0.1, 2], "positive": True}])
def test_paths_have_scikit_learns_form(owner, options):
    ours, theirs = (getattr(library, owner) for library in (riata, linear_model))
    options = {**options, "tol": 1e-13, "max_iter": 10**5, "precompute": False}
    alphas, coefs, gaps, rounds = getattr(ours, "path", ours)(X, y, return_n_iter=True, **options)
    expected = getattr(theirs, "path", theirs)(X, y, **options)
    for mine, other in zip((alphas, coefs, gaps), expected, strict=True):
        assert_allclose(mine, other, atol=1e-8, strict=True)
    assert len(rounds) == len(alphas)


def test_a_path_takes_a_column_but_refuses_what_it_would_get_wrong():
    assert riata.lasso_path(X, y[:, None], n_alphas=4)[1].shape == (1, 8, 4)
    with pytest.raises(riata.InputError, match="multi-task"):
        riata.lasso_path(X, X[:, :2])
    with pytest.raises(riata.InputError, match="no intercept"):
        riata.lasso_path(X, y, fit_intercept=True)
    with pytest.raises(riata.InputError, match="Did you mean 'positive'"):
        riata.lasso_path(X, y, postive=True)


def test_the_classes_are_related_as_in_scikit_learn():
    names = ["Lasso", "ElasticNet", "Ridge", "LassoCV", "ElasticNetCV", "RidgeCV"]
    ours, theirs = (
        [issubclass(getattr(library, a), getattr(library, b)) for a in names for b in names]
        for library in (riata, linear_model)
    )
    assert ours == theirs
    assert riata.Lasso().l1_ratio == 1
    assert "l1_ratio" not in riata.Lasso().get_params()


def test_check_input_changes_nothing():
    unchecked = riata.Lasso(0.1).fit(X, y, check_input=False)
    assert_allclose(unchecked.coef_, riata.Lasso(0.1).fit(X, y).coef_)


@pytest.mark.parametrize("options", [{}, {"solver": "lsqr"}, {"positive": True}])
@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
def test_ridge_reports_scikit_learns_solver(options, held):
    theirs = linear_model.Ridge(**options).fit(held(X), y)
    assert riata.Ridge(**options).fit(held(X), y).solver_ == theirs.solver_


def test_glmnets_ridge_is_the_elastic_net_without_an_l1_term():
    by_mean = riata.ElasticNet(0.3, l1_ratio=0).fit(X, y)
    assert_allclose(by_mean.coef_, riata.Ridge(0.3 * len(y)).fit(X, y).coef_)
