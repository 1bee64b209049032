"""Checks on the arrays that callers hand to the solvers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riata.arrays import Floats
from riata.errors import InputError

SMALLEST_SQUARABLE = 1e-150


def real_numbers(values: Any, name: str) -> Any:
    """A float32 or float64 array, copied only if it was neither. A sparse matrix stays as it is."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Fill in or remove them.")
    try:
        array = values if hasattr(values, "tocsc") else np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        ready = array.dtype == np.float32 or not isinstance(array, np.ndarray)
        return array if ready else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers, but {error}.") from error


def checked_weights(sample_weight: ArrayLike | None, n: int) -> Floats | None:
    """One finite, non-negative weight for each of n rows; a single number stands for them all."""
    if sample_weight is None:
        return None
    weights = np.array(real_numbers(sample_weight, "sample_weight"), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but there are {n} rows. "
            "Give one weight for each row."
        )
    unusable = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if unusable.size:
        row = unusable[0]
        raise InputError(
            f"sample_weight[{row}] is {weights[row]}. Weights must be finite and not negative."
        )
    if not weights.any():
        raise InputError("Every weight is zero. Give at least one row a positive sample_weight.")
    return weights


def checked_offset(offset: ArrayLike, n: int) -> Floats:
    """One finite offset for each of n rows; a single number stands for them all."""
    values = np.array(real_numbers(offset, "offset"), dtype=np.float64)
    if values.shape not in ((), (n,), (n, 1)):
        raise InputError(
            f"offset has shape {values.shape}, but there are {n} rows. Give one value for each row."
        )
    require_finite(values, "offset")
    return np.full(n, values.ravel())


def require_switches(**switches: Any) -> None:
    """Python takes "no" and 0.5 as true, which would fit another model in silence."""
    for name, value in switches.items():
        if not (isinstance(value, int | np.integer | np.bool_) and value in (0, 1)):
            raise InputError(f"{name} must be True or False, not {value!r}.")


def require_finite(values: np.ndarray, name: str) -> None:
    """Refuse NaN and infinity, without an array of flags as large as the input."""
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise InputError(f"{name} contains NaN or infinity. Fill in or remove those values.")


def require_finite_sums(sums: Floats) -> None:
    """NaN and infinity anywhere in the data show in its sums, so they need no pass of their own."""
    if not np.isfinite(sums).all():
        raise InputError(
            "The data contains NaN or infinity, or values too large to square (over 1e150). "
            "Fill in, remove or rescale them."
        )


def require_squarable_target(spread: float) -> None:
    if 0 < spread < SMALLEST_SQUARABLE:
        raise InputError(
            "The target varies too little to square (under 1e-150, with its weights). "
            "Multiply it, or the weights, by a large number."
        )


def positive_rows(
    X: np.ndarray, y: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Finite float64 copies of the rows that have weight, with the largest weight made 1."""
    weights = np.ones(len(X)) if weights is None else weights
    kept = weights > 0
    X, y = np.asarray(X[kept], dtype=np.float64), np.asarray(y[kept], dtype=np.float64)
    if not X.size:
        raise InputError("There is nothing to fit. Give at least one row and one feature.")
    require_finite(X, "X")
    require_finite(y, "y")
    return X, y, weights[kept] / weights.max()


def query_rows(X: np.ndarray, width: int) -> Floats:
    """Rows to predict, as a kernel may index them."""
    X = np.require(X, np.float64, ["C", "W", "E"])
    if X.ndim != 2 or X.shape[1] != width:
        raise InputError(f"X has shape {X.shape}, but the model takes {width} features.")
    require_finite(X, "X")
    return X
