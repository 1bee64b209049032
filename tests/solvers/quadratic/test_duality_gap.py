"""The reported gap against the true excess, in exact fractions."""

import warnings

import numpy as np
import pytest
from fractions_oracle import centred, exactly, solved

import riata


def true_excess(X, y, l2, coef):
    """Of a ridge objective, as a share of its value at zero."""
    (A, b), l2 = centred(X, y), exactly(l2) * len(y)
    best = solved(A.T @ A + np.diag(l2), A.T @ b)
    ours, least = (((b - A @ w) ** 2).sum() + l2 @ w**2 for w in (exactly(coef), best))
    return (ours - least) / (b @ b)


@pytest.mark.parametrize("difference", [1e-2, 1e-4, 1e-6, 1e-8, 1e-10])
@pytest.mark.parametrize(
    ("alpha", "options"),
    [(0, {}), (0, {"bounds": (-1e30, None)}), (1, {"penalty_factor": [0, 0, 1]}), (1e-18, {})],
)
def test_two_columns_whose_small_difference_is_the_signal(difference, alpha, options):
    base, signal, other, noise = np.random.default_rng(0).normal(size=(4, 30))
    X, y = np.column_stack([base, base + difference * signal, other]), base + signal + noise
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = riata.path(X, y, l1_ratio=0, alphas=[alpha], **options)
    l2 = alpha * np.array(options.get("penalty_factor", [1, 1, 1]), dtype=float)
    assert true_excess(X, y, l2, path.coefs[0]) <= path.gaps[0] * (1 + 1e-3) + 1e-16
    assert bool(caught) == (path.gaps[0] > 1e-9)
    assert not caught or difference < 1e-4
