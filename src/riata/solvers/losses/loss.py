"""The interface of a loss.

A loss is a convex function of a row's linear predictor, eta = intercept + x'w + offset. It is half
the unit deviance, so the best that any eta can do for a row is zero. Methods take arrays that
broadcast: y of shape (rows,) goes with eta of shape (models, rows).
"""

from typing import ClassVar, NamedTuple, Self

import numpy as np

from riata.arrays import Bools, Floats
from riata.errors import InputError

_LARGEST_EXPONENT = 700.0  # exp overflows at 709.8


class Derivatives(NamedTuple):
    """Each row's loss, and its first two derivatives in eta."""

    value: Floats
    gradient: Floats
    curvature: Floats


class Loss:
    """The defaults here are those of a loss whose eta is the prediction itself."""

    name: ClassVar[str]
    link_name: ClassVar[str] = "identity"  # or "logit", or "log"
    domain: ClassVar[str] = "any number"  # completes "the target must be ..."

    @property
    def scale(self) -> float | None:
        """A size of residual that is part of the loss, which each fit learns with `scaled_to`."""
        return None

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        """The solver also runs this on SIMD lanes, so it keeps to what `compute.tracing` knows."""
        raise NotImplementedError

    def value(self, y: Floats, eta: Floats) -> Floats:
        return self.derivatives(y, eta).value

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        """The unit deviance."""
        return 2 * self.value(y, eta)

    def score(self, y: Floats, eta: Floats) -> Floats:
        """The error of a held-out row, whose mean cross-validation minimises."""
        return self.deviance(y, eta)

    def mean(self, eta: Floats) -> Floats:
        """The inverse link, from eta to the prediction."""
        return eta

    def link(self, mean: Floats) -> Floats:
        return mean

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats | float = 0.0) -> float:
        """The best intercept of a model with no columns or, where that has no closed form, a
        close start for Newton's method. It is infinite if every target is at one end of the
        domain."""
        return float(np.average(y - offset, weights=weights))

    def scaled_to(self, typical: float) -> Self:
        """The loss that suits residuals of this median size."""
        return self

    def outside(self, y: Floats) -> Bools:
        """Which of these finite targets are not in the domain."""
        return np.zeros(np.shape(y), dtype=bool)

    def require_domain(self, y: Floats) -> None:
        if (wrong := np.flatnonzero(self.outside(y))).size:
            raise InputError(
                f"y[{wrong[0]}] is {y[wrong[0]]:g}, but with the {self.name} loss the target must "
                f"be {self.domain}. Correct or remove such rows, or choose another loss."
            )

    def require_model(self, y: Floats, weights: Floats | None, fit_intercept: bool) -> None:
        """Refuse a target for which the best intercept is infinite."""
        if self.link_name == "identity" or not fit_intercept:
            return
        counted = y if weights is None else y[weights > 0]
        if counted.min() == counted.max() and not np.isfinite(self.link(counted[:1])[0]):
            raise InputError(
                f"y is {counted[0]:g} in every row that has weight, so the {self.name} loss has no "
                "finite model. It needs a row of another class or value."
            )

    def checked_target(
        self, y: Floats, weights: Floats | None, offset: Floats | None, fit_intercept: bool
    ) -> tuple[Floats, Floats | None]:
        """y and its offset, as a sample holds them. Without a link, the offset is taken from y."""
        self.require_domain(y)
        self.require_model(y, weights, fit_intercept)
        return (y, offset) if offset is None or self.link_name != "identity" else (y - offset, None)


class LogLinkLoss(Loss):
    """A loss of the Tweedie family, where the variance is the mean to some `power`."""

    link_name = "log"
    power: float

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, _LARGEST_EXPONENT))

    def link(self, mean: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(mean)

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats | float = 0.0) -> float:
        # The gradients sum to zero where exp(b) = sum(y m^(1 - power)) / sum(m^(2 - power)),
        # for m = exp(offset).
        above = _log_sum((1 - self.power) * offset, weights * y)
        return above - _log_sum((2 - self.power) * offset, weights)


def _log_sum(exponents: Floats | float, weights: Floats) -> float:
    """log(sum(weights * exp(exponents))), whatever the size of the exponents."""
    exponents = np.where(weights > 0, exponents, -np.inf)
    top = exponents.max()
    return float(top + np.log(weights @ np.exp(exponents - top))) if top > -np.inf else -np.inf
