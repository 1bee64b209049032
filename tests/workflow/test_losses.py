"""Yes-or-no targets, counts and amounts, from a table."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from policies import FEATURES, policies, settings
from sklearn import linear_model, metrics

import riata
from riata.api.running import verify_with
from riata.options.catalogue import options_from

QUICK = {"model": "lasso", "folds": 4}


TABLE = policies()
LOSSES = ["logistic", "poisson", "gamma", "tweedie"]


def relabelled(other, event):
    return TABLE[FEATURES].with_columns(y=pl.Series([(other, event)[y] for y in TABLE["logistic"]]))


@pytest.mark.parametrize(
    ("other", "event", "named"),
    [
        (False, True, "yes"),
        ("No", "Yes", "yes"),
        (2, 4, "'4'"),
        ("stayed", "left", "'left'"),  # the rarer
        (date(2020, 1, 1), date(2019, 1, 1), "2019-01-01"),
    ],
)
def test_two_values_of_any_type_need_no_option(other, event, named):
    model, usual = (
        riata.fit(each, **QUICK) for each in (relabelled(other, event), relabelled(0, 1))
    )
    assert model.summary()["loss"] == "logistic"
    assert "stratified" in model.summary()["cv"]["scheme"]
    assert named in model.summary()["notes"][-1].partition("probability of")[2].split(",")[0]
    assert model.coefficients == usual.coefficients


@pytest.mark.parametrize(("labels", "event"), [((0, 1), 0), (("no", "yes"), "No"), ("ab", "A")])
def test_the_event_can_be_named(labels, event):
    table, fixed = relabelled(*labels), {"model": "ridge", "alpha": 5, "folds": 0}
    chances = [riata.fit(table, event=each, **fixed).predict(table) for each in (None, event)]
    assert sum(chances) == pytest.approx(1.0, abs=1e-5)


@pytest.mark.parametrize(
    "options", [{"loss": "squared"}, {"model": "ols"}, {"model": "tree"}, {"solver": "gd"}]
)
def test_some_options_keep_a_two_valued_target_a_number(options):
    assert riata.fit(relabelled("a", "b"), folds=3, **options).summary()["loss"] == "squared"


def test_an_unpenalised_fit_with_an_exposure_is_scikit_learns_fit_to_the_rate():
    X, years = TABLE["age", "size"].to_numpy(), TABLE["years"].to_numpy()
    options = settings("poisson") | {"features": ["age", "size"]}
    model = riata.fit(TABLE, model="ols", folds=0, **options)
    peer = linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)
    peer.fit(X, TABLE["poisson"].to_numpy() / years, sample_weight=years)
    assert model.predict(TABLE) == pytest.approx(peer.predict(X) * years, rel=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [{"alpha": 0.02}, {"model": "ridge", "alpha": 8}])
def test_the_fit_is_the_optimum(loss, options):
    result = verify_with(TABLE, options_from(settings(loss) | options | {"folds": 0}))
    assert result["agrees"] and result["fit"]["gap"] <= 1e-9
    assert result["fit"]["objective"] == pytest.approx(result["scikit-learn"]["objective"])


@pytest.mark.parametrize("loss", LOSSES)
def test_a_saved_model_gives_the_test_figures(loss, tmp_path):
    new, path = policies(300, 1), tmp_path / "model.json"
    test = riata.fit(TABLE, test=new, output=path, **settings(loss), **QUICK).summary()["test"]
    y, predicted = new[loss].to_numpy(), riata.load(path).predict(new)
    assert test["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    if loss == "logistic":
        assert test["log_loss"] == pytest.approx(metrics.log_loss(y, predicted))
        assert test["auc"] == pytest.approx(metrics.roc_auc_score(y, predicted))
    else:
        power = {"poisson": 1, "gamma": 2, "tweedie": 1.5}[loss]
        deviance = metrics.mean_tweedie_deviance(y, predicted, power=power)
        assert test["deviance"] == pytest.approx(deviance)
    assert test["deviance"] < test["baseline_deviance"]


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_a_comparison_is_judged_by_deviance(loss):
    options = settings(loss) | {"loss": None if loss == "logistic" else loss}
    comparison = riata.compare(TABLE, folds=3, terms="linear", **options)
    fits = {name: model.summary() for name, model in comparison.models.items()}
    assert comparison.best.summary()["loss"] == loss
    assert fits["mean"]["cv"]["deviance"] == pytest.approx(fits["mean"]["baseline"]["deviance"])
    assert set(comparison.skipped) == (set() if loss == "logistic" else {"knn", "tree"})


@pytest.mark.parametrize(
    ("column", "value", "options", "message"),
    [
        ("poisson", -1, {}, "line 9: the target 'poisson' is -1. .* zero or more"),
        ("gamma", 0, {}, "line 9: the target 'gamma' is 0. .* above zero"),
        ("logistic", 2, {}, "line 9: the target 'logistic' is 2. .* 0 or 1"),
        ("years", -1, {}, "line 9: the exposure 'years' is -1"),
        ("logistic", 1, {"event": "maybe"}, "never 'maybe'"),
        ("logistic", 1, {"target": "region", "features": "age"}, "text with more than two values"),
    ],
)
def test_a_target_outside_the_domain_is_refused(column, value, options, message, tmp_path):
    table = TABLE.clone()
    table[7, column] = value
    table.write_csv(tmp_path / "policies.csv")
    with pytest.raises(riata.InputError, match=message):
        riata.fit(tmp_path / "policies.csv", **settings(column.replace("years", "gamma")) | options)


def test_one_event_is_too_few_and_three_are_enough():
    def with_events(count):
        return TABLE[FEATURES].head(80).with_columns(y=np.arange(80) < count)

    with pytest.raises(riata.InputError, match="in 1 training row, too few"):
        riata.fit(with_events(1))
    assert np.isfinite(
        riata.fit(with_events(3), model="lasso", folds=4).summary()["cv"]["log_loss"]
    )


def test_a_column_that_gives_the_label_away_is_named():
    table = relabelled("stayed", "left").with_columns(refund=TABLE["logistic"] * TABLE["years"])
    warning = riata.fit(table, target="y", **QUICK).summary()["warnings"][0]
    assert "without a mistake" in warning and warning.endswith("--drop refund.")


def test_an_outlying_count_is_named_and_clean_counts_get_no_warning():
    assert riata.fit(TABLE, **settings("poisson"), **QUICK).summary()["warnings"] == []
    table = TABLE.clone()
    table[7, "poisson"] = 90
    (warning,) = riata.fit(table, **settings("poisson"), **QUICK).summary()["warnings"]
    assert "of the deviance: row 8." in warning


def test_predictions_are_proportional_to_an_exposure_that_must_be_given():
    model = riata.fit(TABLE, **settings("poisson"), **QUICK)
    rows = [TABLE.row(0, named=True) | {"years": years} for years in (1.0, 2.5, 0.0, None)]
    predicted = model.predict(rows[:3])
    assert predicted == pytest.approx(predicted[0] * np.array([1, 2.5, 0]))
    with pytest.raises(riata.InputError, match="row 4: the exposure 'years' is missing"):
        model.predict(rows)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_the_first_folds_in_time_may_train_on_no_event(loss):
    day = np.arange(len(TABLE))
    table = TABLE[FEATURES].with_columns(day=day, y=TABLE[loss] * (day > 200))
    assert riata.fit(table, loss=loss, time="day", folds=4).summary()["cv"]["deviance"] > 0


def test_the_search_for_terms_survives_a_fold_that_trains_on_no_event():
    clinic = np.arange(len(TABLE)) % 3
    table = TABLE[FEATURES].with_columns(
        clinic=clinic, y=(TABLE["size"].abs() > 1).to_numpy() & (clinic == 0)
    )
    assert riata.fit(table, group="clinic", folds=3).summary()["cv"]["log_loss"] > 0


@pytest.mark.parametrize("loss", ["logistic", "huber"])
def test_a_tall_design_of_levels_is_held_sparse_and_fits_alike(monkeypatch, loss):
    rng = np.random.default_rng(0)
    shop, x = rng.integers(0, 30, 600), rng.normal(size=600)
    y = x + np.sin(shop) + rng.logistic(size=600)
    table = {"shop": [f"s{each}" for each in shop], "x": np.where(x > 1.5, np.nan, x)}
    table["y"] = y > 0 if loss == "logistic" else y
    dense = riata.fit(table, loss=loss, **QUICK)
    monkeypatch.setattr("riata.workflow.training.from_rows._MOST_CELLS_IN_CACHE", 0)
    np.testing.assert_allclose(
        riata.fit(table, loss=loss, **QUICK).predict(table), dense.predict(table), atol=1e-5
    )
