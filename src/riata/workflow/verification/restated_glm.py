"""A penalised model with a link in plain NumPy, solved by iteratively reweighted least squares.

scikit-learn has no lasso for counts and amounts and takes no offset, so here it solves the weighted
least squares of each Newton step. Nothing comes from riata's losses or solvers.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, xlogy

from riata.arrays import Floats
from riata.watcher import Watcher
from riata.workflow.verification.restated_squares import LinearAnswer, RestatedProblem

_STEPS = 100
_HALVINGS = 40
_ROUNDING = 1e-14
_LEAST_CURVATURE = 1e-10  # of the largest, so that no row's working target is infinite


@dataclass(frozen=True, eq=False)
class RestatedGLM(RestatedProblem):
    """The mean of half the unit deviance takes the place of the mean of half the squares."""

    power: float | None = None  # Tweedie's, from 1 to 2; None for the logistic loss
    offsets: Floats | float = 0.0

    @property
    def unit(self) -> float:
        return 1.0

    @cached_property
    def null_objective(self) -> float:
        return self.objective(self._null_model)

    def mse(self, answer: LinearAnswer) -> float:
        values = self._values(answer)
        predicted = expit(values) if self.power is None else np.exp(values)
        return float(self.shares @ (self.y - predicted) ** 2)

    def mean_loss(self, answer: LinearAnswer) -> float:
        return float(self.shares @ self._by_row(self._values(answer))[0])

    def rounding(self, answer: LinearAnswer) -> float:
        sizes = np.abs(self.X) @ np.abs(answer.coefs) + abs(answer.intercept)
        return float(
            _ROUNDING * self.shares @ np.abs(sizes * self._by_row(self._values(answer))[1])
        )

    def solve(self, watcher: Watcher) -> LinearAnswer:
        return self._descend(self._null_model, watcher)

    @cached_property
    def _null_model(self) -> LinearAnswer:
        level = 0.0
        if self.intercept and self.power is not None:
            level = np.log(self.shares @ self.y / (self.shares * np.exp(self.offsets)).sum())
        if self.intercept:
            bare = replace(self, X=self.X[:, :0], scales=1.0, penalized=False)
            level = bare._descend(LinearAnswer(level, np.empty(0)), Watcher()).intercept
        return LinearAnswer(level, np.zeros(self.X.shape[1]))

    def _descend(self, answer: LinearAnswer, watcher: Watcher) -> LinearAnswer:
        """Newton steps, each halved until it lowers the objective."""
        first = value = self.objective(answer)
        for _ in range(_STEPS):
            goal = self._approximation(answer).solve(watcher)
            for share in 0.5 ** np.arange(_HALVINGS):
                tried = LinearAnswer(
                    answer.intercept + share * (goal.intercept - answer.intercept),
                    answer.coefs + share * (goal.coefs - answer.coefs),
                )
                if (fall := value - self.objective(tried)) >= -_ROUNDING * first:
                    answer, value = tried, value - fall
                    break
            if not fall > _ROUNDING * first:
                break
        return answer

    def _approximation(self, answer: LinearAnswer) -> RestatedProblem:
        """The least-squares problem with the same gradient and curvature at this answer."""
        values = self._values(answer)
        _, gradient, curvature = self._by_row(values)
        curvature = np.maximum(curvature, _LEAST_CURVATURE * curvature.max())
        mean = self.shares @ curvature  # which a mean of squares divides by
        own = {
            "y": values - self.offsets - gradient / curvature,
            "weights": self.shares * curvature,
        }
        shared = {each.name: getattr(self, each.name) for each in fields(RestatedProblem)}
        return RestatedProblem(**shared | own | {"l1": self.l1 / mean, "l2": self.l2 / mean})

    def _values(self, answer: LinearAnswer) -> Floats:
        return self.X @ answer.coefs + answer.intercept + self.offsets

    def _by_row(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Half the unit deviance, and its first two derivatives."""
        y, p = self.y, self.power
        if p is None:
            chance = expit(values)
            return np.logaddexp(0, (1 - 2 * y) * values), chance - y, chance * expit(-values)
        with np.errstate(over="ignore", invalid="ignore"):
            rising, falling = np.exp((2 - p) * values), y * np.exp((1 - p) * values)
            if p == 1:
                loss = xlogy(y, y) - y * values - y + rising
            elif p == 2:
                loss = falling + values - np.log(y) - 1
            else:
                loss = rising / (2 - p) + falling / (p - 1) - y ** (2 - p) / ((2 - p) * (p - 1))
            return loss, rising - falling, (2 - p) * rising + (p - 1) * falling
