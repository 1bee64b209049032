"""Full-batch proximal gradient descent on

    weighted mean of (y - b - Xw)^2 / 2  +  sum_j (l1_j |w_j| + l2_j w_j^2 / 2)

with lower <= w <= upper. The L2 term is part of the gradient; the L1 term and the bounds are
applied by the proximal step, which gives true zeros.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import checkpoint
from riata.errors import InputError, suggestion
from riata.matrices.moments import Moments
from riata.matrices.validation import positive_rows
from riata.solvers.gradient_descent import epochs as kernels
from riata.solvers.least_squares.centred import centred

SCHEDULES = ("constant", "adaptive")
_EPS = np.finfo(np.float64).eps
_DEFAULT_EPOCHS = 100_000
_BLOCK_WORK = 50_000_000
# A descent that rounding has stalled counts as converged at this KKT violation.
_ROUNDING_TOL = 1e-8

Rows = tuple[np.ndarray, Floats, Floats | None]


@dataclass(frozen=True)
class DescentSettings:
    """The step size and the stopping rule.

    `constant` keeps the learning rate. `adaptive` keeps a step only if the loss falls, and uses
    rate / t after t - 1 failures. With no schedule, a learning rate means `constant`; with neither,
    descent has momentum, with restarts, and a rate of 1 / L for the gradient's Lipschitz constant
    L. It stops after `epochs`, or once no KKT condition of the standardised objective is
    violated by more than `tol`; with `tol=0` a constant rate runs every epoch.
    """

    learning_rate: float | None = None
    epochs: int | None = None
    schedule: str | None = None
    tol: float = 1e-10

    def __post_init__(self) -> None:
        rate, epochs = self.learning_rate, self.epochs
        if rate is not None and not (isinstance(rate, Real) and 0 < rate < math.inf):
            raise InputError(f"The learning rate is {rate!r}, but must be a number above 0.")
        if epochs is not None and not (isinstance(epochs, Integral) and epochs >= 1):
            raise InputError(f"epochs is {epochs!r}, but must be a whole number, at least 1.")
        if self.schedule not in (None, *SCHEDULES):
            raise InputError(
                f"The schedule is {self.schedule!r}, but must be 'constant' or 'adaptive'."
                + suggestion(str(self.schedule), SCHEDULES)
            )
        if not (isinstance(self.tol, Real) and self.tol >= 0):
            raise InputError(f"tol is {self.tol!r}, but must be a number, at least 0.")

    @property
    def accelerated(self) -> bool:
        return self.schedule is None and self.learning_rate is None


class DescentResult(NamedTuple):
    coef: Floats  # in original units
    intercept: float
    loss_curve: Floats  # the objective after each epoch
    epochs: int
    converged: bool


class _SecondMoments(NamedTuple):
    """Mean squares and products, about the means if there is an intercept, else about zero."""

    matrix: Floats  # G, or if `factored` the rows Z whose Z'Z is G
    factored: bool
    diagonal: Floats
    target_products: Floats
    target_square: float
    mean: Floats  # of the features, then the target; zeros without an intercept


def descend(
    data: Moments | Rows,
    l1: Floats,
    l2: Floats,
    *,
    fit_intercept: bool,
    settings: DescentSettings,
    scale: Floats | None = None,
    centre: bool = True,
    lower: Floats | None = None,
    upper: Floats | None = None,
) -> DescentResult:
    """Descend from zero, on moments or, for wide data, on dense rows (X, y, weights).

    Penalties and bounds are in original units. The textbook schedules step on features divided by
    `scale` (their standard deviations by default), centred if `centre` and there is an intercept,
    and on the intercept. Accelerated descent always standardises: the optimum is the same, and it
    needs far fewer epochs.
    """
    moments = _second_moments(data, fit_intercept)
    p = len(moments.diagonal)
    natural = np.sqrt(moments.diagonal + l2)
    if settings.accelerated:
        scale, centre = natural, True
    elif scale is None:
        scale = np.sqrt(moments.diagonal)
    scale = np.where(scale > 0, scale, 1.0)
    mean, target_mean = moments.mean[:p], moments.mean[p]
    matrix = moments.matrix / (scale if moments.factored else np.outer(scale, scale))
    problem = kernels.ScaledObjective(
        matrix=np.ascontiguousarray(matrix),
        factored=moments.factored,
        target_products=moments.target_products / scale,
        target_square=moments.target_square,
        target_mean=target_mean,
        mean=np.append(np.zeros(p) if centre else mean / scale, float(fit_intercept)),
        l1=np.append(l1 / scale, 0.0),
        l2=np.append(l2 / scale**2, 0.0),
        lower=np.append(np.full(p, -np.inf) if lower is None else lower * scale, -np.inf),
        upper=np.append(np.full(p, np.inf) if upper is None else upper * scale, np.inf),
        units=np.append(np.where(natural > 0, natural / scale, 1.0), 1.0),
    )
    point, losses, converged = _run(problem, settings)
    # Unscaling must not round a weight across its bound.
    coef = np.clip(point[:p] / scale, -np.inf if lower is None else lower, upper)
    intercept = point[p] - (mean @ coef if centre else 0.0)
    return DescentResult(coef, float(intercept), losses, len(losses), converged)


def unconverged_message(result: DescentResult, exact_coef: Floats, exact_intercept: float) -> str:
    """The warning for a descent that stopped short, with its distance from the exact answer."""
    distance = np.linalg.norm(result.coef - exact_coef)
    size = np.linalg.norm(exact_coef)
    share = f" ({distance / size:.2g} of their length)" if size else ""
    return (
        f"Gradient descent has not converged after {result.epochs:,} "
        f"epoch{'s' * (result.epochs != 1)}: its weights are at a distance of {distance:.3g} from "
        f"the exact ones{share}, and its intercept is off by "
        f"{abs(result.intercept - exact_intercept):.3g}. "
        "Allow more epochs, or use the exact solver."
    )


def _second_moments(data: Moments | Rows, fit_intercept: bool) -> _SecondMoments:
    if isinstance(data, Moments):
        products = data.scatter / data.weight
        # What is left of a constant column after centring is rounding, which scaling would magnify.
        varying = products.diagonal() > (_EPS * data.mean) ** 2
        products *= np.outer(varying, varying)
        if not fit_intercept:
            products += np.outer(data.mean, data.mean)
        gram = products[:-1, :-1]
        mean = data.mean * fit_intercept
        return _SecondMoments(
            gram, False, gram.diagonal(), products[-1, :-1], products[-1, -1], mean
        )
    X, y, weights = positive_rows(*data)
    design, targets, mean, _ = centred(X, y[:, None], weights / weights.sum(), fit_intercept)
    Z, z = design.columns(np.arange(X.shape[1])).T, targets[:, 0]
    return _SecondMoments(Z, True, np.einsum("ij,ij->j", Z, Z), z @ Z, float(z @ z), mean)


def _lipschitz_constant(problem: kernels.ScaledObjective) -> float:
    """A tight bound L on the Hessian's eigenvalues. Any rate below 2 / L converges."""
    padded = np.pad(problem.matrix, (0, 1))
    if problem.factored:
        padded[-1] = problem.mean
        largest = np.linalg.eigvalsh(padded @ padded.T)[-1] + problem.l2.max()
    else:
        padded += np.outer(problem.mean, problem.mean) + np.diag(problem.l2)
        largest = np.linalg.eigvalsh(padded)[-1]
    return float(largest) or 1.0


def _run(
    problem: kernels.ScaledObjective, settings: DescentSettings
) -> tuple[Floats, Floats, bool]:
    safe_rate = 1 / _lipschitz_constant(problem)
    start = np.clip(0.0, problem.lower, problem.upper)
    if settings.accelerated:
        method, rate = kernels.ACCELERATED, safe_rate
        start[-1] = problem.target_mean
    elif settings.schedule == "adaptive":
        # Start above the stable limit of 2 / L. After two failures, rate / 3 is within it.
        method, rate = kernels.ADAPTIVE, settings.learning_rate or 4 * safe_rate
    else:
        method, rate = kernels.CONSTANT, settings.learning_rate or safe_rate
    unit = math.sqrt(problem.target_square) or abs(problem.target_mean) or 1.0
    rule = kernels.StepRule(method, float(rate), safe_rate, settings.tol * unit)
    state = kernels.start(problem, start)

    remaining = int(settings.epochs or _DEFAULT_EPOCHS)
    curve, outcome = [], kernels.RUNNING
    while remaining and outcome == kernels.RUNNING:
        checkpoint()
        losses = np.empty(min(remaining, 1 + _BLOCK_WORK // (problem.matrix.size + 100)))
        done, outcome = kernels.advance(problem, rule, state, losses)
        curve.append(losses[:done])
        remaining -= done
    if outcome == kernels.DIVERGED:
        raise InputError(
            f"Gradient descent diverged: with a learning rate of {rate:g} the loss grows. "
            f"A learning rate of {safe_rate:.2g} works on this data, as does the adaptive schedule."
        )
    halted = outcome == kernels.STALLED or settings.tol == 0
    enough = max(settings.tol, _ROUNDING_TOL if halted else 0.0)
    converged = kernels.kkt_violation(problem, state.point, state.gradient) <= enough * unit
    return state.point, np.concatenate(curve), bool(converged)
