from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata import metrics
from riata.errors import InputError

Y, Y_HAT, W = [1, 2, 6], [2, 2, 3], [3, -4]


def test_values_worked_by_hand():
    assert metrics.rss(Y, Y_HAT) == 10
    assert metrics.mse(Y, Y_HAT) == pytest.approx(10 / 3)
    assert metrics.rmse(Y, Y_HAT) == pytest.approx((10 / 3) ** 0.5)
    assert metrics.mae(Y, Y_HAT) == pytest.approx(4 / 3)
    assert metrics.r2(Y, Y_HAT) == pytest.approx(1 - 10 / 14)
    assert metrics.ridge_loss(Y, Y_HAT, W, 2) == 60
    assert metrics.lasso_loss(Y, Y_HAT, W, 2) == 24
    assert metrics.elastic_net_loss(Y, Y_HAT, W, 1, 2) == 67
    assert [metrics.lp_norm(W, p) for p in (0, 1, 2, np.inf)] == [2, 7, 5, 4]
    assert metrics.lp_norm([3e200, 4e200], 2) == pytest.approx(5e200)


@pytest.mark.parametrize("score", [metrics.rss, metrics.mse, metrics.rmse, metrics.mae, metrics.r2])
def test_weights_equal_repeats(score):
    counts = [2, 1, 3]
    repeated = score(np.repeat(Y, counts), np.repeat(Y_HAT, counts))
    assert score(Y, Y_HAT, counts) == pytest.approx(repeated)


def test_r2_of_a_constant_target():
    assert metrics.r2([0.1] * 3, [0.1] * 3) == 1
    assert metrics.r2([0.1] * 3, [0.2] * 3) == 0


def test_shapes_never_broadcast():
    assert metrics.rss(Y, np.array(Y_HAT)[:, None]) == 10
    with pytest.raises(InputError, match="shape"):
        metrics.rss(Y, [1])


@pytest.mark.parametrize(
    ("name", "strengths"), [("ridge", [2.0]), ("lasso", [2.0]), ("elastic_net", [2.0, 3.0])]
)
def test_gradients_match_differences(name, strengths):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(9, 3)), rng.normal(size=9), rng.normal(size=3)
    loss = partial(getattr(metrics, f"{name}_loss"), y)
    ends = [[loss(X @ v, v, *strengths) for v in (w - h, w + h)] for h in 1e-6 * np.eye(3)]
    gradient = getattr(metrics, f"{name}_gradient")(X, y, w, *strengths)
    assert_allclose(gradient, np.diff(ends)[:, 0] / 2e-6, rtol=1e-6)
