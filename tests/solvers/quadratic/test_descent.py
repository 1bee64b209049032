"""Block coordinate descent on categories, nested and crossed, with numbers beside them."""

from unittest import mock

import numpy as np
import pytest
from degenerate import assert_gaps_bound_the_excess, seeds, using
from hypothesis import given, settings
from optimality import Objective
from scipy import sparse

import riata
from riata.matrices.hierarchies import find_hierarchies
from riata.matrices.matrix import as_matrix
from riata.matrices.problem import Accuracy
from riata.solvers import refinement, samples
from riata.solvers.penalty import PenaltyForm
from riata.solvers.quadratic.active_set import RowNewton
from riata.solvers.quadratic.descent.solver import CoordinateDescent


def categories(rng, n, nested, crossed=()):
    """Indicators of ever coarser levels, then of independent ones; and the finest codes."""
    codes = [rng.integers(nested[0], size=n)]
    for size in nested[1:]:
        codes.append(rng.integers(size, size=nested[0])[codes[-1]])
    codes += [rng.integers(size, size=n) for size in crossed]
    cells = [(np.ones(n), (np.arange(n), each)) for each in codes]
    return sparse.hstack([sparse.csc_array(each) for each in cells], format="csc"), codes[0]


def with_numbers(rng, levels, codes, by_level):
    numbers = rng.normal(size=(len(codes), 3)) + rng.normal(size=(len(codes), 1)) + 20
    described = rng.normal(size=(codes.max() + 1, by_level))[codes]
    X = sparse.hstack([numbers, levels, described], format="csc")
    return X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=len(codes))


def test_nested_levels_form_one_hierarchy_and_crossed_ones_another():
    X, _ = categories(np.random.default_rng(0), 3000, (100, 30, 5), (40,))
    problem = as_matrix(X).problem(np.zeros(3000), np.linspace(1, 2, 3000), True)
    found = find_hierarchies(problem.design, problem.norms)
    first_crossed = X.shape[1] - 40
    assert sorted(bool(tree.columns.min() >= first_crossed) for tree in found) == [False, True]
    assert sum(len(tree.columns) for tree in found) == np.count_nonzero(problem.norms)
    for tree in found:
        rows = np.column_stack([np.ones(3000, bool), X[:, tree.columns].toarray() > 0])
        assert (rows[:, 1:] <= rows[:, tree.parents]).all()


@pytest.mark.filterwarnings("ignore:.*float64 can certify no more")
@settings(max_examples=25)
@given(seed=seeds)
def test_any_penalty_on_any_categories(seed):
    rng = np.random.default_rng(seed)
    n, crossed = rng.integers(60, 300), [(), (2,), (20, 3)][rng.integers(3)]
    levels, codes = categories(rng, n, (50, 14, 3)[: rng.integers(1, 4)], crossed)
    X, y = with_numbers(rng, levels * rng.choice([1, -0.3]), codes, rng.choice([0, 3]))
    p = X.shape[1]
    options = {
        "l1_ratio": rng.choice([0, 0.5, 1]),
        "standardize": rng.random() < 0.5,
        "fit_intercept": rng.random() < 0.8,
        "sample_weight": rng.choice([0, 1, 1, 2.5], n),
        "penalty_factor": rng.choice([0, 1, 2], p, p=[0.03, 0.77, 0.2]),
        "bounds": (rng.choice([-np.inf, 0, -0.5], p, p=[0.9, 0.05, 0.05]), np.inf),
    }
    objective = Objective(X.toarray(), y, **options)
    reference = riata.path(X.toarray(), y, alphas=12, **options)
    with using("coordinate"):
        path = riata.path(X, y, alphas=reference.alphas, **options)
    objective.check(path, 1e-4)
    assert_gaps_bound_the_excess(objective, path, reference)


def test_a_category_stays_whole_beside_small_ones_that_nearly_contain_its_levels():
    rng = np.random.default_rng(0)
    names = rng.integers(400, size=3000)
    kinds = [np.where(rng.random(3000) < 0.05, 0, names // step % 3) for step in (1, 3)]
    X = sparse.csc_array(np.hstack([np.eye(400)[each] for each in (*kinds, names)]))
    problem = as_matrix(X).problem(np.zeros(3000), np.ones(3000), True)
    (tree,) = find_hierarchies(problem.design, problem.norms, fewest=12)
    assert tree.columns.tolist() == (800 + np.unique(names)).tolist()


def test_rare_words_that_happen_to_share_no_row_are_not_a_category():
    rng = np.random.default_rng(0)
    words = sparse.random_array((5000, 3000), density=4e-4, rng=rng, format="csc") > 0
    X = sparse.hstack([categories(rng, 5000, (100,))[0], words], format="csc")
    problem = as_matrix(X).problem(np.zeros(5000), np.ones(5000), True)
    (tree,) = find_hierarchies(problem.design, problem.norms, fewest=12)
    assert tree.columns.tolist() == list(range(100))


@pytest.mark.parametrize("crossed", [(), (30,)])
@pytest.mark.parametrize("alphas", [30, [1e-13]])
def test_the_least_ridge_penalty_still_shares_out_nested_levels(crossed, alphas):
    rng = np.random.default_rng(0)
    X, y = with_numbers(rng, *categories(rng, 2000, (150, 40, 14), crossed), 0)
    exact = riata.path(X.toarray(), y, l1_ratio=0, alphas=alphas)
    with (
        mock.patch.object(samples, "moments_pay", lambda *_, **__: False),
        mock.patch.object(refinement, "_square_root", side_effect=AssertionError),
    ):
        path = riata.path(X, y, l1_ratio=0, alphas=exact.alphas)
    assert np.abs(path.coefs - exact.coefs).max() < 1e-8


@pytest.mark.parametrize("kind", [riata.Ridge, riata.ElasticNet])
def test_several_targets_on_many_levels(kind):
    rng = np.random.default_rng(0)
    X, y = with_numbers(rng, *categories(rng, 2500, (1100, 40)), 0)
    Y = np.column_stack([y, rng.permutation(y), -y])
    together = kind(0.01).fit(X, Y).coef_
    for coef, target in zip(together, Y.T, strict=True):
        assert coef == pytest.approx(kind(0.01).fit(X, target).coef_, abs=1e-7)


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize(("crossed", "by_level"), [((), 0), ((), 4), ((100,), 2)])
def test_many_levels_need_no_factorisation(l1_ratio, crossed, by_level):
    rng = np.random.default_rng(0)
    X, y = with_numbers(rng, *categories(rng, 4000, (900, 150, 12), crossed), by_level)
    alphas = np.geomspace(1, 2e-4, 24)
    with mock.patch.object(
        RowNewton, "solve", autospec=True, side_effect=RowNewton.solve
    ) as newton:
        path = riata.path(X, y, l1_ratio=l1_ratio, alphas=alphas)
    assert all(call.args[0].size < 500 for call in newton.call_args_list)
    assert path.gaps.max() <= 1e-9
    # With an L2 term, the slopes left over bound the error of the coefficients themselves.
    w, residuals = path.coefs[-1], y - path.predict(X)[:, -1]
    pulls = X.T @ residuals / len(y) - alphas[-1] * (1 - l1_ratio) * w
    l1 = alphas[-1] * l1_ratio
    left = np.where(w != 0, pulls - l1 * np.sign(w), np.maximum(np.abs(pulls) - l1, 0))
    assert np.linalg.norm(left) <= (1e-8 if l1_ratio < 1 else 1e-3) * alphas[-1] * np.linalg.norm(w)


@pytest.mark.parametrize("by_level", [0, 2])
@pytest.mark.parametrize(("crossed", "by_row"), [((), False), ((200,) * 5, True)])
def test_both_forms_of_the_residuals_reach_each_lanes_own_target(crossed, by_row, by_level):
    rng = np.random.default_rng(0)
    X, y = with_numbers(rng, *categories(rng, 3000, (200, 20), crossed), by_level)
    weights, every = rng.uniform(0.5, 2, 3000), np.arange(X.shape[1])
    problem = as_matrix(X).problem(y, weights, True)
    descent = CoordinateDescent(problem, problem.design.selection(every), Accuracy(), np.zeros(0))
    descent.admit(every, PenaltyForm(0.5).on(problem))
    Y, alphas = [y, y + rng.normal(size=3000)], np.array([0.01, 0.02])
    targets, start = np.sqrt(weights) * Y, np.zeros((2, len(every)))
    coefs, _ = descent.improve(alphas * problem.weight, targets, start, 1e-11)
    assert descent._sweeper._blocks.basis.by_row == by_row
    for coef, target, alpha in zip(coefs, Y, alphas, strict=True):
        exact = riata.ElasticNet(alpha).fit(X.toarray(), target, weights)
        assert coef == pytest.approx(exact.coef_, abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_target_in_huge_units_gives_the_same_path():
    rng = np.random.default_rng(0)
    X, y = with_numbers(rng, *categories(rng, 2500, (1200, 40)), 0)
    plain, huge = (riata.path(X, y * unit, alphas=12, eps=0.01) for unit in (1, 1e60))
    assert huge.predict(X) / 1e60 == pytest.approx(plain.predict(X), abs=1e-3)
