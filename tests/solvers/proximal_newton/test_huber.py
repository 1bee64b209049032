import numpy as np
import pytest
from glm_optimality import Glm
from numpy.testing import assert_allclose

import riata


def test_the_size_of_an_outlier_does_not_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X @ [3, -2, 1] + rng.normal(size=500)
    fits = []
    for size in (1e2, 1e9):
        y[:20] = size
        fits.append(riata.path(X, y, loss="huber", alphas=[0]).coefs[0])
    assert_allclose(fits[0], [3, -2, 1], atol=0.15)
    assert_allclose(fits[0], fits[1], atol=1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_the_threshold_is_in_the_targets_units(unit, origin):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2000, 3))
    y = X @ [3, -2, 1] + rng.normal(size=2000)
    path = riata.path(X, unit * y + origin, loss="huber", alphas=10)
    assert path.loss.threshold == pytest.approx(1.345 * unit, rel=0.06)
    objective = Glm(X, unit * y + origin, "huber", threshold=path.loss.threshold)
    objective.check(path, 1e-8 * unit + 1e-15 * origin)
