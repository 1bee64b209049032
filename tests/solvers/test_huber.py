import numpy as np
import pytest
from numpy.testing import assert_allclose
from optimality import Objective
from scipy import sparse

from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy
from riata.solvers.huber import huber_path, huber_threshold
from riata.solvers.penalty import PenaltyForm
from riata.solvers.samples import RowSample


@pytest.mark.parametrize("shape", [(200, 5), (40, 100)])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
def test_the_slope_of_the_loss_balances_the_penalty(shape, l1_ratio, held):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=shape), rng.integers(4, size=shape[0]).astype(float)
    y = 3 * X[:, 0] + rng.standard_cauchy(shape[0])
    sample = RowSample(as_matrix(held(X)), y, weights)
    path = huber_path(sample, PenaltyForm(l1_ratio), True, np.array([1, 0.3, 0.05]), Accuracy())
    assert path.gaps.max() <= 1e-9
    threshold = huber_threshold(sample, True)
    for alpha, w, fitted in zip(path.alphas, path.coefs, path.predict(X).T, strict=True):
        slopes = (y - fitted).clip(-threshold, threshold)
        assert abs(weights @ slopes) < 1e-5 * weights.sum()
        assert Objective(X, fitted + slopes, l1_ratio, weights).violation(alpha, w) < 1e-6


def test_the_size_of_an_outlier_does_not_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X @ [3, -2, 1] + rng.normal(size=500)
    for size in (1e2, 1e9):
        y[:20] = size
        path = huber_path(RowSample(as_matrix(X), y), PenaltyForm(), True, np.zeros(1), Accuracy())
        assert_allclose(path.coefs[0], [3, -2, 1], atol=0.15)
