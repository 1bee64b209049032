"""scikit-learn's generalised linear regressors: a loss of the Tweedie family, with ridge."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from riata.errors import InputError
from riata.estimators.penalized import FixedAlphaModel, WithLoss
from riata.matrices.validation import checked_weights, real_numbers
from riata.solvers.losses import SQUARED, Gamma, Loss, Poisson, loss_named


@dataclass(eq=False, repr=False, kw_only=True)
class _GeneralizedRegressor(WithLoss, FixedAlphaModel):
    # Unused, as `copy_X` is.
    solver: str = "lbfgs"
    warm_start: bool = False
    verbose: Any = 0

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        self._fit(X, y, sample_weight, 0.0, self._chosen_loss(), offset)
        return self

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """D², the share of the deviance that the model explains."""
        eta, loss = self._linear_predictor(X), self._fitted_loss
        y = np.ravel(real_numbers(y, "y")).astype(np.float64)
        if y.shape != eta.shape:
            raise InputError(f"X has {len(eta)} rows, but y has {len(y)} values.")
        loss.require_domain(y)
        given = checked_weights(sample_weight, len(y))
        weights = np.ones(len(y)) if given is None else given
        null = loss.link(np.full(len(y), np.average(y, weights=weights)))
        return float(1 - (weights @ loss.value(y, eta)) / (weights @ loss.value(y, null)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonRegressor(_GeneralizedRegressor):
    """For counts: `ElasticNet(alpha, l1_ratio=0, loss="poisson")`, whose `score` is D²."""

    def _chosen_loss(self) -> Loss:
        return Poisson()


@dataclass(eq=False, repr=False, kw_only=True)
class GammaRegressor(_GeneralizedRegressor):
    """For positive amounts: `ElasticNet(alpha, l1_ratio=0, loss="gamma")`, whose `score` is D²."""

    def _chosen_loss(self) -> Loss:
        return Gamma()


@dataclass(eq=False, repr=False, kw_only=True)
class TweedieRegressor(_GeneralizedRegressor):
    """`ElasticNet(alpha, l1_ratio=0, loss="tweedie", power=power)`, whose `score` is D².

    `power` is between 1 and 2, with the logarithm as `link`; or it is 0, which is squared loss,
    with the identity. scikit-learn's other combinations are not convex, and are refused.
    """

    power: float = 0.0
    link: str = "auto"

    def _chosen_loss(self) -> Loss:
        loss = SQUARED if self.power == 0 else loss_named("tweedie", self.power)
        if self.link not in ("auto", loss.link_name):
            raise InputError(
                f"With power={self.power}, link must be 'auto' or {loss.link_name!r}, not "
                f"{self.link!r}. With another link no optimum can be certified."
            )
        return loss
