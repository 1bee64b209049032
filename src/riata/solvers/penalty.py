"""The penalty, as users state it and as solvers see it.

Standardising a column and multiplying its penalty by its scale give the same model, so solvers
never rescale data: they get four vectors over the original columns.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.errors import InputError
from riata.matrices.problem import Problem
from riata.matrices.validation import real_numbers


class Penalty(NamedTuple):
    """alpha * sum_j (l1_j |w_j| + l2_j w_j^2 / 2), for lower <= w <= upper."""

    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats

    def take(self, columns: Ints | Bools | slice) -> "Penalty":
        return Penalty(*(vector[columns] for vector in self))

    def start(self) -> Floats:
        """The feasible point nearest to zero."""
        return np.minimum(np.maximum(self.lower, 0.0), self.upper)

    def unpenalized(self) -> Bools:
        return (self.l1 == 0) & (self.l2 == 0)

    def unbounded(self) -> Bools:
        return (self.lower == -np.inf) & (self.upper == np.inf)

    def value(self, coef: Floats) -> float:
        """The penalty at alpha = 1."""
        return float(self.l1 @ np.abs(coef) + 0.5 * (self.l2 * coef) @ coef)


@dataclass(frozen=True)
class PenaltyForm:
    """Everything about a penalty but its strength and the scales of the training rows."""

    l1_ratio: float = 1.0
    standardize: bool = False
    factors: Floats | float = 1.0
    lower: Floats | float = -np.inf
    upper: Floats | float = np.inf
    # Ridge's textbook form, sum of squares + alpha |w|^2, has no mean and no scale of the target.
    textbook: bool = False
    # Scales to use in place of the columns' own, NaN where there is none.
    scales: Floats | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.l1_ratio <= 1:
            raise InputError(f"l1_ratio must be between 0 and 1, not {self.l1_ratio}.")

    def column_scales(self, problem: Problem) -> Floats:
        scales = problem.spreads() if self.standardize else np.ones(len(problem.norms))
        if self.scales is not None:
            scales = np.where(np.isnan(self.scales), scales, self.scales)
        return np.where(scales > 0, scales, 1.0)

    def on(self, problem: Problem) -> Penalty:
        scales = self.column_scales(problem)
        l2 = 1.0 - self.l1_ratio
        if self.textbook:
            l2 /= problem.weight
        elif self.standardize:
            l2 /= problem.target_spread() or 1.0
        weighted = self.factors * scales
        return Penalty(
            self.l1_ratio * weighted,
            l2 * weighted * scales,
            np.full(len(scales), self.lower),
            np.full(len(scales), self.upper),
        )


def penalty_form(
    n_features: int,
    *,
    l1_ratio: float,
    standardize: bool = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    positive: bool = False,
    textbook: bool = False,
) -> PenaltyForm:
    """Check the keywords that `path` and the estimators share."""

    def per_column(values: Any, name: str, default: float) -> Any:
        if values is None:
            return default
        vector = np.asarray(real_numbers(values, name), dtype=np.float64)
        if vector.shape not in ((), (n_features,)) or np.isnan(vector).any():
            raise InputError(f"{name} must be one number, or one for each of {n_features} columns.")
        return vector

    ratio = real_numbers(l1_ratio, "l1_ratio")
    if ratio.ndim:
        raise InputError("l1_ratio must be one number. Only ElasticNetCV chooses among several.")
    factors = per_column(penalty_factor, "penalty_factor", 1.0)
    if penalty_factor is not None and not np.all((factors >= 0) & (factors < np.inf)):
        raise InputError("penalty_factor must be finite and not negative.")
    if bounds is not None and not (hasattr(bounds, "__len__") and len(bounds) == 2):
        raise InputError("bounds must be a pair (lower, upper); use None for no bound.")
    lower, upper = (None, None) if bounds is None else bounds
    lower = per_column(lower, "The lower bound", -np.inf)
    upper = per_column(upper, "The upper bound", np.inf)
    if positive:
        lower = np.maximum(lower, 0.0)
    if bounds is not None and np.any((lower > upper) | (lower == np.inf) | (upper == -np.inf)):
        raise InputError("bounds leave a coefficient no value: check lower <= upper, and positive.")
    return PenaltyForm(float(ratio), standardize, factors, lower, upper, textbook)
