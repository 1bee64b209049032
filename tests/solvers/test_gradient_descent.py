import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata.datasets import generate
from riata.errors import InputError
from riata.matrices.dense_moments import dense_moments
from riata.solvers.gradient_descent.descent import DescentSettings, descend, unconverged_message

SCHEDULES = [None, "constant", "adaptive"]


def run(X, y, l1=0.0, l2=0.0, weights=None, rows=False, settings=None, **options):
    data = (X, y, weights) if rows else dense_moments(X, y[:, None], weights)
    penalties = np.full(X.shape[1], l1), np.full(X.shape[1], l2)
    options.setdefault("fit_intercept", True)
    return descend(data, *penalties, settings=settings or DescentSettings(), **options)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(40, 5)) + 1) * [1, 10, 0.1, 3, 1]
    return X, X @ [2, -0.3, 5, 0, 0] + 7 + rng.normal(size=40)


def test_boston_after_ten_thousand_textbook_epochs(public_data):
    X, y = np.hsplit(np.loadtxt(public_data / "coursework" / "boston.txt", skiprows=1), [13])
    settings = DescentSettings(0.4, 10_000, "constant")
    result = run(X, y[:, 0], settings=settings, scale=np.abs(X).max(axis=0), centre=False)
    assert result.intercept == pytest.approx(36.147, abs=1e-3)
    assert result.coef[4] == pytest.approx(-17.631, abs=1e-3)
    assert (result.epochs, result.converged) == (10_000, False)


@pytest.mark.parametrize("rows", [False, True])
def test_a_constant_rate_follows_the_textbook_epoch_by_epoch(table, rows):
    X, y = table
    scale = np.abs(X).max(axis=0)
    w, b, losses = np.zeros(5), 0.0, []
    for _ in range(25):
        error = X @ w + b - y
        w, b = w - 0.05 * (X.T @ error / 40 + 0.1 * w) / scale**2, b - 0.05 * error.mean()
        losses.append(np.mean((X @ w + b - y) ** 2) / 2 + 0.05 * w @ w)
    result = run(
        X, y, l2=0.1, rows=rows, settings=DescentSettings(0.05, 25), scale=scale, centre=False
    )
    assert_allclose([*result.coef, result.intercept], [*w, b])
    assert_allclose(result.loss_curve, losses)
    message = unconverged_message(result, result.coef + np.array([3, 4, 0, 0, 0]), b)
    assert "25 epochs" in message
    assert "distance of 5 " in message


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("centre", [False, True])
def test_every_schedule_reaches_the_ridge_solution(schedule, centre):
    X, y, _ = generate(rows=200, features=100, ones=10)
    centred = X - X.mean(axis=0)
    exact = np.linalg.solve(centred.T @ centred + np.eye(100), centred.T @ y)
    result = run(X, y, l2=1 / 200, settings=DescentSettings(schedule=schedule), centre=centre)
    assert result.converged
    assert np.linalg.norm(result.coef - exact) < 1e-7
    assert schedule != "adaptive" or (np.diff(result.loss_curve) <= 0).all()


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_optimality_conditions_hold_with_zeros_and_bounds(table, schedule, rows, intercept):
    X, y = table
    weights, upper = np.arange(40.0), np.array([1.0, 9, 9, 9, 9])
    settings = DescentSettings(schedule=schedule)
    result = run(X, y, 0.8, 0.1, weights, rows, settings, upper=upper, fit_intercept=intercept)
    w = result.coef
    pull = weights * (y - X @ w - result.intercept) / weights.sum()
    stepped = w + X.T @ pull - 0.1 * w
    assert_allclose(w, np.minimum(stepped - stepped.clip(-0.8, 0.8), upper), atol=1e-7)
    assert (pull.sum() if intercept else result.intercept) == pytest.approx(0, abs=1e-8)
    assert w[0] == pytest.approx(1)
    assert w[2] == 0


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_offsets_tiny_units_and_constant_columns(table, schedule):
    X, y = table
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(40)]), y)[0][:5]
    moved = np.column_stack([X + 1e6, np.full(40, 0.1)])
    result = run(moved, (y + 1e8) * 1e-20, settings=DescentSettings(schedule=schedule))
    assert result.converged
    assert_allclose(result.coef, np.append(expected, 0) * 1e-20, rtol=1e-5)


@pytest.mark.parametrize("rate", [3.0, 1e300])
def test_divergence_names_a_rate_that_works(table, rate):
    with pytest.raises(InputError, match="diverged") as caught:
        run(*table, settings=DescentSettings(rate))
    offered = float(re.search(r"rate of (\S+) works", str(caught.value))[1])
    assert run(*table, settings=DescentSettings(offered)).converged


@pytest.mark.parametrize("rate", [3.0, 1e9, 1e300])
@pytest.mark.parametrize("tol", [1e-10, 0])
def test_the_adaptive_schedule_recovers_from_any_rate_and_stops(table, rate, tol):
    result = run(*table, settings=DescentSettings(rate, schedule="adaptive", tol=tol))
    assert result.converged
    assert result.epochs < 10_000
    assert_allclose(result.coef, run(*table).coef, atol=1e-7)


@pytest.mark.parametrize(
    "bad", [{"learning_rate": 0}, {"epochs": 0}, {"schedule": "adaptve"}, {"tol": -1}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match="must be"):
        DescentSettings(**bad)
