import numpy as np
import pytest
from houses import houses, linear_data, numeric_table, plain_houses

import riata
from riata.workflow import comparing
from riata.workflow.training import routes

NAMES = ["mean", "ols", "ridge", "lasso", "elastic-net", "knn", "tree"]
OPTIONS = {"weight": "w", "group": "street", "folds": 4, "test_size": 0.2}


@pytest.fixture(scope="module")
def comparison():
    return riata.compare(houses(300), **OPTIONS)


@pytest.mark.parametrize("name", NAMES[1:])
def test_each_model_is_the_one_that_fit_gives(comparison, name):
    ours = comparison.models[name].summary()
    alone = riata.fit(houses(300), model=name, **OPTIONS).summary()
    for basis in ("train", "cv", "test"):
        assert ours[basis]["mse"] == pytest.approx(alone[basis]["mse"], rel=1e-9)
    assert ours["coefficients"] == pytest.approx(alone["coefficients"], abs=1e-8)


def test_the_winner_and_those_near_it(comparison):
    summary = comparison.summary()
    errors = {each["model"]: each["cv"]["mse"] for each in summary["models"]}
    assert list(errors) == [*NAMES, "auto"]
    assert errors[summary["best"]] == pytest.approx(min(errors.values()))
    limit = errors[summary["best"]] + comparison.best.summary()["cv"]["se"]
    assert summary["within_one_se"] == [name for name in errors if errors[name] <= limit]
    assert errors["mean"] == pytest.approx(summary["models"][0]["baseline"]["mse"])


def test_a_step_is_won_by_the_tree_which_is_saved(tmp_path):
    X, _ = linear_data(200)
    table = numeric_table(X, 5.0 * (np.abs(X[:, 0] - 1) > 0.7))
    best = riata.compare(table, terms="linear", output=tmp_path / "best.json").best
    assert best.summary()["model"] == "tree"
    assert (riata.load(tmp_path / "best.json").predict(table) == best.predict(table)).all()


def test_no_model_can_win_by_going_against_a_monotone_column():
    X, _ = linear_data(100)
    table = numeric_table(X, 5.0 * (np.abs(X[:, 0] - 1) > 0.7))
    comparison = riata.compare(table, terms="linear", folds=3, increasing=1)
    assert list(comparison.models) == NAMES[:-2]


def test_the_searched_model_has_a_row_and_is_the_one_that_fit_gives():
    X, y = linear_data(400)
    table = numeric_table(X, y + 3 * np.abs(X[:, 0] - 1))
    comparison = riata.compare(table)
    assert comparison.summary()["best"] == "auto"
    assert comparison.best.coefficients == pytest.approx(riata.fit(table).coefficients)


def test_the_linear_models_share_one_pass(monkeypatch):
    passes, sum_moments = [], routes.sum_moments
    monkeypatch.setattr(
        routes, "sum_moments", lambda *given: passes.append(1) or sum_moments(*given)
    )
    riata.compare(plain_houses(600), folds=3)
    assert len(passes) == 1


def test_a_model_that_would_take_minutes_is_skipped_aloud(monkeypatch):
    monkeypatch.setattr(comparing, "_MOST_SECONDS", 1e-9)
    summary = riata.compare(numeric_table(*linear_data())).summary()
    assert list(summary["skipped"]) == ["knn", "tree"]
    assert any("--model knn runs it" in note for note in summary["notes"])


def test_given_alphas_are_listed_for_each_penalised_model():
    summary = riata.compare(plain_houses(), alphas="0.1:2.5:13", test_size=0.2, folds=3).summary()
    counts = [len(each["by_alpha"] or ()) for each in summary["models"]]
    assert counts == [0, 0, 13, 13, 39, 0, 0]


def test_a_comparison_needs_folds():
    with pytest.raises(riata.InputError, match="folds=2 or more"):
        riata.compare(plain_houses(), folds=0)
