"""Every solver, on seeded degenerate problems, against optimality recomputed in plain NumPy."""

import numpy as np
import pytest
from degenerate import SOLVERS, assert_gaps_bound_the_excess, degenerate_problem, seeds, using
from hypothesis import given
from numpy.testing import assert_allclose
from optimality import Objective
from scipy import sparse

import riata
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy
from riata.solvers import samples
from riata.solvers.engine import as_path, solve
from riata.solvers.penalty import penalty_form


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
