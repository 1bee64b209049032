"""What a model is fitted to minimise, one loss to a file."""

from numbers import Real

from riata.errors import InputError
from riata.solvers.losses.gamma import Gamma
from riata.solvers.losses.huber import Huber
from riata.solvers.losses.logistic import Logistic
from riata.solvers.losses.loss import Loss
from riata.solvers.losses.poisson import Poisson
from riata.solvers.losses.squared import SQUARED, Squared
from riata.solvers.losses.tweedie import Tweedie

__all__ = [
    "LOSSES",
    "SQUARED",
    "Gamma",
    "Huber",
    "Logistic",
    "Loss",
    "Poisson",
    "Squared",
    "Tweedie",
    "loss_named",
]

LOSSES: dict[str, type[Loss]] = {
    kind.name: kind for kind in (Squared, Huber, Logistic, Poisson, Gamma, Tweedie)
}


def loss_named(name: str, power: float | None = None) -> Loss:
    """`power` is Tweedie's, whose family has Poisson's loss and the gamma loss as its ends."""
    if not isinstance(name, str) or name not in LOSSES:
        raise InputError(f"loss must be one of {', '.join(LOSSES)}, not {name!r}.")
    if name != "tweedie" or power is None:
        return LOSSES[name]()
    if not (isinstance(power, Real) and 1 <= float(power) <= 2):
        raise InputError(
            f"power must be between 1 (Poisson) and 2 (gamma), not {power!r}. Beyond them the "
            "objective is not convex, so no optimum can be certified."
        )
    return Poisson() if power == 1 else Gamma() if power == 2 else Tweedie(float(power))
