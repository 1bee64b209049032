import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Lasso

import riata
from riata.report.drivers import drivers, partners, selection_frequencies
from riata.report.effects.profiles import Profiles
from riata.report.effects.uncertainty import affordable_resamples, no_draws


def test_an_effect_is_the_spread_of_what_the_whole_column_adds(lasso, houses):
    table, weights = pl.read_csv(houses), lasso.coefficients
    found = {each.name: each for each in drivers(Profiles(lasso, no_draws(lasso)), 15)}
    added = [weights[f"city={city}"] for city in table["city"]]
    assert found["city"].effect == pytest.approx(np.std(added))
    assert found["age"].effect == pytest.approx(np.std(table["age"].to_numpy() * weights["age"]))
    assert [found[name].sign for name in ("area", "age", "city")] == [1, -1, 0]


def test_frequencies_match_scikit_learn_on_the_same_resamples():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(40, 60))
    y = 3 * X[:, 0] + 0.5 * X[:, 1] + rng.normal(size=40)
    table = pl.DataFrame(X).with_columns(y=y)
    model = riata.fit(table, model="lasso", alpha=0.3, scale="none", folds=0)
    kept = []
    for number in range(20):
        rows = np.random.default_rng([5, number]).choice(40, 40)
        kept.append(Lasso(0.3, tol=1e-12, max_iter=10**5).fit(X[rows], y[rows]).coef_ != 0)
    shares, resamples = selection_frequencies(model, 20, seed=5)
    assert resamples == 20
    assert list(shares.values()) == pytest.approx(np.mean(kept, axis=0))
    assert shares["column_0"] == 1
    assert any(0 < share < 1 for share in shares.values())


@pytest.mark.parametrize(
    ("ones", "loss", "count"),
    [(3, "squared", 50), (200, "squared", 34), (40, "huber", 17), (200, "huber", 10)],
)
def test_the_number_of_refits_follows_from_the_size(ones, loss, count):
    table = riata.datasets.Synthetic(rows=3000, features=200, ones=ones, noise=0.1).frame()
    model = riata.fit(table, model="lasso", alpha=0.05, loss=loss, folds=0)
    assert affordable_resamples(model) == count


def test_a_report_is_the_same_on_every_run(tmp_path):
    table = riata.datasets.Synthetic(rows=60, features=1200, ones=3).frame()
    for name in ("a.html", "b.html"):
        riata.fit(table, model="lasso").report(tmp_path / name)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "the share of 50 refits" in page
    assert page == (tmp_path / "b.html").read_text(encoding="utf-8")


def test_frequencies_need_a_model_that_selects(descent):
    with pytest.raises(riata.InputError, match="select columns"):
        selection_frequencies(descent)


def test_partners_are_correlations(lasso, houses):
    table = pl.read_csv(houses)
    r = pytest.approx(np.corrcoef(table["area"], table["rooms"])[0, 1])
    assert partners(lasso, ["area", "age", "city"]) == {"area": [("rooms", r)], "age": []}
