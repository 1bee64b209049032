"""Every solver, on seeded degenerate problems, against optimality recomputed in plain NumPy."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from optimality import Objective
from scipy import sparse

import riata
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy
from riata.solvers import samples
from riata.solvers.engine import as_path, solve
from riata.solvers.penalty import penalty_form
from riata.solvers.quadratic import working_set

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
def using(solver):
    """Small problems would all go to one solver, so the choice is made here."""
    choose = working_set._WorkingSet._best_inner

    def inner(self, penalty):
        kind = {"dual": working_set.DualNewton, "coordinate": working_set.CoordinateDescent}.get(
            solver
        )
        failed = self.failed_rounds or (self.dual_failed and solver == "dual")
        unfit = kind is None or failed or (solver == "dual" and not self._suits_dual(penalty))
        return choose(self, penalty) if unfit else kind

    with (
        mock.patch.object(samples, "moments_pay", lambda *_, **__: solver == "gram"),
        mock.patch.object(working_set._WorkingSet, "_best_inner", inner),
        mock.patch.object(working_set._WorkingSet, "_affordable_rounds", lambda _: 300),
    ):
        yield sparse.csc_array if solver in ("sparse rows", "coordinate") else np.asarray


def objectives(objective, path):
    return np.array([objective.value(*each) for each in zip(path.alphas, path.coefs, strict=True)])


def assert_gaps_bound_the_excess(objective, path, reference):
    values = objectives(objective, path)
    excess = values - objectives(objective, reference)
    assert (excess <= (path.gaps + 1e-11) * objective.null + 1e-12 * values).all()


@pytest.mark.filterwarnings("ignore:.*float64 can certify no more")
@pytest.mark.parametrize("solver", SOLVERS)
@given(seed=seeds)
def test_every_solver_reaches_the_optimum(solver, seed):
    X, y, options = degenerate_problem(seed)
    objective, reference = Objective(X, y, **options), riata.path(X, y, alphas=12, **options)
    with using(solver) as held:
        path = riata.path(held(X), y, alphas=reference.alphas, **options)
    # Coordinate descent stops on its gap, which bounds the square of a slope.
    objective.check(path, 1e-4 if solver == "coordinate" else 1e-8)
    assert_gaps_bound_the_excess(objective, path, reference)


@pytest.mark.filterwarnings("ignore:.*float64 can certify no more")
@pytest.mark.parametrize("solver", SOLVERS)
@given(seed=seeds)
def test_any_warm_start_reaches_the_same_optimum(solver, seed):
    X, y, options = degenerate_problem(seed)
    objective, reference = Objective(X, y, **options), riata.path(X, y, alphas=6, **options)
    weights, fit_intercept = options.pop("sample_weight", None), options.pop("fit_intercept")
    rng, alphas = np.random.default_rng(seed), reference.alphas[3:5]
    start = reference.coefs[rng.integers(6)] * rng.choice([1, 1, 1.1, 0, -1], X.shape[1])
    with using(solver) as held:
        sample = samples.RowSample(
            as_matrix(held(X)), y, None if weights is None else 1.0 * weights
        )
        problem = sample.problem(fit_intercept)
        penalty = penalty_form(X.shape[1], **options).on(problem)
        solved = solve(problem, penalty, alphas * problem.weight, Accuracy(), start)
    path = as_path(problem, alphas, *solved)
    objective.check(path, 1e-4 if solver == "coordinate" else 1e-8)
    assert_gaps_bound_the_excess(objective, path, reference.take(slice(3, 5)))


@pytest.mark.filterwarnings("ignore:.*float64 can certify no more")
@given(seed=seeds)
def test_repeats_and_order_change_nothing(seed):
    X, y, options = degenerate_problem(seed)
    path = riata.path(X, y, alphas=6, eps=1e-2, **options)
    rng, counts = np.random.default_rng(seed), options.pop("sample_weight", np.ones(len(y), int))
    rows, columns = rng.permutation(np.arange(len(y)).repeat(counts)), rng.permutation(X.shape[1])
    if "bounds" in options:
        options["bounds"] = tuple(end[columns] for end in options["bounds"])
    if "penalty_factor" in options:
        options["penalty_factor"] = options["penalty_factor"][columns]
    other = riata.path(X[rows][:, columns], y[rows], alphas=path.alphas, **options)
    fitted = path.predict(X[rows])
    size = np.abs(fitted).max() + np.abs(y).max()
    assert_allclose(other.predict(X[rows][:, columns]), fitted, atol=1e-6 * size)


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.01, 0])
@pytest.mark.parametrize("shape", [(700, 3000, 0.01), (150, 1500, 1.0), (400, 300, 1.0)])
def test_problems_large_enough_to_choose_their_own_solver(shape, l1_ratio):
    rng, (n, p, density) = np.random.default_rng(0), shape
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < density)
    y = X[:, :40].sum(axis=1) + rng.normal(size=n)
    path = riata.path(sparse.csr_array(X) if density < 1 else X, y, l1_ratio=l1_ratio, alphas=25)
    assert path.gaps.max() <= 1e-9
    Objective(X, y, l1_ratio).check(path, 1e-8)


@pytest.mark.filterwarnings("ignore::riata.ConvergenceWarning")
@given(seed=seeds)
def test_the_gap_bounds_the_excess_of_an_unfinished_fit(seed):
    X, y, options = degenerate_problem(seed)
    exact, objective = riata.path(X, y, alphas=4, **options), Objective(X, y, **options)
    rough = riata.path(X, y, alphas=exact.alphas, max_iter=1, **options)
    assert_gaps_bound_the_excess(objective, rough, exact)


def test_a_path_refuses_rows_of_another_width():
    with pytest.raises(riata.InputError, match="has 2 features"):
        riata.path(np.eye(2), [0, 1]).predict(np.eye(3))


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@given(seed=seeds)
def test_an_unpenalised_one_hot_block_does_not_drift(l1_ratio, seed):
    rng = np.random.default_rng(seed)
    n, levels = rng.integers(20, 60), rng.integers(2, 8)
    X = np.column_stack([np.eye(levels)[rng.integers(levels, size=n)], rng.normal(size=(n, 20))])
    y, weights = X[:, -1] + rng.normal(size=n), rng.choice([1, 2.5, 1e4], n)
    options = {"sample_weight": weights, "penalty_factor": np.arange(levels + 20) >= levels}
    path = riata.path(X, y, l1_ratio=l1_ratio, alphas=150, eps=1e-6, **options)
    assert np.abs(path.coefs).max() < 1e3


def test_many_dependent_columns_entering_at_once():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(400, 70)), 2), rng.normal(size=400)
    X += 1e-6 * rng.normal(size=X.shape)
    options = {"penalty_factor": np.zeros(140), "bounds": (-1, 1)}
    Objective(X, y, **options).check(riata.path(X, y, alphas=[1], **options))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1], [2]], [1], "shape"),
        ([1, 2], [1, 2], "shape"),
        ([["a"], ["b"]], [1, 2], "real numbers"),
        ([[1], [np.nan]], [1, 2], "NaN"),
        ([[1], [2]], [1, np.inf], "y contains"),
        (sparse.csr_array([[1j], [2]]), [1, 2], "real numbers"),
        (np.ma.masked_equal([[1], [2]], 2), [1, 2], "masked"),
    ],
)
def test_bad_arrays(X, y, message):
    with pytest.raises(riata.InputError, match=message):
        riata.path(X, y)
