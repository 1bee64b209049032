"""Choose how a trend bends and goes on, by forecasting the later training rows from the earlier.

The marginal likelihood rewards a trend that follows every passing event, and says nothing of what
happens after the last row. So the search's terms are fitted again to the rows up to each of a few
origins, under every candidate, and scored on the rows after it. Those few scores are noisy, and
their best is a worse guide than the candidates' mean, weighted towards low errors.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from riata.arrays import Bools, Floats, Ints
from riata.term_search.mixed_model import MixedModel
from riata.term_search.series.trend import Forecaster, Onward, Stiffness

Scorer = Callable[[Ints, Floats], Floats]
"""From rows, and (candidates, rows) values of the model at them, to each candidate's error."""

_ORIGINS = np.array([0.5, 0.6, 0.7, 0.8, 0.9])  # as shares of the distinct times
_HORIZON = 0.2  # likewise
_FEWEST_TIMES = 3  # up to an origin
_SHARPNESS = 3.0  # a candidate's weight is its error to the power of minus this
_STIFFNESSES = [Stiffness(*each) for each in product([1, 0.1, 0.01, 0.001], [1, 0.01])]
_ONWARDS = [Onward(0.0), Onward(), Onward(memory=0.5), Onward(memory=0.2)]


class Backtested(NamedTuple):
    stiffness: Stiffness
    onward: Onward
    error: float  # to compare with that of another scale


def backtest(model: MixedModel, times: Floats, score: Scorer) -> Backtested:
    origins = list(_origins(model, times))
    if not origins:
        return Backtested(Stiffness(), Onward(), np.inf)
    errors = sum(
        np.array([score(each.later, each.values(own, _ONWARDS)) for own in _STIFFNESSES])
        for each in origins
    )
    errors = np.maximum(errors, np.finfo(float).tiny)
    weights = (errors.min() / errors) ** _SHARPNESS
    weights /= weights.sum()

    stiffness = Stiffness(*np.exp(weights.sum(axis=1) @ np.log(_STIFFNESSES)).tolist())
    paces, memories = np.array(_ONWARDS).T
    going = weights.sum(axis=0) * paces + 1e-12
    onward = Onward(
        min(float(going.sum()), 1.0), float(np.exp(going @ np.log(memories) / going.sum()))
    )
    error = sum(score(each.later, each.values(stiffness, [onward]))[0] for each in origins)
    return Backtested(stiffness, onward, float(error))


def forecast(model: MixedModel, times: Floats, later: Ints, onward: Onward) -> Floats:
    """The model's own values at rows after those that have weight."""
    known = np.flatnonzero(model.weights)
    moved = Forecaster(model, times, known, later).values(model.coefs, [onward])[0]
    return model.eta[later] + moved - model.coefs @ model.design.columns[:, later]


class _Origin:
    """The model's weights as the known rows alone would have them: one Newton step from its fit.

    The columns whose penalty varies are few, so the others are eliminated once.
    """

    def __init__(
        self, model: MixedModel, times: Floats, known: Bools, later: Ints, gram: Floats
    ) -> None:
        self.later, self._model = later, model
        self._forecaster = Forecaster(model, times, np.flatnonzero(known), later)
        self._fixed_part = model.eta[later] - model.coefs @ model.design.columns[:, later]
        size = np.abs(model.gradients).max() or 1.0
        slopes = size * (model.design.columns @ (known * model.gradients / size).astype(np.float32))
        right = gram @ model.coefs - slopes

        self._varied = varied = self._penalties(_STIFFNESSES[-1]) != self._penalties(Stiffness())
        rest = gram[~varied][:, ~varied] + np.diag(self._penalties(Stiffness())[~varied])
        between = gram[varied][:, ~varied]
        solved = cho_solve(cho_factor(rest), np.column_stack([between.T, right[~varied]]))
        self._through, self._rest = solved[:, :-1], solved[:, -1]
        self._gram = gram[varied][:, varied] - between @ self._through
        self._right = right[varied] - between @ self._rest

    def values(self, stiffness: Stiffness, onwards: list[Onward]) -> Floats:
        varied, coefs = self._varied, np.empty(len(self._varied))
        hessian = self._gram + np.diag(self._penalties(stiffness)[varied])
        coefs[varied] = np.linalg.solve(hessian, self._right)
        coefs[~varied] = self._rest - self._through @ coefs[varied]
        return self._fixed_part + self._forecaster.values(coefs, onwards)

    def _penalties(self, stiffness: Stiffness) -> Floats:
        return self._model.penalties(self._model.variances * stiffness.factors(self._model))


def _origins(model: MixedModel, times: Floats) -> Iterator[_Origin]:
    training = model.weights > 0
    grid = np.unique(times[training])
    counts = np.unique((_ORIGINS * len(grid)).astype(np.intp))
    horizon = max(round(_HORIZON * len(grid)), 2)
    gram, summed = np.zeros((len(model.coefs),) * 2), np.zeros(len(times), bool)
    for count in counts[counts >= _FEWEST_TIMES]:
        known = training & (times < grid[count])
        new = np.flatnonzero(known & ~summed)
        rooted = model.design.columns[:, new] * np.sqrt(model.curvatures[new], dtype=np.float32)
        gram, summed = gram + rooted @ rooted.T, known
        later = training & ~known & (times <= grid[count : count + horizon][-1])
        yield _Origin(model, times, known, np.flatnonzero(later), gram)
