"""Seeded degenerate problems, and ways to send them to a chosen solver."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from riata.solvers import samples
from riata.solvers.quadratic import working_set
from riata.solvers.quadratic.descent import solver as descent
from riata.solvers.thresholds import InnerMethod

seeds = st.integers(0, 2**32 - 1)
SOLVERS = ["gram", "rows", "sparse rows", "dual", "coordinate"]


def degenerate_problem(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(2, 40), rng.integers(1, 70)
    X = rng.normal(size=(n, p)) + rng.choice([0, 1, 10]) * rng.normal(size=(n, 1))
    for j in range(p):
        X[:, j] = [
            X[:, rng.integers(p)],
            X[:, rng.integers(p)] - X[:, rng.integers(p)],
            np.full(n, 0.1),
            X[:, j] + 1000,
            X[:, j] * 1e-5,
            X[:, j] > 1,
            X[:, j],
        ][min(rng.integers(24), 6)]
    y = X[:, :3] @ rng.normal(size=min(p, 3)) + rng.choice([0, 1]) * rng.normal(size=n)
    options = {
        "l1_ratio": rng.choice([0, 0.01, 0.5, 1, 1]),
        "standardize": rng.random() < 0.5,
        "fit_intercept": rng.random() < 0.8,
    }
    if rng.random() < 0.4:
        options["sample_weight"] = np.append([1, 2], rng.integers(4, size=n - 2))
    if rng.random() < 0.4:
        options["penalty_factor"] = rng.choice([0, 0.5, 1, 3], p, p=[0.05, 0.15, 0.6, 0.2])
    if rng.random() < 0.4:
        lower = rng.choice([-np.inf, -0.2, 0, 0.05], p, p=[0.4, 0.3, 0.25, 0.05])
        options["bounds"] = (lower, rng.choice([0.05, 0.3, np.inf], p))
    return X, y, options


@contextmanager
def preferring(next_method, *, gram=False):
    """Small problems would all go to one solver, so `next_method()` chooses for each run."""

    def ranking(_):
        return list(dict.fromkeys([next_method(), InnerMethod.ACTIVE_SET]))

    with (
        mock.patch.object(samples, "moments_pay", lambda *_, **__: gram),
        mock.patch.object(working_set._WorkingSet, "ranking", ranking),
        mock.patch.object(descent, "descent_budget", lambda *_: 100),
    ):
        yield


@contextmanager
def using(solver):
    """Yields the function that puts X in the form that this solver takes."""
    methods = {"dual": InnerMethod.DUAL_NEWTON, "coordinate": InnerMethod.COORDINATE_DESCENT}
    with preferring(lambda: methods.get(solver, InnerMethod.ACTIVE_SET), gram=solver == "gram"):
        yield sparse.csc_array if solver in ("sparse rows", "coordinate") else np.asarray


def objectives(objective, path):
    return np.array([objective.value(*each) for each in zip(path.alphas, path.coefs, strict=True)])


def assert_gaps_bound_the_excess(objective, path, reference):
    values = objectives(objective, path)
    excess = values - objectives(objective, reference)
    assert (excess <= (path.gaps + 1e-11) * objective.null + 1e-12 * values).all()
