"""Each term's share of a prediction, and the terms of a summary."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from houses import houses, linear_data, numeric_table, plain_houses
from policies import policies, settings

import riata

FIXTURES = Path(__file__).parent / "fixtures"
OPTIONS = [{"model": "lasso"}, {"model": "ols", "degree": 2}, {"model": "ridge", "missing": "knn"}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_shares_sum_to_the_prediction_and_vary_by_the_terms_effect(options):
    table = plain_houses(200)
    model = riata.fit(table, **options)
    shares, terms = model.explain(table), model.summary()["terms"]
    assert shares.columns == ["base", *(term["name"] for term in terms)]
    assert shares.sum_horizontal().to_numpy() == pytest.approx(model.predict(table))
    assert shares["base"].to_numpy() == pytest.approx(model.predict(table).mean())
    effects = [term["effect"] for term in terms]
    assert effects == sorted(effects, reverse=True)
    assert effects == pytest.approx(shares.drop("base").to_numpy().std(axis=0))


def test_a_numbers_share_is_its_weight_times_its_distance_from_the_mean():
    X, y = linear_data()
    model = riata.fit(numeric_table(X, y), model="lasso", alpha=0.3)
    weight = model.coefficients["x0"]
    assert model.explain(X)["x0"].to_numpy() == pytest.approx(weight * (X[:, 0] - X[:, 0].mean()))
    effect = pytest.approx(weight * X[:, 0].std())
    terms = model.summary()["terms"]
    assert terms[0] == {"name": "x0", "kind": "linear", "columns": ["x0"], "effect": effect}
    assert {term["name"] for term in terms} == {name for name, w in model.coefficients.items() if w}


def test_effects_follow_the_weights_of_rows():
    table = houses(100, gaps=0).select("area", "city", "w", "price")
    repeated = table[np.repeat(np.arange(100), table["w"].cast(int))].drop("w")
    fits = riata.fit(table, weight="w", model="ols"), riata.fit(repeated, model="ols")
    weighted, plain = ([term["effect"] for term in fit.summary()["terms"]] for fit in fits)
    assert weighted == pytest.approx(plain)


def test_a_logarithms_shares_sum_to_its_logarithm_even_where_it_is_capped():
    model = riata.fit(plain_houses(), log_target=True, model="ridge")
    new = plain_houses(5, gaps=0).with_columns(area=pl.Series([50.0, 80, 1e5, -1e5, None]))
    total = model.explain(new).sum_horizontal().to_numpy()
    assert np.exp(total) == pytest.approx(model.predict(new), rel=1e-9)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_shares_are_on_the_scale_of_the_link(loss):
    table = policies()
    model = riata.fit(table, model="ridge", folds=2, **settings(loss))
    mean = model.predict(table)
    linked = np.log(mean / (1 - mean) if loss == "logistic" else mean)
    assert model.explain(table).sum_horizontal().to_numpy() == pytest.approx(linked)


def test_a_column_named_base_gives_way():
    table = numeric_table(*linear_data(columns=3)).rename({"x0": "base", "x1": "base_term"})
    shares = riata.fit(table, model="ols").explain(table)
    assert shares.columns == ["base", "base_term_term", "base_term", "x2"]


def test_a_tree_has_no_terms():
    model = riata.fit(plain_houses(), model="tree")
    assert model.summary()["terms"] is None
    with pytest.raises(riata.InputError, match="Only a linear model"):
        model.explain(plain_houses())


def test_a_file_of_the_first_version_is_explained():
    old, rows = riata.load(FIXTURES / "model-v1.json"), FIXTURES / "model-v1.csv"
    total, predicted = old.explain(rows).sum_horizontal().to_numpy(), old.predict(rows)
    assert total == pytest.approx(np.log(predicted) if old.summary()["log_target"] else predicted)
