"""The search's own arithmetic, against the marginal likelihood written out in full."""

import numpy as np
import pytest
from scipy.optimize import minimize

from riata.recipe.terms.number import Number
from riata.solvers.losses import SQUARED
from riata.term_search import mixed_model
from riata.term_search.blocks import ColumnBlock
from riata.term_search.mixed_model import MixedModel, Target
from riata.term_search.screening import gains_of, standardised

ROWS = 150


def evidence(y, designs, variances):
    """The restricted log likelihood, with the dispersion at its best."""
    contrasts = np.linalg.svd(np.ones((ROWS, 1)))[0][:, 1:]
    covariance = np.eye(ROWS) + sum(v * Z.T @ Z for v, Z in zip(variances, designs, strict=True))
    covariance, y = contrasts.T @ covariance @ contrasts, contrasts.T @ y
    squares = y @ np.linalg.solve(covariance, y)
    return -(len(y) * np.log(squares) + np.linalg.slogdet(covariance)[1]) / 2


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    designs = [rng.normal(size=(8, ROWS)).astype(np.float32) for _ in range(2)]
    y = rng.normal(size=8) @ designs[0] + rng.normal(size=8) @ designs[1] / 6
    return y + rng.normal(size=ROWS), designs


def fitted(y, designs, rounds):
    model = MixedModel(Target(y, SQUARED), np.ones(ROWS), 16)
    model.admit({ColumnBlock(Number(str(at)), design): 0.1 for at, design in enumerate(designs)})
    model.use_columns([np.ones(8, bool)] * len(designs))
    model.learn_variances(rounds)
    model.fit()
    return model


def test_the_variances_maximise_the_marginal_likelihood(problem, monkeypatch):
    monkeypatch.setattr(mixed_model, "_POOLING", 0.0)
    best = minimize(lambda logs: -evidence(*problem, np.exp(logs)), [0, 0], method="Nelder-Mead")
    assert fitted(*problem, rounds=30).variances == pytest.approx(np.exp(best.x), rel=1e-2)


def test_screening_estimates_the_gain_of_a_term(problem):
    y, designs = problem
    model = fitted(y, designs[:1], rounds=10)
    candidate = ColumnBlock(Number("new"), designs[1])
    ((gain, variance),) = gains_of([candidate], standardised(model.gradients, model), model)
    real = evidence(y, designs, [*model.variances, variance]) - evidence(
        y, designs[:1], model.variances
    )
    assert real > 3 and gain == pytest.approx(real, rel=0.35)
