"""Models from R's glmnet 5.0, with thresh = 1e-20 and epsnr = 1e-16."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import riata

ROW = np.arange(1.0, 121)
X = np.column_stack([j * np.sin(ROW * j * j + j) + np.cos(ROW) for j in range(1, 5)])
SIGNAL = X[:, 0] - X[:, 1] / 2 + np.sin(ROW * ROW)
TARGETS = {
    "logistic": SIGNAL > 0,
    "poisson": np.floor(np.exp(SIGNAL)),
    "gamma": np.exp(SIGNAL),
    "tweedie": np.exp(SIGNAL) * (SIGNAL > -0.5),
}
# The intercept and the coefficients at each lambda.
GLMNET = {
    "logistic": [
        [0.12448455, 1.4581533, -0.309299247, 0, 0],
        [0.103749954, 1.83273541, -0.738683771, -0.0404241712, 0.121249979],
    ],
    "poisson": [
        [-0.378330211, 1.29486686, -0.606183821, -0.00101063964, 0.0411292617],
        [-0.43686175, 1.33189181, -0.653757224, -0.0233465075, 0.0547695464],
    ],
    "gamma": [
        [0.256815545, 1.00836688, -0.391571484, 0, 0],
        [0.249914916, 1.01040655, -0.446649754, 0, 0.0236096487],
    ],
    "tweedie": [
        [-0.113653101, 1.25426225, -0.522660008, 0, 0.0267570902],
        [-0.146349583, 1.27090933, -0.573541649, 0, 0.0496695135],
    ],
}


@pytest.mark.parametrize("loss", GLMNET)
def test_the_same_arguments_give_glmnets_model(loss):
    path = riata.path(
        X,
        TARGETS[loss],
        loss=loss,
        sample_weight=1 + ROW % 3,
        offset=np.cos(3 * ROW) / 2,
        l1_ratio=0.6,
        alphas=[0.1, 0.02],
        standardize=True,
        penalty_factor=[0, 1, 1.5, 1.5],
        bounds=([-np.inf, -np.inf, -np.inf, 0], None),
    )
    assert_allclose(np.column_stack([path.intercepts, path.coefs]), GLMNET[loss], atol=3e-8, rtol=0)
