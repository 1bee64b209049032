"""Any inner solver may take over from any other, at any run of alphas."""

import itertools
from unittest import mock

import numpy as np
import pytest
from degenerate import assert_gaps_bound_the_excess, degenerate_problem, preferring, seeds
from hypothesis import given, settings
from optimality import Objective
from scipy import sparse

import riata
from riata.solvers.quadratic import working_set
from riata.solvers.thresholds import InnerMethod

HAND_OVERS = [
    pytest.param(held, first, second, id=f"{held.__name__}-{first.name}-{second.name}")
    for held in (np.asarray, sparse.csc_array)
    for first, second in itertools.permutations(InnerMethod, 2)
    if held is sparse.csc_array or InnerMethod.COORDINATE_DESCENT not in (first, second)
]


@pytest.mark.parametrize(("held", "first", "second"), HAND_OVERS)
@pytest.mark.parametrize("runs", [1, 2, 4])
def test_each_hand_over_happens_and_keeps_the_optimum(held, first, second, runs):
    rng = np.random.default_rng(runs)
    X = rng.normal(size=(30, 200)) * (rng.random((30, 200)) < 0.3)
    y = X[:, :20].sum(axis=1) + rng.normal(size=30)
    used, solve = [], working_set._WorkingSet.solve

    def recording(self, alphas, wanted):
        result = solve(self, alphas, wanted)
        used.append(self.method)
        return result

    # So fine a grid makes every run as long as its solver would like.
    with (
        preferring(lambda: first if len(used) < runs else second),
        mock.patch.object(working_set._WorkingSet, "solve", recording),
    ):
        path = riata.path(held(X), y, l1_ratio=0.5, alphas=100, eps=5e-2)
    assert (first, second) in itertools.pairwise(used)
    Objective(X, y, 0.5).check(path, 1e-5)
    assert path.gaps.max() <= 1e-9


@pytest.mark.filterwarnings("ignore:.*float64 can certify no more")
@pytest.mark.parametrize("held", [np.asarray, sparse.csc_array])
@settings(max_examples=40)
@given(seed=seeds)
def test_any_sequence_of_hand_overs_on_a_degenerate_problem(held, seed):
    X, y, options = degenerate_problem(seed)
    rng, objective = np.random.default_rng(seed), Objective(X, y, **options)
    reference = riata.path(X, y, alphas=rng.choice([5, 60]), eps=1e-2, **options)
    with preferring(lambda: rng.choice(list(InnerMethod))):
        path = riata.path(held(X), y, alphas=reference.alphas, **options)
    objective.check(path, 1e-4)
    assert_gaps_bound_the_excess(objective, path, reference)


def test_words_under_an_elastic_net_that_is_nearly_a_lasso():
    rng, (n, p) = np.random.default_rng(0), (1000, 5000)
    frequency = 1 / (np.arange(p) + 11)
    words = rng.choice(p, 50 * n, p=frequency / frequency.sum())
    X = sparse.csc_array((np.ones(50 * n), (np.arange(n).repeat(50), words)), shape=(n, p))
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.05)) + rng.normal(size=n)
    model = riata.ElasticNetCV(l1_ratio=0.9, eps=5e-3, cv=2).fit(X, y)
    assert Objective(X.toarray(), y, 0.9).violation(model.alpha_, model.coef_) <= 1e-6


def test_a_grid_that_begins_far_above_the_first_column_to_enter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 400))
    y = X[:, 0] + rng.normal(size=30)
    Objective(X, y).check(riata.path(X, y, alphas=np.geomspace(1e4, 0.1, 100)), 1e-6)
