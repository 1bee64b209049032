"""Linear models along a run of alphas, with their certificates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.errors import InputError
from riata.matrices.problem import Accuracy
from riata.matrices.validation import checked_offset, real_numbers
from riata.solvers.losses import SQUARED, Loss


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Model i has the linear predictor `X @ coefs[i] + intercepts[i]`, in the data's own units.

    `gaps[i]` bounds how far its objective is above the minimum, as a share of `null_objective`,
    the objective at w = 0.
    """

    alphas: Floats
    gaps: Floats
    support: Ints  # every other column's coefficient is zero throughout
    values: Floats  # (alphas, support)
    centre: Floats  # (features,)
    levels: Floats  # the linear predictors at `centre`, which keep their digits at large offsets
    rounds: Ints
    null_objective: float
    loss: Loss = SQUARED  # with its scale, if it learned one
    objectives: Floats | None = None  # known for every loss but the squared one

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @cached_property
    def intercepts(self) -> Floats:
        return self.levels - self.values @ self.centre[self.support]

    @cached_property
    def coefs(self) -> Floats:
        """(alphas, features)"""
        coefs = np.zeros((len(self.alphas), self.n_features))
        coefs[:, self.support] = self.values
        return coefs

    def coef(self, index: int) -> Floats:
        coef = np.zeros(self.n_features)
        coef[self.support] = self.values[index]
        return coef

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The means (rows, alphas), for an array or a SciPy sparse matrix."""
        X = real_numbers(X, "X")
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise InputError(f"X has shape {X.shape}, but the path has {self.n_features} features.")
        X = X.tocsc() if hasattr(X, "tocsc") else X
        eta = X[:, self.support] @ self.values.T + self.intercepts
        if offset is not None:
            eta += checked_offset(offset, X.shape[0])[:, None]
        return self.loss.mean(eta)

    def take(self, which: Ints | Bools | slice) -> "Path":
        return replace(self, **{name: getattr(self, name)[which] for name in self._by_alpha})

    @property
    def _by_alpha(self) -> tuple[str, ...]:
        names = ("alphas", "gaps", "values", "levels", "rounds")
        return names if self.objectives is None else (*names, "objectives")

    def shortfall(self, accuracy: Accuracy) -> str | None:
        """What to tell the user, if any gap is above the tolerance."""
        worst = int(self.gaps.argmax())
        # No gap can be shown to be smaller than its own rounding.
        if self.gaps[worst] <= max(accuracy.tol, 1e-13):
            return None
        cause = (
            f"It reached the limit of {accuracy.max_iter:,} rounds (max_iter)."
            if self.rounds[worst] >= accuracy.max_iter
            else "float64 can certify no more on such nearly dependent columns; a larger alpha can."
        )
        return (
            f"The solver stopped at a duality gap of {self.gaps[worst]:.2g} at alpha = "
            f"{self.alphas[worst]:.3g}, above the tolerance of {accuracy.tol:.2g}. {cause}"
        )

    def __repr__(self) -> str:
        return (
            f"Path({len(self.alphas)} alphas from {self.alphas[0]:.3g} to {self.alphas[-1]:.3g}, "
            f"{self.n_features} features, largest gap {self.gaps.max():.1e})"
        )


def joined(paths: Sequence[Path]) -> Path:
    """The models of several paths over the same columns, one after another."""
    support, centre = np.unique(np.concatenate([path.support for path in paths])), paths[0].centre
    aligned = []
    for path in paths:
        values = path.values
        if not np.array_equal(path.support, support):
            values = np.zeros((len(path.alphas), len(support)))
            values[:, np.searchsorted(support, path.support)] = path.values
        levels = path.levels + path.values @ (centre - path.centre)[path.support]
        aligned.append(replace(path, values=values, levels=levels))
    fields: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in aligned])
        for name in paths[0]._by_alpha
    }
    return replace(paths[0], support=support, **fields)
