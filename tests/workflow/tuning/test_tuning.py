"""The choice of settings, and each kind of linear model, against scikit-learn and SciPy."""

import numpy as np
import polars as pl
import pytest
from houses import linear_data, numeric_table, plain_houses, slopes
from scipy import optimize, stats
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

import riata
from riata.workflow.tuning import tune as tuning

X, y = linear_data()
TABLE = numeric_table(X, y)
ALPHAS = [2.0, 0.7, 0.3, 0.1, 0.03, 0.003]
UNSCALED = {"scale": "none", "shuffle": False, "folds": 5}


def lasso(alpha):
    return Lasso(alpha, tol=1e-14, max_iter=10**6)


def errors_by_fold(X, y, folds):
    """(alphas, folds), for folds of equal size."""
    held_out = [cross_val_predict(lasso(alpha), X, y, cv=KFold(folds)) for alpha in ALPHAS]
    return ((y - np.array(held_out)) ** 2).reshape(len(ALPHAS), folds, -1).mean(axis=2)


def chosen_alpha(errors, rule):
    mean = errors.mean(axis=1)
    margin = stats.sem(errors[mean.argmin()]) if rule == "1se" else 0
    return ALPHAS[np.argmax(mean <= mean.min() + margin)]


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_the_rule_picks_alpha_from_the_held_out_errors(rule):
    X, y = linear_data(noise=3.0)
    errors = errors_by_fold(X, y, 5)
    model = riata.fit(numeric_table(X, y), model="lasso", alphas=ALPHAS, rule=rule, **UNSCALED)
    fit, alpha = model.summary(), chosen_alpha(errors, rule)
    assert fit["alpha_min"] == chosen_alpha(errors, "min") < fit["alpha_1se"]
    assert fit["alpha"] == alpha
    assert fit["cv"]["mse"] == pytest.approx(errors[ALPHAS.index(alpha)].mean())
    assert fit["cv"]["se"] == pytest.approx(stats.sem(errors[ALPHAS.index(alpha)]))
    assert slopes(model) == pytest.approx(lasso(alpha).fit(X, y).coef_, abs=1e-9)
    expected = fit["train"]["mse"] / 2 + alpha * np.abs(slopes(model)).sum()
    assert fit["objective"] == pytest.approx(expected)


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_the_nested_error_repeats_the_search_without_each_fold(rule):
    X, y = linear_data(40, 12, noise=3.0)
    predicted, chosen = np.empty(40), set()
    for train, test in KFold(5).split(X):
        alpha = chosen_alpha(errors_by_fold(X[train], y[train], 4), rule)
        predicted[test] = lasso(alpha).fit(X[train], y[train]).predict(X[test])
        chosen.add(alpha)
    model = riata.fit(numeric_table(X, y), model="lasso", alphas=ALPHAS, rule=rule, **UNSCALED)
    assert len(chosen) > 1
    assert model.summary()["nested"]["mse"] == pytest.approx(np.mean((y - predicted) ** 2))


def test_the_nested_error_is_free_of_the_optimism_of_a_search_through_noise():
    ratios = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table = numeric_table(rng.normal(size=(30, 20)), rng.normal(size=30))
        fit = riata.fit(table, model="lasso").summary()
        ratios.append([fit[basis]["mse"] / fit["baseline"]["mse"] for basis in ("cv", "nested")])
    plain, nested = np.mean(ratios, axis=0)
    assert plain < 1 < nested


def test_nesting_is_for_searches_on_few_rows():
    assert riata.fit(numeric_table(*linear_data(500))).summary()["nested"] is None
    assert riata.fit(TABLE, alpha=0.1).summary()["nested"] is None
    assert riata.fit(TABLE, folds=2).summary()["nested"] is None
    assert riata.fit(TABLE[:30], model="ridge", folds=30).summary()["nested"]["rows"] == 30
    timed = riata.fit(plain_houses(), time="sold", folds=4).summary()
    assert timed["nested"]["rows"] == timed["cv"]["rows"]


def test_refitting_the_folds_gives_what_keeping_their_paths_does(monkeypatch):
    kept = riata.fit(TABLE, relax=True, scale="max").summary()
    monkeypatch.setattr(tuning, "_MOST_KEPT_COLUMNS", 0)
    refitted = riata.fit(TABLE, relax=True, scale="max").summary()
    for basis in ("cv", "nested"):
        assert refitted[basis]["mse"] == pytest.approx(kept[basis]["mse"], rel=1e-9)


def test_every_alpha_is_listed_with_its_training_and_test_error():
    fit = riata.fit(TABLE, model="lasso", alphas=ALPHAS, test_size=0.25, **UNSCALED).summary()
    assert [row["alpha"] for row in fit["by_alpha"]] == ALPHAS[::-1]
    cv_errors = errors_by_fold(X[:60], y[:60], 5).mean(axis=1)
    for row, cv_mse in zip(fit["by_alpha"], cv_errors[::-1], strict=True):
        squares = (y - lasso(row["alpha"]).fit(X[:60], y[:60]).predict(X)) ** 2
        expected = [squares[:60].sum(), squares[60:].sum(), cv_mse]
        assert [row["train_rss"], row["test_rss"], row["cv_mse"]] == pytest.approx(expected)
    assert fit["best_test_alpha"] == min(fit["by_alpha"], key=lambda row: row["test_rss"])["alpha"]


def test_each_ratio_has_its_own_rows_of_alphas():
    rows = riata.fit(TABLE, alphas="0.1:2.5:13", relax=True).summary()["by_alpha"]
    assert [row["l1_ratio"] for row in rows] == [0.5] * 13 + [1.0] * 13


def test_ridge_takes_the_textbook_form_on_standardised_features():
    model = riata.fit(TABLE, model="ridge", alpha=30)
    scaled = Ridge(30).fit(X / X.std(axis=0), y).coef_
    assert slopes(model) == pytest.approx(scaled / X.std(axis=0))
    fit = model.summary()
    assert fit["objective"] == pytest.approx(fit["train"]["rss"] + 30 * scaled @ scaled)


@pytest.mark.parametrize("scale", ["standard", "max"])
def test_a_category_with_over_a_thousand_levels_is_fitted_sparsely(scale):
    rng = np.random.default_rng(0)
    codes, x = np.arange(2400) % 1200, rng.normal(size=2400)
    y = x + rng.normal(size=1200)[codes]
    table = pl.DataFrame({"x": x, "zip": [f"{code:04}" for code in codes], "y": y})
    model = riata.fit(table, model="ridge", alpha=2, categorical="zip", scale=scale, folds=2)
    own, levels = (x.std(), 0.5) if scale == "standard" else (np.abs(x).max(), 1.0)
    scales = np.append(own, np.full(1200, levels))
    expected = Ridge(2).fit(np.column_stack([x, np.eye(1200)[codes]]) / scales, y).coef_ / scales
    assert model.evidence.recipe.sparse
    assert slopes(model) == pytest.approx(expected, abs=1e-6)


def test_the_two_strengths_signs_and_no_intercept():
    model = riata.fit(TABLE, l1=0.1, l2=0.3, positive=True, intercept=False, scale="none")
    theirs = ElasticNet(0.4, l1_ratio=0.25, positive=True, fit_intercept=False, tol=1e-14)
    assert slopes(model) == pytest.approx(theirs.fit(X, y).coef_, abs=1e-9)
    assert model.intercept == 0
    model = riata.fit(TABLE, model="ols", positive=True)
    assert slopes(model) == pytest.approx(LinearRegression(positive=True).fit(X, y).coef_)


def test_unpenalised_columns_survive_any_alpha():
    model = riata.fit(TABLE, model="lasso", alpha=1e6, unpenalized="x1,x4")
    expected = np.zeros(6)
    expected[[1, 4]] = LinearRegression().fit(X[:, [1, 4]], y).coef_
    assert slopes(model) == pytest.approx(expected)


def test_least_squares_has_the_classical_inference():
    inference = riata.fit(TABLE, model="ols").summary()["inference"]
    A = np.column_stack([np.ones(80), X])
    estimates, (rss,), *_ = np.linalg.lstsq(A, y)
    errors = np.sqrt(rss / 73 * np.linalg.inv(A.T @ A).diagonal())
    t = estimates / errors
    expected = {"estimate": estimates, "se": errors, "t": t, "p": 2 * stats.t.sf(abs(t), 73)}
    assert (inference["rank"], inference["residual_df"]) == (6, 73)
    for key, values in expected.items():
        assert [term[key] for term in inference["terms"]] == pytest.approx(values, rel=1e-9)


def test_least_squares_drops_a_level_and_gives_no_error_for_what_is_not_determined():
    frame = plain_houses(gaps=0).select("area", "city", twice=2 * pl.col("area"), y="price")
    terms = riata.fit(frame, model="ols").summary()["inference"]["terms"]
    known = [term["name"] for term in terms if term["se"] is not None]
    assert known == ["(intercept)", "city=Metz", "city=Nice", "city=Pau"]


@pytest.mark.parametrize("steps", [{}, {"schedule": "constant"}, {"schedule": "adaptive"}])
@pytest.mark.parametrize("model", ["ols", "ridge", "lasso", "elastic-net"])
def test_descent_ends_at_the_exact_model(model, steps):
    exact = riata.fit(TABLE, model=model)
    descent = riata.fit(TABLE, model=model, solver="gd", **steps)
    assert slopes(descent) == pytest.approx(slopes(exact), abs=1e-6)
    assert ((slopes(descent) == 0) == (slopes(exact) == 0)).all()
    fit = descent.summary()
    assert fit["epochs"] == len(descent.evidence.loss_curve) > 1
    assert [fit["objective"], fit["final_loss"]] == pytest.approx(
        [exact.summary()["objective"]] * 2
    )
    assert fit["gap"] < 1e-9


def test_descent_on_wide_data():
    table = numeric_table(*linear_data(30, 150))
    exact, descent = (riata.fit(table, alpha=0.2, solver=solver) for solver in ("exact", "gd"))
    assert slopes(descent) == pytest.approx(slopes(exact), abs=1e-6)


def test_a_short_descent_warns_and_is_scored_as_it_is():
    with pytest.warns(riata.ConvergenceWarning, match="not converged after 2 epochs"):
        fit = riata.fit(TABLE, model="ols", solver="gd", learning_rate=0.05, epochs=2).summary()
    exact = riata.fit(TABLE, model="ols").summary()
    assert fit["gap"] == pytest.approx(exact["train"]["r2"] - fit["train"]["r2"])
    assert fit["cv"]["mse"] > 5 * exact["cv"]["mse"]


def test_divergence_names_a_rate_that_works():
    with pytest.raises(riata.InputError, match="diverged") as refusal:
        riata.fit(TABLE, model="ols", solver="gd", learning_rate=50)
    rate = str(refusal.value).split("A learning rate of ")[1].split()[0]
    assert riata.fit(TABLE, model="ols", solver="gd", learning_rate=rate).summary()["gap"] < 1e-9


def test_the_relaxed_lasso_blends_in_least_squares_on_its_columns():
    model = riata.fit(TABLE, model="lasso", alpha=0.4, relax=True, scale="none")
    shrunk = lasso(0.4).fit(X, y).coef_
    refit, blend = np.zeros(6), model.summary()["relax"]
    refit[shrunk != 0] = LinearRegression().fit(X[:, shrunk != 0], y).coef_
    assert blend < 1
    assert slopes(model) == pytest.approx(blend * shrunk + (1 - blend) * refit)


def test_the_adaptive_lasso_divides_each_penalty_by_a_first_estimate():
    model = riata.fit(TABLE, model="lasso", alpha=0.05, adaptive=True)
    units = np.abs(Ridge(6).fit(X / X.std(axis=0), y).coef_) / y.std() / X.std(axis=0)
    assert slopes(model) == pytest.approx(lasso(0.05).fit(X * units, y).coef_ * units, abs=1e-9)


def test_huber_minimises_its_loss_and_resists_outliers():
    spoiled = y + 300 * (np.arange(80) % 16 == 0)
    threshold = riata.path(X, spoiled, loss="huber", alphas=[0]).loss.threshold
    best = optimize.least_squares(
        lambda w: spoiled - w[0] - X @ w[1:], np.zeros(7), loss="huber", f_scale=threshold,
        ftol=1e-15, xtol=1e-15, gtol=1e-15,
    )  # fmt: skip
    model = riata.fit(numeric_table(X, spoiled), model="ols", loss="huber")
    assert slopes(model) == pytest.approx(best.x[1:], abs=1e-4)
    assert model.summary()["objective"] == pytest.approx(best.cost / 80)
    robust, plain = (
        riata.fit(numeric_table(X, spoiled), model="lasso", loss=loss, folds=3, test=TABLE)
        for loss in ("huber", "squared")
    )
    assert robust.summary()["test"]["mse"] < 1.5 < 100 < plain.summary()["test"]["mse"]


def test_a_tree_is_cut_at_the_depth_of_least_error():
    rng = np.random.default_rng(0)
    x = rng.random((300, 1))
    steps = np.floor(4 * x[:, 0]) + rng.normal(0, 0.3, 300)
    trees = [DecisionTreeRegressor(max_depth=depth) for depth in range(1, 21)]
    errors = [np.mean((steps - cross_val_predict(tree, x, steps, cv=5)) ** 2) for tree in trees]
    fit = riata.fit(numeric_table(x, steps), model="tree", **UNSCALED).summary()
    assert fit["max_depth"] == 1 + np.argmin(errors)
    assert fit["cv"]["mse"] == pytest.approx(min(errors))


def test_scaled_neighbours_keep_their_ties_at_a_large_offset():
    table = pl.DataFrame({"t": 1.7e9 + np.array([0.0, 2, 4, 9]), "y": [0.0, 10, 30, 70]})
    model = riata.fit(table, model="knn", neighbors=1, folds=0)
    assert model.predict(pl.DataFrame({"t": 1.7e9 + np.array([1.0, 3])})).tolist() == [5, 20]


@pytest.mark.parametrize("model", ["elastic-net", "ridge", "ols", "knn", "tree"])
def test_a_constant_target_is_predicted(model):
    fit = riata.fit(numeric_table(X, np.full(80, 7.0)), model=model)
    assert fit.predict(TABLE) == pytest.approx(7, rel=1e-14)
    assert fit.summary()["cv"]["r2"] is None


def test_weights_stay_with_their_rows_when_others_are_dropped():
    weights, holed = 1.0 + np.arange(80) % 4, X.copy()
    holed[::5, 2] = np.nan
    table = numeric_table(holed, y).fill_nan(None).with_columns(w=weights)
    model = riata.fit(table, model="ols", weight="w", missing="drop")
    kept = ~np.isnan(holed[:, 2])
    expected = LinearRegression().fit(X[kept], y[kept], weights[kept]).coef_
    assert slopes(model) == pytest.approx(expected)
    assert model.summary()["source"]["left_out"] == {"missing values": 16}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 0}, "Fix `alpha`"),
        ({"folds": 0, "model": "knn"}, "Fix `neighbors`"),
        ({"folds": 0, "model": "tree"}, "Fix `max_depth`"),
        ({"folds": 0, "alpha": 1, "l1_ratio": [0.2, 0.4]}, "one `l1_ratio`"),
        ({"folds": 0, "alpha": 1, "relax": True}, "Leave out relax=True"),
        ({"folds": 81}, "folds=80 or fewer"),
        ({"model": "knn", "neighbors": 81}, "more than the 80 training rows"),
        ({"target": "x11"}, "Did you mean 'x1'"),
        ({"log_target": True}, "needs values above 0"),
        ({"weight": "x0"}, "not negative"),
        ({"test": TABLE.with_columns(y=None)}, "can be scored"),
        ({"test": TABLE.drop("x2")}, "lacks the column 'x2'"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(riata.InputError, match=message):
        riata.fit(TABLE, **options)


def test_an_infinity_is_refused_with_its_line(tmp_path):
    (tmp_path / "t.csv").write_text("a,y\n1,2\n2,3\ninf,5\n4,4\n")
    with pytest.raises(riata.InputError, match="line 4: column 'a' is inf"):
        riata.fit(tmp_path / "t.csv", folds=2)
