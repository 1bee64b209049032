"""riata beside scikit-learn, and that the comparison can fail either way."""

import numpy as np
import polars as pl
import pytest

from riata.api.running import verify_with
from riata.errors import InputError
from riata.options.catalogue import options_from
from riata.watcher import Watcher
from riata.workflow.verification.restated_squares import LinearAnswer, RestatedProblem
from riata.workflow.verification.verifying import judge


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3)) * [1, 100, 0.01] + [0, 500, 0]
    colour = rng.choice(["red", "green", "blue"], 80)
    y = 30 + X @ [2, -0.01, 50] + 2 * (colour == "red") + rng.normal(size=80)
    X[::9, 0] = np.nan
    columns = dict(zip("abc", X.T, strict=True))
    return pl.DataFrame(columns | {"colour": colour, "w": rng.uniform(0.5, 3, 80), "y": y})


def verify(table, **options):
    return verify_with(table, options_from({"folds": 3} | options, "verify"))


@pytest.mark.parametrize("model", ["elastic-net", "lasso", "ridge", "ols"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": "none", "weight": "w"},
        {"scale": "max", "missing": "median"},
        {"intercept": False, "weight": "w"},
        {"positive": True},
        {"unpenalized": "a,colour", "test_size": 0.2},
        {"log_target": True, "degree": 2, "missing": "drop"},
        {"solver": "gd"},
    ],
    ids=str,
)
def test_the_same_problem_has_the_same_answer(table, model, options):
    fixed = {} if model == "ols" else {"alpha": 0.02}
    result = verify(table, model=model, **fixed, **options)
    assert result["agrees"], result["verdict"]
    assert result["riata"]["mse"] == pytest.approx(result["scikit-learn"]["mse"], rel=1e-5)
    assert result["riata"]["objective"] == pytest.approx(result["fit"]["objective"], rel=1e-9)


def test_the_chosen_penalty_is_the_one_verified(table):
    result = verify(table, drop="colour")
    assert result["verdict"] == "They agree."
    assert result["distance"] < 1e-6


def test_a_duplicate_column_may_share_its_weight_differently(table):
    twice = table.select(pl.col("b").alias("twin"), "b", "c", "y")
    assert verify(twice, model="lasso", alpha=0.01)["agrees"]


def test_both_take_the_shortest_of_many_least_squares_solutions(table):
    dependent = table.select((10 * pl.col("b")).alias("tenfold"), "b", "c", "y")
    assert verify(dependent, model="ols")["distance"] < 1e-8


def test_the_reference_finds_a_known_answer_and_each_side_can_be_off():
    X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
    problem = RestatedProblem(X, 10 + X @ [3, 1], np.ones(4), intercept=True, l1=0.5)
    right = problem.solve(Watcher())
    assert [right.intercept, *right.coefs] == pytest.approx([10, 2.5, 0.5])
    wrong = LinearAnswer(10.0, np.array([2.5, 0.501]))
    for sides, loser in [((wrong, right), "riata"), ((right, wrong), "scikit-learn")]:
        agrees, verdict = judge(problem, *sides)
        assert not agrees
        assert f"{loser} is off" in verdict


@pytest.mark.parametrize(
    "options", [{"model": "tree"}, {"relax": True}, {"loss": "huber"}, {"folds": 0}], ids=str
)
def test_what_cannot_be_verified_is_refused(table, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        verify(table, **options)
