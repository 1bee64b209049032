"""One least-squares problem, as the penalised solvers see it.

Rows are centred (if there is an intercept) and multiplied by the roots of their weights, which
gives a matrix A and a target y. Solvers minimise |y - Aw|^2 / 2 + weight * alpha * penalty(w).
A problem holds either the Gram matrix A'A or a view of the rows.
"""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from riata.arrays import Floats, Ints
from riata.errors import InputError
from riata.matrices.moments import Moments

if TYPE_CHECKING:
    from riata.matrices.design import Design

Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Problem:
    rows: int
    weight: float  # of all rows
    mean: Floats  # zero without an intercept
    target_mean: float
    norms: Floats  # of A's columns
    target_norm: float
    correlations: Floats  # A'y

    def spreads(self) -> Floats:
        """Standard deviations, or root mean squares if there is no intercept."""
        return self.norms / self.weight**0.5

    def target_spread(self) -> float:
        return float(self.target_norm / self.weight**0.5)

    @property
    def null(self) -> float:
        """The objective at w = 0."""
        return float(self.target_norm**2 / 2)

    def gradient(self, support: Ints, values: Floats) -> Floats:
        """A'(y - Aw), where w is `values` on `support`."""
        raise NotImplementedError

    def gradients(self, coefs: Floats) -> Floats:
        """The same for each row w of `coefs`, which has every column."""
        raise NotImplementedError

    def restricted(self, columns: Ints) -> "GramProblem":
        """The problem on these columns alone."""
        return GramProblem(
            self.rows,
            self.weight,
            self.mean[columns],
            self.target_mean,
            self.norms[columns],
            self.target_norm,
            self.correlations[columns],
            self.gram_of(columns),
        )

    def gram_of(self, columns: Ints) -> Floats:
        """A'A on these columns, in an array of its own."""
        raise NotImplementedError


@dataclass(frozen=True)
class GramProblem(Problem):
    gram: Floats  # A'A is its leading block

    def gradient(self, support: Ints, values: Floats) -> Floats:
        return self.correlations - values @ self.gram[support, : len(self.norms)]

    def gradients(self, coefs: Floats) -> Floats:
        return self.correlations - coefs @ self.gram[: len(self.norms), : len(self.norms)]

    def gram_of(self, columns: Ints) -> Floats:
        return self.gram[columns].take(columns, axis=1)


@dataclass(frozen=True)
class RowProblem(Problem):
    design: "Design"
    target: Floats
    # A copy made for another target shares the first of these, and has its own second.
    _of_design: dict[Hashable, Any] = field(default_factory=dict)
    _of_problem: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def derived(self, key: Hashable, make: Callable[[], Derived], shared: bool = False) -> Derived:
        """`make()`, called once for each key. What is `shared` must depend on the design alone and
        never change, such as a decomposition, since other targets use it from other threads."""
        known = self._of_design if shared else self._of_problem
        if key not in known:
            known[key] = make()
        return cast(Derived, known[key])

    def gradient(self, support: Ints, values: Floats) -> Floats:
        residual = self.target - self.design.times(support, values)
        return self.design.products(residual[None])[0]

    def gradients(self, coefs: Floats) -> Floats:
        used = np.flatnonzero(coefs.any(axis=0))
        fitted = self.design.selection(used).combine(coefs[:, used])
        return self.design.products(self.target - fitted)

    def gram_of(self, columns: Ints) -> Floats:
        return self.design.selection(columns).gram(0)


def gram_problem(moments: Moments, p: int, fit_intercept: bool, target: int = 0) -> GramProblem:
    """The problem of one of the targets that follow the p features."""
    mean, gram, y = moments.mean, moments.scatter, p + target
    if not fit_intercept:
        mean, gram = np.zeros_like(mean), gram + moments.weight * np.outer(mean, mean)
    norms = np.sqrt(np.maximum(gram.diagonal(), 0.0))
    return GramProblem(
        moments.rows, moments.weight, mean[:p], mean[y], norms[:p], norms[y], gram[y, :p], gram
    )


class Accuracy(NamedTuple):
    tol: float = 1e-9  # the gap allowed, as a share of the objective at w = 0
    max_iter: int = 1000  # rounds of steps at each alpha
    # An L2 term makes the coefficients unique. At and above this alpha they are made exact too;
    # models below it are only scored, so the gap is all that matters.
    kept_from: float = 0.0


def checked_accuracy(tol: float, max_iter: int | None) -> Accuracy:
    if not (isinstance(tol, Real) and tol >= 0):
        raise InputError(f"tol must be a number, at least 0, not {tol!r}.")
    if not (max_iter is None or (isinstance(max_iter, Integral) and max_iter >= 1)):
        raise InputError(f"max_iter must be a whole number, at least 1, not {max_iter!r}.")
    return Accuracy(float(tol), min(int(max_iter or Accuracy().max_iter), sys.maxsize))


class Solutions(NamedTuple):
    """The answers at a run of alphas."""

    values: Floats  # (alphas, columns that the solver holds)
    gaps: Floats  # of the problem above
    rounds: Ints
