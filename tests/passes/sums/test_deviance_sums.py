from functools import reduce

import numpy as np
import pytest
from sklearn import metrics

from riata.passes.sums import deviance_sums
from riata.passes.sums.error_sums import ErrorSums, TargetSums, error_figures
from riata.solvers.losses import loss_named

ROWS, BLOCKS = 900, 3


def figures(loss, y, predicted, weights, offsets=None, cuts=(1, 250, 600)):
    """From the merged sums of several parts."""
    blocks, parts = np.arange(len(y)) % BLOCKS, np.split(np.arange(len(y)), cuts)
    targets, errors = [], []
    for rows in parts:
        own = None if offsets is None else offsets[rows]
        targets.append(TargetSums.of(y[rows], weights[rows], blocks[rows], BLOCKS, loss, own))
        errors.append(
            ErrorSums.of(y[rows], predicted[rows], weights[rows], blocks[rows], BLOCKS, loss)
        )
    merged = reduce(TargetSums.merge, targets), reduce(ErrorSums.merge, errors)
    return error_figures(*merged, list(range(BLOCKS)))


@pytest.fixture
def labelled():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.01, 0.99, ROWS)
    return (rng.random(ROWS) < chance) * 1.0, chance, rng.uniform(0.5, 2, ROWS)


def test_the_figures_of_probabilities_are_scikit_learns(labelled):
    y, chance, weights = labelled
    chance = chance.round(2)  # with ties
    found, weighted = (
        figures(loss_named("logistic"), y, chance, weights),
        {"sample_weight": weights},
    )
    expected = {
        "log_loss": metrics.log_loss(y, chance, **weighted),
        "auc": metrics.roc_auc_score(y, chance, **weighted),
        "accuracy": metrics.accuracy_score(y, chance > 0.5, **weighted),
        "d2": metrics.d2_log_loss_score(y, chance, **weighted),
        "mse": metrics.brier_score_loss(y, chance, **weighted),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-12)


def test_a_bounded_ranking_is_close_and_does_not_depend_on_the_parts(labelled, monkeypatch):
    monkeypatch.setattr(deviance_sums, "_MOST_SCORES", 100)
    loss = loss_named("logistic")
    whole, cut = figures(loss, *labelled, cuts=())["auc"], figures(loss, *labelled)["auc"]
    assert whole == pytest.approx(cut, rel=1e-12)
    exact = metrics.roc_auc_score(*labelled[:2], sample_weight=labelled[2])
    assert whole != exact and whole == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("power", [1, 1.4, 2])
def test_the_null_model_of_a_deviance_is_a_rate_times_the_exposure(power):
    rng = np.random.default_rng(1)
    exposure, weights, mean = rng.uniform(0.2, 5, (3, ROWS))
    y = rng.gamma(2, mean * exposure / 2) * (rng.random(ROWS) < (1 if power == 2 else 0.7))
    found = figures(loss_named("tweedie", power), y, mean * exposure, weights, np.log(exposure))

    def deviance(predicted):
        return metrics.mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)

    rate = np.average(y / exposure, weights=weights * exposure ** (2 - power))
    assert deviance(rate * exposure) < min(deviance(rate * exposure * k) for k in (0.999, 1.001))
    assert found["deviance"] == pytest.approx(deviance(mean * exposure), rel=1e-12)
    assert found["d2"] == pytest.approx(
        1 - found["deviance"] / deviance(rate * exposure), rel=1e-10
    )
