import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, mean_tweedie_deviance

from riata import InputError
from riata.solvers.losses import LOSSES, Gamma, Poisson, loss_named

RNG = np.random.default_rng(0)
AMOUNTS = RNG.gamma(2, size=50)
TARGETS = {
    "squared": AMOUNTS - 2,
    "huber": AMOUNTS - 2,
    "logistic": (AMOUNTS > 2) * 1.0,
    "poisson": np.floor(AMOUNTS),
    "gamma": AMOUNTS,
    "tweedie": AMOUNTS * (AMOUNTS > 1),
}
ETA = RNG.normal(size=(3, 50))


@pytest.mark.parametrize("name", LOSSES)
def test_derivatives_match_finite_differences(name):
    loss, y, step = loss_named(name, 1.3), TARGETS[name], 1e-6
    below, at, above = (loss.derivatives(y, ETA + move) for move in (-step, 0, step))
    assert_allclose(at.gradient, (above.value - below.value) / (2 * step), atol=1e-7)
    assert_allclose(at.curvature, (above.gradient - below.gradient) / (2 * step), atol=1e-7)
    assert_allclose(loss.link(loss.mean(ETA)), ETA)


@pytest.mark.parametrize(
    ("name", "power"), [("squared", 0), ("poisson", 1), ("tweedie", 1.3), ("gamma", 2)]
)
def test_deviances_are_scikit_learns(name, power):
    loss, y = loss_named(name, power), TARGETS[name]
    expected = mean_tweedie_deviance(y, loss.mean(ETA[0]), power=power)
    assert_allclose(loss.deviance(y, ETA[0]).mean(), expected)


def test_the_logistic_loss_is_log_loss_and_keeps_its_digits_far_out():
    loss, y = loss_named("logistic"), TARGETS["logistic"]
    assert_allclose(loss.value(y, ETA[0]).mean(), log_loss(y, loss.mean(ETA[0])))
    far = loss.derivatives(np.ones(2), np.array([100.0, -1e4]))
    assert_allclose(far, [[np.exp(-100), 1e4], [-np.exp(-100), -1], [np.exp(-100), 0]])


@pytest.mark.parametrize("name", ["squared", "poisson", "gamma", "tweedie"])
def test_the_null_intercept_balances_the_gradients_at_far_offsets(name):
    loss, y, offset = loss_named(name), TARGETS[name], 2000 + ETA[0]
    eta = loss.null_intercept(y, AMOUNTS, offset) + offset
    assert abs(AMOUNTS @ loss.derivatives(y, eta).gradient) < 1e-9


def test_names_powers_and_domains_are_checked():
    assert (loss_named("tweedie", 1), loss_named("tweedie", 2)) == (Poisson(), Gamma())
    with pytest.raises(InputError, match="one of squared, huber"):
        loss_named("probit")
    with pytest.raises(InputError, match="between 1"):
        loss_named("tweedie", 3)
    with pytest.raises(InputError, match=r"y\[1\] is 0, .* above zero"):
        Gamma().require_domain(np.array([1.0, 0.0]))
