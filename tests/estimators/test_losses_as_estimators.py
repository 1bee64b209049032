import numpy as np
import pytest
from glm_optimality import Glm, make_target
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model, metrics
from sklearn.model_selection import KFold, StratifiedKFold

import riata

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*penalty:UserWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5))
WEIGHTS, OFFSET = RNG.uniform(0.5, 2, 200), RNG.normal(size=200) / 2
Y = {
    loss: make_target(loss, X[:, 0] - X[:, 1] / 2 - 0.5, RNG)
    for loss in ("logistic", "poisson", "gamma", "tweedie")
}
LABELS = np.where(Y["logistic"] == 1, "yes", "no")
TIGHT = {"tol": 1e-12, "max_iter": 100_000}


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"C": 0.03, "class_weight": "balanced"},
        {"class_weight": {"yes": 3}, "fit_intercept": False},
        {"C": np.inf},
        {"penalty": None},
        {"C": 0.1, "l1_ratio": 0.5, "solver": "saga"},
        {"C": 0.1, "penalty": "l1", "solver": "saga"},
        {"C": 0.1, "solver": "liblinear", "intercept_scaling": 2},
    ],
    ids=str,
)
def test_logistic_regression_is_scikit_learns(arguments):
    theirs = linear_model.LogisticRegression(**{"solver": "newton-cholesky"} | arguments, **TIGHT)
    theirs.fit(X, LABELS, WEIGHTS)
    for held in (X, sparse.csr_array(X)):
        ours = riata.LogisticRegression(**arguments).fit(held, LABELS, WEIGHTS)
        for name in ("coef_", "intercept_"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, strict=True)
        assert_allclose(ours.predict_log_proba(held), theirs.predict_log_proba(X), atol=1e-6)
        assert (ours.predict(held) == theirs.predict(X)).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"scoring": "neg_log_loss", "class_weight": "balanced", "Cs": [1, 0.01, np.inf, 0.1]},
        {"scoring": "roc_auc", "cv": 3, "Cs": 4, "refit": False},
        {"l1_ratios": [0.2, 1], "Cs": [0.1, 0.3], "solver": "saga", "scoring": "neg_log_loss"},
        {"l1_ratios": (0,), "use_legacy_attributes": False, "fit_intercept": False},
    ],
    ids=str,
)
def test_logistic_regression_cv_is_scikit_learns(arguments):
    theirs = linear_model.LogisticRegressionCV(**{"solver": "newton-cholesky"} | arguments, **TIGHT)
    theirs.fit(X, LABELS, WEIGHTS)
    ours = riata.LogisticRegressionCV(**arguments).fit(X, LABELS, WEIGHTS)
    for name in ("coef_", "intercept_", "C_", "Cs_", "scores_", "coefs_paths_"):
        pair = [getattr(model, name) for model in (ours, theirs)]
        pair = [each["yes"] if isinstance(each, dict) else each for each in pair]
        assert_allclose(*pair, atol=1e-6, strict=True, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.score(X, LABELS) == pytest.approx(theirs.score(X, LABELS))


@pytest.mark.parametrize(
    ("name", "loss", "arguments"),
    [
        ("PoissonRegressor", "poisson", {}),
        ("PoissonRegressor", "tweedie", {"alpha": 0, "fit_intercept": False}),
        ("GammaRegressor", "gamma", {"alpha": 0.1}),
        ("TweedieRegressor", "tweedie", {"power": 1.3, "alpha": 0.01, "link": "log"}),
        ("TweedieRegressor", "gamma", {"power": 2}),
        ("TweedieRegressor", "gamma", {}),
    ],
)
def test_the_regressors_are_scikit_learns(name, loss, arguments):
    theirs = getattr(linear_model, name)(solver="newton-cholesky", **arguments, **TIGHT)
    ours, y = getattr(riata, name)(**arguments), Y[loss]
    for model in (ours, theirs):
        model.fit(X, y, WEIGHTS)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8, strict=True)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-7)
    assert ours.score(X, y, WEIGHTS) == pytest.approx(theirs.score(X, y, WEIGHTS))


@pytest.mark.parametrize("loss", Y)
def test_the_elastic_net_takes_a_loss_and_an_offset(loss):
    model = riata.ElasticNet(0.05, loss=loss).fit(X, Y[loss], WEIGHTS, offset=OFFSET)
    objective = Glm(X, Y[loss], loss, 0.5, WEIGHTS, OFFSET)
    assert objective.violation(0.05, model.coef_, model.intercept_) < 1e-8
    odds = np.exp(X @ model.coef_ + model.intercept_ + OFFSET)
    assert_allclose(model.predict(X, OFFSET), odds / (1 + odds) if loss == "logistic" else odds)


def test_without_a_link_the_offset_is_taken_from_the_target():
    for model in (riata.Lasso(0.05), riata.LassoCV()):
        expected = model.fit(X, Y["gamma"] - OFFSET).predict(X) + OFFSET
        assert_allclose(model.fit(X, Y["gamma"], offset=OFFSET).predict(X, OFFSET), expected)


@pytest.mark.parametrize(("loss", "splitter"), [("logistic", StratifiedKFold), ("poisson", KFold)])
def test_cross_validation_minimises_each_folds_deviance(loss, splitter):
    y = Y[loss]
    model = riata.LassoCV(loss=loss, cv=3, alphas=8, eps=0.01).fit(X, y, WEIGHTS, offset=OFFSET)
    for k, (train, test) in enumerate(splitter(3).split(X, y)):
        given = {"sample_weight": WEIGHTS[train], "offset": OFFSET[train], "alphas": model.alphas_}
        means = riata.path(X[train], y[train], loss=loss, **given).predict(X[test], OFFSET[test]).T
        score = metrics.mean_poisson_deviance if loss == "poisson" else metrics.log_loss
        scores = np.array([score(y[test], each, sample_weight=WEIGHTS[test]) for each in means])
        assert_allclose(model.deviance_path_[:, k], scores * (1 if loss == "poisson" else 2))
        squares = np.average((means - y[test]) ** 2, axis=1, weights=WEIGHTS[test])
        assert_allclose(model.mse_path_[:, k], squares)
    assert model.alpha_ == model.alphas_[model.deviance_path_.mean(axis=1).argmin()]


def test_a_fold_that_trains_on_no_events_is_still_scored():
    y = 2.0 * (np.arange(200) < 5)
    model = riata.LassoCV(loss="poisson", alphas=5, eps=0.1).fit(X, y)
    expected = metrics.mean_poisson_deviance(y[:40], np.full(40, 0.5 / 161))
    assert_allclose(model.deviance_path_[:, 0], expected)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (riata.LogisticRegression(), np.arange(200) % 3, "Only binary .* 3 classes"),
        (riata.LogisticRegression(C=0), LABELS, "C must be"),
        (riata.LogisticRegressionCV(Cs=[-1]), LABELS, "Cs must be"),
        (riata.GammaRegressor(), Y["poisson"], "above zero"),
        (riata.TweedieRegressor(power=3), Y["gamma"], "not convex"),
        (riata.TweedieRegressor(link="log"), Y["gamma"], "link must be"),
        (riata.Lasso(loss="binomial"), Y["logistic"], "loss must be one of"),
    ],
)
def test_what_cannot_be_fitted_is_refused(model, y, message):
    with pytest.raises(riata.InputError, match=message):
        model.fit(X, y)
